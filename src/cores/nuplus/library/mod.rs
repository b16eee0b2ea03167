//! The C library that every program is linked with. Its public headers are in `llvm/include`.

mod files;

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

pub use files::{FILE_TABLE, INPUTS, Inputs, Outputs};

/// Each file by its name. Each is compiled alone.
pub const SOURCES: &[(&str, &str)] = &[
    ("arithmetic.c", include_str!("arithmetic.c")),
    ("files.c", include_str!("files.c")),
    ("heap.c", include_str!("heap.c")),
    ("math.c", include_str!("math.c")),
    ("print.c", include_str!("print.c")),
    ("scan.c", include_str!("scan.c")),
    ("stdlib.c", include_str!("stdlib.c")),
    ("string.c", include_str!("string.c")),
];

/// What the sources include from their own folder.
pub const HEADERS: &[(&str, &str)] = &[("library.h", include_str!("library.h"))];

/// Whether this function prints or reads, so that neither it nor what it calls is counted.
pub fn is_quiet(function_name: &str) -> bool {
    static NAMES: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
        let lines = SOURCES.iter().flat_map(|(_, text)| text.lines());
        lines
            .filter_map(|line| line.strip_prefix("QUIET ")?.split_once('('))
            .filter_map(|(type_and_name, _)| type_and_name.rsplit([' ', '*']).next())
            .collect()
    });
    NAMES.contains(function_name)
}
