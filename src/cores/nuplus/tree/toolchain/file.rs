//! One file of a toolchain, and the places in it where a patch inserts text.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use itertools::Itertools;

use super::lexer::{Language, Token, closing, find_all, find_outside, lex};
use crate::cores::nuplus::tree::marks;
use crate::host::{Error, Result, Source, read_limited};
use crate::verilog::Spot;
use crate::verilog::spot::ascii;

const MAX_FILE_BYTES: u64 = 16 << 20;

pub struct File {
    /// Relative to the toolchain's folder.
    pub path: String,
    pub found: Vec<u8>,
    pub stock: Vec<u8>,
    /// The stock text in ASCII.
    source: Source,
}

pub(crate) fn unknown_tree(message: String) -> Error {
    Error::new(message).help("misoforge patches toolchains that are built like NaplesPU-toolchain")
}

impl File {
    pub fn read(root: &Path, path: &str) -> Result<Self> {
        let full = root.join(path);
        let name = full.display().to_string();
        let found = read_limited(&full, MAX_FILE_BYTES)?;
        let stock = marks::strip(&name, &found)?;
        Ok(Self {
            path: path.to_owned(),
            source: Source::new(name, ascii(&stock)),
            found,
            stock,
        })
    }

    pub(crate) fn tokens(&self) -> Vec<Token<'_>> {
        let language = if self.path.ends_with(".td") {
            Language::TableGen
        } else {
            Language::Cpp
        };
        lex(self.source.text(), language)
    }

    /// The rest of each word that starts with `prefix`.
    pub(crate) fn names_after(&self, prefix: &str) -> BTreeSet<String> {
        let rest = |token: Token| token.text.strip_prefix(prefix).map(String::from);
        self.tokens().into_iter().filter_map(rest).collect()
    }

    /// Before `token`, indented like the line of `like`.
    fn before(&self, token: Token, like: Token) -> Spot {
        Spot::before(&self.path, &self.stock, token.start, like.start)
    }

    fn missing(&self, sought: &str) -> Error {
        unknown_tree(format!("{}: cannot find {sought}", self.source.name()))
    }

    /// The only one of `places`, which are the tokens where `sought` begins.
    fn only(&self, tokens: &[Token], places: Vec<usize>, sought: &str) -> Result<usize> {
        match places[..] {
            [only] => Ok(only),
            [] => Err(self.missing(sought)),
            [first, second, ..] => Err(unknown_tree(format!("{sought} is there more than once"))
                .at(&self.source, tokens[second].span())
                .also(tokens[first].span(), "the first")),
        }
    }

    /// The tokens from the brace at `open` to its partner.
    fn block(&self, tokens: &[Token], open: usize) -> Result<Range<usize>> {
        let unclosed =
            || Error::new("this brace is never closed").at(&self.source, tokens[open].span());
        Ok(open..closing(tokens, open).ok_or_else(unclosed)?)
    }

    pub(crate) fn end_of_builtins(&self) -> Result<Spot> {
        let tokens = self.tokens();
        let places = find_all(&tokens, &["#", "undef", "BUILTIN"]);
        let at = self.only(&tokens, places, "`#undef BUILTIN`")?;
        Ok(self.before(tokens[at], tokens[at]))
    }

    /// The top of the switch that maps builtins to intrinsics, where no stock case can fall through
    /// into a new one. Also gives the variable that the cases assign.
    pub(crate) fn builtin_switch(&self, target: &str) -> Result<(Spot, String)> {
        let tokens = self.tokens();
        let body_after = |parenthesis: usize| {
            closing(&tokens, parenthesis)
                .map(|close| close + 1)
                .filter(|&open| tokens.get(open).is_some_and(|token| token.text == "{"))
        };
        let function = format!("Emit{target}BuiltinExpr");
        let bodies = find_all(&tokens, &[&function, "("])
            .into_iter()
            .filter_map(|at| body_after(at + 1));
        let sought = format!("the definition of `{function}`");
        let body = self.only(&tokens, bodies.collect(), &sought)?;
        let body = self.block(&tokens, body)?;

        let assignment = |open: usize| {
            let inside = &tokens[open..closing(&tokens, open)?];
            let at = *find_all(inside, &["=", "CGM", ".", "getIntrinsic"]).first()?;
            Some(inside[at - 1].text)
        };
        let switches = find_all(&tokens[body.clone()], &["switch", "("]).into_iter();
        let switches = switches
            .filter_map(|at| body_after(body.start + at + 1))
            .filter(|&open| assignment(open).is_some());
        let sought = format!("the switch in `{function}` that assigns `CGM.getIntrinsic`");
        let open = self.only(&tokens, switches.collect(), &sought)?;
        let spot = Spot::after(
            &self.path,
            &self.stock,
            tokens[open].span().end,
            tokens[open + 1].start,
        );
        Ok((spot, assignment(open).unwrap_or_default().to_owned()))
    }

    /// The end of `let TargetPrefix = "..." in { ... }`, and that prefix. Of several blocks with
    /// one prefix, any will do.
    pub(crate) fn intrinsic_block(&self) -> Result<(Spot, String)> {
        let tokens = self.tokens();
        let prefix_at = |at: usize| match tokens.get(at + 3..at + 6)? {
            [prefix, word, brace] if word.text == "in" && brace.text == "{" => prefix.string(),
            _ => None,
        };
        let blocks = find_all(&tokens, &["let", "TargetPrefix", "="]).into_iter();
        let blocks = blocks
            .filter(|&at| prefix_at(at).is_some())
            .unique_by(|&at| prefix_at(at));
        let sought = "`let TargetPrefix = \"...\" in {`";
        let at = self.only(&tokens, blocks.collect(), sought)?;
        let block = self.block(&tokens, at + 5)?;
        let spot = self.before(tokens[block.end], tokens[block.start + 1]);
        Ok((spot, prefix_at(at).unwrap_or_default().to_owned()))
    }

    pub(crate) fn unguarded_vectors(&self) -> Option<Spot> {
        let tokens = self.tokens();
        let record = &tokens[*find_all(&tokens, &["def", "VR512W", ":"]).first()?..];
        let record = &record[..=find_outside(record, &[";", "{"])?];
        let all = [
            ",", "(", "sequence", "\"V%u\"", ",", "0", ",", "63", ")", ">", ";",
        ];
        let unguarded =
            !find_all(record, &all).is_empty() && find_all(&tokens, &["AltOrders"]).is_empty();
        unguarded.then(|| self.before(record[0], record[0]))
    }

    /// After the last record, where everything that a pattern names is defined.
    pub fn end(&self) -> Result<Spot> {
        let last = self
            .tokens()
            .pop()
            .filter(|token| matches!(token.text, ";" | "}"));
        let last = last.ok_or_else(|| self.missing("the end of the last record"))?;
        Ok(Spot::after(&self.path, &self.stock, last.span().end, 0))
    }
}
