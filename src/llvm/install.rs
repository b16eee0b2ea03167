//! Finding a libLLVM, and a clang of the same major version.

use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use libloading::Library;
use regex::regex;

use super::api::Api;
use super::crash;
use crate::host::{Error, Result, run_checked};

/// A later version is not taken on trust: 22 and 23 each changed what existing functions return.
pub(crate) const SUPPORTED_VERSIONS: RangeInclusive<u32> = 16..=23;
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
        let problem = |message: String| Error::new(message).help(HELP);
        let version = self.version;
        let clang = match (std::env::var_os(CLANG_VARIABLE), versioned_clang(version)) {
            (None, Some(clang)) => return Ok(clang),
            (None, None) => which::which("clang").map_err(|_| {
                problem(format!("clang-{version} is not installed, or not on PATH"))
            })?,
            (Some(chosen), _) => which::which(&chosen).map_err(|_| {
                let chosen = chosen.display();
                problem(format!(
                    "{CLANG_VARIABLE} names {chosen}, which is not a program"
                ))
            })?,
        };
        let fault = match clang_version(clang.as_os_str()) {
            Some(same) if same == version => return Ok(clang),
            Some(other) => format!("is clang {other}, but libLLVM is version {version}"),
            None => "does not print a clang version".to_owned(),
        };
        Err(problem(format!("{} {fault}", clang.display())))
    }
}

fn versioned_clang(version: u32) -> Option<PathBuf> {
    which::which(format!("clang-{version}")).ok()
}

fn clang_version(clang: &OsStr) -> Option<u32> {
    let text = run_checked(Command::new(clang).arg("--version")).ok()?;
    let found = regex!("clang version ([^.]*)").captures(&text)?;
    found[1].parse().ok()
}

fn find() -> Result<Installation, String> {
    if let Some(chosen) = std::env::var_os(LIBRARY_VARIABLE) {
        return load(&chosen)
            .map_err(|why| format!("{LIBRARY_VARIABLE} names {}, which {why}", chosen.display()));
    }
    // Prefer a library whose clang is installed, and then the newest, which reads the most IR.
    let beside = |clang: PathBuf, version| {
        let folder = clang.canonicalize().ok()?.parent()?.with_file_name("lib");
        load_version(version, &folder).or_else(|| load_version(version, Path::new("")))
    };
    let of_clang = |name: &OsStr| beside(which::which(name).ok()?, clang_version(name)?);
    let versions = || SUPPORTED_VERSIONS.rev();
    let (oldest, newest) = SUPPORTED_VERSIONS.into_inner();
    std::env::var_os(CLANG_VARIABLE)
        .and_then(|chosen| of_clang(&chosen))
        .or_else(|| versions().find_map(|version| beside(versioned_clang(version)?, version)))
        .or_else(|| of_clang("clang".as_ref()))
        .or_else(|| versions().find_map(|version| load_version(version, Path::new(""))))
        .ok_or_else(|| format!("no libLLVM of a version from {oldest} to {newest} is installed"))
}

/// An empty `folder` leaves the search to the system's loader.
fn load_version(version: u32, folder: &Path) -> Option<Installation> {
    let names = [
        format!("libLLVM-{version}.so.1"),
        format!("libLLVM-{version}.so"),
        format!("libLLVM.so.{version}.1"),
    ];
    names
        .iter()
        .find_map(|name| load(folder.join(name).as_ref()).ok())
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
    unsafe { (api.InstallFatalErrorHandler)(crash::give_up) };
    api.register_riscv();
    Ok(Installation { api, version })
}
