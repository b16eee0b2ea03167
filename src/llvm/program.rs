//! A whole program in LLVM's hands: read, linked, optimised and written.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_void};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use rayon::prelude::*;

use super::api::{Api, ContextRef, DiagnosticRef, MachineRef, ModuleRef, ValueRef, linkage};
use super::clang::Clang;
use super::{Installation, crash, ir, read};
use crate::host::{Error, Problems, Result, read_limited, without_bom, write_file};

/// The largest `.ll` or `.bc` file, in bytes.
const MAX_FILE: u64 = 256 << 20;

/// A program as the user names it.
#[derive(Clone, Debug, Default)]
pub struct Input {
    pub files: Vec<PathBuf>,
    /// They come last, so they win.
    pub clang_args: Vec<String>,
}

impl Input {
    /// The first file's, without its extension.
    pub fn name(&self) -> String {
        let stem = self.files.first().and_then(|file| file.file_stem());
        stem.unwrap_or_default().to_string_lossy().into_owned()
    }

    pub(crate) fn has_c(&self) -> bool {
        self.files.iter().any(|file| has_extension(file, "c"))
    }
}

/// What a program is loaded for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    /// IR as it is, and C as `clang -O2` leaves it.
    AsWritten,
    /// With its loops unrolled as they are for a run.
    Unrolled,
    /// Also with the library, and ready for a code generator.
    ToRun,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The flags that tell clang the machine.
    pub target: &'static [&'static str],
    /// Flags for clang after its `-O2`.
    pub(crate) optimisation: Vec<String>,
    /// A pipeline in the syntax of `opt -passes`, run after linking.
    pub(crate) passes: Option<&'static str>,
    /// C that is linked in last, for what the program leaves undefined. `passes` do not see it.
    pub(crate) runtime: Option<&'static str>,
}

pub struct Program {
    pub(super) api: &'static Api,
    pub(super) context: ContextRef,
    /// Owned by the context.
    pub(super) module: ModuleRef,
    /// Where the context reports errors. Boxed, since LLVM holds its address.
    diagnostics: Box<Diagnostics>,
}

struct Diagnostics {
    api: &'static Api,
    errors: RefCell<Vec<String>>,
}

impl Program {
    /// Compiles or reads each file, and links them.
    pub fn load(input: &Input, options: &Options) -> Result<Program> {
        let (installation, files) = (Installation::get()?, &input.files);
        let needs_clang = options.runtime.is_some() || input.has_c();
        let clang = needs_clang
            .then(|| Clang::new(installation, options.target))
            .transpose()?;
        let (contents, runtime) = match clang {
            None => (files.iter().map(|file| read_ir(file)).collect(), None),
            Some(clang) => compile(&installation.api, &clang, input, options),
        };

        let mut program = Program::new(&installation.api);
        let mut problems = Problems::default();
        for (file, content) in files.iter().zip(contents) {
            let name = file.display().to_string();
            // SAFETY: the module was just made in this context.
            problems.check(content.and_then(|bytes| unsafe {
                let damaged =
                    Error::new(format!("{name} is damaged: LLVM crashed while reading it"));
                crash::guarded(&damaged, || {
                    let module = program.parse(&bytes, &name)?;
                    program.link(module, &name)
                })
            }));
        }
        problems.into_result()?;
        if program.module.is_null() {
            return Err(Error::new("there is no file to read"));
        }
        // SAFETY: the module is live.
        unsafe {
            if let Some(passes) = options.passes {
                program.run_passes(passes)?;
            }
            if let Some(runtime) = runtime {
                program.link_runtime(&runtime?)?;
            }
        }
        Ok(program)
    }

    pub fn module(&self) -> ir::Module {
        // SAFETY: the module is live and verified.
        unsafe { read::read(self.api, self.context, self.module).0 }
    }

    /// Drops the names of the processor that stood in for the core, which other back ends reject.
    pub(crate) fn forget_processor(&mut self) {
        const FUNCTION: u32 = u32::MAX;
        let api = self.api;
        // SAFETY: the module is live.
        unsafe {
            for function in api.functions(self.module) {
                for key in ["target-cpu", "target-features"] {
                    let (start, length) = (key.as_ptr().cast(), key.len() as u32);
                    (api.RemoveStringAttributeAtIndex)(function, FUNCTION, start, length);
                }
            }
        }
    }

    /// Bitcode if `file` ends in `.bc`, and otherwise text.
    pub fn write(&self, file: &Path) -> Result<()> {
        if has_extension(file, "bc") {
            write_file(file, &self.bitcode())
        } else {
            write_file(file, self.text().as_bytes())
        }
    }

