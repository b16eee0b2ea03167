//! The faults that can be seeded into generated units and into the patch.

use std::ops::Range;

use misoforge::cores::nuplus::tree::marks;
use misoforge::host::FileSet;
use misoforge::verilog::blank_comments;
use regex::Regex;

/// A kind of fault, with the patterns that it replaces.
type Kind = (&'static str, &'static [(&'static str, &'static str)]);

const KINDS: &[Kind] = &[
    (
        "swapped operator",
        &[
            (r" \^ ", " | "),
            (r" & ", " | "),
            (r" \+ ", " - "),
            (r" - ", " + "),
            (r" \* ", " + "),
            (r" < ", " > "),
            (r" >>> ", " >> "),
            (r" == ", " != "),
            (r" != ", " == "),
            (r" && ", " || "),
            (r" \|\| ", " && "),
        ],
    ),
    ("dropped inversion", &[(r"([ {(])[~!](\w)", "$1$2")]),
    (
        "dropped sign",
        &[
            (r"\$signed\(([^()]+)\)", "$1"),
            (r"\{(\d+)\{\w+(?:\[i\])?\[\d+\]\}\}", "{$1{1'b0}}"),
        ],
    ),
    (
        "inverted condition",
        &[
            (r"( <?=) (\S+|\([^?;]+\)) \? ", "$1 !$2 ? "),
            (
                r"if \((push|start|finish|write|load|run|busy|valid_q\S+)\)",
                "if (!$1)",
            ),
        ],
    ),
    (
        "dropped mask",
        &[
            (r"(_hw_lane_mask +<?=) [^;]+;", "$1 '1;"),
            (
                r"(, \.\w+_hw_lane_mask|\.opf_hw_lane_mask)\(\w+\)",
                "$1('1)",
            ),
            (r", opf_hw_lane_mask,", ", hw_lane_mask_t'('1),"),
            (r"= mask\w*\[i\] \?", "= 1'b1 ?"),
            (r"if \(~mask\w*\[i\]\)", "if (1'b0)"),
        ],
    ),
    (
        "stall late or missing",
        &[
            (r"assign (\w+_stop) =", "always_ff @(posedge clk) $1 <="),
            (r"assign (\w+_stop) = [^;]+;", "assign $1 = '0;"),
            (r"\w+_stop\[\w+\] &&", "1'b0 &&"),
            (r"(\.\w+_stop)\(\w+\)", "$1()"),
        ],
    ),
    (
        "one cycle off",
        &[
            (r"\.CYCLES\((\d+)\)", ".CYCLES($1 - 1)"),
            (r"\.CYCLES\((\d+)\)", ".CYCLES($1 + 1)"),
            (
                r"assign (start|finish|finished|accept|stage|tag|busy) +=",
                "always_ff @(posedge clk) $1 <=",
            ),
        ],
    ),
    (
        "missing case label",
        &[
            (r"(?m)^\s*PIPE_\w+,$", ""),
            (r"(?m)^(\s*)MISO_\w+(, |: begin)", "${1}8'd255$2"),
            (r", MISO_\w+(, |: begin)", "$1"),
            // The last arm is left alone, since the default may repeat it.
            (r"(?m)^\s*OP_\w+: .*;\n(\s*OP_)", "$1"),
        ],
    ),
    (
        "missing edit",
        &[
            (r"\w+\.(pipe_sel|is_fp|has_destination) = [\w']+;", ""),
            (r"(`define NUM_EX_PIPE\s+)(\d+)", "$1($2 - 1)"),
            (r"(_FIFO_SIZE =) .* \+ \d\d+\);", "$1 WB_FIFO_SIZE;"),
        ],
    ),
    (
        "wrong connection",
        &[
            (
                r"(\]\.(?:writeback_valid|thread_id|destination|has_destination|is_destination_vectorial|writeback_result) =) [^;]+;",
                "$1 '0;",
            ),
            (r"\((opf_\w+_op)1\)", "(${1}0)"),
            (r"\.thread +\([\w.]+\)", ".thread('0)"),
            (r"\.op +\([\w.]+\)", ".op('0)"),
        ],
    ),
    (
        "missing reset",
        &[
            (r"if \(reset\) (\w+) <=", "if (1'b0) $1 <="),
            (r"(?m)^\s*(count_q|cycle_q|head_q) +<= [\w']+\(?0\)?;$", ""),
        ],
    ),
];

