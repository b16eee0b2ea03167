//! One graph for all that differ only by input order, commutation or association.
//!
//! Mirrored comparisons need no work here: a graph has only less-than.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::{Builder, Graph, NodeId, Op, Width, mask};

/// For each input of a canonical graph, the input of the original that it stands for.
pub(crate) type InputOrder = SmallVec<[u8; 6]>;

#[derive(Clone, Debug)]
pub struct Canonical {
    /// Its inputs are numbered in the order that its postfix form reads them, without gaps.
    pub graph: Graph,
    pub inputs: InputOrder,
}

impl Canonical {
    /// `next` was made from this graph; its inputs are traced back to the original's.
    pub fn then(&self, next: Canonical) -> Canonical {
        let inputs = next
            .inputs
            .iter()
            .map(|&input| self.inputs[usize::from(input)])
            .collect();
        Canonical { inputs, ..next }
    }
}

/// A value that is read more than once stays one value, so association never copies an operator.
/// `graph` must not cross lanes.
pub fn canonical(graph: &Graph) -> Canonical {
    let (mut result, mut settled) = Terms::of(graph).arrange();
    // Sorting can reveal equal values, which changes what is shared. Each round loses nodes.
    while !settled {
        let next;
        (next, settled) = Terms::of(&result.graph).arrange();
        result = result.then(next);
    }
    result
}

/// A node with its chain of associative operators flattened. Sums take in `Sub` and `Neg`.
struct Term {
    op: Op,
    width: Width,
    operands: SmallVec<[Operand; 4]>,
    height: u32,
}

#[derive(Clone, Copy)]
struct Operand {
    term: usize,
    negated: bool,
}

/// In topological order, with the root last.
struct Terms {
    terms: Vec<Term>,
    /// The terms that are inputs.
    inputs: SmallVec<[usize; 6]>,
}

type Colours = SmallVec<[u64; 6]>;

fn mix(x: u64, y: u64) -> u64 {
    let product = u128::from(x ^ 0x9e37_79b9_7f4a_7c15) * u128::from(y ^ 0xd1b5_4a32_d192_ed03);
    (product >> 64) as u64 ^ product as u64
}

impl Term {
    /// An operand's role, for hashing: its sign if the operator commutes, or else its position.
    fn role(&self, position: usize) -> u64 {
        if self.op.is_commutative() {
            self.operands[position].negated.into()
        } else {
            2 + position as u64
        }
    }
}

impl Terms {
    fn of(graph: &Graph) -> Terms {
        let mut terms: Vec<Term> = Vec::with_capacity(graph.node_count());
        let mut inputs = SmallVec::new();
        let mut term_of = vec![0; graph.node_count()];
        for (head, node) in graph.nodes().filter(|&(id, _)| !graph.continues_chain(id)) {
            let op = node.op.chain().unwrap_or(node.op);
            let mut operands = SmallVec::<[Operand; 4]>::new();
            for (operand, mut negated) in graph.terms(node, |id| graph.continues_chain(id)) {
                let mut term = term_of[operand.index()];
                match graph[operand].constant() {
                    Some(0) if op == Op::Add => continue,
                    Some(value) if negated => {
                        (term, negated) = (terms.len(), false);
                        terms.push(Term {
                            op: Op::Const(value.wrapping_neg() & mask(node.width)),
                            width: node.width,
                            operands: SmallVec::new(),
                            height: 0,
                        });
                    }
                    _ => {}
                }
                operands.push(Operand { term, negated });
            }
            if matches!(op, Op::Input(_)) {
                inputs.push(terms.len());
            }
            let height = operands
                .iter()
                .map(|operand| terms[operand.term].height + 1)
                .max()
                .unwrap_or(0);
            term_of[head.index()] = terms.len();
            terms.push(Term {
                op,
                width: node.width,
                operands,
                height,
            });
        }
        Terms { terms, inputs }
    }

    /// A hash of each term's value, in which inputs of one colour look alike.
    fn hashes(&self, colours: &Colours) -> Vec<u64> {
        let mut hashes = vec![0; self.terms.len()];
        let mut colours = colours.iter();
        for (index, term) in self.terms.iter().enumerate() {
            let label = match term.op {
                Op::Input(_) => mix(1, colours.next().copied().unwrap_or(0)),
                Op::Const(value) => mix(2, value),
                // Spelled out, so that the order does not depend on the compiler's own hashing.
                op => op
                    .name()
                    .bytes()
                    .fold(3, |hash: u64, byte| hash.rotate_left(7) ^ u64::from(byte)),
            };
            let operands = term.operands.iter().enumerate();
            let operands =
                operands.map(|(position, operand)| mix(hashes[operand.term], term.role(position)));
            hashes[index] = mix(
                mix(label, term.width.into()),
                operands.fold(0, u64::wrapping_add),
            );
        }
        hashes
    }

