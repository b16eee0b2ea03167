//! LLVM trusts its input, and on a damaged file it can crash or give up. Nothing can go on after
//! that, so the error is printed here, and the process ends with status 2.

use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use crate::host::Error;

const SIGNALS: [c_int; 6] = [
    libc::SIGABRT,
    libc::SIGBUS,
    libc::SIGFPE,
    libc::SIGILL,
    libc::SIGSEGV,
    libc::SIGTRAP,
];

static ON_STDOUT: OnceLock<fn(&Error) -> String> = OnceLock::new();
/// Signal handlers belong to the whole process, so guarded calls take turns.
static TURN: Mutex<()> = Mutex::new(());
static PREPARED: AtomicPtr<LastWords> = AtomicPtr::new(std::ptr::null_mut());

/// Has the error of a crash printed on stdout too, as `describe` puts it.
pub(crate) fn print_on_crash(describe: fn(&Error) -> String) {
    ON_STDOUT.get_or_init(|| describe);
}

/// The text for each file descriptor, made beforehand because a signal handler must not allocate.
struct LastWords([(c_int, String); 2]);

impl LastWords {
    fn of(error: &Error) -> Self {
        let described = ON_STDOUT.get().map(|describe| describe(error));
        Self([
            (libc::STDERR_FILENO, error.render(false)),
            (libc::STDOUT_FILENO, described.unwrap_or_default()),
        ])
    }

    fn say(&self) -> ! {
        // SAFETY: the texts are live, and both calls are signal-safe.
        unsafe {
            for (descriptor, text) in &self.0 {
                libc::write(*descriptor, text.as_ptr().cast(), text.len());
            }
            libc::_exit(2)
        }
    }
}

/// Our signal handlers, in place until this is dropped, also by a panic.
struct Handlers<'a> {
    before: [libc::sigaction; SIGNALS.len()],
    /// The handlers read it through `PREPARED`.
    _words: &'a LastWords,
}

impl<'a> Handlers<'a> {
    fn install(words: &'a LastWords) -> Self {
        PREPARED.store(std::ptr::from_ref(words).cast_mut(), Ordering::SeqCst);
        // SAFETY: the handler is in place only while `words` is borrowed.
        let before = SIGNALS.map(|number| unsafe {
            let [mut ours, mut before]: [libc::sigaction; 2] = std::mem::zeroed();
            ours.sa_sigaction = crashed as *const () as libc::sighandler_t;
            // The crash may be a stack overflow. Rust gives each thread a spare stack for handlers.
            ours.sa_flags = libc::SA_ONSTACK;
            libc::sigaction(number, &ours, &mut before);
            before
        });
        Self {
            before,
            _words: words,
        }
    }
}

impl Drop for Handlers<'_> {
    fn drop(&mut self) {
        for (number, action) in SIGNALS.into_iter().zip(&self.before) {
            // SAFETY: the system gave us this action.
            unsafe { libc::sigaction(number, action, std::ptr::null_mut()) };
        }
    }
}

/// A crash during `read` is reported as `error`.
pub fn guarded<T>(error: &Error, read: impl FnOnce() -> T) -> T {
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let words = LastWords::of(error);
    let _handlers = Handlers::install(&words);
    read()
}

extern "C" fn crashed(_: c_int) {
    // SAFETY: see `Handlers::install`.
    unsafe { &*PREPARED.load(Ordering::SeqCst) }.say()
}

/// LLVM's handler of fatal errors.
pub(crate) extern "C" fn give_up(reason: *const c_char) {
    // SAFETY: LLVM passes a C string.
    let reason = unsafe { CStr::from_ptr(reason) }.to_string_lossy();
    LastWords::of(&Error::new(format!("LLVM cannot read the input: {reason}"))).say()
}

#[test]
fn a_panic_takes_the_handlers_out() {
    let is_installed = || {
        // SAFETY: this only reads the current action.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(libc::SIGSEGV, std::ptr::null(), &mut action);
            action.sa_sigaction == crashed as *const () as libc::sighandler_t
        }
    };
    assert!(guarded(&Error::new("unused"), is_installed));
    let panics = || guarded(&Error::new("unused"), || panic!("on purpose"));
    assert!(std::panic::catch_unwind(panics).is_err());
    let _turn = TURN.lock();
    assert!(!is_installed());
}
