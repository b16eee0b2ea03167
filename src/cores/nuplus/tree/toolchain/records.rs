//! Reads a target's instructions from its TableGen files: enough of the language to follow a
//! mnemonic and an opcode from a `def` or `defm` through the classes that it derives from.

use std::collections::HashMap;

use super::lexer::{Token, closing, find_all, find_outside, split};

/// Limits for classes that derive from themselves, or that expand into ever more records.
const MAX_DEPTH: usize = 64;
/// The most tokens to read in all.
const MAX_STEPS: usize = 20_000_000;

/// The two formats that share the opcodes of the core's `alu_op_t`.
const ALU_FORMATS: [&str; 2] = ["FR", "FI"];

/// One instruction record.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    /// The name after the outermost `def` or `defm`.
    pub name: String,
    /// In lower case, without the suffix of the masked form.
    pub mnemonic: Option<String>,
    /// `None` outside the register and immediate formats.
    pub opcode: Option<u8>,
    /// The first intrinsic that the definition names.
    pub intrinsic: Option<String>,
    /// Whether it has one of those formats, but an opcode that this reader cannot compute.
    pub(crate) opaque: bool,
}

#[derive(Clone, Debug)]
enum Value {
    Int(u64),
    Text(String),
    Unknown,
}

type Tokens<'a> = &'a [Token<'a>];
type Scope<'a> = HashMap<&'a str, Value>;

/// A `class`, `multiclass`, `def` or `defm`.
struct Declaration<'a> {
    keyword: &'a str,
    name: &'a str,
    parameters: Vec<Tokens<'a>>,
    parents: Vec<Tokens<'a>>,
    body: Tokens<'a>,
}

/// The declarations in `tokens`, also those inside `let` and `foreach`.
fn declarations<'a>(tokens: Tokens<'a>) -> Vec<Declaration<'a>> {
    let mut found = Vec::new();
    let mut at = 0;
    while at < tokens.len() {
        let keyword = tokens[at].text;
        at += 1;
        if !matches!(keyword, "class" | "multiclass" | "def" | "defm") {
            continue;
        }
        let Some(length) = find_outside(&tokens[at..], &["{", ";"]) else {
            break;
        };
        let (head, open) = (&tokens[at..at + length], at + length);
        let close = closing(tokens, open).unwrap_or(open);
        let colon = find_outside(head, &[":"]).unwrap_or(head.len());
        found.push(Declaration {
            keyword,
            name: head[..colon].first().map_or("", |token| token.text),
            parameters: arguments(&head[..colon]),
            parents: split(head.get(colon + 1..).unwrap_or_default(), ","),
            body: &tokens[open..close],
        });
        at = close + 1;
    }
    found
}

/// The parts of `Name<a, b>`.
fn arguments<'a>(tokens: Tokens<'a>) -> Vec<Tokens<'a>> {
    closing(tokens, 1).map_or_else(Vec::new, |close| split(&tokens[2..close], ","))
}

fn integer(text: &str) -> Option<u64> {
    match text.split_at_checked(2) {
        Some(("0x", digits)) => u64::from_str_radix(digits, 16).ok(),
        Some(("0b", digits)) => u64::from_str_radix(digits, 2).ok(),
        _ => text.parse().ok(),
    }
}

fn concatenate(parts: &[Tokens], scope: &Scope, depth: usize) -> Value {
    let texts = parts
        .iter()
        .map_while(|part| match evaluate(part, scope, depth + 1) {
            Value::Text(text) => Some(text),
            Value::Int(number) => Some(number.to_string()),
            Value::Unknown => None,
        });
    // Only the first word, the mnemonic, is used, so a long text can be cut short.
    Value::Text(texts.collect::<String>().chars().take(256).collect())
}

fn evaluate(tokens: Tokens, scope: &Scope, depth: usize) -> Value {
    let pasted = split(tokens, "#");
    let texts: Vec<&str> = tokens.iter().map(|token| token.text).collect();
    match texts[..] {
        _ if depth > MAX_DEPTH => Value::Unknown,
        _ if pasted.len() > 1 => concatenate(&pasted, scope, depth),
        ["!", "strconcat", "(", .., ")"] => {
            concatenate(&split(&tokens[3..tokens.len() - 1], ","), scope, depth)
        }
        [word] => (tokens[0].string().map(|text| Value::Text(text.to_owned())))
            .or_else(|| integer(word).map(Value::Int))
            .or_else(|| scope.get(word).cloned())
            .unwrap_or(Value::Unknown),
        [word, "{", high, "-", "0", "}"] => match (scope.get(word), integer(high)) {
            (Some(Value::Int(number)), Some(high @ 0..63)) => {
                Value::Int(number & ((2 << high) - 1))
            }
            _ => Value::Unknown,
        },
        _ => Value::Unknown,
    }
}

struct Reader<'a> {
    classes: HashMap<&'a str, Declaration<'a>>,
    steps: std::cell::Cell<usize>,
}

impl<'a> Reader<'a> {
    /// The class that `reference` names, with its parameters bound.
    fn bind(
        &self,
        reference: Tokens<'a>,
        outer: &Scope,
        depth: usize,
    ) -> Option<(&Declaration<'a>, Scope<'a>)> {
        let class = self.classes.get(reference[0].text)?;
        let head = class
            .parents
            .iter()
            .chain(&class.parameters)
            .map(|tokens| tokens.len());
        let tokens = reference.len() + head.sum::<usize>() + class.body.len();
        self.steps
            .update(|steps| steps + if depth > MAX_DEPTH { MAX_STEPS } else { tokens });
        if self.steps.get() > MAX_STEPS {
            return None;
        }
        let given = arguments(reference);
        let mut scope = Scope::new();
        for (index, parameter) in class.parameters.iter().enumerate() {
            let equals = find_outside(parameter, &["="]).unwrap_or(parameter.len());
            let value = match given.get(index) {
                Some(argument) => evaluate(argument, outer, 0),
                None => evaluate(parameter.get(equals + 1..).unwrap_or_default(), &scope, 0),
            };
            scope.insert(parameter[..equals].last()?.text, value);
        }
        Some((class, scope))
    }

