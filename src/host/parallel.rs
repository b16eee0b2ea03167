//! Running tools side by side.

use std::sync::{Condvar, Mutex};

use super::Result;

/// Runs jobs that mostly wait, each on a thread of its own. A pool would not do: a thread that
/// holds a cache lock could pick up a job that waits for that lock.
pub(crate) fn at_once<Job: Send, Done: Send>(
    jobs: impl IntoIterator<Item = Job>,
    run: impl Fn(Job) -> Result<Done> + Sync,
) -> Result<Vec<Done>> {
    std::thread::scope(|scope| {
        let running: Vec<_> = jobs
            .into_iter()
            .map(|job| scope.spawn(|| run(job)))
            .collect();
        let finished = running.into_iter().map(|thread| thread.join());
        finished
            .map(|done| done.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

/// Waits for a free CPU, and then calls `run`. So no more tools run at once than there are CPUs.
pub(crate) fn on_a_free_core<T>(run: impl FnOnce() -> T) -> T {
    static BUSY: Mutex<usize> = Mutex::new(0);
    static FREED: Condvar = Condvar::new();
    let busy = || BUSY.lock().expect("counting does not panic");
    let waited = FREED.wait_while(busy(), |busy| *busy >= rayon::current_num_threads());
    *waited.expect("counting does not panic") += 1;
    let outcome = run();
    *busy() -= 1;
    FREED.notify_one();
    outcome
}
