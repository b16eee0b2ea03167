//! The patch that teaches clang and LLVM an extension.

use super::{Edits, unified_diff};
use crate::cores::nuplus::tablegen;
use crate::cores::nuplus::tree::toolchain::Toolchain;
use crate::extension::Extension;
use crate::host::Result;

/// The diff for a core of `lanes` lanes. It applies to the tree as it is, even if that is patched.
pub fn patch(toolchain: &Toolchain, extension: &Extension, lanes: usize) -> Result<Vec<u8>> {
    let fragments = tablegen::render(toolchain, extension, lanes)?;
    let anchors = &toolchain.anchors;
    let mut edits = Edits::new(&toolchain.stock);
    edits.insert(&anchors.builtins, &fragments.builtins);
    edits.insert(&anchors.cases, &fragments.cases);
    edits.insert(&anchors.intrinsics, &fragments.intrinsics);
    edits.insert(&anchors.instructions, &fragments.instructions);
    if let (Some(spot), None) = (&anchors.unguarded_vectors, &extension.repairs_declined) {
        edits.insert(spot, &fragments.register_repair);
    }
    Ok(unified_diff(&toolchain.found, &edits.apply()))
}
