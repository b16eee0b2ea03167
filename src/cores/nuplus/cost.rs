//! The cost model of nu+ on a 7-series FPGA.

use std::sync::LazyLock;

use crate::datapath::CostModel;

pub static COST_MODEL: LazyLock<CostModel> = LazyLock::new(|| {
    let text = include_str!("../../../configs/cost/default.toml");
    toml::from_str(text).expect("the built-in cost model is valid")
});
