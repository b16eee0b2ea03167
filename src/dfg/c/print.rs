//! A graph as the C expression that a person would write.

use super::{IMMEDIATE_BITS, INPUTS};
use crate::dfg::{Graph, Node, NodeId, Op, Width, signed};

/// A longer value gets a declaration of its own.
const LONGEST_VALUE: usize = 64;

/// With `immediate`, the second input is `imm`. `None` if the graph has what C cannot say
/// directly: arithmetic on other than 32 or 64 bits, a 64-bit rotate or bit count, or lanes.
pub fn print(graph: &Graph, immediate: bool) -> Option<String> {
    let mut printer = Printer {
        graph,
        immediate,
        values: Vec::new(),
    };
    let mut declarations = Vec::new();
    for (id, node) in graph.nodes() {
        let mut value = printer.value(node)?;
        let is_shared = graph.users(id).nth(1).is_some() && value.binding != Binding::Name;
        let is_long = value.text.len() > LONGEST_VALUE && id != graph.root();
        if (is_shared || is_long) && node.constant().is_none() && !is_narrowing(node) {
            let name = format!("t{}", declarations.len() + 1);
            declarations.push(format!(
                "{} {name} = {}; ",
                type_name(node.width.max(32), value.signed),
                value.text
            ));
            value = Text {
                text: name,
                binding: Binding::Name,
                ..value
            };
        }
        printer.values.push(value);
    }
    Some(declarations.concat() + &printer.values.pop()?.text).filter(|_| graph.width() == 32)
}

/// How tightly an expression holds together. Only what everyone knows of C's precedence is used.
#[derive(Clone, Copy, PartialEq)]
enum Binding {
    Name,
    /// A call, a cast or a prefix operator.
    Unary,
    Binary(&'static str),
    Conditional,
}

#[derive(Clone)]
struct Text {
    text: String,
    binding: Binding,
    /// Whether its C type is signed.
    signed: bool,
}

impl Text {
    fn unary(text: String, signed: bool) -> Text {
        Text {
            text,
            binding: Binding::Unary,
            signed,
        }
    }

    fn tight(&self) -> String {
        match self.binding {
            Binding::Name | Binding::Unary => self.text.clone(),
            _ => format!("({})", self.text),
        }
    }

    fn cast(&self, width: Width, signed: bool) -> Text {
        Text::unary(
            format!("({}){}", type_name(width, signed), self.tight()),
            signed,
        )
    }

    fn join(&self, symbol: &'static str, right: &Text, signed: bool) -> Text {
        let is_sum = matches!(symbol, "+" | "-");
        let side = |side: &Text, is_left: bool| match side.binding {
            Binding::Binary("*") if is_sum => side.text.clone(),
            Binding::Binary("+" | "-") if is_sum && is_left => side.text.clone(),
            Binding::Binary(same @ ("*" | "&" | "|" | "^")) if same == symbol && is_left => {
                side.text.clone()
            }
            _ => side.tight(),
        };
        let text = format!("{} {symbol} {}", side(self, true), side(right, false));
        Text {
            text,
            binding: Binding::Binary(symbol),
            signed,
        }
    }
}

fn type_name(width: Width, signed: bool) -> String {
    format!("{}int{width}_t", if signed { "" } else { "u" })
}

/// A cut that only a sign extension reads; it is printed as part of that.
fn is_narrowing(node: &Node) -> bool {
    node.op == Op::Trunc && node.width != 32
}

fn literal(value: u64, width: Width, as_negative: bool) -> Text {
    let number = signed(value, width);
    let lowest = value == 1 << (width - 1);
    let negative = number < 0 && as_negative && !lowest;
    let magnitude = if negative {
        number.unsigned_abs()
    } else {
        value
    };
    let digits = if magnitude < 256 || as_negative && magnitude <= 65536 {
        magnitude.to_string()
    } else {
        format!("{magnitude:#x}")
    };
    let text = format!(
        "{}{digits}{}",
        if negative { "-" } else { "" },
        if width == 64 { "ll" } else { "" }
    );
    Text::unary(text, number >= 0 || negative)
}

struct Printer<'a> {
    graph: &'a Graph,
    immediate: bool,
    values: Vec<Text>,
}

