//! The text that goes into the toolchain's four files.

mod definition;
mod legalize;
mod pattern;
mod signature;
mod term;

use std::fmt;

use askama::Template;
use itertools::Itertools;

use super::isa::RegisterForm;
use super::tree::toolchain::{LANES, Record, Toolchain};
use crate::dfg::postfix;
use crate::extension::{Extension, Instruction, STAGE_MNEMONIC};
use crate::host::{Error, Problems, Result, digest};
use crate::rtl::comment;
use definition::{Definition, Records, has_stand_in};
pub(crate) use legalize::Obstacle;
use pattern::Pattern;
pub use signature::{OperandKind, Signature};

pub struct Fragments {
    pub(crate) builtins: String,
    pub cases: String,
    pub(crate) intrinsics: String,
    pub instructions: String,
    pub(crate) register_repair: String,
}

/// How far plain C, without an intrinsic, reaches an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    AllForms,
    /// The vector forms need the intrinsic.
    ScalarForm(Obstacle),
    IntrinsicOnly(Obstacle),
}

impl Reach {
    pub fn of(instruction: &Instruction) -> Self {
        let builtins = Signature::uniform(instruction);
        match Pattern::of(instruction) {
            Err(obstacle) => Self::IntrinsicOnly(obstacle),
            Ok(pattern)
                if pattern.suits_vectors() || !builtins.iter().any(Signature::on_vectors) =>
            {
                Self::AllForms
            }
            Ok(_) if builtins.iter().all(Signature::on_vectors) => {
                Self::IntrinsicOnly(Obstacle::VectorCompare)
            }
            Ok(_) => Self::ScalarForm(Obstacle::VectorCompare),
        }
    }
}

impl fmt::Display for Reach {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::AllForms => write!(f, "selected from plain C"),
            Self::ScalarForm(obstacle) => write!(
                f,
                "selected from plain C on scalars, and on vectors reached only by intrinsic: {obstacle}"
            ),
            Self::IntrinsicOnly(obstacle) => write!(f, "reached only by intrinsic: {obstacle}"),
        }
    }
}

/// Eight hex digits that change with anything that the header and the compiler must agree on.
pub fn fingerprint(extension: &Extension) -> String {
    let describe = |instruction: &Instruction| {
        let Instruction { name, opcode, .. } = instruction;
        let builtins = Signature::uniform(instruction);
        let forms = builtins.iter().map(Signature::letters).join(" ");
        let expression = postfix::print(&instruction.graph);
        format!("{name} {opcode} {forms} {expression}")
    };
    let staging = extension.staging_opcode().map(|opcode| opcode.to_string());
    let text = extension
        .instructions()
        .map(describe)
        .sorted()
        .chain(staging)
        .join("\n");
    digest(text.as_bytes())[..8].to_owned()
}

struct Builtin {
    name: String,
    /// Without `int_`.
    intrinsic: String,
    /// Whether the intrinsic is the toolchain's own.
    reused: bool,
    signature: Signature,
    /// A sum reads the lane mask, so it is no function of its arguments alone.
    is_sum: bool,
    has_effects: bool,
    has_stand_in: bool,
}

impl Builtin {
    fn clang_types(&self) -> String {
        let code = |kind| match kind {
            OperandKind::Scalar => "Ui",
            OperandKind::Vector => "V16Ui",
            OperandKind::Immediate => "Ii",
        };
        let Signature { result, writes, .. } = self.signature;
        let sources = self.signature.sources.iter().copied().map(code);
        let result = if writes { code(result) } else { "v" };
        std::iter::once(result).chain(sources).collect()
    }

    fn is_pure(&self) -> bool {
        !self.is_sum && !self.has_effects
    }

    /// State counts as memory that the program cannot reach.
    fn llvm_properties(&self) -> &'static str {
        match (self.has_effects, self.is_sum) {
            (true, _) => "IntrInaccessibleMemOnly",
            (_, true) => "",
            _ => "IntrNoMem",
        }
    }

    fn llvm_results(&self) -> String {
        match self.signature.writes {
            true => self.llvm_types(&[self.signature.result]),
            false if self.has_stand_in => self.llvm_types(&[OperandKind::Scalar]),
            false => String::new(),
        }
    }

    fn llvm_types(&self, kinds: &[OperandKind]) -> String {
        let name = |kind: &OperandKind| match kind {
            OperandKind::Vector => "llvm_v16i32_ty",
            OperandKind::Scalar | OperandKind::Immediate => "llvm_i32_ty",
        };
        kinds.iter().map(name).join(", ")
    }
}

#[derive(Template)]
#[template(path = "nuplus/toolchain/fragments.txt", escape = "none", blocks = ["builtins", "cases", "intrinsics", "instructions", "register_repair"])]
struct Additions<'a> {
    toolchain: &'a Toolchain,
    fingerprint: String,
    builtins: Vec<Builtin>,
    staging: Vec<Definition>,
    records: Vec<Records<'a>>,
}

