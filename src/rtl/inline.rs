//! Finds the cells that get no wire, and stand in the expression of their one reader.

use itertools::Itertools;

use super::circuit::Circuit;
use crate::datapath::bits::{Bit, Bits, NetId};
use crate::datapath::netlist::Cell;

/// An expression of more slices and constants than this gets a wire.
const PIECES: usize = 3;

impl Circuit<'_> {
    pub fn is_inline(&self, id: NetId) -> bool {
        self.inline_pieces[id].is_some()
    }

    /// How many slices and constants the expression of `id` has, if it gets no wire.
    pub fn pieces_if_inline(&self, id: NetId) -> Option<usize> {
        let follows = |x: &Bit, y: &Bit| {
            x.source() == y.source() || x.source().map(|(net, at)| (net, at + 1)) == y.source()
        };
        let operands = self.nets[id].operands.iter();
        let pieces = operands.flat_map(|bits| bits.chunk_by(follows));
        let size = |piece: &[Bit]| self.inline_pieces[piece[0].source()?.0];
        let pieces = pieces.map(|piece| size(piece).unwrap_or(1)).sum();
        let copies = self.arrays.copies(id);
        let is_plain =
            self.label(id).is_none() && self.notes(id).is_empty() && !self.selects_operands(id);
        let fits =
            |(element, &id): (usize, &NetId)| self.fits_its_reader(id, element, copies.len());
        (pieces <= PIECES && is_plain && copies.iter().enumerate().all(fits)).then_some(pieces)
    }

    /// Whether this one of `count` copies is a gate, comparison or sum that one operator reads in one piece.
    fn fits_its_reader(&self, id: NetId, element: usize, count: usize) -> bool {
        let [reader] = self.readers[id][..] else {
            return false;
        };
        let (net, readers) = (&self.nets[id], self.arrays.copies(reader));
        let Some(at) = self.nets[reader].operand_with(id) else {
            return false;
        };
        let operand = &self.nets[reader].operands[at];
        let is_own = |bit: &Bit| bit.source().is_some_and(|(source, _)| source == id);
        let runs = operand.split(|it| !is_own(it)).filter(|it| !it.is_empty());
        let whole = Bits::of_net(id, net.width);
        let is_whole = |run: &[Bit]| {
            let bits = run.iter().map(|bit| bit.inverted_if(run[0].is_inverted()));
            bits.dedup().eq(whole.iter().copied()) && (run.len() == net.width || net.width == 1)
        };

        let is_simple = matches!(net.cell, Cell::Gate(_) | Cell::Less { .. } | Cell::Equal);
        (is_simple || net.cell == Cell::Add && *operand == whole)
            && runs.exactly_one().is_ok_and(is_whole)
            && self.operator_after(id).is_some()
            && self.stage(reader) == self.stage(id)
            && (readers.len(), readers.get(element)) == (count, Some(&reader))
            && !self.hardware.netlist.is_result(id)
    }
}
