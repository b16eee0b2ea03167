//! Running the regression and single programs.

use std::path::PathBuf;

use bstr::ByteSlice;
use misoforge::cores::nuplus::Patched;
use misoforge::cores::nuplus::bench::{CoreBench, Program, Regression};
use misoforge::cores::nuplus::isa::{self, Isa, Machine, Shape};
use misoforge::extension::Config;
use misoforge::flow::generate;
use misoforge::host::{FileSet, Source};
use misoforge::sim::{self, Report};

const CYCLE_LIMIT: u64 = 2_000_000;

pub fn chosen_core() -> Option<PathBuf> {
    std::env::var_os("MISOFORGE_TEST_CORE").map(PathBuf::from)
}

pub fn config(text: &str) -> Config {
    Config::from_toml("test", Source::new("test.toml", text)).unwrap()
}

pub fn example(name: &str) -> Config {
    Config::read(&crate::common::repository(&format!("configs/{name}.toml"))).unwrap()
}

pub fn generate(config: &Config, core: Option<PathBuf>) -> Patched {
    let options = generate::Options {
        core,
        ..Default::default()
    };
    let generated = generate::generate(config, &options).unwrap();
    let trees = generated.core.nuplus().unwrap();
    trees.patched(&generated.design, &generated.files).unwrap()
}

pub fn regression(generated: &Patched, sources: &FileSet, only: Option<&str>) -> Report {
    let options = sim::Options {
        programs: 5,
        only: only.map(String::from),
        ..Default::default()
    };
    Regression::new(&generated.design, sources, &options)
        .unwrap()
        .run()
        .unwrap()
}

#[track_caller]
pub fn assert_passes(report: &Report) {
    if let Some((case, failure)) = report.failures().next() {
        panic!("{case}: {failure}");
    }
}

/// The sources with one text replaced in the file whose name ends in `file`.
#[track_caller]
pub fn edited(sources: &FileSet, file: &str, from: &str, to: &str) -> FileSet {
    let mut sources = sources.clone();
    let (_, text) = sources
        .iter_mut()
        .find(|(name, _)| name.ends_with(file))
        .unwrap();
    assert!(text.contains_str(from), "no {from:?} in {file}");
    *text = text.replace(from, to);
    sources
}

/// A built core that runs hand-written programs.
pub struct Board {
    pub isa: Isa,
    pub bench: CoreBench,
}

impl Board {
    pub fn new(config: &Config) -> Self {
        Self::on(config, chosen_core())
    }

    pub fn on(config: &Config, core: Option<PathBuf>) -> Self {
        let generated = generate(config, core);
        Self {
            isa: Isa::of(&generated.design.extension),
            bench: CoreBench::build(&generated.design, &generated.sources).unwrap(),
        }
    }

    /// The image of `code` and then `data`, with all lanes enabled. It ends by flushing the line at
    /// the label `out`, whose address is in s50.
    pub fn assemble(&self, code: &str, data: &str) -> isa::Image {
        let text = format!(
            "movei s59, 0xffff\n li s50, out\n {code}\n flush s50\n movei s1, 2\n movei s2, 11\n write_cr s1, s2\n\
             end: jmp end\n .zero 64\n .align 64\n out: .zero 64\n {data}"
        );
        isa::assemble(&text, &self.isa).unwrap_or_else(|error| panic!("{error}"))
    }

    /// The line at `out` after a run on the core, which the simulator must agree with.
    pub fn run(&self, code: &str, data: &str) -> [u32; 16] {
        let words = self.run_threads(1, code, data, 16);
        words.try_into().unwrap()
    }

    /// As `run`, for a number of `words` from `out` on. The code must flush those past the first line.
    pub fn run_threads(&self, threads: usize, code: &str, data: &str, words: u32) -> Vec<u32> {
        let image = self.assemble(code, data);
        let program = Program {
            threads,
            memory_delay: 4..=40,
            ..Program::new(&image.bytes, CYCLE_LIMIT)
        };
        let run = self.bench.run(&program).unwrap();
        assert_eq!(run.problem(), None);
        let mut machine = Machine::new(&self.isa, Shape::default(), &image.bytes);
        machine.run(threads, CYCLE_LIMIT).unwrap();
        assert_eq!(run.instructions, machine.retired());
        let word = |index| {
            let address = image.labels["out"] + 4 * index;
            assert_eq!(
                run.word(address),
                machine.word(address),
                "word {index} on the core and in the simulator"
            );
            run.word(address)
        };
        (0..words).map(word).collect()
    }

    /// The cycles from the issue of the first instruction of `pair` to that of the one at `second`,
    /// once code and data have been fetched.
    pub fn distance(&self, pair: &str) -> u32 {
        let code = format!(
            "movei s9, 2\n movei s8, 0\n again: subi s9, s9, 1\n move s7, s9\n move s7, s7\n first: {pair}\n bnez s9, again"
        );
        let image = self.assemble(&code, "");
        let run = self
            .bench
            .run(&Program {
                trace: true,
                ..Program::new(&image.bytes, 10_000)
            })
            .unwrap();
        let issued = |label: &str| {
            run.issues
                .iter()
                .rfind(|issue| issue.pc == image.labels[label])
                .unwrap()
                .cycle
        };
        issued("second") - issued("first")
    }
}

/// Assembly for words that start a line of memory.
pub fn table(label: &str, words: impl IntoIterator<Item = u32>) -> String {
    let words: String = words
        .into_iter()
        .map(|word| format!(".word {word:#x}\n"))
        .collect();
    format!(".align 64\n{label}:\n{words}")
}
