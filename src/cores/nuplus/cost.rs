//! The cost model of nu+ on a 7-series FPGA.

use std::sync::LazyLock;

use crate::datapath::CostModel;

pub static COST_MODEL: LazyLock<CostModel> = LazyLock::new(|| {
    let text = include_str!("../../../configs/cost/default.toml");
    toml::from_str(text).expect("the built-in cost model is valid")
});

/// Whether a user's model is of nu+, so that a run on its simulator says how often each block runs.
pub(crate) fn is_of_nuplus(model: &CostModel) -> bool {
    model.machine.register_width == 32 && model.fpga.is_some()
}

/// Fills in what a user's model may leave out, since format 1 had no keys for it.
pub(crate) fn complete(mut model: CostModel) -> CostModel {
    model.idioms = model.idioms.or_else(|| COST_MODEL.idioms.clone());
    model.machine.register_inputs =
        (model.machine.register_inputs).or(COST_MODEL.machine.register_inputs);
    model
}
