//! One text as an instruction and as a C function: is the instruction used, and is the result gcc's?

use fastrand::Rng;
use itertools::Itertools;
use misoforge::dfg::{Op, c};
use misoforge::llvm::Installation;

use super::expr::{Expression, PRELUDE, operand};
use super::{Sandbox, config_of};

/// A name, a colon and an expression on each line.
const IDIOMS: &str = include_str!("idioms.txt");
const CALLS: usize = 64;

pub struct Case {
    pub name: String,
    pub expr: String,
    /// The same as a C expression.
    c: String,
}

pub struct Outcome {
    /// Whether the function takes the stock core more instructions than a use would.
    pub could_gain: bool,
    pub used_by_run: bool,
    pub used_by_apply: bool,
}

pub fn idioms() -> impl Iterator<Item = Case> {
    let lines = IDIOMS.lines().filter_map(|line| line.split_once(": "));
    lines.map(|(name, expr)| Case {
        name: name.into(),
        expr: expr.into(),
        c: format!("({{ {expr}; }})"),
    })
}

/// One in four may divide.
pub fn random(seed: u64) -> Case {
    let rng = &mut Rng::with_seed(seed);
    let inputs = rng.usize(1..=4);
    let Expression { expr, c, .. } = Expression::random(rng, inputs, seed.is_multiple_of(4));
    let name = format!("seed {seed}");
    Case { name, expr, c }
}

impl Case {
    /// Panics if a build returns anything but what gcc's does.
    pub fn try_it(&self) -> Outcome {
        let (sandbox, about) = (self.sandbox(), format!("{}: {}", self.name, self.expr));
        let expected = sandbox.run_natively("gcc", "p.c");

        let run = sandbox.run("run x.toml p.c --no-rtl --json --out out -- -fwrapv");
        assert_eq!(run.status, 0, "{about}\n{}{}", run.stdout, run.stderr);
        assert_eq!(
            run.json()["extended"]["result"].to_string(),
            expected,
            "{about}"
        );
        let [base, extended] = ["base", "extended"].map(|build| {
            let listing = sandbox.read(&format!("out/run/{build}.s"));
            body(&listing, |line| line == "f:", |line| !line.starts_with(' '))
        });

        sandbox
            .run("apply x.toml p.c -o new.ll -- -fwrapv")
            .succeeds();
        let clang = Installation::get().unwrap().clang().unwrap();
        assert_eq!(
            sandbox.run_natively(clang.to_str().unwrap(), "new.ll"),
            expected,
            "{about}"
        );
        let is_start = |line: &str| line.starts_with("define") && line.contains("@f(");
        let applied = body(&sandbox.read("new.ll"), is_start, |line| line == "}");

        let graph = c::parse(&self.expr, None).unwrap().graph;
        let is_staged = graph
            .nodes()
            .any(|(_, node)| matches!(node.op, Op::Input(2..)));
        // Moving a result into place and returning are left either way.
        let works = |line: &&String| !line.contains("jret") && !line.contains(" move ");
        Outcome {
            could_gain: base.iter().filter(works).count() > 1 + usize::from(is_staged),
            used_by_run: extended.iter().any(|line| line.contains(" op ")),
            used_by_apply: applied.iter().any(|line| line.contains("@misoforge.op")),
        }
    }

    /// By `cc` without `-fwrapv`, where LLVM may assume that signed arithmetic does not overflow.
    pub fn is_used_without_wrapping(&self) -> bool {
        let sandbox = self.sandbox();
        sandbox
            .run("cc x.toml f.c -c -o f.o --json")
            .succeeds()
            .json()["uses"]
            != 0
    }

    /// `main` returns a hash of the function's results. Being weak, that is neither inlined nor folded.
    fn sandbox(&self) -> Sandbox {
        let rng = &mut Rng::with_seed(self.expr.len() as u64);
        let operands = (0..4 * CALLS)
            .map(|_| format!("{}u", operand(rng)))
            .join(", ");
        let function = format!(
            "{PRELUDE}__attribute__((weak))
            uint32_t f(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {{ return {}; }}",
            self.c
        );
        let main = format!(
            "#include \"f.c\"
            uint32_t in[] = {{{operands}}}, *volatile end = in + {CALLS} * 4;
            int main(void) {{
                uint32_t hash = 0;
                for (uint32_t *p = in; p < end; p += 4)
                    hash = (hash ^ hash >> 15) * 16777619 + f(p[0], p[1], p[2], p[3]);
                return hash;
            }}"
        );
        let sandbox = Sandbox::new();
        sandbox.write(
            "x.toml",
            config_of([("op", &self.expr[..])]) + "form = 'scalar'\n",
        );
        sandbox.write("f.c", function);
        sandbox.write("p.c", main);
        sandbox
    }
}

/// The lines of one function in a listing.
fn body(text: &str, is_start: fn(&str) -> bool, is_end: fn(&str) -> bool) -> Vec<String> {
    let lines = text.lines().skip_while(|line| !is_start(line)).skip(1);
    let body = lines
        .take_while(|line| !is_end(line))
        .map(String::from)
        .collect_vec();
    assert!(!body.is_empty(), "{text}");
    body
}
