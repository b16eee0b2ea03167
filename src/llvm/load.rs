//! From the user's files to one optimised program.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::api::Api;
use super::clang::Clang;
use super::function::{PLAIN_IR, Verified, verify};
use super::input::{BackEnd, Input, Language, Options};
use super::optimise::set_options;
use super::{Installation, Program, crash};
use crate::host::{Error, Problems, Result, cache_dir, digest, read_limited, write_file};

/// The largest `.ll` or `.bc` file, in bytes.
pub(crate) const MAX_IR: u64 = 256 << 20;

type Bitcode = Result<Vec<u8>>;

pub(super) struct Loader<'a> {
    api: &'static Api,
    pub clang: Clang,
    options: &'a Options,
    /// For the user's sources.
    pub flags: Vec<String>,
}

impl Program {
    /// Compiles or reads each file, and links them.
    pub(crate) fn load(input: &Input, options: &Options) -> Result<Program> {
        if options.back_end.is_none() && !input.has_source() {
            let contents = input.files.iter().map(|file| read_ir(file)).collect();
            let mut program = link(&Installation::get()?.api, &input.files, contents)?;
            if !input.substitutes.is_empty() {
                let verified = verify(&program, &input.substitutes, true)?;
                program.substitute(&verified.substitutes, false)?;
                program.hide(&verified.hidden);
            }
            return Ok(program);
        }
        let loader = Loader::new(input, options)?;
        match &options.back_end {
            Some(back_end) => loader.as_a_whole(input, back_end),
            None => loader.file_by_file(input),
        }
    }
}

/// What clang's preprocessor prints for the sources, one after another.
pub(crate) fn preprocess(input: &Input, options: &Options) -> Result<Vec<u8>> {
    let Loader { clang, flags, .. } = Loader::new(input, options)?;
    let each = |file: &PathBuf| clang.preprocess(file, Language::of(file)?, &flags);
    Ok(input
        .files
        .iter()
        .map(each)
        .collect::<Result<Vec<_>>>()?
        .concat())
}

/// Stock clang, for a core that it can generate code for.
pub(crate) struct CodeGenerator {
    clang: Clang,
    flags: Vec<String>,
}

impl CodeGenerator {
    pub fn new(input: &Input, options: &Options) -> Result<Self> {
        let Loader { clang, flags, .. } = Loader::new(input, options)?;
        Ok(Self { clang, flags })
    }

    /// An object file. `more` are flags that come last.
    pub fn of_bitcode(&self, bitcode: &[u8], more: &[String]) -> Result<Vec<u8>> {
        (self.clang).generate_code(bitcode, &[&self.flags, more].concat())
    }

    /// An object file for each of the input's files that is not one, without misoforge's help.
    pub fn of_files(&self, input: &Input, more: &[String]) -> Result<Vec<Vec<u8>>> {
        let flags = [&self.flags, more, &["-w".into()]].concat();
        let compiled = |file: &PathBuf| match Language::of(file) {
            Ok(Language::Object) => None,
            language => Some(language.and_then(|it| self.clang.compile(file, it, &flags))),
        };
        input.files.par_iter().filter_map(compiled).collect()
    }
}

impl<'a> Loader<'a> {
    pub fn new(input: &Input, options: &'a Options) -> Result<Self> {
        let installation = Installation::get()?;
        let mut headers = input.headers.clone();
        headers.extend(
            options
                .headers
                .iter()
                .map(|&(name, text)| (name.into(), text.into())),
        );
        let clang = Clang::new(installation, &headers)?;
        let flags = [
            &included(&clang, options),
            &options.dialect[..],
            &input.clang_args,
        ]
        .concat();
        Ok(Loader {
            api: &installation.api,
            clang,
            options,
            flags,
        })
    }

    /// The files linked, with the sources as the front end leaves them. `more` are flags.
    pub fn plain_ir(
        &self,
        files: &[PathBuf],
        language: &(dyn Fn(&PathBuf) -> Result<Language> + Sync),
        more: &[&str],
    ) -> Result<Program> {
        let last = PLAIN_IR.iter().chain(more).map(|&flag| flag.to_owned());
        let flags: Vec<_> = self.flags.iter().cloned().chain(last).collect();
        let translated = |file: &PathBuf| match language(file)? {
            language @ (Language::C | Language::Cpp) => {
                self.clang.translate(file, language, &flags)
            }
            _ => read_ir(file),
        };
        link(self.api, files, files.par_iter().map(translated).collect())
    }

