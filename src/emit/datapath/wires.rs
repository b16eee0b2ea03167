//! The wires of one module: unique names, bits written as expressions of exact width, and the bits
//! that nothing read.

use std::collections::BTreeSet;
use std::ops::Range;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::datapath::bits::{Bit, Bits};

/// Names that the templates use, and the keywords that a name of two words could spell.
#[rustfmt::skip]
const RESERVED: &[&str] = &[
    "cycle_q", "g_lane", "g_lane_count", "g_result", "u_lane",
    "accept_on", "always_comb", "always_ff", "always_latch", "first_match", "ignore_bins", "illegal_bins",
    "join_any", "join_none", "pulsestyle_ondetect", "pulsestyle_onevent", "reject_on", "s_always",
    "s_eventually", "s_nexttime", "s_until", "s_until_with", "sync_accept_on", "sync_reject_on",
    "until_with", "wait_order",
];
/// With more plain pieces than this, a run of one wire is written with masks.
const PLAIN_PIECES: usize = 3;

pub type WireId = usize;

struct Wire {
    name: String,
    range: Range<usize>,
    /// Whether the declared range depends on `LANES`.
    per_lane: bool,
    read: Vec<bool>,
}

pub struct Wires {
    wires: Vec<Wire>,
    taken: FxHashSet<String>,
    /// How often each name was asked for.
    asked: FxHashMap<String, usize>,
}

/// A bit of an expression.
#[derive(Clone, Copy, PartialEq)]
pub enum Tap {
    Constant(bool),
    Wire {
        wire: WireId,
        index: usize,
        inverted: bool,
    },
}

/// Part of a concatenation.
struct Piece {
    text: String,
    width: usize,
    has_operator: bool,
}

impl Wires {
    /// A name of two words could also spell one of `core_names`, such as the type `register_t`.
    pub fn new(core_names: &BTreeSet<String>) -> Self {
        let compounds = core_names.iter().filter(|name| name.contains('_')).cloned();
        let taken = RESERVED
            .iter()
            .map(|&name| name.to_owned())
            .chain(compounds)
            .collect();
        Self {
            wires: Vec::new(),
            taken,
            asked: FxHashMap::default(),
        }
    }

