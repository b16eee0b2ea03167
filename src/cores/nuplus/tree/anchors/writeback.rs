//! Writeback: its ports, the request of each pipe, the FIFOs and the choice of result.

use itertools::Itertools;

use super::Defines;
use crate::host::Result;
use crate::verilog::{Assignment, Instance, Parsed, Spot, Syntax, identifiers};

const REQUESTS: &str = "input_wb_request";

pub(crate) struct Writeback {
    pub ports: Spot,
    /// Before the loop that makes the FIFOs.
    pub requests: Spot,
    pub request_fields: Vec<(String, FieldSource)>,
    /// The variable of that loop.
    pub fifo_index: String,
    /// Before a FIFO's size.
    pub fifo_size: Spot,
    /// The number of entries at which a FIFO stops all issue, in terms of `fifo_index`.
    pub fifo_threshold: String,
    /// The signal that takes a result out of a FIFO, in terms of `fifo_index`.
    pub fifo_dequeue: String,
    /// Before the case label of the integer pipe, whose result is written as it is.
    pub result_labels: Spot,
}

/// Where a unit's request takes a field from.
pub(crate) enum FieldSource {
    Valid,
    Result,
    Mask,
    /// The field of the same name in the decoded instruction.
    Decoded,
    /// A constant: the one that a stock pipe assigns if it has no use for the field.
    Constant(String),
}

impl Writeback {
    pub fn find(file: &Parsed, defines: &Defines) -> Result<Self> {
        let module = file.module("writeback")?;
        let requests: Vec<_> = module.assignments_to(REQUESTS).collect();
        let indices = requests.iter().filter_map(|request| request.target.index());
        let pipes = indices.unique().count();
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
            let sought = format!("what a new pipe should put in the field `{name}`");
            let source = field_source(&name, &requests, defines);
            Ok((name, source.ok_or_else(|| request_type.missing(&sought))?))
        };

        let fifos = module.instances().filter(|it| request_of(it).is_some());
        let fifo = module.one(fifos, &format!("the FIFO instance that takes `{REQUESTS}`"))?;
        let parameter = |name| fifo.parameter(name, &format!("the FIFO's parameter `{name}`"));
        let size = parameter("SIZE")?;
        let (_, dequeue) = fifo.port(&["dequeue_en"], "the FIFO's port `dequeue_en`")?;
        let fifo_index = request_of(&fifo).and_then(Syntax::index);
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
            ports: module.ports_tail()?,
            requests: first.before(first),
            request_fields: request_type
                .fields()
                .into_iter()
                .map(field)
                .collect::<Result<_>>()?,
            fifo_index: fifo_index
                .ok_or_else(|| fifo.whole.missing("the index of the FIFO's request"))?
                .to_owned(),
            fifo_size: size.prefix(),
            fifo_threshold: parameter("ALMOST_FULL_THRESHOLD")?.compact(),
            fifo_dequeue: dequeue.compact(),
            result_labels: result_label(module).map(|label| label.before(label))?,
        })
    }
}

/// The request that an instance is connected to.
fn request_of<'a>(instance: &Instance<'a>) -> Option<Syntax<'a>> {
    let mut signals = instance.ports().map(|(_, signal)| signal);
    signals.find(|signal| signal.mentions(REQUESTS))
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
            let constant = values.find(|request| request.value.name().is_none())?;
            FieldSource::Constant(constant.value.compact())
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