    /// As a `.ll` file.
    pub fn text(&self) -> String {
        // SAFETY: the module is live.
        unsafe {
            self.api
                .take_message((self.api.PrintModuleToString)(self.module))
        }
    }

    /// As a `.bc` file.
    pub fn bitcode(&self) -> Vec<u8> {
        let api = self.api;
        // SAFETY: the module is live, and the buffer is copied before it is freed.
        unsafe {
            let buffer = (api.WriteBitcodeToMemoryBuffer)(self.module);
            let start = (api.GetBufferStart)(buffer).cast::<u8>();
            let bytes = std::slice::from_raw_parts(start, (api.GetBufferSize)(buffer)).to_vec();
            (api.DisposeMemoryBuffer)(buffer);
            bytes
        }
    }

    fn new(api: &'static Api) -> Program {
        let diagnostics = Box::new(Diagnostics {
            api,
            errors: RefCell::default(),
        });
        // SAFETY: the box outlives the context, which `drop` disposes of first.
        let context = unsafe {
            let context = (api.ContextCreate)();
            let address = (&raw const *diagnostics).cast_mut().cast();
            (api.ContextSetDiagnosticHandler)(context, keep_error, address);
            context
        };
        Program {
            api,
            context,
            module: null_mut(),
            diagnostics,
        }
    }

    unsafe fn parse(&self, bytes: &[u8], name: &str) -> Result<ModuleRef> {
        let api = self.api;
        let bytes = without_bom(bytes);
        let c_name = CString::new(name).unwrap_or_default();
        let buffer = (api.CreateMemoryBufferWithMemoryRangeCopy)(
            bytes.as_ptr().cast(),
            bytes.len(),
            c_name.as_ptr(),
        );
        let (mut module, mut message) = (null_mut(), null_mut());
        if (api.ParseIRInContext)(self.context, buffer, &mut module, &mut message) != 0 {
            let message = api.take_message(message);
            let cause = message.lines().next().unwrap_or_default();
            return Err(Error::new(format!(
                "{name} is not IR that LLVM {} reads: {cause}",
                api.major_version()
            )));
        }
        self.verify(module)
            .map_err(|cause| Error::new(format!("{name} is not valid IR: {cause}")))?;
        const BIG_ENDIAN: u32 = 0;
        if (api.ByteOrder)((api.GetModuleDataLayout)(module)) == BIG_ENDIAN {
            return Err(Error::new(format!("{name} is for a big-endian target"))
                .help("compile it for a little-endian one"));
        }
        Ok(module)
    }

    pub(super) unsafe fn verify(&self, module: ModuleRef) -> Result<(), String> {
        const RETURN_STATUS: u32 = 2;
        let mut message = null_mut();
        let broken = (self.api.VerifyModule)(module, RETURN_STATUS, &mut message) != 0;
        let message = self.api.take_message(message);
        if broken {
            Err(message.lines().take(3).collect::<Vec<_>>().join("\n"))
        } else {
            Ok(())
        }
    }

    unsafe fn pointer_bytes(&self, module: ModuleRef) -> u32 {
        (self.api.PointerSize)((self.api.GetModuleDataLayout)(module))
    }

    unsafe fn link(&mut self, module: ModuleRef, name: &str) -> Result<()> {
        if self.module.is_null() {
            self.module = module;
            return Ok(());
        }
        let [ours, theirs] = [self.module, module].map(|module| 8 * self.pointer_bytes(module));
        if ours != theirs {
            let message = format!(
                "{name} has {theirs}-bit pointers, and the files before it {ours}-bit ones"
            );
            return Err(Error::new(message).help("compile all files for one target"));
        }
        if (self.api.LinkModules2)(self.module, module) != 0 {
            let causes = self.diagnostics.errors.take().join("; ");
            return Err(Error::new(format!("cannot link {name}: {causes}")));
        }
        Ok(())
    }

    /// The runtime is 32-bit code, so a program for another target goes without.
    unsafe fn link_runtime(&mut self, bitcode: &[u8]) -> Result<()> {
        let runtime = self.parse(bitcode, "the runtime")?;
        if self.pointer_bytes(runtime) != self.pointer_bytes(self.module) {
            return Ok(());
        }
        for definition in self.definitions(runtime) {
            if (self.api.GetLinkage)(definition) == linkage::EXTERNAL {
                (self.api.SetLinkage)(definition, linkage::WEAK);
            }
        }
        self.link(runtime, "the runtime")
    }

