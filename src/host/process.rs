//! Running outside tools so that none outlives a time-out or an interrupt.

use std::io::Read;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use wait_timeout::ChildExt;

use super::{Error, Result};

/// The lines of a failed tool's output that its error quotes.
const QUOTED_LINES: usize = 40;

/// Each tool leads its own process group, so that its own children end with it.
static RUNNING_GROUPS: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

fn running_groups() -> MutexGuard<'static, Vec<Pid>> {
    RUNNING_GROUPS
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
}

fn end_group(leader: Pid) {
    // The only failure is that the group has ended by itself.
    let _ = kill_process_group(leader, Signal::KILL);
}

/// Makes Ctrl-C, SIGTERM and SIGHUP end the running tools, and then this process.
pub fn end_children_on_signal() -> Result<()> {
    let hangup = (!ignores_hangup()).then_some(SIGHUP);
    let mut signals = Signals::new([SIGINT, SIGTERM].into_iter().chain(hangup))
        .map_err(|cause| Error::new(format!("cannot handle signals: {cause}")))?;
    std::thread::spawn(move || {
        signals.forever().next();
        // The lock is held to the end, so that no further tool starts.
        let groups = running_groups();
        groups.iter().copied().for_each(end_group);
        std::process::exit(130);
    });
    Ok(())
}

/// Whether SIGHUP is ignored, as under `nohup`. A handler for it would defeat `nohup`.
fn ignores_hangup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = ignored.and_then(|bits| u64::from_str_radix(bits.trim(), 16).ok());
    ignored.is_some_and(|bits| bits >> (SIGHUP - 1) & 1 == 1)
}

/// Runs a tool to its end, whatever its exit status.
pub fn run(command: &mut Command) -> Result<Output> {
    supervise(command, None).map(|(output, _)| output)
}

/// Runs a tool for at most `limit`; `None` is a time-out.
pub(crate) fn run_within(command: &mut Command, limit: Duration) -> Result<Option<Output>> {
    supervise(command, Some(limit)).map(|(output, in_time)| in_time.then_some(output))
}

/// Runs a tool until `deadline` at the latest; `None` is a time-out.
pub(crate) fn run_until(command: &mut Command, deadline: Instant) -> Result<Option<Output>> {
    match deadline.checked_duration_since(Instant::now()) {
        Some(limit) => run_within(command, limit),
        None => Ok(None),
    }
}

/// Runs a tool that must succeed, and gives its stdout.
pub(crate) fn run_checked(command: &mut Command) -> Result<String> {
    let Output {
        status,
        stdout,
        stderr,
    } = run(command)?;
    if status.success() {
        return Ok(String::from_utf8_lossy(&stdout).into_owned());
    }
    let said = String::from_utf8_lossy(if stderr.is_empty() { &stdout } else { &stderr });
    let quoted = itertools::join(said.lines().take(QUOTED_LINES), "\n");
    Err(Error::new(format!(
        "{} failed ({status}):\n{quoted}",
        command.get_program().display()
    )))
}

fn supervise(command: &mut Command, limit: Option<Duration>) -> Result<(Output, bool)> {
    let program = PathBuf::from(command.get_program());
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(0);
    let mut groups = running_groups();
    let mut child = command.spawn().map_err(Error::io("run", &program))?;
    let leader = Pid::from_child(&child);
    groups.push(leader);
    drop(groups);

    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let outcome = std::thread::scope(|scope| {
        let (stdout, stderr) = (scope.spawn(|| drain(stdout)), scope.spawn(|| drain(stderr)));
        let in_time = match limit {
            Some(limit) => child.wait_timeout(limit)?.is_some(),
            None => true,
        };
        if !in_time {
            end_group(leader);
        }
        let status = child.wait()?;
        let stdout = stdout.join().expect("reading does not panic")?;
        let stderr = stderr.join().expect("reading does not panic")?;
        Ok((
            Output {
                status,
                stdout,
                stderr,
            },
            in_time,
        ))
    });
    running_groups().retain(|&group| group != leader);
    outcome.map_err(Error::io("run", &program))
}

fn drain(pipe: Option<impl Read>) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    pipe.map(|mut pipe| pipe.read_to_end(&mut bytes))
        .transpose()?;
    Ok(bytes)
}
