//! Reading and patching a damaged core. A patch that is made must come out again exactly.
#![no_main]

use std::sync::LazyLock;

use misoforge::cores::Core;
use misoforge::cores::nuplus::tree::Tree;
use misoforge::flow::generate::generate_with;
use misoforge::host::FileSet;
use misoforge_fuzz::{CONFIG, Damage, accepted, damaged};

const ANCHORED: [&str; 7] = [
    "hdl/include/nuplus_define.sv",
    "hdl/core/decode.sv",
    "hdl/core/writeback.sv",
    "hdl/core/nuplus_core.sv",
    "hdl/core/instruction_buffer.sv",
    "hdl/core/rollback_handler.sv",
    "tools/modelsim/simulate.sh",
];
static STOCK: LazyLock<FileSet> = LazyLock::new(|| Tree::reference().unwrap().files);

libfuzzer_sys::fuzz_target!(|damage: Vec<Damage>| {
    let Some(core) = accepted(Tree::from_files(damaged(&STOCK, &ANCHORED, &damage), None)) else {
        return;
    };
    let unpatched = core.files.clone();
    let generated = generate_with(
        &CONFIG,
        Core::NuPlus(Box::new(core.into())),
        &Default::default(),
        Default::default(),
    );
    if let Some(generated) = accepted(generated) {
        let trees = generated.core.nuplus().unwrap();
        let patched = trees.patched(&generated.design, &generated.files).unwrap();
        assert!(Tree::from_files(patched.sources, None).unwrap().files == unpatched);
    }
});
