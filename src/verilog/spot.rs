//! Places in a file where text can be inserted, with the indentation that suits them.

use std::ops::Range;

use bstr::{ByteSlice, ByteVec};

#[derive(Clone, Debug)]
pub struct Spot {
    pub file: String,
    pub(crate) offset: usize,
    /// The indentation of whole new lines; `None` in the middle of a line.
    pub(crate) indent: Option<String>,
}

impl Spot {
    /// Before the token at `start`, indented like the line that holds offset `like`.
    pub fn before(file: &str, text: &[u8], start: usize, like: usize) -> Self {
        let line = line_start(text, start);
        if text[line..start].trim_ascii().is_empty() {
            Self::between_lines(file, line, indent_at(text, like))
        } else {
            Self::inline(file, start)
        }
    }

    /// After the token that ends at `end`, indented like the line that holds offset `like`.
    pub fn after(file: &str, text: &[u8], end: usize, like: usize) -> Self {
        let next_line = line_end(text, end);
        let rest = text[end..next_line].trim_ascii();
        let has_line_end = text[end..next_line]
            .last()
            .is_some_and(|byte| b"\r\n".contains(byte));
        if has_line_end && (rest.is_empty() || rest.starts_with(b"//")) {
            Self::between_lines(file, next_line, indent_at(text, like))
        } else {
            Self::inline(file, end)
        }
    }

    fn between_lines(file: &str, offset: usize, indent: String) -> Self {
        Self {
            indent: Some(indent),
            ..Self::inline(file, offset)
        }
    }

    /// At `offset`, in the middle of a line.
    pub(crate) fn inline(file: &str, offset: usize) -> Self {
        Self {
            file: file.to_owned(),
            offset,
            indent: None,
        }
    }
}

/// One word of a file.
#[derive(Clone, Debug)]
pub struct Word {
    pub file: String,
    pub span: Range<usize>,
}

/// The text with a space for each byte outside ASCII, so that offsets hold in any encoding.
pub(crate) fn ascii(text: &[u8]) -> String {
    let plain = |&byte: &u8| if byte.is_ascii() { byte } else { b' ' };
    Vec::from_iter(text.iter().map(plain)).into_string_lossy()
}

pub(crate) fn line_start(text: &[u8], offset: usize) -> usize {
    text[..offset]
        .rfind_byteset(b"\r\n")
        .map_or(0, |previous| previous + 1)
}

/// Just past the line end that follows `offset`.
pub(crate) fn line_end(text: &[u8], offset: usize) -> usize {
    let end = text[offset..]
        .find_byteset(b"\r\n")
        .map(|length| offset + length);
    end.map_or(text.len(), |end| {
        end + 1 + usize::from(text[end..].starts_with(b"\r\n"))
    })
}

/// The line end in use around `offset`; a file can mix them.
pub(crate) fn line_ending(text: &[u8], offset: usize) -> &'static str {
    let ending = |end: usize| {
        ["\r\n", "\n", "\r"]
            .into_iter()
            .find(|ending| text[..end].ends_with_str(ending))
    };
    ending(line_end(text, offset))
        .or_else(|| ending(line_start(text, offset)))
        .unwrap_or("\n")
}

pub(crate) fn indent_at(text: &[u8], offset: usize) -> String {
    let line = &text[line_start(text, offset)..];
    line.iter()
        .take_while(|byte| b" \t".contains(byte))
        .map(|&byte| byte as char)
        .collect()
}