    /// `wish`, with a number after it if it is taken.
    pub fn fresh_name(&mut self, wish: &str) -> String {
        let count = self.asked.entry(wish.to_owned()).or_default();
        loop {
            *count += 1;
            let name = if *count == 1 {
                wish.to_owned()
            } else {
                format!("{wish}_{count}")
            };
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }

    pub fn add(&mut self, wish: &str, range: Range<usize>) -> WireId {
        let name = self.fresh_name(wish);
        self.wires.push(Wire {
            name,
            read: vec![false; range.len()],
            range,
            per_lane: false,
        });
        self.wires.len() - 1
    }

    /// A wire of `width` bits for each lane.
    pub fn add_per_lane(&mut self, wish: &str, width: usize, lanes: usize) -> WireId {
        let wire = self.add(wish, 0..width * lanes);
        self.wires[wire].per_lane = true;
        wire
    }

    pub fn name(&self, wire: WireId) -> String {
        self.wires[wire].name.clone()
    }

    /// The range and the name, for a wire that is not `per_lane`.
    pub fn declaration(&self, wire: WireId) -> (String, String) {
        let Wire { name, range, .. } = &self.wires[wire];
        let range = if *range == (0..1) {
            String::new()
        } else {
            format!("[{}:{}]", range.end - 1, range.start)
        };
        (range, name.clone())
    }

    /// The name, for a use of all its bits.
    pub fn whole(&mut self, wire: WireId) -> String {
        self.wires[wire].read.fill(true);
        self.name(wire)
    }

    pub fn slice(&mut self, wire: WireId, bits: Range<usize>) -> String {
        let wire = &mut self.wires[wire];
        wire.read[bits.start - wire.range.start..bits.end - wire.range.start].fill(true);
        wire.slice(&bits)
    }

    /// A concatenation of everything that was not read.
    pub fn unread(&self) -> Option<String> {
        let mut parts = Vec::new();
        for wire in self.wires.iter().filter(|wire| wire.read.contains(&false)) {
            if wire.per_lane {
                parts.push(wire.name.clone());
                continue;
            }
            let mut start = wire.range.start;
            for run in wire.read.chunk_by(|x, y| x == y) {
                parts.extend((!run[0]).then(|| wire.slice(&(start..start + run.len()))));
                start += run.len();
            }
        }
        (!parts.is_empty()).then(|| format!("{{{}}}", parts.join(", ")))
    }

    /// An expression as wide as `taps` that can stand beside any operator.
    pub fn expression(&mut self, mut taps: &[Tap]) -> String {
        let mut pieces = Vec::new();
        while !taps.is_empty() {
            let piece = self
                .masked_piece(taps)
                .unwrap_or_else(|| self.plain_piece(taps));
            taps = &taps[piece.width..];
            pieces.push(piece);
        }
        let texts = pieces.iter().rev().map(|piece| match piece.has_operator {
            true => format!("({})", piece.text),
            false => piece.text.clone(),
        });
        match texts.collect_vec().as_slice() {
            [only] => only.clone(),
            texts => format!("{{{}}}", texts.join(", ")),
        }
    }

    fn plain_piece(&mut self, taps: &[Tap]) -> Piece {
        let (width, stride) = plain_run(taps);
        let text = match taps[0] {
            Tap::Constant(_) => literal(&pattern(&taps[..width], |tap| tap == Tap::Constant(true))),
            Tap::Wire {
                wire,
                index,
                inverted,
            } => self.run(wire, index, stride, width, if inverted { "~" } else { "" }),
        };
        Piece {
            text,
            width,
            has_operator: false,
        }
    }

    fn run(
        &mut self,
        wire: WireId,
        index: usize,
        stride: usize,
        width: usize,
        sign: &str,
    ) -> String {
        match stride {
            0 if width > 1 => format!(
                "{{{width}{{{sign}{}}}}}",
                self.slice(wire, index..index + 1)
            ),
            _ => format!("{sign}{}", self.slice(wire, index..index + width)),
        }
    }

    /// A run of one wire in which many bits are forced or inverted.
    fn masked_piece(&mut self, taps: &[Tap]) -> Option<Piece> {
        let Tap::Wire { wire, index, .. } = taps[0] else {
            return None;
        };
        let reach = |stride: usize| {
            let follows = |(at, tap): &(usize, &Tap)| match **tap {
                Tap::Constant(_) => true,
                Tap::Wire {
                    wire: other,
                    index: position,
                    ..
                } => (other, position) == (wire, index + at * stride),
            };
            let run = taps.iter().enumerate().take_while(follows);
            run.filter(|(_, tap)| matches!(tap, Tap::Wire { .. }))
                .last()
                .map_or(0, |(at, _)| at + 1)
        };
        let (width, stride) = (reach(0), 0).max((reach(1), 1));
        let taps = &taps[..width];
        let starts = std::iter::successors(Some(0), |&at| {
            Some(at + plain_run(&taps[at..]).0).filter(|&at| at < width)
        });
        if starts.count() <= PLAIN_PIECES {
            return None;
        }
        let mut text = self.run(wire, index, stride, width, "");
        let flipped = pattern(taps, |tap| matches!(tap, Tap::Wire { inverted: true, .. }));
        let cleared = pattern(taps, |tap| tap == Tap::Constant(false));
        let set = pattern(taps, |tap| tap == Tap::Constant(true));
        let masks = [("^", flipped), ("&", cleared), ("|", set)]
            .into_iter()
            .filter(|(_, mask)| !mask.is_zero());
        for (count, (operator, mask)) in masks.enumerate() {
            let mask = literal(&if operator == "&" {
                mask.inverted()
            } else {
                mask
            });
            text = if count == 0 {
                format!("{text} {operator} {mask}")
            } else {
                format!("({text}) {operator} {mask}")
            };
        }
        Some(Piece {
            text,
            width,
            has_operator: true,
        })
    }
}

impl Wire {
    fn slice(&self, bits: &Range<usize>) -> String {
        match bits.len() {
            _ if *bits == self.range && !self.per_lane => self.name.clone(),
            1 => format!("{}[{}]", self.name, bits.start),
            _ => format!("{}[{}:{}]", self.name, bits.end - 1, bits.start),
        }
    }
}

/// The length of the constant, slice or repeated bit that `taps` begins with, and its stride.
fn plain_run(taps: &[Tap]) -> (usize, usize) {
    let length = |stride: usize| {
        let follows = |&(at, &tap): &(usize, &Tap)| match taps[0] {
            Tap::Constant(_) => matches!(tap, Tap::Constant(_)),
            Tap::Wire {
                wire,
                index,
                inverted,
            } => {
                tap == Tap::Wire {
                    wire,
                    index: index + at * stride,
                    inverted,
                }
            }
        };
        taps.iter().enumerate().take_while(follows).count()
    };
    (length(0), 0).max((length(1), 1))
}

fn pattern(taps: &[Tap], test: impl Fn(Tap) -> bool) -> Bits {
    taps.iter().map(|&tap| Bit::constant(test(tap))).collect()
}

/// A sized literal for constant bits.
pub fn literal(bits: &Bits) -> String {
    match (bits.len(), bits.value().unwrap_or(0)) {
        (1, value) => format!("1'b{value}"),
        (width, value @ 0..100) => format!("{width}'d{value}"),
        (width, value) => format!("{width}'h{value:x}"),
    }
}
