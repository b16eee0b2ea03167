//! LLVM's bitcode reader trusts its input, and can crash on a damaged file.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Mutex, PoisonError};

/// `SIGABRT` and `SIGSEGV`, which have these numbers on every Unix.
const SIGNALS: [c_int; 2] = [6, 11];

/// Room for any platform's `struct sigaction`, which is only kept and handed back.
type Action = [u64; 32];

unsafe extern "C" {
    fn signal(number: c_int, handler: extern "C" fn(c_int)) -> usize;
    fn sigaction(number: c_int, new: *const Action, old: *mut Action) -> c_int;
    fn write(file: c_int, bytes: *const c_void, count: usize) -> isize;
    fn _exit(status: c_int) -> !;
}

static MESSAGE: AtomicPtr<String> = AtomicPtr::new(std::ptr::null_mut());

/// If the process crashes during `read`, it prints `message` and ends with status 2 instead.
pub fn guarded<T>(mut message: String, read: impl FnOnce() -> T) -> T {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    MESSAGE.store(&raw mut message, Ordering::SeqCst);
    // SAFETY: the handler is in place only while `message` lives, and makes only signal-safe calls.
    unsafe {
        let before = SIGNALS.map(|number| {
            let mut action = Action::default();
            sigaction(number, std::ptr::null(), &mut action);
            signal(number, report);
            action
        });
        let result = read();
        for (number, action) in SIGNALS.into_iter().zip(&before) {
            sigaction(number, action, std::ptr::null_mut());
        }
        result
    }
}

extern "C" fn report(_: c_int) {
    // SAFETY: see `guarded`.
    unsafe {
        let message = &*MESSAGE.load(Ordering::SeqCst);
        write(2, message.as_ptr().cast(), message.len());
        _exit(2)
    }
}
