//! The defines: the sizes of the core, its pipes and its opcodes.

use bstr::ByteSlice;

use crate::host::{Error, Result};
use crate::verilog::{Macro, Parsed, Preprocessor, Spot, Syntax, file_name, identifiers};

/// The lane mask is a scalar register, with a bit for each lane.
const MOST_LANES: u64 = 32;
/// The sizes that the units and the encoding build on.
const FIXED_SIZES: [(&str, u64); 4] = [
    ("REGISTER_SIZE", 32),
    ("REGISTER_NUMBER", 64),
    ("ADDRESS_SIZE", 32),
    ("INSTRUCTION_LENGTH", 32),
];

pub(crate) struct Defines {
    pub lanes: usize,
    pub threads: usize,
    /// The type of a vector register, whose name differs between versions of the core.
    pub vector_type: &'static str,
    /// The headers that a unit includes, in order, without their folders.
    pub headers: Vec<String>,
    /// The value of `NUM_EX_PIPE`, and its definitions in all `ifdef branches.
    pub pipe_count: usize,
    pub pipe_count_macros: Vec<Macro>,
    /// How many more labels `pipeline_disp_t` can take.
    pub free_pipes: usize,
    pub pipes_tail: Spot,
    /// The labels of `alu_op_t`, with their values.
    pub opcodes: Vec<(String, u64)>,
    pub opcode_bits: u32,
    pub opcodes_tail: Spot,
    /// The fields of `instruction_decoded_t`.
    pub decoded_fields: Vec<String>,
}

impl Defines {
    /// `core` holds the macros as the core's own module sees them.
    pub fn find(file: &Parsed, core: &Preprocessor) -> Result<Self> {
        let mut macros = core.clone();
        if !macros.read.contains(&file.path) {
            macros.active_code(&file.path);
        }
        let size = |name: &str, most: u64| {
            let definition = macros
                .macros
                .get(name)
                .ok_or_else(|| file.root().missing(&format!("the macro `{name}`")))?;
            match macros.constant(&definition.body) {
                Some(value) if (1..=most).contains(&value) => Ok((definition, value as usize)),
                _ => Err(Error::new(format!(
                    "{}: `{name}` is `{}`, not a constant from 1 to {most}",
                    definition.file, definition.body
                ))),
            }
        };
        for (name, supported) in FIXED_SIZES {
            let is_other = |own: &&Macro| macros.constant(&own.body) != Some(supported);
            if let Some(Macro { file, body, .. }) = macros.macros.get(name).filter(is_other) {
                return Err(Error::new(format!(
                    "{file}: `{name}` is `{body}`, and misoforge supports only {supported}"
                )));
            }
        }
        let pipe_count_macros = macros.definitions("NUM_EX_PIPE");
        // The patch keeps the old value in a comment of one line, and comments do not nest.
        let is_interrupted =
            |own: &&Macro| macros.written(own).contains_str("/*") || own.body.contains('\\');
        if let Some(Macro { file, .. }) = pipe_count_macros.iter().find(is_interrupted) {
            return Err(Error::new(format!(
                "{file}: there is a comment or a line break inside the value of `NUM_EX_PIPE`"
            ))
            .help("write the value in one piece"));
        }
        let pipes = Enumeration::read(file.typedef("pipeline_disp_t")?, &macros)?;
        let opcodes = Enumeration::read(file.typedef("alu_op_t")?, &macros)?;
        let vector_type = ["hw_lane_t", "vec_reg_size_t"]
            .into_iter()
            .find(|name| file.typedef(name).is_ok());
        let (thread_macro, threads) = size("THREAD_NUMB", 64)?;
        let mut headers = vec![file_name(&file.path).to_owned()];
        if !file.preprocessor.read.contains(&thread_macro.file) {
            headers.insert(0, file_name(&thread_macro.file).to_owned());
        }
        let last_pipe = pipes.labels.last().map_or(0, |label| label.1);
        let values = pipes.labels.iter().map(|label| label.1);
        let next_taken = values.filter(|&value| value > last_pipe).min();
        Ok(Self {
            lanes: size("HW_LANE", MOST_LANES)?.1,
            threads,
            vector_type: vector_type.ok_or_else(|| {
                file.root()
                    .missing("the typedef `hw_lane_t` or `vec_reg_size_t`")
            })?,
            headers,
            pipe_count: size("NUM_EX_PIPE", 256)?.1,
            pipe_count_macros,
            free_pipes: next_taken
                .unwrap_or(1 << pipes.bits)
                .saturating_sub(last_pipe + 1) as usize,
            pipes_tail: pipes.tail,
            opcodes: opcodes.labels,
            opcode_bits: opcodes.bits,
            opcodes_tail: opcodes.tail,
            decoded_fields: file.typedef("instruction_decoded_t")?.fields(),
        })
    }
}

struct Enumeration {
    bits: u32,
    labels: Vec<(String, u64)>,
    tail: Spot,
}

impl Enumeration {
    fn read(typedef: Syntax, macros: &Preprocessor) -> Result<Self> {
        let body = typedef
            .child("data_type")
            .ok_or_else(|| typedef.missing("the labels of this enum"))?;
        let top_bit = body.first("packed_dimension").and_then(|range| {
            macros
                .constant(range.text().trim_start_matches('[').split(':').next()?)
                .filter(|&top| top < 32)
        });
        let labels = enum_labels(body, macros)?;
        Ok(Self {
            bits: top_bit.ok_or_else(|| typedef.missing("the width of this enum"))? as u32 + 1,
            labels,
            tail: body.tail("enum_name_declaration", "}", "the labels of this enum")?,
        })
    }
}

/// The labels of an enum, with their values.
pub(super) fn enum_labels(body: Syntax, macros: &Preprocessor) -> Result<Vec<(String, u64)>> {
    let mut labels: Vec<(String, u64)> = Vec::new();
    for label in body.all("enum_name_declaration") {
        let name = identifiers(label.text()).next().unwrap_or_default();
        let value = match label.text().split_once('=') {
            Some((_, value)) => macros
                .constant(value)
                .ok_or_else(|| label.error(format!("cannot work out the value of `{name}`")))?,
            None => labels.last().map_or(0, |previous| previous.1 + 1),
        };
        labels.push((name.to_owned(), value));
    }
    Ok(labels)
}
