//! Reading and patching a damaged toolchain.
#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use misoforge::cores::nuplus::patch;
use misoforge::cores::nuplus::tree::toolchain::Toolchain;
use misoforge::host::{FileSet, write_file};
use misoforge_fuzz::{Damage, EXTENSION, accepted, damaged};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/toolchain");
const FILES: [&str; 6] = [
    "compiler/lib/Target/NaplesPU/NaplesPU.td",
    "compiler/include/llvm/IR/IntrinsicsNaplesPU.td",
    "compiler/lib/Target/NaplesPU/NaplesPUInstrInfo.td",
    "compiler/lib/Target/NaplesPU/NaplesPUInstrFormats.td",
    "compiler/tools/clang/lib/CodeGen/CGBuiltin.cpp",
    "compiler/tools/clang/include/clang/Basic/BuiltinsNaplesPU.def",
];
static STOCK: LazyLock<FileSet> = LazyLock::new(|| {
    let read = |name| std::fs::read(Path::new(FIXTURE).join(name)).unwrap();
    FILES.map(|name| (name.to_owned(), read(name))).into()
});

libfuzzer_sys::fuzz_target!(|damage: Vec<Damage>| {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in damaged(&STOCK, &FILES, &damage) {
        write_file(&root.path().join(name), &text).unwrap();
    }
    let read = accepted(Toolchain::read(root.path()));
    assert!(read.is_some() || !damage.is_empty());
    if let Some(toolchain) = read {
        toolchain.opcodes();
        accepted(patch::toolchain::patch(&toolchain, &EXTENSION, 16));
    }
});