pub fn render(toolchain: &Toolchain, extension: &Extension, lanes: usize) -> Result<Fragments> {
    let prefix = &toolchain.prefix;
    let mut additions = Additions {
        toolchain,
        fingerprint: fingerprint(extension),
        builtins: vec![],
        staging: extension
            .staging_opcode()
            .map(Definition::staging)
            .unwrap_or_default(),
        records: vec![],
    };
    let mut problems = Problems::default();
    for instruction in extension.instructions() {
        problems.check(check_room(toolchain, instruction, lanes));
        let reused = problems.check(reusable(toolchain, instruction)).flatten();
        let mut intrinsics = [String::new(), String::new()];
        for signature in Signature::uniform(instruction) {
            let name = signature.builtin(instruction);
            let own = reused
                .filter(|_| signature.on_vectors())
                .and_then(|record| record.intrinsic.as_ref()?.strip_prefix("int_"));
            let intrinsic = own.map_or_else(|| format!("{prefix}_{name}"), str::to_owned);
            intrinsics[usize::from(signature.on_vectors())] = format!("int_{intrinsic}");
            additions.builtins.push(Builtin {
                name,
                intrinsic,
                reused: own.is_some(),
                signature,
                is_sum: instruction.graph.is_sum(),
                has_effects: instruction.has_effects(),
                has_stand_in: has_stand_in(instruction),
            });
        }
        additions.records.push(Records {
            instruction,
            reused: reused.map(|record| record.name.as_str()),
            pattern: Pattern::of(instruction).ok(),
            intrinsics,
            blend: format!("int_{prefix}_vector_mixi32"),
        });
    }
    problems.into_result()?;
    Ok(Fragments {
        builtins: additions.as_builtins().render()?,
        cases: additions.as_cases().render()?,
        intrinsics: additions.as_intrinsics().render()?,
        instructions: additions.as_instructions().render()?,
        register_repair: additions.as_register_repair().render()?,
    })
}

/// Checks the toolchain's limits that are not known yet when names and opcodes are allocated.
fn check_room(toolchain: &Toolchain, instruction: &Instruction, lanes: usize) -> Result<()> {
    let Instruction { name, place, .. } = instruction;
    let builtins = Signature::uniform(instruction);
    if lanes != LANES && builtins.iter().any(Signature::on_vectors) {
        let message = format!(
            "`{name}` works on the core's {lanes} lanes, and the toolchain's vectors have {LANES}"
        );
        let help = "give it `form = \"scalar\"`, or leave the toolchain out";
        return Err(place.error(message).help(help));
    }
    if instruction.staged && toolchain.mnemonics().contains(STAGE_MNEMONIC) {
        let message = format!(
            "`{name}` needs the mnemonic `{STAGE_MNEMONIC}`, which the toolchain already has"
        );
        let help = "rename the toolchain's instruction";
        return Err(place.error(message).help(help));
    }
    let mut builtins = builtins.iter().map(|each| each.builtin(instruction));
    if let Some(builtin) = builtins.find(|builtin| toolchain.builtins.contains(builtin)) {
        let prefix = &toolchain.prefix;
        let message = format!("the toolchain already has `__builtin_{prefix}_{builtin}`");
        return Err(rename(instruction, message));
    }
    Ok(())
}

fn rename(instruction: &Instruction, message: String) -> Error {
    let help = format!("choose another name, such as `my_{}`", instruction.name);
    instruction.place.error(message).help(help)
}

/// The toolchain's definition of `crp`, which stands for the form on two vectors.
fn reusable<'a>(toolchain: &'a Toolchain, instruction: &Instruction) -> Result<Option<&'a Record>> {
    let (name, opcode) = (instruction.name.to_lowercase(), instruction.opcode);
    let clashes =
        |record: &&Record| record.mnemonic.as_ref() == Some(&name) || record.opcode == Some(opcode);
    match toolchain.instructions.iter().filter(clashes).collect_vec()[..] {
        [] => Ok(None),
        [own]
            if own.mnemonic.as_ref() == Some(&name)
                && own.opcode == Some(opcode)
                && own.intrinsic.is_some() =>
        {
            if instruction.has_effects() {
                let message = format!("the toolchain's `{name}` has no state");
                Err(rename(instruction, message))
            } else if instruction.inputs() == 2
                && RegisterForm::all_of(instruction).contains(&RegisterForm::VVV)
            {
                Ok(Some(own))
            } else {
                let message = format!("the toolchain's `{name}` takes two vectors and gives one");
                Err(rename(instruction, message))
            }
        }
        [.., other] => Err(rename(
            instruction,
            format!(
                "`{name}` at opcode {opcode} clashes with the toolchain's `{}`",
                other.name
            ),
        )),
    }
}
