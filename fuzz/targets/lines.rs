//! The formats of one entry a line: weights, assembly and lists of lanes.
#![no_main]

use std::sync::LazyLock;

use misoforge::cores::Core;
use misoforge::cores::nuplus::isa::{self, Isa};
use misoforge::explore::{Scope, weights};
use misoforge::extension::parse_lanes;
use misoforge::host::Source;
use misoforge::llvm::Purpose;
use misoforge::llvm::{Input, ir::Module};
use misoforge_fuzz::{EXTENSION, accepted};

static ISA: LazyLock<Isa> = LazyLock::new(|| Isa::of(&EXTENSION));
static MODULE: LazyLock<Module> = LazyLock::new(|| {
    let file = tempfile::NamedTempFile::with_suffix(".ll").unwrap();
    let text = "define i32 @f(i32 %a) {\ne:\n  br label %x\nx:\n  ret i32 %a\n}\n";
    std::fs::write(&file, text).unwrap();
    let input = Input {
        files: vec![file.path().into()],
        ..Default::default()
    };
    Core::new(None, None)
        .load(&input, Purpose::AsWritten)
        .unwrap()
        .module()
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let scope = Scope::new(&MODULE, &[]).unwrap();
    accepted(weights::from_conf(&Source::new("x", text), &scope));
    accepted(parse_lanes(text));
    let _ = isa::assemble(text, &ISA).map_err(|error| error.to_string());
});
