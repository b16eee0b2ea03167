//! Covering a program with a given set of instructions.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::dataflow::{Dataflow, NodeIndex};
use super::limits::Limits;
use super::normal::{normal, with_normal_logic};
use super::scan::{Occurrence, Scan, Variant, Visitor};
use super::stock::Stock;
use super::tiling::{Tile, Tiler};
use crate::datapath::CostModel;
use crate::dfg::Graph;
use crate::dfg::canonical::{Canonical, InputOrder};
use crate::extension::BuiltFor;
use crate::llvm::Replacement;
use crate::llvm::ir::{self, Module, Value};

/// A use that only breaks even counts as 1, and a real gain as this much more.
const GAIN_SCALE: i64 = 1 << 16;

/// An instruction to look for. One that crosses lanes is never found.
#[derive(Clone, Copy)]
pub struct Pattern<'a> {
    pub graph: &'a Graph,
    /// Whether it may replace scalar code, and vector code.
    pub scalar: bool,
    pub vector: bool,
    /// Whether its second input is a constant in the instruction word.
    pub immediate: bool,
}

impl<'a> Pattern<'a> {
    pub fn new(graph: &'a Graph, form: BuiltFor, immediate: bool) -> Self {
        Self {
            graph,
            scalar: form != BuiltFor::Vector,
            vector: form != BuiltFor::Scalar && !graph.is_sum(),
            immediate,
        }
    }

    /// An instruction that `has_effects` never stands for a plain computation.
    pub(crate) fn unless(mut self, has_effects: bool) -> Self {
        self.scalar &= !has_effects;
        self.vector &= !has_effects;
        self
    }
}

/// Replaces each use by an [`ir::Op::Custom`] with the pattern's index. Instruction ids stay.
pub(crate) fn replace_uses(
    module: &mut Module,
    patterns: &[Pattern],
    latencies: &[u32],
    model: &CostModel,
) -> Vec<Replacement> {
    let uses = find_uses(module, patterns, latencies, model);
    for uses in uses.chunk_by(|x, y| x.function == y.function) {
        let function = &mut module.functions[uses[0].function];
        for each in uses {
            let root = &mut function.insts[each.root];
            root.op = ir::Op::Custom(each.instruction);
            root.operands = each.operands[..].into();
            root.address = false;
        }
        let gone: FxHashSet<_> = uses.iter().flat_map(|each| &each.inner).collect();
        for block in &mut function.blocks {
            block.insts.retain(|id| !gone.contains(id));
        }
    }
    uses
}

/// The uses that save most, in the order of the program. None adds an instruction to a block.
/// `latencies` are those of the patterns' units.
pub fn find_uses(
    module: &Module,
    patterns: &[Pattern],
    latencies: &[u32],
    model: &CostModel,
) -> Vec<Replacement> {
    let matcher = Matcher::new(patterns, latencies);
    let wanted = matcher.wanted.values().flatten();
    let Some(max_inputs) = wanted.map(|wanted| wanted.order.len()).max() else {
        return Vec::new();
    };
    let limits = Limits {
        max_inputs,
        max_depth: Some(u32::MAX),
    };
    let mut scan = Scan::new(model, limits, matcher);
    let mut tiler = Tiler::default();
    let mut uses = Vec::new();
    for (index, function) in module.functions.iter().enumerate() {
        let stock = Stock::new(module, function, model);
        for block in 0..function.blocks.len() {
            let flow = Dataflow::new(&stock, block);
            scan.block(&stock, &flow, flow.operators().map(|(root, _)| root));
            let found = std::mem::take(&mut scan.visitor.found);
            let tile = |at: usize| Tile {
                root: found[at].operators[0],
                inner: &found[at].operators[1..],
                gain: found[at].gain,
            };
            let first = uses.len();
            tiler.tile(found.len(), tile, |at| {
                let operators = found[at].operators.iter();
                let mut inner: Vec<_> = operators.filter_map(|&node| flow.inst(node)).collect();
                let root = inner.remove(0);
                uses.push(Replacement {
                    function: index,
                    instruction: found[at].instruction,
                    root,
                    inner,
                    operands: found[at].operands.clone(),
                });
            });
            uses[first..].reverse();
        }
    }
    uses
}

