//! The grammar: declarations, then the result. It builds nodes as it reads.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::lex::{Kind, Token};
use super::typed::{Binary, Type, Value};
use super::{IMMEDIATE_BITS, INPUTS};
use crate::dfg::{Builder, MAX_OPERATORS, NodeId, Op, SyntaxError};

const MAX_NESTING: usize = 256;

const BIT_FUNCTIONS: [Op; 7] = [
    Op::RotL,
    Op::RotR,
    Op::Clz,
    Op::Ctz,
    Op::Popcount,
    Op::BSwap,
    Op::BitRev,
];
const OTHER_NAMES: [&str; 6] = ["min", "max", "abs", "sum", "imm", "lane"];
const TYPE_WORDS: [&str; 10] = [
    "const", "signed", "unsigned", "int", "short", "char", "long", "float", "double", "bool",
];

type Parsed<T = Value> = Result<T, SyntaxError>;

pub struct Body {
    pub value: Value,
    pub immediate: bool,
    pub is_sum: bool,
}

/// Parses the text for the element at bit `offset` of each lane.
pub fn body(
    text: &str,
    tokens: &[Token],
    builder: &mut Builder,
    element: Type,
    offset: u8,
) -> Parsed<Body> {
    let mut parser = Parser {
        text,
        tokens,
        builder,
        element,
        offset,
        variables: FxHashMap::default(),
        operators: 0,
        nesting: 0,
        input_reads: 0,
        immediate: None,
        later_input: None,
    };
    while let Some(c_type) = parser.type_name()? {
        parser.declaration(c_type)?;
    }
    let is_sum = parser.peek() == "sum";
    let value = if is_sum {
        parser.outermost_sum()?
    } else {
        parser.conditional()?
    };
    parser.eat(";");
    if parser.tokens[0].kind != Kind::End {
        return Err(parser.unexpected("an operator or the end"));
    }
    if let (Some(span), Some(other)) = (&parser.immediate, parser.later_input) {
        return Err(SyntaxError::new(
            span.clone(),
            format!("`imm` goes with `a` alone, not with `{other}`"),
        )
        .help("the immediate takes the place of the second register"));
    }
    Ok(Body {
        value,
        immediate: parser.immediate.is_some(),
        is_sum,
    })
}

struct Variable {
    value: Value,
    reads_input: bool,
}

