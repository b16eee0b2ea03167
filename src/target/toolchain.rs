//! A checkout of the nu+ clang and LLVM: what it has taken, and where its four files take more.

mod lexer;
mod records;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::{Spot, marks};
use crate::host::{Error, FileSet, Problems, Result, Source, read_limited};
use lexer::{Language, Token, closing, find_all, find_outside, lex};
pub use records::Record;

/// The width of the toolchain's only integer vector type.
pub const LANES: usize = 16;

const SPELLINGS: [&str; 2] = ["NaplesPU", "NuPlus"];
const MAX_FILE_BYTES: u64 = 16 << 20;
/// What the generated definitions build on, apart from LLVM's own records.
const REQUIRED_RECORDS: [&str; 15] = [
    "FR_TwoOp_Unmasked_32",
    "FR_TwoOp_Masked_32",
    "FR_OneOp_Unmasked_32",
    "FR_OneOp_Masked_32",
    "FI_OneOp_Unmasked",
    "FI_OneOp_Masked",
    "Fmt_S",
    "Fmt_V",
    "GPR32",
    "VR512W",
    "MR_REG",
    "SIMM9OP",
    "simm9",
    "splat",
    "selcondresult",
];

pub struct Toolchain {
    /// The folder that holds LLVM's `lib` and `include`.
    pub sources: PathBuf,
    /// The target's name in C++ and TableGen: `NaplesPU` or `NuPlus`.
    pub target: &'static str,
    /// The target's name in builtins and intrinsics: `npu` or `nuplus`.
    pub prefix: String,
    /// The files that a patch can touch, as they are on disk.
    pub found: FileSet,
    /// The same without an earlier patch.
    pub stock: FileSet,
    pub instructions: Vec<Record>,
    /// The names of its builtins and intrinsics, without their prefixes.
    pub builtins: BTreeSet<String>,
    pub anchors: Anchors,
}

pub struct Anchors {
    pub builtins: Spot,
    pub cases: Spot,
    /// The variable that a case sets to its intrinsic.
    pub callee: String,
    pub intrinsics: Spot,
    pub instructions: Spot,
    /// The class of vector registers, if the allocator hands out all 64 of them.
    pub unguarded_vectors: Option<Spot>,
}

impl Toolchain {
    pub fn read(root: &Path) -> Result<Self> {
        let (llvm, target) = locate(root)?;
        let backend = format!("{llvm}lib/Target/{target}");
        let nested = format!("{llvm}tools/clang");
        let clang = if !root.join(&nested).exists() && root.join("clang").exists() {
            "clang"
        } else {
            &nested
        };
        let paths = [
            format!("{clang}/include/clang/Basic/Builtins{target}.def"),
            format!("{clang}/lib/CodeGen/CGBuiltin.cpp"),
            format!("{llvm}include/llvm/IR/Intrinsics{target}.td"),
            format!("{backend}/{target}InstrInfo.td"),
        ];
        let patched: Vec<File> = paths
            .iter()
            .map(|path| File::read(root, path))
            .try_collect()?;
        let [builtins, codegen, intrinsics, definitions] = &patched[..] else {
            unreachable!("there are four paths");
        };
        let others: Vec<File> = tablegen_files(root, &backend)?
            .iter()
            .filter(|&path| *path != definitions.path)
            .map(|path| File::read(root, path))
            .try_collect()?;
        let records = records::read(
            &others
                .iter()
                .chain([definitions])
                .map(File::tokens)
                .collect_vec(),
        );

        let mut problems = Problems::default();
        if !records.complete {
            return Err(unknown_tree(format!(
                "{}: a TableGen class derives from itself, or the records have no end",
                root.join(&backend).display()
            )));
        }
        let missing = REQUIRED_RECORDS
            .iter()
            .filter(|&name| !records.names.iter().any(|own| own == name));
        for name in missing {
            problems.push(unknown_tree(format!(
                "{}: no file defines `{name}`",
                root.join(&backend).display()
            )));
        }
        for record in records
            .instructions
            .iter()
            .filter(|record| record.opaque)
            .unique_by(|record| &record.name)
        {
            let message = format!(
                "{}: cannot tell the opcode of `{}`",
                root.join(&backend).display(),
                record.name
            );
            problems.push(
                Error::new(message)
                    .help("write it as a number, so that no new instruction takes it"),
            );
        }
        let end_of_builtins = problems.check(builtins.end_of_builtins());
        let cases = problems.check(codegen.builtin_switch(target));
        let block = problems.check(intrinsics.intrinsic_block());
        problems.into_result()?;
        let (Some(end_of_builtins), Some((cases, callee)), Some((end_of_block, prefix))) =
            (end_of_builtins, cases, block)
        else {
            unreachable!("a missing anchor is a problem");
        };
        let names = |file: &File, start: String| {
            let tokens = file.tokens();
            tokens
                .iter()
                .filter_map(|token| token.text.strip_prefix(&start))
                .map(str::to_owned)
                .collect_vec()
        };
        let taken = [
            names(builtins, format!("__builtin_{prefix}_")),
            names(intrinsics, format!("int_{prefix}_")),
        ];
        Ok(Self {
            sources: root.join(&llvm),
            target,
            builtins: taken.into_iter().flatten().collect(),
            prefix,
            instructions: records.instructions,
            anchors: Anchors {
                builtins: end_of_builtins,
                cases,
                callee,
                intrinsics: end_of_block,
                instructions: definitions.end()?,
                unguarded_vectors: others.iter().find_map(File::unguarded_vectors),
            },
            found: patched
                .iter()
                .chain(&others)
                .map(|file| (file.path.clone(), file.found.clone()))
                .collect(),
            stock: patched
                .into_iter()
                .chain(others)
                .map(|file| (file.path, file.stock))
                .collect(),
        })
    }

