//! Progress on stderr: a live line on a terminal, and elsewhere one plain line for each step.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

static SHOWN: AtomicBool = AtomicBool::new(false);

/// A running step. Its line goes away when it is dropped.
pub(crate) struct Progress(ProgressBar);

impl Progress {
    /// Turns progress on; the library is silent without it.
    pub fn show() {
        SHOWN.store(true, Ordering::Relaxed);
    }

    /// A step of unknown length.
    pub fn step(message: impl Into<String>) -> Self {
        Self::start(message.into(), None, "{spinner} {msg} ({elapsed})")
    }

    /// A step of `total` parts, each reported with [`Progress::advance`].
    pub fn counted(message: impl Into<String>, total: usize) -> Self {
        Self::start(
            message.into(),
            Some(total as u64),
            "{msg} {bar:30} {pos}/{len} ({elapsed})",
        )
    }

    pub fn advance(&self) {
        self.0.inc(1);
    }

    /// Prints a line that is not erased afterwards.
    pub fn note(message: impl std::fmt::Display) {
        if SHOWN.load(Ordering::Relaxed) {
            // A closed stderr is no reason to stop working.
            let _ = writeln!(std::io::stderr(), "{message}");
        }
    }

    fn start(message: String, total: Option<u64>, template: &str) -> Self {
        let bar = total.map_or_else(ProgressBar::new_spinner, ProgressBar::new);
        if bar.is_hidden() || !SHOWN.load(Ordering::Relaxed) {
            Self::note(format_args!("{message} ..."));
            return Self(ProgressBar::hidden());
        }
        bar.set_style(ProgressStyle::with_template(template).expect("the templates are fixed"));
        bar.set_message(message);
        bar.enable_steady_tick(Duration::from_millis(120));
        Self(bar)
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
