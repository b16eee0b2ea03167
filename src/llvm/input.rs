//! A program as the user names it, and how a core wants it compiled.

use std::path::{Path, PathBuf};

use crate::host::{Error, FileSet, Result};

#[derive(Clone, Debug, Default)]
pub struct Input {
    pub files: Vec<PathBuf>,
    /// They come last, so they win.
    pub clang_args: Vec<String>,
    /// Generated headers that the program may include, by name.
    pub headers: FileSet,
    /// The functions whose calls become instructions.
    pub substitutes: Vec<super::Substitute>,
    /// How their state gets its initial values.
    pub state_start: Option<super::StateStart>,
    /// How many threads run `main`, if the user says so.
    pub threads: Option<usize>,
    /// What `main` gets after the program's name.
    pub arguments: Vec<String>,
    pub stdin: Option<PathBuf>,
    /// Whether to do without what `apply` cannot write: packed data, and values in state.
    pub for_apply: bool,
}

impl Input {
    /// The first file's, without its extension.
    pub fn name(&self) -> String {
        let stem = self.files.first().and_then(|file| file.file_stem());
        stem.unwrap_or_default().to_string_lossy().into_owned()
    }

    pub(crate) fn files_in(&self, language: Language) -> impl Iterator<Item = &PathBuf> {
        let is_in = move |file: &&PathBuf| Language::of(file).is_ok_and(|own| own == language);
        self.files.iter().filter(is_in)
    }

    pub(crate) fn has_ir(&self) -> bool {
        self.files_in(Language::Ir).next().is_some()
    }

    pub(crate) fn has_source(&self) -> bool {
        let mut sources = self
            .files_in(Language::C)
            .chain(self.files_in(Language::Cpp));
        sources.next().is_some()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Language {
    C,
    Cpp,
    Ir,
    /// Machine code, which only a core's linker reads.
    Object,
}

impl Language {
    pub fn of(file: &Path) -> Result<Language> {
        let extension = file.extension().unwrap_or_default();
        match extension.to_ascii_lowercase().to_str() {
            // As gcc and clang read it.
            _ if extension == "C" => Ok(Language::Cpp),
            Some("c") => Ok(Language::C),
            Some("cpp" | "cc" | "cxx" | "c++") => Ok(Language::Cpp),
            Some("ll" | "bc") => Ok(Language::Ir),
            Some("o") => Ok(Language::Object),
            _ => Err(Error::new(format!(
                "{} is not a .c, .cpp, .ll, .bc or .o file",
                file.display()
            ))),
        }
    }
}

/// What a program is loaded for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    /// IR as it is, and each source file as `clang -O2` leaves it.
    AsWritten,
    /// With its loops unrolled as they are for a run.
    Unrolled,
    /// As a whole, for a code generator to make a memory image of.
    Image,
    /// As a whole, for a code generator to make an object file of.
    Object,
}

/// Options for `-mllvm`, for a program that will be covered with instructions.
pub(crate) const UNROLLING: [&str; 3] = [
    // A taken branch costs several cycles, so loops of a known length are unrolled further than usual.
    "-unroll-allow-partial",
    "-unroll-partial-threshold=300",
    // The closed form of a 64-bit sum over a loop takes slow products of 65 bits and more.
    "-replexitval=never",
];
/// What LLVM's own back ends do before they select instructions. Offsets are split off last, as
/// loops would otherwise keep a pointer for each.
pub(crate) const BACK_END_PASSES: &str =
    "function(loop(loop-reduce),separate-const-offset-from-gep,early-cse,simplifycfg)";

/// A core's way of compiling.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    /// The flags that give clang the core's dialect and calling convention.
    pub dialect: Vec<String>,
    /// The headers of the dialect. The first is included in every file.
    pub headers: &'static [(&'static str, &'static str)],
    /// The flags that name the machine which the optimiser tunes for, and those after its `-O2`.
    pub optimisation: Vec<String>,
    /// For a code generator.
    pub back_end: Option<BackEnd>,
}

#[derive(Clone, Debug)]
pub(crate) struct BackEnd {
    /// A pipeline in the syntax of `opt -passes`, run after the optimiser.
    pub passes: &'static str,
    /// C files, and headers of theirs, that supply what the program leaves undefined.
    pub library: Vec<(&'static str, &'static str)>,
    /// The flags for those.
    pub library_flags: Vec<String>,
    /// The names that are taken from the library even if the IR does not use them.
    pub wanted: Vec<String>,
    /// Whether the result is linked at once, so that no object but the input's can join it.
    pub makes_image: bool,
}

impl BackEnd {
    /// Without a library it is clang's own, which takes assembly and leaves the rest to a linker.
    pub fn is_stock(&self) -> bool {
        self.library.is_empty()
    }
}
