//! LLVM's bitcode reader trusts its input, and can crash on a damaged file.

use std::ffi::c_int;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Mutex, PoisonError};

const SIGNALS: [c_int; 2] = [libc::SIGABRT, libc::SIGSEGV];

static MESSAGE: AtomicPtr<String> = AtomicPtr::new(std::ptr::null_mut());

/// If the process crashes during `read`, it prints `message` and ends with status 2 instead.
pub fn guarded<T>(mut message: String, read: impl FnOnce() -> T) -> T {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    MESSAGE.store(&raw mut message, Ordering::SeqCst);
    // SAFETY: the handler is in place only while `message` lives, and makes only signal-safe calls.
    unsafe {
        let before = SIGNALS.map(|number| {
            let mut action = std::mem::zeroed();
            libc::sigaction(number, std::ptr::null(), &mut action);
            libc::signal(number, report as *const () as libc::sighandler_t);
            action
        });
        let result = read();
        for (number, action) in SIGNALS.into_iter().zip(&before) {
            libc::sigaction(number, action, std::ptr::null_mut());
        }
        result
    }
}

extern "C" fn report(_: c_int) {
    // SAFETY: see `guarded`.
    unsafe {
        let message = &*MESSAGE.load(Ordering::SeqCst);
        libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
        libc::_exit(2)
    }
}
