//! A user's program on RISC-V. Its uses of the instructions become inline assembly, and stock clang
//! generates the code.

mod cover;
mod elf;
mod execute;
mod flags;
mod link;

use std::sync::{Mutex, OnceLock, PoisonError};

use itertools::Itertools;

use self::cover::Reshaped;
use self::execute::Execution;
use self::link::Linker;
use super::Interface;
use super::custom::Custom;
use super::encoding::{ENABLE_BIT, Encodings, enabling};
use super::machine::Instruction;
use crate::datapath::CostModel;
use crate::explore::Experience;
use crate::explore::weights::{Profile, Workload, zero_weights};
use crate::extension::Extension;
use crate::host::{Error, Result, read_limited};
use crate::llvm::function::SignatureCheck;
use crate::llvm::ir::Module;
use crate::llvm::{Assembly, CodeGenerator, Input, Language, Program, Purpose};
use crate::sim::{Build, Figures, Tally, Usage};
pub(super) use execute::run_on;
pub(in crate::cores) use flags::options;
pub(super) use link::require_library;

const MAX_OBJECT_BYTES: u64 = 256 << 20;

/// The instructions that a program may use.
pub(in crate::cores) struct Customs<'a> {
    pub(super) encodings: Encodings<'a>,
    /// That of each instruction's unit.
    pub(super) latencies: Vec<u32>,
    pub(super) model: &'static CostModel,
}

impl Customs<'_> {
    fn latency_of(&self, name: &str) -> u32 {
        let mut all = self.encodings.extension.instructions().zip(&self.latencies);
        all.find(|each| each.0.name == name)
            .map_or(1, |each| *each.1)
    }
}

/// A program that is optimised, and ready for covering with any extension.
pub struct Prepared {
    ir: Reshaped,
    input: Input,
    interface: Interface,
    generator: CodeGenerator,
    linker: OnceLock<Result<Linker>>,
    /// For the many builds of `explore`.
    experience: Mutex<Experience>,
}

/// What the header's `misoforge_enable` and `misoforge_core_matches` do.
pub(in crate::cores) fn signature_check(
    interface: Interface,
    extension: &Extension,
) -> SignatureCheck {
    let encodings = Encodings::new(extension, interface);
    let enabling = (interface == Interface::Cfu).then(|| enabling("$1"));
    let asking = encodings.assembly(encodings.signature(), "$0", &[]);
    SignatureCheck {
        assembly: enabling.into_iter().chain(asking).join("\n\t"),
        operand: ENABLE_BIT,
        signature: extension.signature(),
    }
}

/// Makes each call of an instruction in `program` inline assembly.
pub(super) fn assemble(program: &mut Program, encodings: &Encodings) {
    program.assemble(|name, constants| {
        let mut all = encodings.extension.instructions();
        let instruction = all.find(|each| each.name == name)?;
        let second = constants.get(1).copied().flatten();
        let mut forms = encodings.of(instruction);
        let encoding =
            forms.find(|it| !it.has_constant() || second.is_some_and(|b| it.takes(b)))?;
        let mut registers = Vec::new();
        let place = |(input, constant): (usize, &Option<i32>)| match *constant {
            Some(constant) if input == 1 && encoding.has_constant() => {
                encoding.field(constant).to_string()
            }
            Some(0) if encoding.tied_input() != Some(input) => "x0".to_owned(),
            _ => {
                registers.push(input);
                format!(
                    "${}",
                    registers.len() - usize::from(!encoding.writes_register())
                )
            }
        };
        let inputs = constants.iter().enumerate().map(place).collect_vec();
        Some(Assembly {
            text: encodings.assembly(encoding, "$0", &inputs).join("\n\t"),
            registers,
            tied: encoding.tied_input(),
            graph: &instruction.graph,
        })
    });
}

