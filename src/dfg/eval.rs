//! Evaluating a graph, in one lane or across all.

use smallvec::SmallVec;

use super::{Graph, Op};

type Values = SmallVec<[u64; 64]>;

impl Graph {
    /// The result on a machine of one lane. Missing inputs are 0.
    pub fn eval(&self, inputs: &[u64]) -> u64 {
        self.eval_lane(0, 1, |input, _| inputs.get(input).copied().unwrap_or(0))
    }

    /// One lane's result, or its term of a sum. `read(input, lane)` gives the operands.
    pub fn eval_lane(&self, lane: usize, lanes: usize, read: impl Fn(usize, usize) -> u64) -> u64 {
        self.values(lane, lanes, read)[self.root().index()]
    }

    /// The result of each lane; `inputs[input][lane]` are the operands. A sum is over the lanes
    /// whose bit is set in `mask`, and stands in every lane.
    pub fn eval_lanes(&self, inputs: &[impl AsRef<[u32]>], lanes: usize, mask: u64) -> Vec<u32> {
        let read = |input: usize, lane: usize| {
            inputs.get(input).map_or(0, |row| row.as_ref()[lane].into())
        };
        let result = |lane| self.eval_lane(lane, lanes, read) as u32;
        if self.is_sum() {
            let enabled = (0..lanes).filter(|lane| mask >> lane & 1 == 1);
            return vec![enabled.map(result).fold(0, u32::wrapping_add); lanes];
        }
        (0..lanes).map(result).collect()
    }

    /// The value of every node in one lane, by node index.
    pub fn values(&self, lane: usize, lanes: usize, read: impl Fn(usize, usize) -> u64) -> Values {
        let mut values = Values::with_capacity(self.node_count());
        for (_, node) in self.nodes() {
            let mut operands = [0; 3];
            for (value, operand) in operands.iter_mut().zip(&node.operands) {
                *value = values[operand.index()];
            }
            match node.op {
                Op::Input(input) => operands[0] = read(input.into(), lane),
                Op::Gather(input) => {
                    operands[0] = read(
                        input.into(),
                        source_lane(operands[0], self.operand_width(node), lanes),
                    )
                }
                Op::Lane => operands[0] = lane as u64,
                _ => {}
            }
            values.push(
                node.op
                    .apply(node.width, self.operand_width(node), operands),
            );
        }
        values
    }

    /// For each lane, the lane that the `Gather` node `id` reads.
    pub fn gathered_lanes(&self, id: super::NodeId, lanes: usize) -> Vec<usize> {
        let index = self[id].operands[0];
        let source = |lane| self.values(lane, lanes, |_, _| 0)[index.index()];
        (0..lanes)
            .map(|lane| source_lane(source(lane), self[index].width, lanes))
            .collect()
    }
}

/// The index is signed, so that `lane - 1` in lane 0 is the last lane whatever the lane count.
fn source_lane(index: u64, width: super::Width, lanes: usize) -> usize {
    super::signed(index, width.max(32)).rem_euclid(lanes as i64) as usize
}