/// The kinds that fit only tables and state.
const STORAGE_KINDS: &[Kind] = &[
    (
        "wrong table entry",
        &[
            (r"('h\w+: entry =) ", "$1 1'b1 ^ "),
            (
                r"('h\w+: entry =) (\w+'h\w+)",
                "$1 $2 ^ ~($$bits(entry)'('1) >> 1)",
            ),
        ],
    ),
    (
        "wrong table index",
        &[
            (r"default: entry = '0", "default: entry = '1"),
            (r"case \(index\)", "case (index | 1'b1)"),
            (
                r"case \(index\)",
                "case (index & ($$bits(index)'('1) >> 1))",
            ),
            (r"\.index\(", ".index(1'b1 + "),
        ],
    ),
    (
        "stuck write enable",
        &[
            (r"if \(write\[i\]\)", "if (1'b1)"),
            (r"if \(write\[i\]\)", "if (1'b0)"),
            (r"(assign writes_\w+ =) [^;]+;", "$1 1'b0;"),
            (r"(assign writes_\w+ =) built && ", "$1 "),
            (r"(assign writes_\w+ =) built( && [^;]+)?;", "$1 1'b1;"),
        ],
    ),
    (
        "wrong thread's state",
        &[
            (r"(\(write\[i\]\) \w+)\[thread\]", "$1['0]"),
            (r"(\(write\[i\]\) \w+)\[thread\]", "$1[thread|1'b1]"),
            (r"(written_q)\[thread\] \?", "$1['0] ?"),
            (r"\? (value_q)\[thread\]", "? $1[thread^1'b1]"),
            (
                r"(\.thread +)\(\w+\.instruction\.thread_id\)",
                "$1(opf_inst_scheduled.thread_id)",
            ),
            (r"(\.thread +)\(updating\.", "$1(finished."),
        ],
    ),
    (
        "wrong lane's state",
        &[
            (r"\(write\[i\]\)", "(write[0])"),
            (r"<= value_i\[WIDTH\*i \+: WIDTH\]", "<= value_i[WIDTH-1:0]"),
            (r"\? updated_lanes :", "? '1 :"),
            (r"(updated_lanes = \S+ \?) \w+\.mask", "$1 opf_hw_lane_mask"),
            (r"(updated_lanes = .*:) `HW_LANE'\(1\)", "$1 '1"),
            (r"(\.state_\w+ *\(\w+\[\d+\*)i( \+: \d+\])", "${1}(i^1)$2"),
        ],
    ),
    (
        "update when idle, or twice",
        &[
            (r"(\.write +\()\w+ && (\w+\.writes_)", "$1$2"),
            (
                r"(\.write +\()update( && \w+\.writes_)",
                "$1(update || finish)$2",
            ),
            (
                r"(\.write +\()update( && \w+\.writes_)",
                "$1(update || accept)$2",
            ),
            (
                r"(\.write +\()finish( && \w+\.writes_)",
                "$1(finish || start)$2",
            ),
            (r"(\.write +\()finish( && \w+\.writes_)", "${1}busy$2"),
            (r"(\.write +\(\w+ &&) \w+(\.writes_)", "$1 tag$2"),
        ],
    ),
    (
        "state not reset",
        &[
            (r"(\.reset +)\(reset\)(,\s+\.thread)", "$1(1'b0)$2"),
            (r"\.INITIAL\(", ".INITIAL(1'b1 ^ "),
            (r"written_q\[thread\] \?", "1'b1 ?"),
            (
                r"if \(reset\) written_q <= '0",
                "if (reset) written_q[0] <= '0",
            ),
        ],
    ),
];

/// Text in which a change has no effect or does not compile: assertions, sinks for unused bits,
/// generate loops, sizes and indices.
const INERT: &str = r"(?ms)`ifndef SYNTHESIS.*?`endif|(?-s)^.*(?:\bunused|\bgenvar\b|: g_).*$|_FIFO_SIZE[^;\n]*|\[[^\]\n]* [^\]\n]*\]";

#[derive(Clone)]
pub struct Fault {
    pub kind: &'static str,
    pub file: String,
    pub line: usize,
    span: Range<usize>,
    replacement: String,
    /// The line as it was, and with the fault.
    pub before: String,
    pub after: String,
}

impl Fault {
    pub fn is_in_storage(&self) -> bool {
        STORAGE_KINDS.iter().any(|&(kind, _)| kind == self.kind)
    }

    pub fn seeded_into(&self, sources: &FileSet) -> FileSet {
        let mut sources = sources.clone();
        let text = sources
            .get_mut(&self.file)
            .expect("the fault was found in this file");
        text.splice(self.span.clone(), self.replacement.bytes());
        sources
    }
}

/// Every fault that fits somewhere in the generated files or in the text that the patch adds.
pub fn all(sources: &FileSet) -> Vec<Fault> {
    let pattern = |text: &str| Regex::new(text).expect("the patterns are fixed");
    let (inert, patched) = (
        pattern(INERT),
        regex::bytes::Regex::new(
            r"(?s-u)misoforge begin.*?misoforge end|`define NUM_EX_PIPE[^\n]*misoforge",
        )
        .expect("the pattern is fixed"),
    );
    let mut faults = vec![];
    for (file, text) in sources.iter().filter(|(file, _)| file.ends_with(".sv")) {
        let mut ours: Vec<_> = patched.find_iter(text).map(|found| found.range()).collect();
        ours.extend(marks::is_generated(file, text).then_some(0..text.len()));
        if ours.is_empty() {
            continue;
        }
        let code = blank_comments(text).replace('\r', " ");
        let inert: Vec<_> = inert.find_iter(&code).map(|found| found.range()).collect();
        for &(kind, rules) in KINDS.iter().chain(STORAGE_KINDS) {
            for &(from, to) in rules {
                for found in pattern(from).captures_iter(&code) {
                    let span = found.get_match().range();
                    let last = span.end - 1;
                    let holds =
                        |spans: &[Range<usize>]| spans.iter().any(|within| within.contains(&last));
                    if !holds(&ours) || holds(&inert) && !found[0].ends_with(']') {
                        continue;
                    }
                    let mut replacement = String::new();
                    found.expand(to, &mut replacement);
                    let start = code[..span.start].rfind('\n').map_or(0, |end| end + 1);
                    let end = code[last..]
                        .find('\n')
                        .map_or(code.len(), |length| last + length)
                        .max(span.end);
                    let tidy = |line: &str| itertools::join(line.split_whitespace(), " ");
                    faults.push(Fault {
                        kind,
                        file: file.clone(),
                        line: code[..last].matches('\n').count() + 1,
                        before: tidy(&code[start..end]),
                        after: tidy(
                            &[&code[start..span.start], &replacement, &code[span.end..end]]
                                .concat(),
                        ),
                        span,
                        replacement,
                    });
                }
            }
        }
    }
    faults
}
