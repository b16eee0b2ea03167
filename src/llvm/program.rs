//! A whole program in LLVM's hands: parsed, linked and written.

use std::cell::RefCell;
use std::ffi::{CString, c_void};
use std::path::Path;
use std::ptr::null_mut;

use rustc_hash::FxHashSet;

use super::api::{Api, BufferRef, ContextRef, DiagnosticRef, ModuleRef, ValueRef, linkage};
use super::ir::{self, Varargs};
use super::{convention, read};
use crate::host::{Error, Result, without_bom, write_file};

pub struct Program {
    pub(super) api: &'static Api,
    pub(super) context: ContextRef,
    /// Owned by the context.
    pub(super) module: ModuleRef,
    /// Once the library is linked in: the functions and globals from the user's files.
    pub(super) own: Option<FxHashSet<ValueRef>>,
    pub(super) varargs: Varargs,
    /// Whether any file has another calling convention than nu+.
    pub(super) is_foreign: bool,
    /// Whether [`convention::shows_small_structs`] holds for all files.
    pub(super) shows_small_structs: bool,
    /// Where the context reports errors. Boxed, since LLVM holds its address.
    diagnostics: Box<Diagnostics>,
}

struct Diagnostics {
    api: &'static Api,
    errors: RefCell<Vec<String>>,
}

impl Program {
    pub fn module(&self) -> ir::Module {
        // SAFETY: the module is live and verified.
        unsafe { read::read(self).0 }
    }

    /// Bitcode if `file` ends in `.bc`, and otherwise text.
    pub fn write(&self, file: &Path) -> Result<()> {
        if file
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("bc"))
        {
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

    /// A copy of the program that gave this [`Program::bitcode`].
    pub(crate) fn from_bitcode(bitcode: &[u8]) -> Result<Program> {
        let mut program = Program::new(&super::Installation::get()?.api);
        program.add(bitcode, "the program").map(|()| program)
    }

    pub(super) fn new(api: &'static Api) -> Program {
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
            own: None,
            varargs: Varargs::default(),
            is_foreign: false,
            shows_small_structs: true,
            diagnostics,
        }
    }

    pub(super) fn empty(api: &'static Api) -> Program {
        let mut program = Program::new(api);
        program.shows_small_structs = false;
        // SAFETY: the context is live, and will own the module.
        program.module =
            unsafe { (api.ModuleCreateWithNameInContext)(c"".as_ptr(), program.context) };
        program
    }

    /// Links in the IR of a file.
    pub(super) fn add(&mut self, bytes: &[u8], name: &str) -> Result<()> {
        // SAFETY: the module is made in this context.
        unsafe {
            let module = self.parse(bytes, name)?;
            self.varargs = self.varargs.max(convention::varargs(self.api, module));
            self.is_foreign |= convention::is_foreign(self.api, module);
            self.shows_small_structs &= convention::shows_small_structs(self.api, module);
            if self.module.is_null() {
                self.module = module;
                return Ok(());
            }
            let [ours, theirs] = [self.module, module].map(|module| self.pointer_bits(module));
            if ours != theirs {
                let message = format!(
                    "{name} has {theirs}-bit pointers, and the files before it {ours}-bit ones"
                );
                return Err(Error::new(message).help("compile all files for one target"));
            }
            convention::refuse_mismatches(self.api, self.module, module, name)?;
            self.link(module, name)
        }
    }

    /// Links in a text of our own, which suits any target.
    pub(super) fn append(&mut self, ir: &str) -> Result<()> {
        const NAME: &str = "misoforge's own symbols";
        // SAFETY: the module is made in this context.
        unsafe { self.link(self.parse(ir.as_bytes(), NAME)?, NAME) }
    }

    pub(super) fn refuse_wide_pointers(&self) -> Result<()> {
        // SAFETY: the module is live.
        let bits = unsafe { self.pointer_bits(self.module) };
        if bits != 32 {
            let message = format!("the IR has pointers of {bits} bits, and the core has 32");
            return Err(Error::new(message).help(super::MAKE_IR));
        }
        Ok(())
    }

    /// Takes from the library what the program leaves undefined, what is `wanted`, and the function
    /// for each floating-point intrinsic, such as `sinf` for `llvm.sin`. Only a program that
    /// `has_ir` can have another calling convention than the library.
    pub(super) fn link_library(
        &mut self,
        bitcode: &[u8],
        wanted: &[String],
        has_ir: bool,
    ) -> Result<()> {
        let api = self.api;
        // SAFETY: the library is read into this context, and its buffer goes with it.
        unsafe {
            let mut wanted: FxHashSet<String> = wanted.iter().cloned().collect();
            let mut own = FxHashSet::default();
            for symbol in [api.functions(self.module), api.globals(self.module)].concat() {
                if (api.IsDeclaration)(symbol) == 0 {
                    own.insert(symbol);
                } else if let Some(intrinsic) = api.name(symbol).strip_prefix("llvm.") {
                    wanted.insert(format!("{}f", read::untyped(intrinsic)));
                }
            }
            let mut library = null_mut();
            let buffer = self.buffer(bitcode, "the library");
            if (api.GetBitcodeModuleInContext2)(self.context, buffer, &mut library) != 0 {
                let error = Error::new("the compiled library in the cache is damaged");
                return Err(error.help("delete the cache folder"));
            }
            for symbol in [api.functions(library), api.globals(library)].concat() {
                if (api.IsDeclaration)(symbol) == 0 && api.linkage(symbol) != ir::Linkage::Local {
                    let is_wanted = wanted.contains(&api.name(symbol));
                    (api.SetLinkage)(
                        symbol,
                        if is_wanted {
                            linkage::WEAK
                        } else {
                            linkage::LINK_ONCE
                        },
                    );
                }
            }
            if has_ir {
                convention::refuse_mismatches(api, self.module, library, "the library")?;
            }
            self.own = Some(own);
            self.link(library, "the library")
        }
    }

    unsafe fn buffer(&self, bytes: &[u8], name: &str) -> BufferRef {
        let (start, name) = (
            bytes.as_ptr().cast(),
            CString::new(name).unwrap_or_default(),
        );
        (self.api.CreateMemoryBufferWithMemoryRangeCopy)(start, bytes.len(), name.as_ptr())
    }

    unsafe fn parse(&self, bytes: &[u8], name: &str) -> Result<ModuleRef> {
        let (api, buffer) = (self.api, self.buffer(without_bom(bytes), name));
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

    unsafe fn pointer_bits(&self, module: ModuleRef) -> u32 {
        8 * (self.api.PointerSize)((self.api.GetModuleDataLayout)(module))
    }

    unsafe fn link(&mut self, module: ModuleRef, name: &str) -> Result<()> {
        if (self.api.LinkModules2)(self.module, module) != 0 {
            let causes = self.diagnostics.errors.take().join("; ");
            return Err(Error::new(format!("cannot link {name}: {causes}")));
        }
        Ok(())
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
