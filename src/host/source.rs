//! A user's text file, kept so that errors can point into it.

use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Source {
    name: Arc<str>,
    text: Arc<str>,
}

impl Source {
    pub fn new(name: impl AsRef<str>, text: impl AsRef<str>) -> Self {
        let text = text.as_ref();
        Self {
            name: name.as_ref().into(),
            text: text.strip_prefix('\u{feff}').unwrap_or(text).into(),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Pasted text brings characters that look like a space or a quote. Names one at a fault's `offset`.
    pub(crate) fn look_alike_at(&self, offset: usize) -> Option<String> {
        let line = self.text().get(offset..)?.lines().next()?;
        let odd = line.chars().take(2).find(|it| !it.is_ascii())?;
        Some(format!(
            "U+{:04X} is no plain space, quote or letter; type it again",
            u32::from(odd)
        ))
    }

    /// The line, from 1, that holds a byte offset.
    pub(crate) fn line_of(&self, offset: usize) -> usize {
        let before = &self.text.as_bytes()[..offset.min(self.text.len())];
        before.split(|&byte| byte == b'\n').count()
    }

    /// The lines that hold more than a `#` comment, trimmed, each with its offset.
    pub fn content_lines(&self) -> impl Iterator<Item = (usize, &str)> {
        let mut next = 0;
        self.text.split_inclusive('\n').filter_map(move |line| {
            let start = next + line.len() - line.trim_start().len();
            next += line.len();
            let content = line.split('#').next()?.trim();
            (!content.is_empty()).then_some((start, content))
        })
    }
}

/// The text without the byte-order mark that some editors put first.
pub(crate) fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}
