//! The grammar: declarations, then the result. It builds nodes as it reads.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::decided::{self, Comparison};
use super::lex::{Token, TokenKind};
use super::typed::{Binary, Type, Value};
use super::{IMMEDIATE_BITS, INPUTS, names};
use crate::dfg::{Builder, MAX_OPERATORS, NodeId, Op, SyntaxError};

const MAX_NESTING: usize = 256;

type Parsed<T = Value> = Result<T, SyntaxError>;

pub(crate) struct Body {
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
        comparisons: Vec::new(),
        read_up_to: 0,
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
    if parser.tokens[0].kind != TokenKind::End {
        return Err(parser.unexpected("an operator or the end"));
    }
    if let (Some(span), Some(other)) = (&parser.immediate, parser.later_input) {
        let message = format!("`imm` goes with `a` alone, not with `{other}`");
        return Err(SyntaxError::new(span.clone(), message)
            .help("the immediate takes the place of the second register"));
    }
    decided::check(text, parser.builder, &parser.comparisons)?;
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
    /// The tokens that are not read yet. The last, `End`, is never removed.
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
    comparisons: Vec<Comparison>,
    /// The end of the last token that was read.
    read_up_to: usize,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> &'a str {
        if self.tokens[0].kind == TokenKind::End {
            ""
        } else {
            &self.text[self.span()]
        }
    }

    fn span(&self) -> Range<usize> {
        self.tokens[0].span.clone()
    }

    fn advance(&mut self) {
        self.read_up_to = self.span().end;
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

    /// An error at the next token.
    fn error(&self, message: String) -> SyntaxError {
        SyntaxError::new(self.span(), message)
    }

    fn unexpected(&self, wanted: &str) -> SyntaxError {
        let error = |found: &str| self.error(format!("expected {wanted}, found {found}"));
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
            let message = format!("the expression is nested more than {MAX_NESTING} deep");
            return Err(self.error(message).help("name its parts with declarations"));
        }
        self.nesting += 1;
        let value = inner(self);
        self.nesting -= 1;
        value
    }

    /// A value, and where it is written.
    fn spanned(
        &mut self,
        inner: impl FnOnce(&mut Self) -> Parsed,
    ) -> Parsed<(Value, Range<usize>)> {
        let start = self.span().start;
        inner(self).map(|value| (value, start..self.read_up_to))
    }

    fn argument(&mut self, closer: &str) -> Parsed<(Value, Range<usize>)> {
        let argument = self.spanned(|parser| parser.nested(Self::conditional))?;
        self.expect(closer).map(|()| argument)
    }

    /// An expression inside brackets, up to and including `closer`.
    fn enclosed(&mut self, closer: &str) -> Parsed {
        self.argument(closer).map(|(value, _)| value)
    }

    fn type_name(&mut self) -> Parsed<Option<Type>> {
        let mut span = self.span();
        let mut words = Vec::new();
        while Type::is_word(self.peek()) {
            words.push(self.peek());
            span.end = self.span().end;
            self.advance();
        }
        if words.is_empty() {
            return Ok(None);
        }
        Type::from_words(words).map(Some).ok_or_else(|| {
            let written = &self.text[span.clone()];
            let message = format!("`{written}` is not an integer type of fixed width and sign");
            SyntaxError::new(span, message)
                .help("use a <stdint.h> type, such as int32_t or uint64_t")
        })
    }

    fn declaration(&mut self, c_type: Type) -> Parsed<()> {
        loop {
            let name = self.peek();
            if self.tokens[0].kind != TokenKind::Word {
                return Err(self.unexpected("a name"));
            }
            if names::is_built_in(name) || self.variables.contains_key(name) {
                let message = format!("`{name}` already has a meaning");
                return Err(self.error(message).help("choose another name"));
            }
            if self.variables.len() == MAX_OPERATORS {
                let message = format!("there are more than {MAX_OPERATORS} declarations");
                return Err(self.error(message));
            }
            self.advance();
            self.expect("=")?;
            let reads_before = self.input_reads;
            let value = self.conditional()?.convert(self.builder, c_type);
            if self.builder[value.node].op.arity() > 0 {
                self.builder.set_name(value.node, name);
            }
            let reads_input = self.input_reads > reads_before;
            self.variables.insert(name, Variable { value, reads_input });
            if !self.eat(",") {
                return self.expect(";");
            }
        }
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
        let start = self.span().start;
        let mut left = self.unary()?;
        while let Some((operator, binding)) =
            Binary::from_symbol(self.peek()).filter(|&(_, binding)| binding >= loosest)
        {
            self.count_operator()?;
            let left_span = start..self.read_up_to;
            self.advance();
            let (right, right_span) = self.spanned(|parser| parser.binary(binding + 1))?;
            left = left.binary(self.builder, operator, right);
            let operands = match operator {
                Binary::Usual { signed, .. } if signed.is_comparison() => [left_span, right_span],
                Binary::Mirrored { .. } => [right_span, left_span],
                _ => continue,
            };
            let node = self.builder.truth(left.node);
            self.comparisons.push(Comparison { node, operands });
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
            TokenKind::Number(value, c_type) => {
                self.advance();
                return Ok(Value {
                    node: self.builder.constant(value, c_type.bits),
                    c_type,
                });
            }
            TokenKind::Symbol | TokenKind::End => return Err(self.unexpected("a value")),
            TokenKind::Word => self.advance(),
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
        let op = names::function(name)
            .ok_or_else(|| names::undeclared(name, span.clone(), self.variables.keys().copied()))?;
        self.count_operator()?;
        self.expect("(")?;
        let (first, first_span) = self.argument(if op.arity() == 2 { "," } else { ")" })?;
        let second = (op.arity() == 2).then(|| self.argument(")")).transpose()?;
        let (second, second_span) = second.unzip();
        if op == Op::Abs && !first.c_type.promoted().signed {
            let message = format!("`abs` of a {} changes nothing", first.c_type);
            return Err(SyntaxError::new(span, message)
                .help("cast to a signed type first: `abs((int)(a - b))`"));
        }
        let value = first.call(self.builder, op, second);
        if let (Op::SMin | Op::SMax, Some(second_span)) = (op, second_span) {
            self.comparisons.push(Comparison {
                node: value.node,
                operands: [first_span, second_span],
            });
        }
        Ok(value)
    }
}

fn inner_sum(span: Range<usize>) -> SyntaxError {
    SyntaxError::new(span, "`sum` must be outermost").help("write the whole result as `sum(...)`")
}
