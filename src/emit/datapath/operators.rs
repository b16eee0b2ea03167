//! Cells as SystemVerilog operators.

use itertools::Itertools;

use super::wires::literal;
use crate::datapath::PlainShift;
use crate::datapath::bits::{Bit, Bits};
use crate::datapath::netlist::{Cell, Gate, Net, Netlist, Table};

/// A word for a value that the user did not name.
pub fn noun(net: &Net, netlist: &Netlist) -> &'static str {
    match net.cell {
        Cell::Gate(Gate::And) => "and",
        Cell::Gate(Gate::Or) => "or",
        Cell::Gate(Gate::Xor) => "xor",
        Cell::Add => "sum",
        Cell::Less { .. } => "less",
        Cell::Equal => "equal",
        Cell::Multiply { .. } => "product",
        Cell::Funnel | Cell::Row { .. } => "shifted",
        Cell::Table(Table::CountOnes) => "count",
        Cell::Table(Table::DivideBy(_)) => "step",
        Cell::Divide => "division",
        _ if net
            .sources()
            .any(|source| matches!(netlist.nets[source].cell, Cell::Enabled(_))) =>
        {
            "masked"
        }
        _ => "mux",
    }
}

/// An adder, as a difference where it is one.
pub fn sum(x: &Bits, y: &Bits, carry: Bit, mut text: impl FnMut(&Bits) -> String) -> String {
    let small_negative = y
        .inverted()
        .value()
        .filter(|&value| value < 1 << 16 && y.len() > 17);
    match (carry, small_negative) {
        (Bit::ONE, _) if x.is_zero() => format!("{} - {}", literal(x), text(&y.inverted())),
        (Bit::ONE, _) => format!("{} - {}", text(x), text(&y.inverted())),
        (Bit::ZERO, Some(size)) => format!(
            "{} - {}",
            text(x),
            literal(&Bits::constant(size + 1, y.len()))
        ),
        _ => [x, y, &Bits::from(carry).unsigned(x.len())]
            .into_iter()
            .filter(|term| !term.is_zero())
            .map(text)
            .join(" + "),
    }
}

pub fn shift(
    data: &Bits,
    amount: &Bits,
    width: usize,
    mut text: impl FnMut(&Bits) -> String,
) -> String {
    match PlainShift::of(data, width) {
        Some(PlainShift::Left) => format!(
            "{} << {}",
            text(&data.above(data.len() - width)),
            text(&amount.inverted())
        ),
        Some(PlainShift::Right) => format!("{} >> {}", text(&data.unsigned(width)), text(amount)),
        Some(PlainShift::Arithmetic) => format!(
            "$signed({}) >>> {}",
            text(&data.unsigned(width)),
            text(amount)
        ),
        Some(PlainShift::Rotation) | None => {
            format!("{width}'({} >> {})", text(data), text(amount))
        }
    }
}