    fn parents(
        &self,
        item: &Declaration<'a>,
        scope: &Scope,
        depth: usize,
    ) -> impl Iterator<Item = (&Declaration<'a>, Scope<'a>)> {
        item.parents
            .iter()
            .filter_map(move |parent| self.bind(parent, scope, depth))
    }

    fn inherit(&self, from: &Declaration<'a>, scope: &Scope, depth: usize, record: &mut Record) {
        for (class, inner) in self.parents(from, scope, depth) {
            self.inherit(class, &inner, depth + 1, record);
        }
        if from.keyword == "class" && ALU_FORMATS.contains(&from.name) {
            record.opcode = match scope.get("opcode") {
                Some(Value::Int(opcode)) => u8::try_from(*opcode).ok(),
                _ => None,
            };
            record.opaque = record.opcode.is_none();
        }
        for at in find_all(from.body, &["AsmString", "="]) {
            let value = split(&from.body[at + 2..], ";")
                .first()
                .map(|value| evaluate(value, scope, 0));
            if let Some(Value::Text(text)) = value {
                let word = text
                    .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                    .next();
                record.mnemonic = word
                    .filter(|word| !word.is_empty())
                    .map(str::to_ascii_lowercase);
            }
        }
    }

    fn expand(
        &self,
        item: &Declaration<'a>,
        scope: &Scope,
        depth: usize,
        blank: &Record,
        records: &mut Vec<Record>,
    ) {
        if item.keyword == "def" {
            let mut record = blank.clone();
            self.inherit(item, scope, depth, &mut record);
            records.push(record);
            return;
        }
        for (class, inner) in self.parents(item, scope, depth) {
            self.expand(class, &inner, depth + 1, blank, records);
            for member in declarations(class.body) {
                self.expand(&member, &inner, depth + 1, blank, records);
            }
        }
    }
}

/// What the files declare.
pub(crate) struct Records {
    pub instructions: Vec<Record>,
    /// The names of classes and of records outside multiclasses.
    pub names: Vec<String>,
    /// False if reading stopped at a limit, so that some instructions are missing.
    pub complete: bool,
}

pub fn read(files: &[Vec<Token>]) -> Records {
    let all: Vec<_> = files
        .iter()
        .flat_map(|tokens| declarations(tokens))
        .collect();
    let names = all.iter().map(|item| item.name.to_owned()).collect();
    let (classes, items): (Vec<_>, Vec<_>) = all
        .into_iter()
        .partition(|item| item.keyword.ends_with("class"));
    let reader = Reader {
        classes: classes
            .into_iter()
            .map(|class| (class.name, class))
            .collect(),
        steps: 0.into(),
    };
    let mut instructions = Vec::new();
    for item in &items {
        let intrinsic = item
            .parents
            .iter()
            .copied()
            .flatten()
            .find(|token| token.text.starts_with("int_"));
        let blank = Record {
            name: item.name.to_owned(),
            intrinsic: intrinsic.map(|token| token.text.to_owned()),
            ..Record::default()
        };
        reader.expand(item, &Scope::new(), 0, &blank, &mut instructions);
    }
    instructions
        .retain(|record| record.mnemonic.is_some() || record.opcode.is_some() || record.opaque);
    Records {
        instructions,
        names,
        complete: reader.steps.get() <= MAX_STEPS,
    }
}

#[cfg(test)]
mod tests {
    use super::super::lexer::{Language, lex};
    use super::*;

    const CLASSES: &str = r#"
        class Base<string text> { let AsmString = text; }
        class FR<string text, bits<6> opcode> : Base<text>;
        class FI<string text, bits<5> opcode = 0x1f> : Base<text>;
        multiclass Both<string stem, bits<6> code> {
          def R : FR<stem # "_i32.m $dst", code>;
          let Size = 4 in { def I : FI<!strconcat(stem, "i $dst"), code{4-0}>; }
        }"#;

    fn found(text: &str) -> Vec<Record> {
        read(&[
            lex(CLASSES, Language::TableGen),
            lex(text, Language::TableGen),
        ])
        .instructions
    }

    #[test]
    fn follows_multiclasses_pastes_slices_and_defaults() {
        let records = found(
            r#"defm X : Both<"Mix", 0b100001>; /* def Y : FR<"old", 9>; */ def Z : FI<"z">;"#,
        );
        let seen: Vec<_> = records
            .iter()
            .map(|r| (r.mnemonic.as_deref().unwrap(), r.opcode.unwrap()))
            .collect();
        assert_eq!(seen, [("mix_i32", 33), ("mixi", 1), ("z", 31)]);
    }

    #[test]
    fn a_computed_opcode_is_marked() {
        assert!(found(r#"def X : FR<"x", !add(50, 1)>;"#)[0].opaque);
    }

    #[test]
    fn cycles_and_cut_files_end() {
        let is_complete = |text| read(&[lex(text, Language::TableGen)]).complete;
        assert!(is_complete(CLASSES));
        assert!(!is_complete(
            "multiclass M { defm A : M; defm B : M; } defm X : M;"
        ));
        assert_eq!(
            found(
                "class A : A, A; def X : A; multiclass M { defm N : M; } defm Y : M; def Z : FR<"
            ),
            []
        );
    }
}
