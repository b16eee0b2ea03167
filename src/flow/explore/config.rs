//! A selection as a config for `gen`.

use std::path::PathBuf;

use askama::Template;
use bstr::ByteSlice;

use super::{RECORD, Request, SELECTED};
use crate::datapath::Machine;
use crate::dfg::{Op, c::INPUTS};
use crate::explore::{Selected, Selection};
use crate::extension::{Config, Extension, History, Room};
use crate::flow::generate;
use crate::host::{self, FileSet, OutputFolder, Source};
use crate::target::Core;
use crate::target::toolchain::Toolchain;

const REGISTER_WIDTH: u8 = 32;

#[derive(Template)]
#[template(path = "report/selected.toml", escape = "none")]
struct SelectedToml<'a> {
    /// The keys of `[core]`, with their values in TOML.
    core: Vec<(&'static str, toml::Value)>,
    instructions: Vec<(&'a Selected, Option<u8>)>,
}

fn quoted(text: &str) -> toml::Value {
    text.into()
}

fn description(instruction: &Selected) -> toml::Value {
    let uses: usize = instruction.uses.iter().map(|at| at.count).sum();
    let place = instruction
        .uses
        .first()
        .map_or("", |at| &at.source_function);
    let text = if uses == 1 {
        format!("Used once, in {place}")
    } else {
        format!("Used {uses} times, most of all in {place}")
    };
    text.replace(char::is_control, " ").into()
}

/// Since a made-up name says nothing of what an instruction is.
fn id(instruction: &Selected) -> String {
    host::digest(instruction.rpn.as_bytes())[..8].to_owned()
}

/// The core that a selection is for, and the folder that it goes to.
pub struct Destination {
    pub room: Room,
    pub folder: OutputFolder,
    /// Those that `gen` would check in that folder, and last that of the earlier selections.
    histories: Vec<History>,
}

impl Destination {
    pub fn read(tree: &generate::Options, name: &str) -> host::Result<Self> {
        let core = (tree.core.as_deref()).map_or_else(Core::reference, Core::read)?;
        let toolchain = tree.toolchain.as_deref().map(Toolchain::read).transpose()?;
        let room = Room::of(&core).beside(toolchain.as_ref());
        let folder = OutputFolder::new(tree.out_for(name), RECORD);
        let mut histories = generate::histories(&core, folder.path())?;
        let recorded = generate::history::parse(folder.recorded_facts()?, &folder.record_path())?;
        // The file itself counts too: the user may have edited it, and an older record has no opcodes.
        let last = Config::read(&folder.path().join(SELECTED)).and_then(|last| last.check(&room));
        histories.push(match last {
            Ok(last) => History::of(&last).after(&[recorded]),
            Err(_) => recorded,
        });
        Ok(Self {
            room,
            folder,
            histories,
        })
    }

    /// Writes `files`, and records the opcodes of the selection among them.
    pub fn write(&self, files: &FileSet, force: bool) -> host::Result<()> {
        let selected = match files.get(SELECTED) {
            Some(text) => History::of(&check(&text.to_str_lossy(), &self.room)?),
            None => History::default(),
        };
        let record = serde_json::json!(selected.after(&self.histories[self.histories.len() - 1..]));
        let facts = record.as_object().cloned().unwrap_or_default();
        self.folder.write(files, facts, force).map(drop)
    }

    /// A note if an opcode of the config `text` had another meaning, for want of fresh ones.
    pub fn note_on_reuse(&self, text: &str) -> host::Result<Option<String>> {
        let is_reused = History::check(&self.histories, &check(text, &self.room)?, false).is_err();
        let note = "no fresh opcode was left, so some of this selection had another meaning before: compile programs again, and pass --force to `gen`";
        Ok(is_reused.then(|| note.to_owned()))
    }
}

/// The text of `selected.toml`, or why the selection cannot be built.
pub fn write(
    selection: &Selection,
    destination: &Destination,
    request: &Request,
) -> Result<String, String> {
    if selection.instructions.is_empty() {
        return Err("no instruction within the limits gains enough".into());
    }
    let unfit = |why: String| format!("the selection cannot be built on nu+: {why}");
    for Selected {
        name,
        graph,
        inputs,
        ..
    } in &selection.instructions
    {
        let registers = graph
            .nodes()
            .filter(|(id, node)| *id == graph.root() || matches!(node.op, Op::Input(_)));
        if let Some((_, wide)) = { registers }.find(|(_, node)| node.width != REGISTER_WIDTH) {
            return Err(unfit(format!(
                "`{name}` works on {}-bit registers",
                wide.width
            )));
        }
        if *inputs > INPUTS.len() {
            return Err(unfit(format!("`{name}` has {inputs} inputs")));
        }
    }
    pinned(selection, destination, request).map_err(|error| unfit(super::program::headline(&error)))
}

pub fn parse(text: &str) -> host::Result<Config> {
    Config::from_toml("selected", Source::new(SELECTED, text))
}

pub fn check(text: &str, room: &Room) -> host::Result<Extension> {
    parse(text)?.check(room)
}

fn pinned(
    selection: &Selection,
    Destination {
        room,
        folder,
        histories,
    }: &Destination,
    request: &Request,
) -> host::Result<String> {
    let mut file = SelectedToml {
        core: Vec::new(),
        instructions: selection
            .instructions
            .iter()
            .map(|each| (each, None))
            .collect(),
    };
    let mut opcodes = check(&file.render()?, room)?
        .opcodes_after(histories, room)
        .into_iter();
    for (_, opcode) in &mut file.instructions {
        *opcode = opcodes.next();
    }
    let trees: [(_, &Option<PathBuf>); 2] = [
        ("path", &request.tree.core),
        ("toolchain", &request.tree.toolchain),
    ];
    for (key, tree) in trees {
        if let Some(tree) = tree {
            let tree = host::resolve(tree)?;
            let relative =
                pathdiff::diff_paths(&tree, host::resolve(folder.path())?).unwrap_or(tree);
            file.core.push((key, quoted(&relative.to_string_lossy())));
        }
    }
    file.core
        .extend(opcodes.map(|opcode| ("staging_opcode", opcode.into())));
    Ok(file.render()? + "\n")
}

/// The built-in model is of the stock core; the user's may have other lanes, or fewer free opcodes.
pub fn fit_to(machine: &mut Machine, room: &Room) {
    machine.opcodes = Some(room.free_opcodes(false).count());
    machine.immediate_opcodes = room.free_opcodes(true).count();
    machine.lanes = room.lanes.try_into().ok();
}
