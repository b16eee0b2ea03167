//! LLVM's optimiser, run in this process, which is far quicker than starting clang again.

use std::ffi::{CStr, CString};
use std::ptr::null_mut;
use std::sync::Once;

use super::Program;
use super::api::{Api, MachineRef};
use crate::host::{Error, Result};

/// Little-endian, with 32-bit registers and nothing narrower.
const STAND_IN: &CStr = c"riscv32-unknown-unknown-elf";

/// Sets the options that follow each `-mllvm` in clang's `flags`. They are global, so only the first
/// call counts.
pub(super) fn set_options(api: &Api, flags: &[String]) {
    static SET: Once = Once::new();
    SET.call_once(|| {
        let options = flags
            .windows(2)
            .filter(|pair| pair[0] == "-mllvm")
            .map(|pair| &pair[1][..]);
        let words: Vec<_> = ["misoforge"]
            .into_iter()
            .chain(options)
            .flat_map(CString::new)
            .collect();
        let pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
        // SAFETY: the texts outlive the call, which copies what it keeps.
        unsafe {
            (api.ParseCommandLineOptions)(pointers.len() as i32, pointers.as_ptr(), c"".as_ptr())
        };
    });
}

impl Program {
    /// Optimises as clang would with these `flags`, but without vectorising, and then runs `passes`.
    /// RISC-V is the machine that it tunes for; calls keep the shape that the front end gave them.
    pub(super) fn optimise(&mut self, flags: &[String], passes: Option<&str>) -> Result<()> {
        let level = match flags.iter().rev().find_map(|flag| flag.strip_prefix("-O")) {
            None | Some("2" | "s" | "z") => 2,
            Some("0") => 0,
            Some("" | "1" | "g") => 1,
            Some(_) => 3,
        };
        let chosen = flags
            .iter()
            .rev()
            .find(|flag| flag.ends_with("unroll-loops"));
        let unrolls = chosen.map_or(level > 1, |flag| flag != "-fno-unroll-loops");
        let pipeline = format!(
            "default<O{level}>{}",
            passes.map_or(String::new(), |rest| format!(",{rest}"))
        );
        let api = self.api;
        self.forget_processor();
        // SAFETY: the module is live and copies the layout, and the machine outlives the passes.
        unsafe {
            let machine = self.stand_in(flags)?;
            let layout = (api.CreateTargetDataLayout)(machine);
            (api.SetTarget)(self.module, STAND_IN.as_ptr());
            (api.SetModuleDataLayout)(self.module, layout);
            (api.DisposeTargetData)(layout);
            let outcome = self.run_passes(&pipeline, machine, unrolls);
            (api.DisposeTargetMachine)(machine);
            outcome
        }
    }

    /// Inlines the functions that are marked `alwaysinline`, and changes nothing else.
    pub(super) fn inline_forced(&mut self) -> Result<()> {
        // SAFETY: this pass asks nothing of a machine.
        unsafe { self.run_passes("always-inline", null_mut(), false) }
    }

    unsafe fn run_passes(
        &mut self,
        pipeline: &str,
        machine: MachineRef,
        unrolls: bool,
    ) -> Result<()> {
        let (api, text) = (self.api, CString::new(pipeline).unwrap_or_default());
        let options = (api.CreatePassBuilderOptions)();
        (api.PassBuilderOptionsSetLoopVectorization)(options, 0);
        (api.PassBuilderOptionsSetSLPVectorization)(options, 0);
        (api.PassBuilderOptionsSetLoopInterleaving)(options, 0);
        (api.PassBuilderOptionsSetLoopUnrolling)(options, unrolls.into());
        let error = (api.RunPasses)(self.module, text.as_ptr(), machine, options);
        (api.DisposePassBuilderOptions)(options);
        if error.is_null() {
            return Ok(());
        }
        let message = (api.GetErrorMessage)(error);
        let cause = CStr::from_ptr(message).to_string_lossy().into_owned();
        (api.DisposeErrorMessage)(message);
        Err(Error::new(format!(
            "LLVM cannot run the passes `{pipeline}`: {cause}"
        )))
    }

    /// What tells the passes about addressing modes and costs.
    unsafe fn stand_in(&self, flags: &[String]) -> Result<MachineRef> {
        const DEFAULT_LEVEL: u32 = 2;
        let (api, triple) = (self.api, STAND_IN.as_ptr());
        let (mut target, mut message) = (null_mut(), null_mut());
        let unknown = (api.GetTargetFromTriple)(triple, &mut target, &mut message) != 0;
        api.take_message(message);
        if unknown {
            return Err(Error::new(
                "this libLLVM was built without the RISC-V target",
            ));
        }
        // LLVM complains of an ABI whose registers the machine lacks.
        let features = match flags.iter().rev().find_map(|it| it.strip_prefix("-mabi=")) {
            Some("ilp32f") => c"+m,+f",
            Some("ilp32d") => c"+m,+f,+d",
            _ => c"+m",
        };
        let (processor, features) = (c"".as_ptr(), features.as_ptr());
        Ok((api.CreateTargetMachine)(
            target,
            triple,
            processor,
            features,
            DEFAULT_LEVEL,
            0,
            0,
        ))
    }
}