struct Parser<'a> {
    text: &'a str,
    /// What is left; the `End` token always is.
    tokens: &'a [Token],
    builder: &'a mut Builder,
    element: Type,
    offset: u8,
    variables: FxHashMap<&'a str, Variable>,
    operators: usize,
    nesting: usize,
    /// Goes up whenever a value that depends on an input is read.
    input_reads: usize,
    immediate: Option<Range<usize>>,
    later_input: Option<&'a str>,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> &'a str {
        if self.tokens[0].kind == Kind::End {
            ""
        } else {
            &self.text[self.span()]
        }
    }

    fn span(&self) -> Range<usize> {
        self.tokens[0].span.clone()
    }

    fn advance(&mut self) {
        self.tokens = &self.tokens[usize::from(self.tokens.len() > 1)..];
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.peek() == word;
        if found {
            self.advance();
        }
        found
    }

    fn expect(&mut self, word: &str) -> Parsed<()> {
        if self.eat(word) {
            Ok(())
        } else {
            Err(self.unexpected(&format!("`{word}`")))
        }
    }

    fn unexpected(&self, wanted: &str) -> SyntaxError {
        let error = |found: &str| {
            SyntaxError::new(self.span(), format!("expected {wanted}, found {found}"))
        };
        match self.peek() {
            "" => error("the end of the expression"),
            change @ ("=" | "++" | "--") => error(&format!("`{change}`"))
                .help("a value cannot change; declare another: `uint32_t t = a + 1;`"),
            other => error(&format!("`{other}`")),
        }
    }

    fn count_operator(&mut self) -> Parsed<()> {
        self.operators += 1;
        if self.operators > MAX_OPERATORS {
            Err(SyntaxError::too_many_operators(self.span()))
        } else {
            Ok(())
        }
    }

    fn nested(&mut self, inner: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        if self.nesting == MAX_NESTING {
            return Err(SyntaxError::new(
                self.span(),
                format!("the expression is nested more than {MAX_NESTING} deep"),
            )
            .help("name its parts with declarations"));
        }
        self.nesting += 1;
        let value = inner(self);
        self.nesting -= 1;
        value
    }

    /// An expression inside brackets, up to and including `closer`.
    fn enclosed(&mut self, closer: &str) -> Parsed {
        let value = self.nested(Self::conditional)?;
        self.expect(closer).map(|()| value)
    }

    fn type_name(&mut self) -> Parsed<Option<Type>> {
        let mut span = self.span();
        let mut words = Vec::new();
        while TYPE_WORDS.contains(&self.peek()) || Type::from_stdint(self.peek()).is_some() {
            words.push(self.peek());
            span.end = self.span().end;
            self.advance();
        }
        if words.is_empty() {
            return Ok(None);
        }
        let signed = !words.contains(&"unsigned");
        words.retain(|&word| word != "const");
        words.sort_by_key(|&word| TYPE_WORDS.iter().position(|&known| known == word));
        let sized = match words[..] {
            [name] if name.ends_with("_t") => return Ok(Type::from_stdint(name)),
            ["signed" | "unsigned", "char"] => return Ok(Some(Type { bits: 8, signed })),
            ["signed" | "unsigned"] => &["int"],
            ["signed" | "unsigned", ..] => &words[1..],
            _ => &words[..],
        };
        let bits = match sized {
            ["int"] => 32,
            ["short"] | ["int", "short"] => 16,
            _ => {
                let message = format!(
                    "`{}` is not an integer type of fixed width and sign",
                    &self.text[span.clone()]
                );
                return Err(SyntaxError::new(span, message)
                    .help("use a <stdint.h> type, such as int32_t or uint64_t"));
            }
        };
        Ok(Some(Type { bits, signed }))
    }

    fn declaration(&mut self, c_type: Type) -> Parsed<()> {
        loop {
            let name = self.peek();
            if self.tokens[0].kind != Kind::Word {
                return Err(self.unexpected("a name"));
            }
            if self.known_names().any(|known| known == name) {
                return Err(SyntaxError::new(
                    self.span(),
                    format!("`{name}` already has a meaning"),
                )
                .help("choose another name"));
            }
            self.count_declaration()?;
            self.advance();
            self.expect("=")?;
            let reads_before = self.input_reads;
            let value = self.conditional()?.convert(self.builder, c_type);
            if self.builder[value.node].op.arity() > 0 {
                self.builder.set_name(value.node, name);
            }
            self.variables.insert(
                name,
                Variable {
                    value,
                    reads_input: self.input_reads > reads_before,
                },
            );
            if !self.eat(",") {
                return self.expect(";");
            }
        }
    }

    fn count_declaration(&self) -> Parsed<()> {
        if self.variables.len() == MAX_OPERATORS {
            return Err(SyntaxError::new(
                self.span(),
                format!("there are more than {MAX_OPERATORS} declarations"),
            ));
        }
        Ok(())
    }

    fn known_names(&self) -> impl Iterator<Item = &'a str> {
        let functions = BIT_FUNCTIONS.into_iter().map(|op| -> &'a str { op.name() });
        INPUTS
            .into_iter()
            .chain(OTHER_NAMES)
            .chain(functions)
            .chain(self.variables.keys().copied())
    }

    fn outermost_sum(&mut self) -> Parsed {
        let span = self.span();
        self.advance();
        self.expect("(")?;
        let value = self.enclosed(")")?;
        if matches!(self.peek(), "" | ";") {
            Ok(value)
        } else {
            Err(inner_sum(span))
        }
    }

    fn conditional(&mut self) -> Parsed {
        let condition = self.binary(1)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        self.count_operator()?;
        let then = self.enclosed(":")?;
        let otherwise = self.nested(Self::conditional)?;
        Ok(condition.select(self.builder, then, otherwise))
    }

    fn binary(&mut self, loosest: u8) -> Parsed {
        let mut left = self.unary()?;
        while let Some((operator, binding)) =
            Binary::from_symbol(self.peek()).filter(|&(_, binding)| binding >= loosest)
        {
            self.count_operator()?;
            self.advance();
            let right = self.binary(binding + 1)?;
            left = left.binary(self.builder, operator, right);
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed {
        if self.eat("(") {
            let Some(c_type) = self.type_name()? else {
                return self.enclosed(")");
            };
            self.expect(")")?;
            self.count_operator()?;
            return Ok(self.nested(Self::unary)?.convert(self.builder, c_type));
        }
        let symbol @ ("+" | "-" | "~" | "!") = self.peek() else {
            return self.primary();
        };
        self.count_operator()?;
        self.advance();
        let operand = self.nested(Self::unary)?;
        Ok(match symbol {
            "!" => operand.logical_not(self.builder),
            "-" => operand.map(self.builder, Some(Op::Neg)),
            "~" => operand.map(self.builder, Some(Op::Not)),
            _ => operand.map(self.builder, None),
        })
    }

    fn primary(&mut self) -> Parsed {
        let (name, span) = (self.peek(), self.span());
        match self.tokens[0].kind {
            Kind::Number(value, c_type) => {
                self.advance();
                return Ok(Value {
                    node: self.builder.constant(value, c_type.bits),
                    c_type,
                });
            }
            Kind::Symbol | Kind::End => return Err(self.unexpected("a value")),
            Kind::Word => self.advance(),
        }
        if let Some(index) = INPUTS.iter().position(|&input| input == name) {
            self.later_input = self.later_input.or((index > 0).then_some(name));
            return self.input(index as u8);
        }
        if let Some(variable) = self.variables.get(name) {
            self.input_reads += usize::from(variable.reads_input);
            return Ok(variable.value);
        }
        match name {
            "lane" => Ok(Value {
                node: self.builder.add(Op::Lane, 32, &[]),
                c_type: Type::INT,
            }),
            "imm" => {
                self.immediate = Some(span);
                self.input_reads += 1;
                let word = self.builder.input(1, 32);
                let field = self.builder.resize(word, IMMEDIATE_BITS, true);
                Ok(Value {
                    node: self.builder.resize(field, 32, true),
                    c_type: Type::INT,
                })
            }
            "sum" => Err(inner_sum(span)),
            _ => self.call(name, span),
        }
    }

    fn input(&mut self, index: u8) -> Parsed {
        let start = self.span().start;
        let register = if self.eat("[") {
            let reads_before = self.input_reads;
            self.count_operator()?;
            let lane = self.enclosed("]")?.map(self.builder, None).node;
            if self.input_reads > reads_before {
                return Err(SyntaxError::new(
                    start..start + 1,
                    "a lane index must be built of `lane` and constants",
                )
                .help("lanes are wired together; `a[i]` is not bit i, which is `a >> i & 1`"));
            }
            self.builder.add(Op::Gather(index), 32, &[lane])
        } else {
            self.builder.input(index, 32)
        };
        self.input_reads += 1;
        Ok(Value {
            node: self.element_of(register),
            c_type: self.element,
        })
    }

    fn element_of(&mut self, register: NodeId) -> NodeId {
        let shifted = match self.offset {
            0 => register,
            offset => self
                .builder
                .with_constant(Op::LShr, register, offset.into()),
        };
        self.builder.resize(shifted, self.element.bits, false)
    }

    fn call(&mut self, name: &str, span: Range<usize>) -> Parsed {
        let op = match name {
            "min" => Op::SMin,
            "max" => Op::SMax,
            "abs" => Op::Abs,
            _ => BIT_FUNCTIONS
                .into_iter()
                .find(|op| op.name() == name)
                .ok_or_else(|| self.unknown(name, &span))?,
        };
        self.count_operator()?;
        self.expect("(")?;
        let first = self.enclosed(if op.arity() == 2 { "," } else { ")" })?;
        let second = if op.arity() == 2 {
            Some(self.enclosed(")")?)
        } else {
            None
        };
        let builder = &mut *self.builder;
        Ok(match (op, second) {
            (Op::SMin, Some(second)) => first.binary(
                builder,
                Binary::Usual {
                    signed: op,
                    unsigned: Op::UMin,
                },
                second,
            ),
            (Op::SMax, Some(second)) => first.binary(
                builder,
                Binary::Usual {
                    signed: op,
                    unsigned: Op::UMax,
                },
                second,
            ),
            (Op::Abs, _) if !first.c_type.promoted().signed => {
                return Err(SyntaxError::new(
                    span,
                    format!("`abs` of a {} changes nothing", first.c_type),
                )
                .help("cast to a signed type first: `abs((int)(a - b))`"));
            }
            (Op::Abs, _) => first.map(builder, Some(op)),
            _ => {
                let operands = std::iter::once(first).chain(second);
                let operands: Vec<_> = operands
                    .map(|value| value.convert(builder, Type::UNSIGNED).node)
                    .collect();
                Value {
                    node: builder.add(op, 32, &operands),
                    c_type: Type::UNSIGNED,
                }
            }
        })
    }

    fn unknown(&self, name: &str, span: &Range<usize>) -> SyntaxError {
        let close = |known: &&str| {
            known.len() > 1 && name.len() < 32 && strsim::damerau_levenshtein(known, name) == 1
        };
        let help = match self.known_names().filter(close).min() {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!(
                "the inputs are a, b, c and d; the other names are {}",
                BIT_FUNCTIONS
                    .map(Op::name)
                    .into_iter()
                    .chain(OTHER_NAMES)
                    .collect::<Vec<_>>()
                    .join(", ")
            ),
        };
        SyntaxError::new(span.clone(), format!("`{name}` is not declared")).help(help)
    }
}

fn inner_sum(span: Range<usize>) -> SyntaxError {
    SyntaxError::new(span, "`sum` must be outermost").help("write the whole result as `sum(...)`")
}
