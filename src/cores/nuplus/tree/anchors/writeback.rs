//! Writeback: its ports, the request of each pipe, the FIFOs and the choice of result.

use itertools::Itertools;

use super::Defines;
use crate::host::Result;
use crate::verilog::Spot;
use crate::verilog::{Assignment, Parsed, Syntax, identifiers};

const REQUESTS: &str = "input_wb_request";

pub struct Writeback {
    pub ports: Spot,
    /// Before the loop that makes the FIFOs.
    pub requests: Spot,
    pub request_fields: Vec<(String, FieldSource)>,
    /// The variable of that loop.
    pub fifo_index: String,
    /// Before a FIFO's size.
    pub fifo_size: Spot,
    /// The fill at which a FIFO stops all issue, in terms of `fifo_index`.
    pub fifo_threshold: String,
    /// What takes a result from a FIFO, in terms of `fifo_index`.
    pub fifo_dequeue: String,
    /// Before the case label of the integer pipe, whose result is written as it is.
    pub result_labels: Spot,
}

/// Where a unit's request takes a field from.
pub enum FieldSource {
    Valid,
    Result,
    Mask,
    /// The field of the same name in the decoded instruction.
    Decoded,
    /// The constant that the stock pipes with no use for the field give it.
    Constant(String),
}

impl Writeback {
    pub fn find(file: &Parsed, defines: &Defines) -> Result<Self> {
        let module = file.module("writeback")?;
        let requests: Vec<_> = module
            .assignments()
            .filter(|assignment| super::is_part_of(assignment.target, REQUESTS))
            .collect();
        let pipes = requests
            .iter()
            .filter_map(|request| super::index_of(request.target))
            .unique()
            .count();
        if pipes > defines.pipe_count {
            let message = format!(
                "{pipes} pipes fill `{REQUESTS}`, but `NUM_EX_PIPE` is {}",
                defines.pipe_count
            );
            return Err(requests[0]
                .target
                .error(message)
                .help("raise `NUM_EX_PIPE`: a pipe without a FIFO loses its results"));
        }
        let request_type = file.typedef("writeback_request_t")?;
        let field = |name: String| {
            Ok((
                name.clone(),
                field_source(&name, &requests, defines).ok_or_else(|| {
                    request_type
                        .missing(&format!("what a new pipe should put in the field `{name}`"))
                })?,
            ))
        };

        let fifos = module.instances().filter(|instance| {
            instance
                .ports()
                .any(|(_, signal)| signal.mentions(REQUESTS))
        });
        let fifo = module.one(fifos, &format!("the FIFO instance that takes `{REQUESTS}`"))?;
        let parameter = |name: &str| {
            fifo.whole.one(
                fifo.parameters().filter(|given| given.0 == name),
                &format!("the FIFO's parameter `{name}`"),
            )
        };
        let size = parameter("SIZE")?.1;
        let dequeue = fifo
            .whole
            .one(
                fifo.ports().filter(|port| port.0 == "dequeue_en"),
                "the FIFO's port `dequeue_en`",
            )?
            .1;
        let fifo_index = fifo
            .ports()
            .find(|(_, signal)| signal.mentions(REQUESTS))
            .and_then(|(_, signal)| super::index_of(signal));
        // New requests go before the loop and the declaration of its variable.
        let items = module.children();
        let mut before_fifos = items
            .iter()
            .rev()
            .skip_while(|item| item.span().start > fifo.whole.span().start);
        let fifo_loop = before_fifos.next().copied().unwrap_or(fifo.whole);
        let first = before_fifos
            .next()
            .copied()
            .filter(|item| item.text().starts_with("genvar"))
            .unwrap_or(fifo_loop);

        Ok(Self {
            ports: super::ports_tail(module)?,
            requests: first.before(first),
            request_fields: super::fields(request_type)
                .into_iter()
                .map(field)
                .collect::<Result<_>>()?,
            fifo_index: fifo_index
                .ok_or_else(|| fifo.whole.missing("the index of the FIFO's request"))?
                .to_owned(),
            fifo_size: size.prefix(),
            fifo_threshold: parameter("ALMOST_FULL_THRESHOLD")?.1.compact(),
            fifo_dequeue: dequeue.compact(),
            result_labels: result_label(module).map(|label| label.before(label))?,
        })
    }
}

fn field_source(name: &str, requests: &[Assignment], defines: &Defines) -> Option<FieldSource> {
    Some(match name {
        "writeback_valid" => FieldSource::Valid,
        "writeback_result" => FieldSource::Result,
        "writeback_hw_lane_mask" => FieldSource::Mask,
        _ if defines.decoded_fields.iter().any(|field| field == name) => FieldSource::Decoded,
        _ => {
            let mut values = requests
                .iter()
                .filter(|request| identifiers(request.target.text()).last() == Some(name));
            FieldSource::Constant(
                values
                    .find(|request| request.value.first("simple_identifier").is_none())?
                    .value
                    .compact(),
            )
        }
    })
}

fn result_label(module: Syntax) -> Result<Syntax> {
    let sets_result = |item: &Syntax| {
        item.assignments().any(|assignment| {
            assignment.target.mentions("wb_result_data")
                && assignment.value.mentions("writeback_result")
        })
    };
    let labels = module
        .all("case_item")
        .filter(sets_result)
        .flat_map(|item| item.all("case_item_expression"));
    module.one(
        labels.filter(|label| label.text() == "PIPE_INT"),
        "the case label `PIPE_INT` that sets `wb_result_data`",
    )
}
