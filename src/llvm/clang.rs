//! Running clang: from C and C++ to bitcode, and from bitcode to optimised bitcode.

use std::path::{Path, PathBuf};
use std::process::Command;

use include_dir::{Dir, include_dir};
use tempfile::{NamedTempFile, TempDir};

use super::Installation;
use super::input::Language;
use crate::host::{Error, FileSet, Progress, Result, digest, run, scratch_folder, write_file};

/// The host's own headers describe the host, not a 32-bit target.
static STANDARD_HEADERS: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/llvm/include");

#[rustfmt::skip]
const FLAGS: [&str; 11] = [
    // A distribution's own flags, such as a stack protector, are for its host.
    "--no-default-config",
    "-nostdlibinc", "-O2", "-fno-vectorize", "-fno-slp-vectorize", "-fno-discard-value-names",
    "-gline-tables-only", "-fno-color-diagnostics", "-Qunused-arguments", "-Wno-unknown-warning-option",
    // From LLVM 18, DWARF 5 for RISC-V has relocations on which GNU ld 2.40 crashes.
    "-fdebug-default-version=4",
];

/// gcc 12 only warns of these, so old programs have them.
#[rustfmt::skip]
const C_FLAGS: [&str; 8] = [
    "-std=gnu17", "-Wno-error=implicit-int", "-Wno-error=implicit-function-declaration",
    "-Wno-error=int-conversion", "-Wno-error=incompatible-function-pointer-types",
    "-Wno-error=incompatible-pointer-types", "-Wno-error=return-type", "-Wno-error=return-mismatch",
];

#[rustfmt::skip]
const CPP_FLAGS: [&str; 6] = [
    "-std=gnu++17", "-fno-exceptions", "-fno-rtti", "-fno-strict-return",
    "-Wno-error=register", "-Wno-error=c++11-narrowing",
];

const UNOPTIMISED: [&str; 2] = ["-Xclang", "-disable-llvm-passes"];
const TO_BITCODE: [&str; 2] = ["-emit-llvm", "-c"];

pub(crate) struct Clang {
    program: PathBuf,
    /// Holds the standard headers in `last`, and in `first` those that are found before the user's.
    folder: TempDir,
}

impl Clang {
    /// `headers` are found before the user's own.
    pub fn new(installation: &Installation, headers: &FileSet) -> Result<Clang> {
        let (program, folder) = (installation.clang()?, scratch_folder()?);
        let standard = folder.path().join("last");
        std::fs::create_dir(&standard)
            .and_then(|()| STANDARD_HEADERS.extract(&standard))
            .map_err(Error::io("write to", folder.path()))?;
        for (name, text) in headers {
            write_file(&folder.path().join("first").join(name), text)?;
        }
        Ok(Clang { program, folder })
    }

    /// Where the header `name` of [`Clang::new`] lies.
    pub fn header(&self, name: &str) -> PathBuf {
        self.folder.path().join("first").join(name)
    }

    /// Changes when the compiler, its flags or its standard headers do.
    pub fn version(&self) -> String {
        let installed = std::fs::metadata(&self.program).and_then(|clang| clang.modified());
        let recipe = (&self.program, installed.ok(), FLAGS, C_FLAGS);
        let folders = STANDARD_HEADERS.dirs().chain([&STANDARD_HEADERS]);
        let headers = folders.flat_map(Dir::files).map(|it| digest(it.contents()));
        format!("{recipe:?}{}", headers.collect::<String>())
    }

    /// The bitcode of a source file, before any optimisation.
    pub fn translate(&self, file: &Path, language: Language, flags: &[String]) -> Result<Vec<u8>> {
        std::fs::metadata(file).map_err(Error::io("read", file))?;
        let step = [&TO_BITCODE[..], &UNOPTIMISED].concat();
        self.run(file, language, flags, &step)
    }

    pub fn optimise(&self, bitcode: &[u8], flags: &[String]) -> Result<Vec<u8>> {
        self.run_on_bitcode(bitcode, flags, &TO_BITCODE)
    }

    /// An object file of bitcode as it is. A second optimisation could change what was measured,
    /// and its loops are reduced already: a second time makes them worse.
    pub fn generate_code(&self, bitcode: &[u8], flags: &[String]) -> Result<Vec<u8>> {
        let step = [&["-c", "-mllvm", "-disable-lsr"], &UNOPTIMISED[..]].concat();
        self.run_on_bitcode(bitcode, flags, &step)
    }

    /// An object file, as clang alone makes it.
    pub fn compile(&self, file: &Path, language: Language, flags: &[String]) -> Result<Vec<u8>> {
        self.run(file, language, flags, &["-c"])
    }

    fn run_on_bitcode(&self, bitcode: &[u8], flags: &[String], step: &[&str]) -> Result<Vec<u8>> {
        let folder = self.folder.path();
        let file = NamedTempFile::new_in(folder).map_err(Error::io("write to", folder))?;
        std::fs::write(&file, bitcode).map_err(Error::io("write", file.path()))?;
        self.run(file.path(), Language::Ir, flags, step)
    }

    /// What the preprocessor prints, or with `-emit-llvm` the text of the front end's IR.
    /// Rules for make leave out the headers of this run, since they are gone afterwards.
    pub fn preprocess(&self, file: &Path, language: Language, flags: &[String]) -> Result<Vec<u8>> {
        if flags.iter().any(|flag| flag == "-emit-llvm") {
            return self.run(file, language, flags, &[&["-S"], &UNOPTIMISED[..]].concat());
        }
        let printed = self.run(file, language, flags, &["-E"])?;
        if !flags.iter().any(|flag| flag == "-M" || flag == "-MM") {
            return Ok(printed);
        }
        let folder = self.folder.path().to_string_lossy().replace(' ', "\\ ");
        let own = format!(r"( \\\n)? *{}\S*", regex::escape(&folder));
        let own = regex::bytes::Regex::new(&own).expect("the folder is escaped");
        Ok(own.replace_all(&printed, b"").into_owned())
    }

    fn run(
        &self,
        file: &Path,
        language: Language,
        flags: &[String],
        step: &[&str],
    ) -> Result<Vec<u8>> {
        let (name, defaults) = match language {
            Language::C => ("c", &C_FLAGS[..]),
            Language::Cpp => ("c++", &CPP_FLAGS[..]),
            _ => ("ir", &[][..]),
        };
        // One list of flags serves the files of both languages.
        let suits = |flag: &&String| {
            !flag.starts_with("-std=") || flag.contains("++") == (language == Language::Cpp)
        };
        let warns = language != Language::Ir && flags.iter().any(|flag| flag.starts_with("-W"));
        let mut command = Command::new(&self.program);
        command.args(FLAGS).args(defaults).args(step);
        command.args((!warns).then_some("-w"));
        command.arg("-I").arg(self.header(""));
        command.args(flags.iter().filter(suits));
        command
            .arg("-idirafter")
            .arg(self.folder.path().join("last"));
        // Clang would take a name that starts with `-` or `@` for options.
        let is_odd = file.to_string_lossy().starts_with(['-', '@']);
        command.args(["-o", "-", "-x", name]).arg(if is_odd {
            Path::new(".").join(file)
        } else {
            file.into()
        });
        let output = run(&mut command)?;
        let messages = String::from_utf8_lossy(&output.stderr);
        let messages = messages.trim_end();
        if !output.status.success() {
            let file = file.display();
            return Err(Error::new(format!(
                "clang cannot compile {file}:\n{messages}"
            )));
        }
        if warns && !messages.is_empty() {
            Progress::note(messages);
        }
        Ok(output.stdout)
    }
}
