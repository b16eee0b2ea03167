//! Runs a built bench on one job. Both the job and its result are lists of 32-bit words.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::host::{self, Error, Result};

/// How many lines of the design's own output a failure quotes.
const QUOTED_LINES: usize = 6;

/// Why a run ended: `Ending` in testbench/common/harness.h.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Finished,
    /// Nothing happened for longer than any instruction takes.
    Stuck,
    OutOfCycles,
    /// The design called `$error` or `$fatal`, or the simulator gave up on it; with what it said.
    DesignError(String),
}

#[derive(Default)]
pub(crate) struct Job(Vec<u8>);

impl Job {
    pub fn words(mut self, words: impl IntoIterator<Item = u32>) -> Self {
        self.0.extend(words.into_iter().flat_map(u32::to_le_bytes));
        self
    }

    /// A count, and then that many words.
    pub fn list(self, words: Vec<u32>) -> Self {
        self.words([words.len() as u32]).words(words)
    }

    /// A list of the words that hold `bytes`, filled up with zeros.
    pub fn bytes(self, bytes: &[u8]) -> Self {
        let mut job = self.words([bytes.len().div_ceil(4) as u32]);
        job.0.extend_from_slice(bytes);
        job.0.resize(job.0.len().next_multiple_of(4), 0);
        job
    }

    /// `limit` only guards against a simulator that never returns: hangs are counted in cycles.
    pub fn run(
        self,
        program: &Path,
        mode: &str,
        wave: Option<&Path>,
        limit: Duration,
    ) -> Result<Answer> {
        let folder = host::scratch_folder()?;
        let [job, result] = ["job", "result"].map(|name| folder.path().join(name));
        std::fs::write(&job, self.0).map_err(Error::io("write", &job))?;

        let mut command = Command::new(program);
        // A tree may open log files where it runs.
        command
            .current_dir(&folder)
            .arg(mode)
            .args([&job, &result])
            .args(wave);
        let Some(output) = host::run_within(&mut command, limit)? else {
            let reason = format!("the simulator did not return within {} s", limit.as_secs());
            return Ok(Answer::new(vec![], reason));
        };
        let said = || {
            let text = [&output.stdout, &output.stderr]
                .map(|bytes| String::from_utf8_lossy(bytes))
                .concat();
            let lines = text
                .lines()
                .skip_while(|line| text.contains('%') && !line.contains('%'));
            let lines = lines.filter(|line| !line.starts_with("-Info"));
            itertools::join(lines.take(QUOTED_LINES), "\n")
        };
        // Verilator aborts on logic that never settles, so an abort is the design's fault.
        if output.status.signal() == Some(libc::SIGABRT) {
            let reason = format!("{}\nthe simulator ended with {}", said(), output.status);
            return Ok(Answer::new(vec![], reason));
        }
        if !output.status.success() {
            let message = format!("the simulator failed ({}): {}", output.status, said());
            return Err(Error::new(message));
        }
        Ok(Answer::new(host::read_file(&result)?, said()))
    }
}

/// What a bench wrote. After a run that broke off it is empty, and reads as zeros and empty lists.
pub(crate) struct Answer {
    bytes: Vec<u8>,
    position: usize,
    said: String,
}

impl Answer {
    fn new(bytes: Vec<u8>, said: String) -> Self {
        Self {
            bytes,
            position: 0,
            said,
        }
    }

    /// The first word of each result.
    pub fn ending(&mut self) -> Ending {
        match self.word() {
            1 => Ending::Finished,
            2 => Ending::Stuck,
            3 => Ending::OutOfCycles,
            _ => Ending::DesignError(self.said.clone()),
        }
    }

    pub fn word(&mut self) -> u32 {
        self.words::<1>()[0]
    }

    pub fn count(&mut self) -> u64 {
        u64::from(self.word()) | u64::from(self.word()) << 32
    }

    pub fn words<const COUNT: usize>(&mut self) -> [u32; COUNT] {
        let rest = self.bytes.as_chunks().0.get(self.position..);
        self.position += COUNT;
        let found = rest.and_then(<[_]>::first_chunk::<COUNT>);
        found.map_or([0; COUNT], |words| {
            std::array::from_fn(|at| u32::from_le_bytes(words[at]))
        })
    }

    /// A count of words, and then records that fill them.
    pub fn list<T>(&mut self, mut record: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let end = self.word() as usize + self.position;
        std::iter::from_fn(|| (self.position < end).then(|| record(self))).collect()
    }
}
