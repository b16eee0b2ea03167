//! All that belongs in the output folder of a nu+ design.

use super::isa::RegisterForm;
use super::tablegen::Reach;
use super::tree::toolchain::Toolchain;
use super::tree::{System, history};
use super::{BoundDesign, BuiltUnit, emit, patch};
use crate::extension::{HEADER, Instruction, Manifest, ManifestEntry, TOOLCHAIN_PATCH, Unit};
use crate::host::{FileSet, Result};

const SOURCES: &str = "core/";

pub fn files(design: &BoundDesign, toolchain: Option<&Toolchain>) -> Result<FileSet> {
    let (extension, tree) = (&design.extension, &design.core);
    let mut core = patch::patched_core(design, emit::unit::all_files(design)?)?;
    core.extend([history::file_for(tree, extension)?]);
    let system = System::of(&core, &tree.top.module)?;
    let mut files = FileSet::from([(
        "core.patch".to_owned(),
        patch::unified_diff(&tree.files_as_found, &core),
    )]);
    if let Some(toolchain) = toolchain {
        let patch = patch::toolchain::patch(toolchain, extension, tree.lanes)?;
        files.insert(TOOLCHAIN_PATCH.to_owned(), patch);
    }
    for (name, text) in [
        ("files.f", emit::file_list::render(&system)),
        ("vivado.tcl", emit::vivado::script(&core, tree, &system)),
        ("isa.md", emit::isa_doc::render(design)),
        (HEADER, header(design)),
    ] {
        files.insert(name.to_owned(), text?.into_bytes());
    }
    files.extend(
        core.into_iter()
            .map(|(path, text)| (format!("{SOURCES}{path}"), text)),
    );
    Ok(files)
}

pub(crate) fn header(design: &BoundDesign) -> Result<String> {
    emit::header::render(&design.extension, design.core.lanes, design.signature())
}

/// The patched sources among the [`files`], by their paths in the core.
pub(crate) fn patched_sources(files: &FileSet) -> FileSet {
    let source = |(path, text): (&String, &Vec<u8>)| {
        Some((path.strip_prefix(SOURCES)?.to_owned(), text.clone()))
    };
    files.iter().filter_map(source).collect()
}

pub fn manifest(design: &BoundDesign, toolchain: bool) -> Manifest {
    let entry = |(instruction, unit, built): (&Instruction, &Unit, &BuiltUnit)| {
        let reach = toolchain.then(|| Reach::of(instruction));
        let forms = RegisterForm::all_of(instruction).into_iter();
        ManifestEntry {
            forms: forms.map(|form| form.name_in(instruction)).collect(),
            needs_intrinsic: reach
                .filter(|&reach| reach != Reach::AllForms)
                .map(|reach| reach.to_string()),
            is_intrinsic_only: matches!(reach, Some(Reach::IntrinsicOnly(_))),
            ..ManifestEntry::new(instruction, unit, built.latency, built.datapath.stalls)
        }
    };
    Manifest {
        signature: design.signature(),
        lanes: design.core.lanes,
        threads: design.core.threads,
        reference_core: design.core.root.is_none(),
        toolchain,
        ..Manifest::new(
            &design.extension,
            design.each_instruction().map(entry).collect(),
        )
    }
}
