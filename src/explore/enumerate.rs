//! The list of candidates that `enum` prints.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::dataflow::Dataflow;
use super::limits::{Caps, Limits};
use super::scan::{Occurrence, Scan, Variant, Visitor};
use super::scope::Scope;
use super::stock::Stock;
use crate::datapath::CostModel;
use crate::dfg::canonical::canonical;
use crate::dfg::postfix;

pub struct Enumeration {
    /// Each distinct canonical form, in the order of the program.
    pub forms: Vec<String>,
    pub caps: Caps,
}

pub fn enumerate(scope: &Scope, model: &CostModel, limits: Limits) -> Enumeration {
    let forms = IndexSet::default();
    let mut scan = Scan::new(model, limits, Forms { model, forms });
    for (index, function) in scope.functions() {
        let stock = Stock::new(scope.module, function, model);
        for block in 0..function.blocks.len() {
            let flow = Dataflow::new(&stock, block);
            scan.block(&stock, &flow, scope.roots(index, &flow));
        }
    }
    Enumeration {
        forms: scan.visitor.forms.into_iter().collect(),
        caps: scan.caps,
    }
}

struct Forms<'a> {
    model: &'a CostModel,
    forms: IndexSet<String, FxBuildHasher>,
}

impl Visitor for Forms<'_> {
    type Note = ();
    const VARIANT_NODES: usize = 8192;
    const IMMEDIATES: bool = false;

    fn describe(&mut self, variant: &Variant) -> Option<()> {
        let graph = &variant.graph;
        // One operator on registers is a candidate only if the stock core is slower at it.
        let is_stock = || {
            let price = self.model.table_price(graph);
            let casts = graph.nodes().filter(|(_, node)| node.op.is_cast());
            let casts: u32 = casts
                .map(|(_, node)| self.model.node_price(graph, node).instructions)
                .sum();
            let custom = self
                .model
                .custom_time(self.model.cycles(price.delay), graph.input_count());
            graph.nodes().all(|(_, node)| node.constant().is_none())
                && self.model.stock_time(price.instructions - casts) <= custom
        };
        if variant.operators > 1 || !is_stock() {
            let form = canonical(graph).graph;
            if form.nodes().any(|(_, node)| !node.operands.is_empty()) {
                self.forms.insert(postfix::print(&form));
            }
        }
        None
    }

    fn visit(&mut self, _: &Stock, _: &Occurrence, (): &()) {}
}