impl Prepared {
    pub(in crate::cores) fn new(
        program: &Program,
        input: &Input,
        purpose: Purpose,
        interface: Interface,
    ) -> Result<Self> {
        let mut objects = input.files_in(Language::Object);
        if let Some(file) = objects.next().filter(|_| purpose == Purpose::Object) {
            let message = format!("{} is an object file already", file.display());
            return Err(Error::new(message));
        }
        let (input, options) = options(input, purpose)?;
        // Without a multiplier, a product in words takes more calls than a whole one.
        let reshapes = !input.for_apply && flags::multiplies(&input);
        let ir = Reshaped::new(program, reshapes)?;
        if purpose == Purpose::Image {
            link::check_size(&ir.module)?;
        }
        Ok(Self {
            ir,
            generator: CodeGenerator::new(&input, &options)?,
            input,
            interface,
            linker: OnceLock::new(),
            experience: Mutex::default(),
        })
    }

    pub(in crate::cores) fn module(&self) -> &Module {
        &self.ir.module
    }

    /// An object file, and the uses in it.
    pub(in crate::cores) fn object(
        &self,
        customs: Option<&Customs>,
        experience: Option<&mut Experience>,
    ) -> Result<(Vec<u8>, Vec<Usage>)> {
        let Some(customs) = customs else {
            return Ok((
                self.generator.of_bitcode(self.ir.original(), &[])?,
                Vec::new(),
            ));
        };
        let object = self
            .generator
            .of_bitcode(&self.ir.covered(customs, experience)?, &[])?;
        let words = elf::code_words(&object).into_iter();
        let uses = words.filter_map(|word| Some((Custom::decode(&customs.encodings, word)?, 0)));
        Ok((object, usage(&customs.encodings, uses)))
    }

    /// Links `objects` with the user's own.
    fn link(&self, mut objects: Vec<Vec<u8>>) -> Result<elf::Image> {
        for file in self.input.files_in(Language::Object) {
            objects.push(read_limited(file, MAX_OBJECT_BYTES)?);
        }
        let multiplies = flags::multiplies(&self.input);
        let linker = (self.linker).get_or_init(|| Linker::new(&self.input, multiplies));
        linker.as_ref().map_err(Error::clone)?.link(&objects)
    }