struct Matcher<'a> {
    patterns: &'a [Pattern<'a>],
    wanted: FxHashMap<Graph, Vec<Wanted>>,
    /// Rules out nearly every cone before it is normalised.
    fingerprints: FxHashSet<[u64; 3]>,
    found: Vec<Found>,
}

#[derive(Clone)]
struct Wanted {
    instruction: usize,
    latency: u32,
    /// For each input of the key, the pattern's input.
    order: InputOrder,
}

struct Found {
    instruction: usize,
    operators: Vec<NodeIndex>,
    operands: Vec<Value>,
    gain: i64,
}

/// Results with all inputs equal, which do not depend on their order.
fn fingerprint(graph: &Graph) -> [u64; 3] {
    [0x9e37_79b9_7f4a_7c15, 0x2545_f491_c47c_9a0b, 6]
        .map(|value| graph.values(1, |_, _| value).of(graph.root())[0])
}

fn key(graph: &Graph) -> Canonical {
    with_normal_logic(&normal(graph))
}

impl<'a> Matcher<'a> {
    fn new(patterns: &'a [Pattern<'a>], latencies: &[u32]) -> Self {
        let mut matcher = Matcher {
            patterns,
            wanted: FxHashMap::default(),
            fingerprints: FxHashSet::default(),
            found: Vec::new(),
        };
        for (instruction, pattern @ Pattern { graph, .. }) in patterns.iter().enumerate() {
            if graph.crosses_lanes() || !pattern.scalar && !pattern.vector {
                continue;
            }
            let key = key(graph);
            matcher.fingerprints.insert(fingerprint(graph));
            matcher.wanted.entry(key.graph).or_default().push(Wanted {
                instruction,
                latency: latencies[instruction],
                order: key.inputs,
            });
        }
        matcher
    }
}

impl Visitor for Matcher<'_> {
    /// The patterns, and for each input of their key, the variant's input.
    type Note = (Vec<Wanted>, InputOrder);

    fn describe(&mut self, variant: &Variant) -> Option<Self::Note> {
        self.fingerprints.get(&fingerprint(&variant.graph))?;
        let key = key(&variant.graph);
        Some((self.wanted.get(&key.graph)?.clone(), key.inputs))
    }

    fn visit(&mut self, stock: &Stock, occurrence: &Occurrence, (wanted, order): &Self::Note) {
        let (flow, model) = (occurrence.flow, stock.model);
        for wanted in wanted {
            let pattern = self.patterns[wanted.instruction];
            let inputs = pattern.graph.input_count();
            let mut sources: SmallVec<[Option<u8>; 4]> = smallvec::smallvec![None; inputs];
            for (&place, &input) in wanted.order.iter().zip(order) {
                sources[usize::from(place)] = Some(input);
            }
            let has_form = if flow[occurrence.root()].is_vector {
                pattern.vector
            } else {
                pattern.scalar
            };
            let has_immediate = occurrence.immediate && sources.get(1) == Some(&Some(1));
            if !has_form
                || pattern.immediate != has_immediate
                || occurrence.immediate != has_immediate
            {
                continue;
            }
            let replaced = occurrence.instructions(stock) * i64::from(model.time.instruction);
            let gain = replaced - model.custom_time(wanted.latency, inputs) as i64;
            // A user's `a * b + c` is used even if its staging instruction cancels the saving.
            let breaks_even = occurrence.operators.len() > 1
                && replaced >= model.custom_time(1, inputs) as i64
                && gain > -i64::from(model.time.instruction);
            if gain > 0 || breaks_even {
                let operand = |source: &Option<u8>| {
                    source.map_or(Value::int(32, 0), |input| {
                        flow[occurrence.inputs[usize::from(input)]].value
                    })
                };
                self.found.push(Found {
                    instruction: wanted.instruction,
                    operators: occurrence.operators.to_vec(),
                    operands: sources.iter().map(operand).collect(),
                    gain: (gain * GAIN_SCALE).max(1),
                });
            }
        }
    }
}
