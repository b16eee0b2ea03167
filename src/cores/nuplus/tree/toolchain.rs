//! A checkout of the nu+ clang and LLVM: the names and opcodes in use, and the anchors in the
//! four files that get patched.

mod file;
mod lexer;
mod records;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::host::{Error, FileSet, Problems, Result};
use crate::verilog::Spot;
use file::{File, unknown_tree};
pub(crate) use records::Record;

/// The width of the toolchain's only integer vector type.
pub const LANES: usize = 16;

const SPELLINGS: [&str; 2] = ["NaplesPU", "NuPlus"];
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
    /// LLVM's folder, and each path from there down to a patched file. Any of them may be a link.
    pub sources: Vec<PathBuf>,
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
    pub(crate) builtins: BTreeSet<String>,
    pub(crate) anchors: Anchors,
}

pub(crate) struct Anchors {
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
        let tokens = others.iter().chain([definitions]).map(File::tokens);
        let records = records::read(&tokens.collect_vec());

        let folder = root.join(&backend).display().to_string();
        if !records.complete {
            return Err(unknown_tree(format!(
                "{folder}: a TableGen class derives from itself, or the records have no end"
            )));
        }
        let mut problems = Problems::default();
        for name in REQUIRED_RECORDS {
            if !records.names.iter().any(|own| own == name) {
                problems.push(unknown_tree(format!("{folder}: no file defines `{name}`")));
            }
        }
        let opaque = records.instructions.iter().filter(|record| record.opaque);
        for name in opaque.map(|record| &record.name).unique() {
            let error = Error::new(format!("{folder}: cannot tell the opcode of `{name}`"));
            problems.push(error.help("write it as a number, so that no new instruction takes it"));
        }
        let end_of_builtins = problems.check(builtins.end_of_builtins());
        let cases = problems.check(codegen.builtin_switch(target));
        let block = problems.check(intrinsics.intrinsic_block());
        let (Some(end_of_builtins), Some((cases, callee)), Some((end_of_block, prefix))) =
            (end_of_builtins, cases, block)
        else {
            return Err(problems.into_error());
        };
        problems.into_result()?;
        let mut taken = builtins.names_after(&format!("__builtin_{prefix}_"));
        taken.extend(intrinsics.names_after(&format!("int_{prefix}_")));
        let files = || patched.iter().chain(&others);
        Ok(Self {
            sources: (paths.iter().flat_map(|path| Path::new(path).ancestors()))
                .filter(|path| path.starts_with(&llvm))
                .map(|path| root.join(path))
                .collect(),
            target,
            builtins: taken,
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
            found: files()
                .map(|file| (file.path.clone(), file.found.clone()))
                .collect(),
            stock: files()
                .map(|file| (file.path.clone(), file.stock.clone()))
                .collect(),
        })
    }

    /// Each opcode of the register and immediate formats, with the first mnemonic that has it.
    pub fn opcodes(&self) -> BTreeMap<u8, String> {
        let name = |record: &Record| record.mnemonic.as_ref().unwrap_or(&record.name).clone();
        self.instructions
            .iter()
            .rev()
            .filter_map(|record| Some((record.opcode?, name(record))))
            .collect()
    }

    /// In lower case, as the assembler reads them.
    pub(crate) fn mnemonics(&self) -> BTreeSet<String> {
        self.instructions
            .iter()
            .filter_map(|record| record.mnemonic.clone())
            .collect()
    }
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
