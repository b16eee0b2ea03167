//! Unified diffs of bytes, for `git apply` and `patch -p1`.

use itertools::Itertools;
use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, ChangeTag, capture_diff_slices, group_diff_ops};

use crate::host::FileSet;

const CONTEXT_LINES: usize = 3;

/// There is no `diff --git` line: with one, git takes paths from the top of its repository and not
/// from the folder that it runs in.
pub(crate) fn unified_diff(old: &FileSet, new: &FileSet) -> Vec<u8> {
    let mut patch = Vec::new();
    for path in old
        .keys()
        .merge(new.keys())
        .dedup()
        .filter(|&path| old.get(path) != new.get(path))
    {
        for (marker, side, files) in [("---", 'a', old), ("+++", 'b', new)] {
            // The tab ends a name that has spaces.
            let end = if path.contains(' ') { "\t" } else { "" };
            let name = if files.contains_key(path) {
                format!("{side}/{path}{end}")
            } else {
                "/dev/null".to_owned()
            };
            patch.extend(format!("{marker} {name}\n").bytes());
        }
        // Only a line feed ends a line for git.
        let [before, after] = [old, new].map(|files| {
            files
                .get(path)
                .into_iter()
                .flat_map(|text| text.split_inclusive(|&byte| byte == b'\n'))
                .collect_vec()
        });
        for hunk in group_diff_ops(
            capture_diff_slices(Algorithm::Myers, &before, &after),
            CONTEXT_LINES,
        ) {
            patch.extend(format!("{}\n", UnifiedHunkHeader::new(&hunk)).bytes());
            for change in hunk.iter().flat_map(|op| op.iter_changes(&before, &after)) {
                patch.push(match change.tag() {
                    ChangeTag::Equal => b' ',
                    ChangeTag::Delete => b'-',
                    ChangeTag::Insert => b'+',
                });
                patch.extend(change.value());
                if !change.value().ends_with(b"\n") {
                    patch.extend(b"\n\\ No newline at end of file\n");
                }
            }
        }
    }
    patch
}
