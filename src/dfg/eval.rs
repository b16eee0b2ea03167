//! Evaluating a graph, in one lane or across all.

use smallvec::{SmallVec, smallvec};

use super::{Graph, Node, NodeId, Op, Store, Width, signed};

/// The value of each node in each lane.
pub struct Values {
    lanes: usize,
    rows: SmallVec<[u64; 64]>,
}

impl Values {
    pub fn of(&self, id: NodeId) -> &[u64] {
        &self.rows[id.index() * self.lanes..][..self.lanes]
    }
}

impl Graph {
    /// The result on a machine of one lane. Missing inputs are 0.
    pub fn eval(&self, inputs: &[u64]) -> u64 {
        let read = |input: usize, _| inputs.get(input).copied().unwrap_or(0);
        self.values(1, read).of(self.root())[0]
    }

    /// [`Self::execute`] right after a reset.
    pub fn eval_lanes(&self, inputs: &[impl AsRef<[u32]>], lanes: usize, mask: u64) -> Vec<u32> {
        self.execute(inputs, lanes, mask, &mut Store::default())
    }

    /// The result of each lane, or 0 if there is none; `inputs[input][lane]` are the operands. The
    /// state changes in the lanes whose bit is set in `mask`. A sum is over those lanes, and stands
    /// in every lane. A scalar form runs on one lane, with a mask of 1.
    pub fn execute(
        &self,
        inputs: &[impl AsRef<[u32]>],
        lanes: usize,
        mask: u64,
        store: &mut Store,
    ) -> Vec<u32> {
        let read = |input: usize, lane: usize| {
            inputs.get(input).map_or(0, |row| row.as_ref()[lane].into())
        };
        let values = self.values_with(lanes, read, store);
        for (state, id) in self.updates() {
            for lane in (0..lanes).filter(|lane| mask >> lane & 1 == 1) {
                store.set(state, lane, values.of(id)[lane]);
            }
        }
        let results = values.of(self.root()).iter().map(|&value| value as u32);
        if self.is_sum() {
            let enabled = results.zip(0..).filter(|(_, lane)| mask >> lane & 1 == 1);
            return vec![enabled.fold(0, |sum, (term, _)| term.wrapping_add(sum)); lanes];
        }
        results.collect()
    }

    /// `read(input, lane)` gives the operands. A sum has each lane's term.
    pub fn values(&self, lanes: usize, read: impl Fn(usize, usize) -> u64) -> Values {
        self.values_with(lanes, read, &Store::default())
    }

    /// [`Self::values`], with the state read from `store`.
    pub fn values_with(
        &self,
        lanes: usize,
        read: impl Fn(usize, usize) -> u64,
        store: &Store,
    ) -> Values {
        let mut rows: SmallVec<_> = smallvec![0; self.node_count() * lanes];
        for (id, node) in self.nodes() {
            let (earlier, later) = rows.split_at_mut(id.index() * lanes);
            let (row, operand_width) = (&mut later[..lanes], self.operand_width(node));
            let operand = |at: NodeId| &earlier[at.index() * lanes..][..lanes];
            let from_outside = |value| node.op.apply(node.width, operand_width, [value, 0, 0]);
            match node.op {
                Op::Const(_) | Op::Nothing => row.fill(from_outside(0)),
                Op::State(state) => fill(row, |lane| store.get(state, lane)),
                Op::Lane => fill(row, |lane| from_outside(lane as u64)),
                Op::Input(input) => fill(row, |lane| from_outside(read(input.into(), lane))),
                Op::Gather(input) => fill(row, |lane| {
                    let index = operand(node.operands[0])[lane];
                    from_outside(read(input.into(), source_lane(index, operand_width, lanes)))
                }),
                _ => {
                    // An operator ignores the operands that it does not have.
                    let last = node.operands.len() - 1;
                    let nth = |at: usize| operand(node.operands[last.min(at)]);
                    apply_in_lanes(node, operand_width, [nth(0), nth(1), nth(2)], row);
                }
            }
        }
        Values { lanes, rows }
    }

    /// For each lane, the lane that the `Gather` node `id` reads.
    pub fn gathered_lanes(&self, id: NodeId, lanes: usize) -> Vec<usize> {
        let index = self[id].operands[0];
        let source = |&value| source_lane(value, self[index].width, lanes);
        let values = self.values(lanes, |_, _| 0);
        values.of(index).iter().map(source).collect()
    }
}

#[inline(always)]
fn fill(row: &mut [u64], value: impl Fn(usize) -> u64) {
    for (lane, slot) in row.iter_mut().enumerate() {
        *slot = value(lane);
    }
}

/// Naming a common operator gives it a loop of its own, without a dispatch in each lane.
fn apply_in_lanes(node: &Node, operand_width: Width, [x, y, z]: [&[u64]; 3], row: &mut [u64]) {
    macro_rules! with_own_loops {
        ($($op:ident)*) => {
            match node.op {
                $(Op::$op => with_own_loops!(@ Op::$op),)*
                other => with_own_loops!(@ other),
            }
        };
        (@ $op:expr) => {
            for (slot, &x, &y, &z) in itertools::izip!(row, x, y, z) {
                *slot = $op.apply(node.width, operand_width, [x, y, z]);
            }
        };
    }
    with_own_loops!(Add Sub And Or Xor Not Shl LShr RotL RotR Select ZExt Trunc)
}

/// The index is signed, so that `lane - 1` in lane 0 is the last lane whatever the lane count.
fn source_lane(index: u64, width: Width, lanes: usize) -> usize {
    signed(index, width.max(32)).rem_euclid(lanes as i64) as usize
}
