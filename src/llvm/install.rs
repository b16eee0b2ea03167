//! Finding a libLLVM, and a clang of the same major version.

use std::ffi::{CStr, OsStr, c_char};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use libloading::Library;

use super::api::Api;
use crate::host::{Error, Result, run_checked};

/// LLVM 22 changed how the C API shows a `switch`.
pub const SUPPORTED_VERSIONS: RangeInclusive<u32> = 16..=21;
const LIBRARY_VARIABLE: &str = "MISOFORGE_LIBLLVM";
const CLANG_VARIABLE: &str = "MISOFORGE_CLANG";
const HELP: &str = "install both of one version (Debian: apt-get install clang-16 libllvm16), \
                    or set MISOFORGE_CLANG and MISOFORGE_LIBLLVM";

/// The libLLVM of this process.
pub struct Installation {
    pub(super) api: Api,
    pub version: u32,
}

impl Installation {
    pub fn get() -> Result<&'static Installation> {
        static LOADED: OnceLock<Result<Installation, String>> = OnceLock::new();
        LOADED
            .get_or_init(find)
            .as_ref()
            .map_err(|message| Error::new(message).help(HELP))
    }

    /// A clang that writes what this library reads.
    pub fn clang(&self) -> Result<PathBuf> {
        let problem = |message: String| Err(Error::new(message).help(HELP));
        let version = self.version;
        let clang = match (std::env::var_os(CLANG_VARIABLE), versioned_clang(version)) {
            (None, Some(clang)) => return Ok(clang),
            (None, None) => match which::which("clang") {
                Ok(clang) => clang,
                Err(_) => {
                    return problem(format!("clang-{version} is not installed, or not on PATH"));
                }
            },
            (Some(chosen), _) => match which::which(&chosen) {
                Ok(clang) => clang,
                Err(_) => {
                    return problem(format!(
                        "{CLANG_VARIABLE} names {}, which is not a program",
                        chosen.display()
                    ));
                }
            },
        };
        match clang_version(clang.as_os_str()) {
            Some(same) if same == version => Ok(clang),
            Some(other) => problem(format!(
                "{} is clang {other}, but libLLVM is version {version}",
                clang.display()
            )),
            None => problem(format!(
                "{} does not print a clang version",
                clang.display()
            )),
        }
    }
}

fn versioned_clang(version: u32) -> Option<PathBuf> {
    which::which(format!("clang-{version}")).ok()
}

fn clang_version(clang: &OsStr) -> Option<u32> {
    let text = run_checked(Command::new(clang).arg("--version")).ok()?;
    text.split_once("clang version ")?
        .1
        .split('.')
        .next()?
        .parse()
        .ok()
}

fn find() -> Result<Installation, String> {
    if let Some(chosen) = std::env::var_os(LIBRARY_VARIABLE) {
        return load(&chosen)
            .map_err(|why| format!("{LIBRARY_VARIABLE} names {}, which {why}", chosen.display()));
    }
    // A version that has its clang comes first; `.ll` and `.bc` files need none.
    let chosen = std::env::var_os(CLANG_VARIABLE).and_then(|clang| clang_version(&clang));
    let paired = SUPPORTED_VERSIONS.filter(|&version| versioned_clang(version).is_some());
    let plain = std::iter::once("clang").filter_map(|clang| clang_version(clang.as_ref()));
    let versions = chosen
        .into_iter()
        .chain(paired)
        .chain(plain)
        .chain(SUPPORTED_VERSIONS);
    let names = versions.flat_map(|version| {
        [
            format!("libLLVM-{version}.so.1"),
            format!("libLLVM-{version}.so"),
            format!("libLLVM.so.{version}.1"),
        ]
    });
    let (oldest, newest) = SUPPORTED_VERSIONS.into_inner();
    names
        .into_iter()
        .find_map(|name| load(name.as_ref()).ok())
        .ok_or_else(|| format!("no libLLVM of a version from {oldest} to {newest} is installed"))
}

fn load(name: &OsStr) -> Result<Installation, String> {
    let (oldest, newest) = SUPPORTED_VERSIONS.into_inner();
    let unsuitable = || format!("is not a libLLVM of a version from {oldest} to {newest}");
    // SAFETY: loading runs the library's initialisers, which for libLLVM only register options.
    let library = unsafe { Library::new(name) }.map_err(|_| "cannot be loaded as a library")?;
    let api = Api::bind(library).map_err(|_| unsuitable())?;
    let version = api.major_version();
    if !SUPPORTED_VERSIONS.contains(&version) {
        return Err(unsuitable());
    }
    // SAFETY: the handler is a plain function, and lives as long as the process.
    unsafe { (api.InstallFatalErrorHandler)(give_up) };
    api.register_riscv();
    Ok(Installation { api, version })
}

/// LLVM cannot go on after some faults in its input, and would abort.
extern "C" fn give_up(reason: *const c_char) {
    // SAFETY: LLVM passes a C string.
    let reason = unsafe { CStr::from_ptr(reason) }.to_string_lossy();
    eprint!(
        "{}",
        Error::new(format!("LLVM cannot read the input: {reason}")).render(false)
    );
    std::process::exit(2);
}