    unsafe fn definitions(&self, module: ModuleRef) -> Vec<ValueRef> {
        let mut all = [self.api.functions(module), self.api.globals(module)].concat();
        all.retain(|&value| (self.api.IsDeclaration)(value) == 0);
        all
    }

    /// What tells the passes about addressing modes and costs; null for a target other than RISC-V.
    unsafe fn target_machine(&self) -> MachineRef {
        const DEFAULT_LEVEL: u32 = 2;
        let api = self.api;
        let triple = (api.GetTarget)(self.module);
        let (mut target, mut message) = (null_mut(), null_mut());
        let unknown = (api.GetTargetFromTriple)(triple, &mut target, &mut message) != 0;
        api.take_message(message);
        if unknown {
            return null_mut();
        }
        let (processor, features) = (c"".as_ptr(), c"+m".as_ptr());
        (api.CreateTargetMachine)(target, triple, processor, features, DEFAULT_LEVEL, 0, 0)
    }

    unsafe fn run_passes(&mut self, passes: &str) -> Result<()> {
        let api = self.api;
        let options = (api.CreatePassBuilderOptions)();
        let pipeline = CString::new(passes).unwrap_or_default();
        let machine = self.target_machine();
        let error = (api.RunPasses)(self.module, pipeline.as_ptr(), machine, options);
        (api.DisposeTargetMachine)(machine);
        (api.DisposePassBuilderOptions)(options);
        if error.is_null() {
            return Ok(());
        }
        let message = (api.GetErrorMessage)(error);
        let cause = CStr::from_ptr(message).to_string_lossy().into_owned();
        (api.DisposeErrorMessage)(message);
        Err(Error::new(format!(
            "LLVM cannot run the passes `{passes}`: {cause}"
        )))
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: nothing outside `self` refers into the context.
        unsafe { (self.api.ContextDispose)(self.context) }
    }
}

/// Without a handler, LLVM prints warnings and exits on an error.
extern "C" fn keep_error(info: DiagnosticRef, diagnostics: *mut c_void) {
    const ERROR: u32 = 0;
    // SAFETY: `diagnostics` is the address that `Program::new` registered.
    unsafe {
        let Diagnostics { api, errors } = &*diagnostics.cast::<Diagnostics>();
        if (api.GetDiagInfoSeverity)(info) == ERROR {
            errors
                .borrow_mut()
                .push(api.take_message((api.GetDiagInfoDescription)(info)));
        }
    }
}

type Content = Result<Vec<u8>>;

/// The IR of each file, and of the runtime.
fn compile(
    api: &'static Api,
    clang: &Clang,
    input: &Input,
    options: &Options,
) -> (Vec<Content>, Option<Content>) {
    let flags = [&options.optimisation[..], &input.clang_args].concat();
    let content = |file: &PathBuf| {
        if !has_extension(file, "c") {
            return read_ir(file);
        }
        std::fs::metadata(file).map_err(Error::io("read", file))?;
        clang.compile(file, &flags, |ir| with_statics_as_data(api, ir, file))
    };
    // Or clang would turn the loop inside `memset` into a call to `memset`.
    let runtime_flags = [&options.optimisation[..], &["-ffreestanding".into()]].concat();
    rayon::join(
        || input.files.par_iter().map(content).collect(),
        || {
            options
                .runtime
                .map(|text| clang.compile_runtime(text, &runtime_flags))
        },
    )
}

/// Marks `static` variables as initialised from outside. Otherwise the optimiser takes one that is
/// never written for a constant, and its value would be wired into hardware.
fn with_statics_as_data(api: &'static Api, ir: &[u8], file: &Path) -> Content {
    let mut program = Program::new(api);
    // SAFETY: the module is made in this context, and is live.
    unsafe {
        program.module = program.parse(ir, &file.display().to_string())?;
        for global in api.globals(program.module) {
            let is_static = (api.GetLinkage)(global) == linkage::INTERNAL;
            if is_static && (api.IsGlobalConstant)(global) == 0 {
                (api.SetExternallyInitialized)(global, 1);
            }
        }
    }
    Ok(program.bitcode())
}

fn has_extension(file: &Path, wanted: &str) -> bool {
    file.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

fn read_ir(file: &Path) -> Content {
    if !has_extension(file, "ll") && !has_extension(file, "bc") {
        let name = file.display();
        return Err(Error::new(format!("{name} is not a .c, .ll or .bc file")));
    }
    read_limited(file, MAX_FILE)
}