    /// Those of the input's substitutes that leave the meaning of `files` as it is.
    fn substitutes<'b>(&self, input: &'b Input, files: &[PathBuf]) -> Result<Verified<'b>> {
        if input.substitutes.is_empty() {
            return Ok(Verified::default());
        }
        let program = self.plain_ir(files, &|file| Language::of(file), &[])?;
        verify(&program, &input.substitutes, input.has_ir())
    }

    fn file_by_file(&self, input: &Input) -> Result<Program> {
        let files = &input.files;
        let Verified {
            substitutes,
            hidden,
        } = self.substitutes(input, files)?;
        let optimised = |file: &PathBuf| match Language::of(file)? {
            language @ (Language::C | Language::Cpp) => {
                let bitcode = self.clang.translate(file, language, &self.flags)?;
                let mut program = link(self.api, std::slice::from_ref(file), vec![Ok(bitcode)])?;
                program.keep_statics_as_data();
                program.confine_state();
                // Not confined, since `apply` keeps their state in memory.
                program.substitute(&substitutes, false)?;
                let flags = [&self.options.optimisation[..], &self.flags].concat();
                self.clang.optimise(&program.bitcode(), &flags)
            }
            _ => read_ir(file),
        };
        let mut program = link(self.api, files, files.par_iter().map(optimised).collect())?;
        if input.has_ir() {
            program.substitute(&substitutes, false)?;
        } else {
            program.rejoin_choices();
        }
        program.hide(&hidden);
        Ok(program)
    }

    /// The files are linked before the optimiser runs, so that it inlines across them.
    fn as_a_whole(&self, input: &Input, back_end: &BackEnd) -> Result<Program> {
        set_options(
            self.api,
            &[&self.options.optimisation[..], &input.clang_args].concat(),
        );
        let mut files = input.files.clone();
        files.retain(|file| !Language::of(file).is_ok_and(|own| own == Language::Object));
        let translated = |file: &PathBuf| match Language::of(file)? {
            Language::Ir => read_ir(file),
            language => self.clang.translate(file, language, &self.flags),
        };
        let (contents, library) = rayon::join(
            || files.par_iter().map(translated).collect(),
            || (!back_end.is_stock()).then(|| self.library(back_end)),
        );
        let mut program = Program::empty(self.api);
        if !files.is_empty() {
            program = link(self.api, &files, contents)?;
            program.refuse_wide_pointers()?;
            // A stock build folds a `static` that is never written, and ours must not be slower.
            if !back_end.is_stock() {
                program.refuse_assembly()?;
                program.refuse_destructors()?;
                program.keep_statics_as_data();
            }
            program.mask_vector_assignments();
            let verified = self.substitutes(input, &files)?;
            let is_whole = back_end.makes_image && files.len() == input.files.len();
            program.substitute(&verified.substitutes, is_whole)?;
            program.hide(&verified.hidden);
            program.confine_state();
            program.optimise(&input.clang_args, Some(back_end.passes))?;
            program.rejoin_choices();
            if let Some(start) = &input.state_start {
                program.guard_state(start)?;
            }
            if !is_whole && !back_end.is_stock() {
                program.mark_small_structs();
            }
        }
        if let Some(library) = library {
            program.link_library(&library?, &back_end.wanted, input.has_ir())?;
        }
        Ok(program)
    }

    /// Compiles the library, or takes what an earlier run made of it.
    fn library(&self, back_end: &BackEnd) -> Bitcode {
        let BackEnd {
            library,
            library_flags,
            ..
        } = back_end;
        let settings = (
            library_flags,
            &self.options.optimisation,
            self.clang.version(),
        );
        let texts = library
            .iter()
            .chain(self.options.headers)
            .map(|(_, text)| digest(text.as_bytes()));
        let recipe = format!(
            "{settings:?}{}{}",
            texts.collect::<String>(),
            env!("CARGO_PKG_VERSION")
        );
        let name = format!("library-{}.bc", digest(recipe.as_bytes()));
        let cached = cache_dir().ok().map(|folder| folder.join(name));
        if let Some(bitcode) = cached.as_ref().and_then(|file| std::fs::read(file).ok()) {
            return Ok(bitcode);
        }
        let mut files = Vec::new();
        for (name, text) in library {
            let file = self.clang.header("..").join(name);
            write_file(&file, text.as_bytes())?;
            files.extend(Language::of(&file).is_ok().then_some(file));
        }
        let flags = [&included(&self.clang, self.options)[..], library_flags].concat();
        let compiled = |file: &PathBuf| {
            let translated = self.clang.translate(file, Language::C, &flags);
            let mut program = link(self.api, std::slice::from_ref(file), vec![translated])?;
            program.optimise(&[], None).map(|()| program.bitcode())
        };
        let bitcode = link(self.api, &files, files.par_iter().map(compiled).collect())?.bitcode();
        // Without a cache that can be written, the next run is only slower.
        let _ = cached.map(|file| write_file(&file, &bitcode));
        Ok(bitcode)
    }
}

/// The flags that include the first header of the dialect.
fn included(clang: &Clang, options: &Options) -> Vec<String> {
    let first = options.headers.iter().take(1);
    let paths = first.map(|(name, _)| clang.header(name).to_string_lossy().into_owned());
    paths.flat_map(|path| ["-include".into(), path]).collect()
}

fn link(api: &'static Api, files: &[PathBuf], contents: Vec<Bitcode>) -> Result<Program> {
    if files.is_empty() {
        return Err(Error::new("there is no file to read"));
    }
    let mut program = Program::new(api);
    let mut problems = Problems::default();
    for (file, content) in files.iter().zip(contents) {
        let name = file.display().to_string();
        let damaged = Error::new(format!("{name} is damaged: LLVM crashed while reading it"));
        let add = |bytes: Vec<u8>| crash::guarded(&damaged, || program.add(&bytes, &name));
        problems.check(content.and_then(add));
    }
    problems.into_result().map(|()| program)
}

fn read_ir(file: &Path) -> Bitcode {
    if Language::of(file)? != Language::Ir {
        let message = format!(
            "{} is machine code, which cannot be searched",
            file.display()
        );
        return Err(Error::new(message).help("pass its source"));
    }
    read_limited(file, MAX_IR)
}
