//! Tokens of TableGen and C++, as far as finding declarations needs them.

use std::ops::Range;

use itertools::Itertools;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    TableGen,
    Cpp,
}

/// A word, a literal or one punctuation mark. Comments are dropped.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub text: &'a str,
    pub start: usize,
}

impl<'a> Token<'a> {
    pub fn span(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    /// The contents of a string literal.
    pub fn string(&self) -> Option<&'a str> {
        self.text.strip_prefix('"')?.strip_suffix('"')
    }
}

fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub(crate) fn lex(text: &str, language: Language) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut start = 0;
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let (length, kept) = match first {
            '/' if rest.starts_with("//") => (rest.find(['\r', '\n']).unwrap_or(rest.len()), false),
            '/' if rest.starts_with("/*") => (block_comment(rest, language), false),
            '[' if language == Language::TableGen && rest.starts_with("[{") => {
                (through(rest, "}]"), true)
            }
            '"' | '\'' => (quoted(rest, first), true),
            _ if is_word_character(first) => (
                rest.find(|c| !is_word_character(c)).unwrap_or(rest.len()),
                true,
            ),
            _ => (first.len_utf8(), first.is_ascii_graphic()),
        };
        if kept {
            tokens.push(Token {
                text: &rest[..length],
                start,
            });
        }
        start += length;
    }
    tokens
}

fn through(text: &str, end: &str) -> usize {
    text.find(end).map_or(text.len(), |at| at + end.len())
}

/// TableGen's comments nest; those of C++ do not.
fn block_comment(text: &str, language: Language) -> usize {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 && at < text.len() {
        match text.as_bytes()[at..] {
            [b'*', b'/', ..] => (depth, at) = (depth - 1, at + 2),
            [b'/', b'*', ..] if language == Language::TableGen => (depth, at) = (depth + 1, at + 2),
            _ => at += 1,
        }
    }
    at
}

fn quoted(text: &str, quote: char) -> usize {
    let mut escaped = false;
    for (at, c) in text.char_indices().skip(1) {
        if !escaped && (c == quote || c == '\n') {
            return at + 1;
        }
        escaped = !escaped && c == '\\';
    }
    text.len()
}

/// The index of every place where these texts follow one another.
pub(crate) fn find_all(tokens: &[Token], texts: &[&str]) -> Vec<usize> {
    let matches = |run: &[Token]| run.iter().map(|token| &token.text).eq(texts);
    tokens.windows(texts.len()).positions(matches).collect()
}

/// The index of the bracket that closes the one at `open`.
pub(crate) fn closing(tokens: &[Token], open: usize) -> Option<usize> {
    let opener = tokens.get(open)?.text;
    let closer = match opener {
        "(" => ")",
        "[" => "]",
        "{" => "}",
        "<" => ">",
        _ => return None,
    };
    let mut depth = 0;
    (open..tokens.len()).find(|&at| {
        depth += i32::from(tokens[at].text == opener) - i32::from(tokens[at].text == closer);
        depth == 0
    })
}

/// The index of the first of `texts` that stands outside all brackets.
pub(crate) fn find_outside(tokens: &[Token], texts: &[&str]) -> Option<usize> {
    let mut at = 0;
    while !texts.contains(&tokens.get(at)?.text) {
        at = closing(tokens, at).unwrap_or(at) + 1;
    }
    Some(at)
}

/// The parts between the separators that stand outside all brackets.
pub fn split<'t, 'a>(mut tokens: &'t [Token<'a>], separator: &str) -> Vec<&'t [Token<'a>]> {
    let mut parts = Vec::new();
    while let Some(at) = find_outside(tokens, &[separator]) {
        parts.push(&tokens[..at]);
        tokens = &tokens[at + 1..];
    }
    parts.push(tokens);
    parts.retain(|part| !part.is_empty());
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(text: &str, language: Language) -> Vec<&str> {
        lex(text, language).iter().map(|token| token.text).collect()
    }

    #[test]
    fn comments_nest_only_in_tablegen() {
        let text = "a /* /* */ b */ c // d";
        assert_eq!(texts(text, Language::TableGen), ["a", "c"]);
        assert_eq!(texts(text, Language::Cpp), ["a", "b", "*", "/", "c"]);
    }

    #[test]
    fn brackets_in_literals_do_not_count() {
        assert_eq!(
            texts(r#"'"' "\"}" '}'"#, Language::Cpp),
            [r#"'"'"#, r#""\"}""#, "'}'"]
        );
        assert_eq!(
            texts("\u{feff}<[{ a > b; }]>", Language::TableGen),
            ["<", "[{ a > b; }]", ">"]
        );
    }
}