    /// Each opcode of the register and immediate formats, with the first mnemonic that has it.
    pub fn opcodes(&self) -> BTreeMap<u8, String> {
        let name = |record: &Record| {
            record
                .mnemonic
                .clone()
                .unwrap_or_else(|| record.name.clone())
        };
        self.instructions
            .iter()
            .rev()
            .filter_map(|record| Some((record.opcode?, name(record))))
            .collect()
    }

    /// In lower case, as the assembler reads them.
    pub fn mnemonics(&self) -> BTreeSet<String> {
        self.instructions
            .iter()
            .filter_map(|record| record.mnemonic.clone())
            .collect()
    }
}

fn unknown_tree(message: String) -> Error {
    Error::new(message).help("misoforge patches toolchains that are built like NaplesPU-toolchain")
}

/// The path from `root` to LLVM, which is empty or ends in `/`, and the target's spelling.
fn locate(root: &Path) -> Result<(String, &'static str)> {
    let found = std::iter::once(String::new())
        .chain(entries(root)?.iter().map(|name| format!("{name}/")))
        .cartesian_product(SPELLINGS)
        .filter(|(llvm, target)| {
            root.join(format!("{llvm}lib/Target/{target}/{target}InstrInfo.td"))
                .is_file()
        })
        .collect_vec();
    match &found[..] {
        [only] => Ok(only.clone()),
        [] => Err(Error::new(format!(
            "{} is no nu+ toolchain: it has neither lib/Target/NaplesPU/NaplesPUInstrInfo.td nor lib/Target/NuPlus/NuPlusInstrInfo.td",
            root.display()
        ))
        .help("name the checkout that holds the folder `compiler`, or that folder")),
        _ => {
            let backends = found.iter().map(|(llvm, target)| format!("{llvm}lib/Target/{target}")).join(" and ");
            Err(Error::new(format!("{} has several nu+ back ends: {backends}", root.display()))
                .help("name a folder that holds just one"))
        }
    }
}

fn entries(folder: &Path) -> Result<Vec<String>> {
    let entries =
        std::fs::read_dir(folder).map_err(Error::io("read the toolchain folder", folder))?;
    Ok(entries
        .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
        .sorted()
        .collect())
}

fn tablegen_files(root: &Path, folder: &str) -> Result<Vec<String>> {
    let names = entries(&root.join(folder))?.into_iter();
    Ok(names
        .filter(|name| name.ends_with(".td") && !name.starts_with('.'))
        .map(|name| format!("{folder}/{name}"))
        .collect())
}

