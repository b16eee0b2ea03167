//! What each cell computes, so that a netlist can be run.

use itertools::Itertools;

use super::LANES;
use crate::datapath::bits::{Bit, Bits};
use crate::datapath::netlist::{Cell, Gate, Netlist, Output};
use crate::dfg::Store;

fn read(bits: &Bits, values: &[u128]) -> u128 {
    bits.mapped(|net, index| Bit::constant(values[net] >> index & 1 == 1))
        .value()
        .unwrap()
}

/// Every lane's result for the instruction `op`, which also updates `store`.
pub fn run(
    netlist: &Netlist,
    op: usize,
    inputs: &[[u32; LANES]; 4],
    mask: u64,
    store: &mut Store,
) -> Vec<u32> {
    let mut values = vec![Vec::new(); LANES];
    for net in &netlist.nets {
        for lane in 0..LANES {
            let operands = net
                .operands
                .iter()
                .map(|bits| read(bits, &values[lane]))
                .collect_vec();
            let extended =
                |at: usize, signed| read(&net.operands[at].extended(128, signed), &values[lane]);
            let value: u128 = match (&net.cell, operands.as_slice()) {
                (Cell::Input(input), _) => inputs[usize::from(*input)][lane].into(),
                (Cell::Gather(input, sources), _) => {
                    inputs[usize::from(*input)][sources[lane]].into()
                }
                (Cell::State(state), _) => store.get(*state, lane).into(),
                (Cell::Rom(table), &[index]) => table.get(index as u64).into(),
                (Cell::LaneConstant(table), _) => table[lane].into(),
                (Cell::Enabled(source), _) => (mask >> source).into(),
                (Cell::FromLane(source), _) => read(&net.operands[0], &values[*source]),
                (Cell::Gate(Gate::And), all) => all.iter().fold(!0, |x, y| x & y),
                (Cell::Gate(Gate::Or), all) => all.iter().fold(0, |x, y| x | y),
                (Cell::Gate(Gate::Xor), all) => all.iter().fold(0, |x, y| x ^ y),
                (Cell::Mux, &[condition, set, clear]) => [clear, set][condition as usize],
                (Cell::Choose(sets), arms) => {
                    arms[sets
                        .iter()
                        .position(|set| set >> op & 1 == 1)
                        .unwrap_or(sets.len() - 1)]
                }
                (Cell::Add, &[x, y, carry]) => x.wrapping_add(y).wrapping_add(carry),
                (Cell::Less { signed }, _) => {
                    (extended(0, *signed).cast_signed() < extended(1, *signed).cast_signed()).into()
                }
                (Cell::Equal, [x, y]) => (x == y).into(),
                (Cell::Multiply { signed }, _) => {
                    extended(0, *signed).wrapping_mul(extended(1, *signed))
                }
                (Cell::Funnel, [data, amount]) => data >> amount,
                (Cell::Row { step }, [data, steps]) => data >> (*step as u128 * steps),
                (Cell::Table(table), &[index]) => table.look_up(index),
                (Cell::Divide, &[x, y]) => {
                    let steps = net.operands[0].len();
                    x.checked_div(y).unwrap_or((1 << steps) - 1)
                        | x.checked_rem(y).unwrap_or(x) << steps
                }
                _ => panic!("malformed {net:?}"),
            };
            values[lane].push(value & (u128::MAX >> (128 - net.width)));
        }
    }
    let value = |output: &Output, lane: usize| {
        let first = output.first.as_ref().filter(|_| lane == 0);
        let (users, bits) = first.or(output.lane.as_ref())?;
        (users >> op & 1 == 1).then(|| read(bits, &values[lane]) as u64)
    };
    for (output, lane) in netlist.updates().iter().cartesian_product(0..LANES) {
        if let Some(next) = value(output, lane).filter(|_| mask >> lane & 1 == 1) {
            store.set(output.state.unwrap(), lane, next);
        }
    }
    let result = |lane| value(&netlist.outputs[0], lane).unwrap_or(0) as u32;
    (0..LANES).map(result).collect()
}
