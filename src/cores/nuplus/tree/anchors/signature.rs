//! The control register that reports the extension's signature.

use super::defines::enum_labels;
use crate::cores::nuplus::isa::control;
use crate::verilog::{Parsed, Spot, Syntax};

/// The places where `control_register` answers a read of the signature's index with 0.
pub(crate) struct SignatureReads {
    /// Before each such 0: the program's, and the host's if it has its own.
    pub zeros: Vec<Spot>,
}

impl SignatureReads {
    /// `None` unless a program reads 0 there. Any other value means that the index is in use, and
    /// an index without a case label reads as X on the stock core.
    pub fn find(file: &Parsed, defines: &Parsed) -> Option<Self> {
        let indices = defines.typedef("control_register_index_t").ok()?;
        let labels = enum_labels(indices, &file.preprocessor).ok()?;
        let is_signature = |(_, index): &&(String, u64)| *index == u64::from(control::SIGNATURE);
        let (label, _) = labels.iter().find(is_signature)?;
        let has_label_alone = |item: &Syntax| {
            let labels = item.all("case_item_expression").map(Syntax::text);
            labels.eq([label.as_str()])
        };
        let is_zero = |value: Syntax| {
            value.text() == "'0" || file.preprocessor.constant(value.text()) == Some(0)
        };
        let items = file.module("control_register").ok()?.all("case_item");
        let reads: Vec<_> = items
            .filter(has_label_alone)
            .flat_map(Syntax::assignments)
            .filter(|read| ["cr_result", "cr_response"].contains(&read.target.text()))
            .collect();
        let reaches_programs = reads.iter().any(|read| read.target.text() == "cr_result");
        (reaches_programs && reads.iter().all(|read| is_zero(read.value))).then(|| Self {
            zeros: reads.iter().map(|read| read.value.prefix()).collect(),
        })
    }
}