struct File {
    /// Relative to the toolchain's folder.
    path: String,
    found: Vec<u8>,
    stock: Vec<u8>,
    /// The stock text with each byte outside ASCII blanked, so that offsets hold in any encoding.
    source: Source,
}

impl File {
    fn read(root: &Path, path: &str) -> Result<Self> {
        let full = root.join(path);
        let name = full.display().to_string();
        let found = read_limited(&full, MAX_FILE_BYTES)?;
        let stock = marks::strip(&name, &found)?;
        let text: String = stock
            .iter()
            .map(|&byte| if byte.is_ascii() { byte as char } else { ' ' })
            .collect();
        Ok(Self {
            path: path.to_owned(),
            found,
            stock,
            source: Source::new(name, text),
        })
    }

    fn tokens(&self) -> Vec<Token<'_>> {
        let language = if self.path.ends_with(".td") {
            Language::TableGen
        } else {
            Language::Cpp
        };
        lex(self.source.text(), language)
    }

    /// The only one of `places`, which are the tokens where `sought` begins.
    fn only(&self, tokens: &[Token], places: Vec<usize>, sought: &str) -> Result<usize> {
        match places[..] {
            [only] => Ok(only),
            [] => Err(unknown_tree(format!(
                "{}: cannot find {sought}",
                self.source.name()
            ))),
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

    fn end_of_builtins(&self) -> Result<Spot> {
        let tokens = self.tokens();
        let at = self.only(
            &tokens,
            find_all(&tokens, &["#", "undef", "BUILTIN"]),
            "`#undef BUILTIN`",
        )?;
        Ok(Spot::before(
            &self.path,
            &self.stock,
            tokens[at].start,
            tokens[at].start,
        ))
    }

    /// The top of the switch that maps builtins to intrinsics, where no case can fall into ours.
    fn builtin_switch(&self, target: &str) -> Result<(Spot, String)> {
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
        let body = self.only(
            &tokens,
            bodies.collect(),
            &format!("the definition of `{function}`"),
        )?;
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
    fn intrinsic_block(&self) -> Result<(Spot, String)> {
        let tokens = self.tokens();
        let prefix_at = |at: usize| match tokens.get(at + 3..at + 6)? {
            [prefix, word, brace] if word.text == "in" && brace.text == "{" => prefix.string(),
            _ => None,
        };
        let blocks = find_all(&tokens, &["let", "TargetPrefix", "="]).into_iter();
        let blocks = blocks
            .filter(|&at| prefix_at(at).is_some())
            .unique_by(|&at| prefix_at(at));
        let at = self.only(
            &tokens,
            blocks.collect(),
            "`let TargetPrefix = \"...\" in {`",
        )?;
        let block = self.block(&tokens, at + 5)?;
        let spot = Spot::before(
            &self.path,
            &self.stock,
            tokens[block.end].start,
            tokens[block.start + 1].start,
        );
        Ok((spot, prefix_at(at).unwrap_or_default().to_owned()))
    }

    fn unguarded_vectors(&self) -> Option<Spot> {
        let tokens = self.tokens();
        let record = &tokens[*find_all(&tokens, &["def", "VR512W", ":"]).first()?..];
        let record = &record[..=find_outside(record, &[";", "{"])?];
        let all = [
            ",", "(", "sequence", "\"V%u\"", ",", "0", ",", "63", ")", ">", ";",
        ];
        let unguarded =
            !find_all(record, &all).is_empty() && find_all(&tokens, &["AltOrders"]).is_empty();
        unguarded.then(|| Spot::before(&self.path, &self.stock, record[0].start, record[0].start))
    }

    /// After the last record, where everything that a pattern names is defined.
    fn end(&self) -> Result<Spot> {
        let last = self
            .tokens()
            .pop()
            .filter(|token| matches!(token.text, ";" | "}"));
        let last = last.ok_or_else(|| {
            unknown_tree(format!(
                "{}: cannot find the end of the last record",
                self.source.name()
            ))
        })?;
        Ok(Spot::after(&self.path, &self.stock, last.span().end, 0))
    }
}