impl Printer<'_> {
    /// A node's value, with the given signedness if that matters.
    fn operand(&self, id: NodeId, signed: Option<bool>) -> Text {
        let node = &self.graph[id];
        let value = match node.constant() {
            Some(value) if signed == Some(true) => literal(value, node.width, true),
            _ => self.values[id.index()].clone(),
        };
        match signed {
            Some(signed) if signed != value.signed => value.cast(node.width, signed),
            _ => value,
        }
    }

    /// Both operands, such that C's usual conversions give the operator its signedness.
    fn pair(&self, node: &Node, signed: Option<bool>) -> (Text, Text) {
        let [x, y] = [0, 1].map(|position| node.operands[position]);
        let has_unsigned = [x, y].iter().any(|id| !self.values[id.index()].signed);
        match signed {
            Some(false) if has_unsigned => (self.operand(x, None), self.operand(y, None)),
            Some(false) => (self.operand(x, signed), self.operand(y, None)),
            _ => (self.operand(x, signed), self.operand(y, signed)),
        }
    }

    fn infix(&self, node: &Node, symbol: &'static str, signed: Option<bool>) -> Text {
        let (x, y) = self.pair(node, signed);
        x.join(symbol, &y, node.op.is_comparison() || x.signed && y.signed)
    }

    fn value(&self, node: &Node) -> Option<Text> {
        let is_word = |width: Width| width == 32 || width == 64;
        let from = self.graph.operand_width(node);
        let is_regular = if node.op.is_comparison() {
            is_word(from)
        } else {
            is_word(node.width) || is_narrowing(node)
        };
        if !is_regular {
            return None;
        }
        let first = |signed| self.operand(node.operands[0], signed);
        let constant = node
            .operands
            .get(1)
            .and_then(|&id| self.graph[id].constant());
        let count = || {
            constant.map_or_else(
                || self.operand(node.operands[1], None),
                |count| literal(count, if count < 64 { 32 } else { from }, false),
            )
        };
        let call = |name: &str, arguments: &[Text], signed| {
            let arguments: Vec<&str> = arguments
                .iter()
                .map(|argument| argument.text.as_str())
                .collect();
            Text::unary(format!("{name}({})", arguments.join(", ")), signed)
        };
        Some(match node.op {
            Op::Input(index) => Text {
                text: (*INPUTS.get(usize::from(index))?).into(),
                binding: Binding::Name,
                signed: false,
            },
            Op::Const(value) => literal(value, node.width, false),
            Op::Lane | Op::Gather(_) | Op::Sum => return None,
            Op::Add => match constant.map(|value| signed(value, from)) {
                Some(small @ -65536..0) => first(None).join(
                    "-",
                    &literal(small.unsigned_abs(), from, true),
                    first(None).signed,
                ),
                Some(small @ 0..=65536) => {
                    first(None).join("+", &literal(small as u64, from, true), first(None).signed)
                }
                _ => self.infix(node, "+", None),
            },
            Op::Sub => self.infix(node, "-", None),
            Op::Mul => {
                match constant.filter(|&value| (-65536..=65536).contains(&signed(value, from))) {
                    Some(small) => {
                        first(None).join("*", &literal(small, from, true), first(None).signed)
                    }
                    None => self.infix(node, "*", None),
                }
            }
            Op::And => self.infix(node, "&", None),
            Op::Or => self.infix(node, "|", None),
            Op::Xor => self.infix(node, "^", None),
            Op::UDiv | Op::SDiv => self.infix(node, "/", Some(node.op == Op::SDiv)),
            Op::URem | Op::SRem => self.infix(node, "%", Some(node.op == Op::SRem)),
            Op::Eq => self.infix(node, "==", None),
            Op::Ne => self.infix(node, "!=", None),
            Op::ULt | Op::SLt | Op::ULe | Op::SLe => {
                let (x, y) = self.pair(node, Some(matches!(node.op, Op::SLt | Op::SLe)));
                let (less, greater) = if matches!(node.op, Op::ULt | Op::SLt) {
                    ("<", ">")
                } else {
                    ("<=", ">=")
                };
                if self.graph[node.operands[0]].constant().is_some() {
                    y.join(greater, &x, true)
                } else {
                    x.join(less, &y, true)
                }
            }
            Op::Neg | Op::Not => {
                let x = first(None);
                let operand = if x.text.starts_with('-') {
                    format!("({})", x.text)
                } else {
                    x.tight()
                };
                Text::unary(
                    format!("{}{operand}", if node.op == Op::Neg { '-' } else { '~' }),
                    x.signed,
                )
            }
            Op::Shl => first(None).join("<<", &count(), first(None).signed),
            Op::LShr => first(Some(false)).join(">>", &count(), false),
            Op::AShr => first(Some(true)).join(">>", &count(), true),
            Op::Select => {
                let [then, otherwise] =
                    [1, 2].map(|position| self.operand(node.operands[position], None));
                let text = format!(
                    "{} ? {} : {}",
                    first(None).tight(),
                    then.tight(),
                    otherwise.tight()
                );
                Text {
                    text,
                    binding: Binding::Conditional,
                    signed: then.signed && otherwise.signed,
                }
            }
            Op::ZExt
                if from == 1
                    && node.width == 32
                    && self.graph[node.operands[0]].op.is_comparison() =>
            {
                first(None)
            }
            Op::ZExt if from == 1 && self.graph[node.operands[0]].op.is_comparison() => {
                first(None).cast(64, false)
            }
            Op::ZExt if from == 32 => first(Some(false)).cast(64, false),
            Op::ZExt => return None,
            Op::SExt => self.sign_extension(node)?,
            Op::Trunc if is_narrowing(node) => first(None),
            Op::Trunc => first(None).cast(32, false),
            Op::UMin | Op::UMax | Op::SMin | Op::SMax => {
                let signed = matches!(node.op, Op::SMin | Op::SMax);
                let (x, y) = self.pair(node, Some(signed));
                call(&node.op.name()[1..], &[x, y], signed)
            }
            Op::Abs => call("abs", &[first(Some(true))], true),
            Op::RotL | Op::RotR | Op::Clz | Op::Ctz | Op::Popcount | Op::BSwap | Op::BitRev
                if from != 32 =>
            {
                return None;
            }
            Op::RotL | Op::RotR => match constant {
                Some(count @ 17..32) if node.op == Op::RotL => call(
                    "rotr",
                    &[first(None), literal(32 - count, 32, false)],
                    false,
                ),
                _ => call(node.op.name(), &[first(None), count()], false),
            },
            Op::Clz | Op::Ctz | Op::Popcount | Op::BSwap | Op::BitRev => {
                call(node.op.name(), &[first(None)], false)
            }
        })
    }

    fn sign_extension(&self, node: &Node) -> Option<Text> {
        let cut = &self.graph[node.operands[0]];
        if cut.width == 32 {
            return Some(self.operand(node.operands[0], Some(true)).cast(64, true));
        }
        let source = *cut.operands.first().filter(|_| cut.op == Op::Trunc)?;
        let whole = self.operand(source, None);
        match cut.width {
            IMMEDIATE_BITS
                if self.immediate && self.graph[source].op == Op::Input(1) && node.width == 32 =>
            {
                Some(Text {
                    text: "imm".into(),
                    binding: Binding::Name,
                    signed: true,
                })
            }
            8 | 16 if node.width == 32 => Some(whole.cast(cut.width, true)),
            _ if self.graph[source].width == node.width => {
                let spare = literal((node.width - cut.width).into(), 32, false);
                Some(
                    whole
                        .join("<<", &spare, false)
                        .cast(node.width, true)
                        .join(">>", &spare, true),
                )
            }
            _ => None,
        }
    }
}
