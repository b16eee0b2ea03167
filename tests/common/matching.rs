//! One text as an instruction and as a C function: is the instruction used, and is the result gcc's?

use fastrand::Rng;
use itertools::Itertools;
use misoforge::dfg::c;
use misoforge::llvm::Installation;

use super::expr::{Expression, PRELUDE, operand};
use super::{Run, Sandbox, config_of};

/// A name, a colon and an expression on each line.
const IDIOMS: &str = include_str!("idioms.txt");
const CALLS: usize = 32;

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
    /// By `cc` without `-fwrapv`, where LLVM may assume that signed arithmetic does not overflow.
    pub used_without_wrapping: bool,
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
    /// Panics if a build prints anything but what gcc's does.
    pub fn try_it(&self) -> Outcome {
        let sandbox = Sandbox::new();
        sandbox.write(
            "x.toml",
            config_of([("op", &self.expr[..])]) + "form = 'scalar'\n",
        );
        sandbox.write("p.c", self.program());
        let natively = |compiler: &str, file: &str| {
            Run::of(
                sandbox
                    .command(compiler)
                    .args(["-w", "-fwrapv", file, "-o", "p"]),
            )
            .succeeds();
            Run::of(&mut sandbox.command(sandbox.path("p").to_str().unwrap()))
                .succeeds()
                .stdout
        };
        let (expected, about) = (
            natively("gcc", "p.c"),
            format!("{}: {}", self.name, self.expr),
        );

        let run = sandbox.run("run x.toml p.c --no-rtl --json --out out -- -fwrapv");
        assert_eq!(run.status, 0, "{about}\n{}{}", run.stdout, run.stderr);
        assert_eq!(run.json()["extended"]["output"], expected, "{about}");
        let [base, extended] = ["base", "extended"].map(|build| {
            let listing = sandbox.read(&format!("out/run/{build}.s"));
            let lines = listing
                .lines()
                .skip_while(|line| !line.starts_with("f:"))
                .skip(1);
            let own = lines.take_while(|line| line.starts_with(' '));
            own.map(String::from).collect_vec()
        });
        assert!(!base.is_empty(), "{about}");

        sandbox
            .run("apply x.toml p.c -o new.ll -- -fwrapv")
            .succeeds();
        let clang = Installation::get().unwrap().clang().unwrap();
        assert_eq!(
            natively(clang.to_str().unwrap(), "new.ll"),
            expected,
            "{about}"
        );

        let object = sandbox.run("cc x.toml p.c -c -o p.o --json").succeeds();
        let is_staged = c::parse(&self.expr, None)
            .unwrap()
            .graph
            .nodes()
            .any(|(_, node)| matches!(node.op, misoforge::dfg::Op::Input(2..)));
        // Moving a result into place and returning are left either way.
        let works = |line: &&String| !line.contains("jret") && !line.contains(" move ");
        Outcome {
            could_gain: base.iter().filter(works).count() > 1 + usize::from(is_staged),
            used_by_run: extended.iter().any(|line| line.contains(" op")),
            used_by_apply: sandbox.read("new.ll").contains("@misoforge.op"),
            used_without_wrapping: object.json()["uses"] != 0,
        }
    }

    /// `main` has no arithmetic, so that any use is in `f`.
    fn program(&self) -> String {
        let rng = &mut Rng::with_seed(self.expr.len() as u64);
        let operands = (0..4 * CALLS)
            .map(|_| format!("{}u", operand(rng)))
            .join(", ");
        let call = |nth| (0..4).map(|at| format!("in[{}]", 4 * nth + at)).join(", ");
        let calls = (0..CALLS).map(|nth| format!("printf(\"%x\\n\", f({}));\n", call(nth)));
        format!(
            "{PRELUDE}int printf(const char *, ...);
            volatile uint32_t in[] = {{{operands}}};
            __attribute__((noinline)) uint32_t f(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {{ return {}; }}
            int main(void) {{ {} return 0; }}",
            self.c,
            calls.collect::<String>()
        )
    }
}