    fn run<'a>(
        &self,
        customs: Option<&'a Customs<'a>>,
        experience: Option<&mut Experience>,
        limit: u64,
    ) -> Result<Execution<'a>> {
        let image = self.link(vec![self.object(customs, experience)?.0])?;
        Execution::new(image, self.interface, customs, limit)
    }

    /// The same IR without custom instructions, packed or not, or the files as plain `clang -O2`
    /// compiles them, whichever runs fewest instructions. `more` are flags. The outer error is a
    /// refusal to compile or link.
    fn run_plain<'a>(
        &self,
        customs: Option<&'a Customs<'a>>,
        more: &[String],
        limit: u64,
    ) -> Result<Result<Execution<'a>>> {
        let of_ir = |bitcode: &[u8]| self.link(vec![self.generator.of_bitcode(bitcode, more)?]);
        let run = |image| Execution::new(image, self.interface, customs, limit);
        let (same, (packed, plain)) = rayon::join(
            || of_ir(self.ir.original()).map(run),
            || {
                rayon::join(
                    || self.ir.packed()?.map(|it| of_ir(&it).map(run)).transpose(),
                    || run(self.link(self.generator.of_files(&self.input, more)?)?),
                )
            },
        );
        let (same, packed) = (same?, packed?);
        Ok(same.map(|same| {
            // A program whose result depends on the optimiser is compared with the same IR.
            let is_like = |it: &Execution| it.observed.difference(&same.observed).is_none();
            let others = packed.into_iter().chain([plain]).flatten().filter(is_like);
            let best = others.min_by_key(|it| it.tally.instructions);
            let better = best.filter(|it| it.tally.instructions < same.tally.instructions);
            better.unwrap_or(same)
        }))
    }

    pub(in crate::cores) fn tally(&self, customs: Option<&Customs>, limit: u64) -> Result<Tally> {
        let mut experience = self
            .experience
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        Ok(self.run(customs, Some(&mut experience), limit)?.tally)
    }

    /// The instructions that it retires with Zba, Zbb and Zbs, and without custom ones.
    pub(in crate::cores) fn retired_with_bit_manipulation(&self, limit: u64) -> Result<u64> {
        let base = flags::architecture(&self.input).split("_zb").next();
        let flag = [base.unwrap_or_default(), flags::BIT_MANIPULATION].concat();
        Ok(self.run_plain(None, &[flag], limit)??.tally.instructions)
    }

    pub(in crate::cores) fn build(&self, customs: Option<&Customs>, limit: u64) -> Result<Build> {
        Ok(self.run(customs, None, limit)?.into_build(customs))
    }

    /// The baseline. It uses none of `customs`, but may ask the unit for its signature.
    pub(in crate::cores) fn build_plain(
        &self,
        customs: Option<&Customs>,
        limit: u64,
    ) -> Result<Build> {
        Ok(self.run_plain(customs, &[], limit)??.into_build(customs))
    }

    /// Runs without an extension. The outer error is a refusal to compile, and the inner one a run
    /// that went wrong.
    pub(in crate::cores) fn profile(&self, limit: u64) -> Result<Result<Profile>> {
        // Each block starts with an instruction that does nothing but name it.
        let mut marked = self.ir.with_all_blocks()?;
        marked.mark_blocks(|number| format!("lui x0, {number}"));
        let marked = self.link(vec![self.generator.of_bitcode(&marked.bitcode(), &[])?])?;
        let runs = self.run_plain(None, &[], limit)?.and_then(|plain| {
            Ok((
                plain,
                Execution::new(marked, self.interface, None, limit.saturating_mul(4))?,
            ))
        });
        Ok(runs.map(|(plain, marked)| {
            let mut weights = zero_weights(self.module());
            let mut blocks = weights.iter_mut().flatten().collect_vec();
            for (instruction, count) in marked.code {
                if let Instruction::Stock(stock) = instruction
                    && (stock.operation.name, stock.registers[0]) == ("lui", 0)
                    && let Some(weight) = blocks.get_mut(stock.constant as u32 as usize >> 12)
                {
                    **weight += count;
                }
            }
            Profile {
                tally: plain.tally,
                workload: Workload {
                    unsplit: self.ir.unsplit(),
                    ..weights.into()
                },
            }
        }))
    }
}

impl Execution<'_> {
    fn into_build(self, customs: Option<&Customs>) -> Build {
        let uses = self
            .code
            .iter()
            .filter_map(|&(instruction, count)| match instruction {
                Instruction::Custom(custom) => Some((custom, count)),
                _ => None,
            });
        Build {
            custom: customs.map_or(Vec::new(), |it| usage(&it.encodings, uses)),
            files: [("s", self.listing().into()), ("hex", self.hex().into())],
            figures: Figures {
                observed: self.observed,
                cycles: None,
                estimated_cycles: self.tally.cycles,
                instructions: self.tally.instructions,
                code_bytes: self.image.code_bytes,
            },
            image: self.image.bytes,
            symbols: Default::default(),
            threads: 1,
            uses_floats: false,
            quiet: Vec::new(),
            steps: self.steps,
        }
    }
}

/// `uses` has each custom word of the code, and how often it ran.
fn usage<'a>(encodings: &Encodings, uses: impl Iterator<Item = (Custom<'a>, u64)>) -> Vec<Usage> {
    let by_name = uses.into_group_map_by(|(custom, _)| custom.encoding.name());
    let of = |name: &String| {
        let own = by_name.get(name.as_str()).map_or(&[][..], Vec::as_slice);
        Usage {
            name: name.clone(),
            uses: own.len() as u64,
            executions: own.iter().map(|(_, count)| count).sum(),
        }
    };
    let instructions = encodings.extension.instructions();
    instructions.map(|each| of(&each.name)).collect()
}