    /// Gives different colours to inputs that are used differently, until no more can be told apart.
    fn refine(&self, mut colours: Colours) -> Colours {
        let distinct = |colours: &Colours| {
            (0..colours.len())
                .filter(|&i| !colours[..i].contains(&colours[i]))
                .count()
        };
        loop {
            let before = distinct(&colours);
            if before == colours.len() {
                return colours;
            }
            let hashes = self.hashes(&colours);
            let mut contexts = vec![0u64; self.terms.len()];
            for (index, term) in self.terms.iter().enumerate().rev() {
                let context = mix(contexts[index], hashes[index]);
                for (position, operand) in term.operands.iter().enumerate() {
                    contexts[operand.term] =
                        contexts[operand.term].wrapping_add(mix(context, term.role(position)));
                }
            }
            colours = self
                .inputs
                .iter()
                .map(|&input| mix(contexts[input], hashes[input]))
                .collect();
            if distinct(&colours) <= before {
                return colours;
            }
        }
    }

    /// A colour of its own for each input, whatever its number.
    fn colours(&self) -> Colours {
        let mut colours = self.refine(smallvec::smallvec![0; self.inputs.len()]);
        let is_shared = |colours: &Colours, colour: u64| {
            colours.iter().filter(|&&other| other == colour).count() > 1
        };
        for _ in 1..self.inputs.len() {
            let Some(tied) = colours
                .iter()
                .copied()
                .filter(|&colour| is_shared(&colours, colour))
                .min()
            else {
                break;
            };
            let single_out = |input: usize| {
                let mut colours = colours.clone();
                colours[input] = mix(tied, 1);
                self.refine(colours)
            };
            let choices = (0..colours.len())
                .filter(|&input| colours[input] == tied)
                .map(single_out);
            colours = choices
                .min_by_key(|colours| self.hashes(colours).pop())
                .unwrap_or_default();
        }
        colours
    }

    /// The graph with sorted operands, and whether it has just the structure of these terms.
    fn arrange(mut self) -> (Canonical, bool) {
        let hashes = self.hashes(&self.colours());
        for index in 0..self.terms.len() {
            let (earlier, [term, ..]) = self.terms.split_at_mut(index) else {
                continue;
            };
            if term.op.is_commutative() {
                // The order in which a person would write them; the hash only breaks ties.
                term.operands.sort_unstable_by_key(|operand| {
                    let own = &earlier[operand.term];
                    let anonymous = |op: Op| match op {
                        Op::Input(_) => Op::Input(0),
                        _ => op,
                    };
                    let count = own
                        .operands
                        .last()
                        .map(|last| anonymous(earlier[last.term].op));
                    let is_constant = matches!(own.op, Op::Const(_));
                    (
                        is_constant,
                        operand.negated,
                        Reverse(own.height),
                        anonymous(own.op),
                        count,
                        hashes[operand.term],
                    )
                });
                // `5 - a` needs no negation.
                if term.operands.first().is_some_and(|first| first.negated)
                    && term.operands.last().is_some_and(|last| !last.negated)
                {
                    term.operands.rotate_right(1);
                }
            }
        }

        let mut rebuilt = Rebuilt {
            builder: Builder::new(),
            inputs: InputOrder::new(),
            newest: None,
            settled: true,
        };
        let mut nodes: Vec<Option<NodeId>> = vec![None; self.terms.len()];
        let mut path = vec![(self.terms.len() - 1, 0)];
        let mut last = NodeId::new(0);
        while let Some((index, next)) = path.pop() {
            let term = &self.terms[index];
            if let Some(operand) = term.operands.get(next) {
                path.push((index, next + 1));
                if nodes[operand.term].is_none() {
                    path.push((operand.term, 0));
                }
                continue;
            }
            let operands = term
                .operands
                .iter()
                .filter_map(|operand| Some((nodes[operand.term]?, operand.negated)));
            last = rebuilt.term(term, operands);
            nodes[index] = Some(last);
        }
        let (graph, inputs) = (rebuilt.builder.finish(last), rebuilt.inputs);
        (Canonical { graph, inputs }, rebuilt.settled)
    }
}

struct Rebuilt {
    builder: Builder,
    inputs: InputOrder,
    newest: Option<NodeId>,
    settled: bool,
}

impl Rebuilt {
    fn operator(&mut self, op: Op, width: Width, operands: &[NodeId]) -> NodeId {
        let id = self.builder.add(op, width, operands);
        self.settled &= Some(id) > self.newest;
        self.newest = self.newest.max(Some(id));
        id
    }

    fn term(&mut self, term: &Term, mut operands: impl Iterator<Item = (NodeId, bool)>) -> NodeId {
        let width = term.width;
        match term.op {
            Op::Input(original) => {
                self.inputs.push(original);
                self.builder.input(self.inputs.len() as u8 - 1, width)
            }
            Op::Const(value) => self.builder.constant(value, width),
            op if op.is_associative() => {
                self.settled &= term.operands.len() > 1
                    || term.operands.first().is_some_and(|only| only.negated);
                let first = match operands.next() {
                    None => self.builder.constant(0, width),
                    Some((first, true)) => self.operator(Op::Neg, width, &[first]),
                    Some((first, false)) => first,
                };
                operands.fold(first, |so_far, (next, negated)| {
                    self.operator(if negated { Op::Sub } else { op }, width, &[so_far, next])
                })
            }
            op => {
                let operands: SmallVec<[_; 3]> = operands.map(|operand| operand.0).collect();
                self.operator(op, width, &operands)
            }
        }
    }
}
