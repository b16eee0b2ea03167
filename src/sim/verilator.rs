//! Runs Verilator and the C++ compiler, through the cache.
//!
//! Verilator's makefiles are not used: they refuse paths with spaces, and rebuild the runtime for
//! every model. Every tool runs inside the cache entry that it fills, on relative paths.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Condvar, Mutex, OnceLock};

use include_dir::{Dir, include_dir};

use super::cache::{Cache, key};

use crate::host::{self, Error, Progress, Result, Tool};
use crate::target::hierarchy::Selection;

static HARNESS: Dir = include_dir!("$CARGO_MANIFEST_DIR/testbench/harness");

const OLDEST_VERSION: f64 = 5.006;
const VERILATOR_FLAGS: &[&str] = &[
    "--cc",
    "--assert",
    "--no-timing",
    "--relative-includes",
    "--timescale-override",
    "1ns/1ps",
    // A tree's style is its owner's business.
    "-Wno-fatal",
    "-Wno-lint",
    "-Wno-style",
    "--x-assign",
    "0",
    "--output-split",
    "5000",
    "--output-split-cfuncs",
    "1000",
];
const CXX_FLAGS: &[&str] = &[
    "-std=gnu++17",
    "-w",
    "-faligned-new",
    "-fcf-protection=none",
    "-pthread",
];
/// Higher levels take longer to compile than they save in a regression.
const OPTIMISED: &str = "-O1";
const UNOPTIMISED: &str = "-O0";
/// Less C++ than this is not worth a compiler run of its own.
const SMALLEST_BATCH_BYTES: u64 = 1 << 20;
const PROGRAM: &str = "bench";

/// A design to turn into object files.
pub struct Model {
    /// What progress calls it.
    pub title: String,
    /// Its name in C++, and the name under which the harness finds it.
    pub name: String,
    pub top: String,
    pub selection: Selection,
    /// The file of the harness that drives it.
    pub driver: &'static str,
    pub wave: bool,
}

pub struct Verilator {
    pub cache: Cache,
    verilator: PathBuf,
    compiler: PathBuf,
    /// Changes when the tools, their flags or the harness do.
    identity: String,
    include_folder: OnceLock<PathBuf>,
}

impl Verilator {
    pub fn find() -> Result<Self> {
        let mut problems = host::Problems::default();
        let [verilator, compiler] = [Tool::VERILATOR, Tool::CXX].map(|tool| {
            let found = problems.check(tool.find()).unwrap_or_default();
            std::path::absolute(&found).unwrap_or(found)
        });
        problems.into_result()?;
        // Asking for their versions would start both tools even when there is nothing to build.
        let stamp = |program: &PathBuf| {
            let metadata = fs::metadata(program).ok();
            format!(
                "{program:?} {:?}",
                metadata.map(|file| (file.len(), file.modified().ok()))
            )
        };
        let settings = format!(
            "{} {} {:?} {VERILATOR_FLAGS:?} {CXX_FLAGS:?} {OPTIMISED}",
            stamp(&verilator),
            stamp(&compiler),
            std::env::var_os("VERILATOR_ROOT"),
        );
        let harness = HARNESS.files().map(|file| file.contents());
        Ok(Self {
            cache: Cache::open()?,
            identity: key(harness.chain([settings.as_bytes()])),
            verilator,
            compiler,
            include_folder: OnceLock::new(),
        })
    }

    /// The name of the cache entry for `model`.
    pub fn entry_name(&self, model: &Model) -> String {
        let Model {
            name,
            top,
            selection,
            driver,
            wave,
            ..
        } = model;
        let Selection {
            files,
            compiled,
            include_folders,
        } = selection;
        let settings = format!(
            "{} {name} {top} {driver} {wave} {compiled:?} {include_folders:?}",
            self.identity
        );
        let files = files
            .iter()
            .flat_map(|(name, text)| [name.as_bytes(), text]);
        format!("model-{}", key(files.chain([settings.as_bytes()])))
    }

    /// Turns the model into C++ under `work`. `Some` holds Verilator's errors.
    pub fn translate(&self, model: &Model, work: &Path) -> Result<Option<String>> {
        // This also refuses a Verilator that is too old for the flags.
        self.include_folder()?;
        let folder = work.join("work");
        if folder.exists() {
            fs::remove_dir_all(&folder).map_err(Error::io("remove", &folder))?;
        }
        write_harness(&folder)?;
        for (name, text) in &model.selection.files {
            host::write_file(&folder.join(name), text)?;
        }
        let mut command = Command::new(&self.verilator);
        command
            .current_dir(&folder)
            .args(VERILATOR_FLAGS)
            .args(
                model
                    .wave
                    .then_some(["--trace", "--trace-structs"])
                    .into_iter()
                    .flatten(),
            )
            .args(["--Mdir", "cpp", "--prefix", &format!("V{}", model.name)])
            .args(["--top-module", &model.top])
            .args(
                model
                    .selection
                    .include_folders
                    .iter()
                    .map(|folder| format!("-I./{folder}")),
            )
            // A name that starts with - or + is then no option.
            .args(
                model
                    .selection
                    .compiled
                    .iter()
                    .map(|file| format!("./{file}")),
            );
        let output = on_a_free_core(|| host::run(&mut command))?;
        Ok(
            (!output.status.success())
                .then(|| String::from_utf8_lossy(&output.stderr).into_owned()),
        )
    }

    /// Compiles what [`Verilator::translate`] wrote, and leaves only object files in `work`.
    pub fn compile(&self, model: &Model, work: &Path) -> Result<()> {
        let folder = work.join("work");
        let (setup, running): (Vec<_>, Vec<_>) = files_in(&folder.join("cpp"), "cpp")?
            .into_iter()
            .partition(|file| file.to_string_lossy().ends_with("__Slow.cpp"));
        let mut batches = vec![];
        for (files, level) in [(running, OPTIMISED), (setup, UNOPTIMISED)] {
            batches.extend(in_batches(files).into_iter().map(|text| (text, level)));
        }
        let name = &model.name;
        batches[0].0 += &format!(
            "#include \"cpp/V{name}.h\"\n#define MODEL V{name}\n#define MODEL_NAME \"{name}\"\n#include \"{}\"\n",
            model.driver
        );
        self.compile_batches(work, &batches, model.wave)
    }

    pub fn objects(&self, model: &Model) -> Result<PathBuf> {
        self.cache.entry(&self.entry_name(model), |work| {
            let _progress = Progress::step(format!("building {}", model.title));
            match self.translate(model, work)? {
                Some(errors) => Err(rejected(model, &errors)),
                None => self.compile(model, work),
            }
        })
    }

    /// Verilator's own library and our benches: the same for every design.
    pub fn runtime(&self, wave: bool) -> Result<PathBuf> {
        let name = format!("runtime-{}", key([&self.identity, &wave.to_string()]));
        self.cache.entry(&name, |work| {
            let _progress = Progress::step("building Verilator's runtime");
            write_harness(&work.join("work"))?;
            let batch = |files: &[&str]| {
                (
                    files
                        .iter()
                        .map(|file| format!("#include \"{file}\"\n"))
                        .collect(),
                    OPTIMISED,
                )
            };
            let mut batches = vec![
                batch(&[
                    "verilated.cpp",
                    "verilated_threads.cpp",
                    "verilated_dpi.cpp",
                ]),
                batch(&["main.cpp", "core_bench.cpp", "unit_bench.cpp"]),
            ];
            batches.extend(wave.then(|| batch(&["verilated_vcd_c.cpp"])));
            self.compile_batches(work, &batches, wave)
        })
    }

    /// Links the object files of cache entries into a program.
    pub fn link(&self, entries: &[PathBuf]) -> Result<PathBuf> {
        let name = format!(
            "program-{}",
            key(entries
                .iter()
                .map(|entry| entry.as_os_str().as_encoded_bytes()))
        );
        let entry = self.cache.entry(&name, |work| {
            let mut command = Command::new(&self.compiler);
            for entry in entries {
                command.args(files_in(entry, "o")?);
            }
            command
                .current_dir(work)
                .args(["-pthread", "-s", "-o", PROGRAM]);
            on_a_free_core(|| host::run_checked(&mut command)).map(drop)
        })?;
        Ok(entry.join(PROGRAM))
    }

    fn compile_batches(&self, work: &Path, batches: &[(String, &str)], wave: bool) -> Result<()> {
        let folder = work.join("work");
        let include = self.include_folder()?;
        let includes = [include.into(), include.join("vltstd"), "cpp".into()];
        let compile = |(index, (text, level)): (usize, &(String, &str))| {
            let source = format!("batch{index}.cpp");
            host::write_file(&folder.join(&source), text.as_bytes())?;
            let mut command = Command::new(&self.compiler);
            command
                .current_dir(&folder)
                .args(CXX_FLAGS)
                .args(
                    includes
                        .iter()
                        .flat_map(|folder| [OsString::from("-I"), folder.into()]),
                )
                .arg(format!("-DVM_TRACE={}", u8::from(wave)))
                .args([level, "-c", &source, "-o"])
                .arg(format!("../batch{index}.o"));
            on_a_free_core(|| host::run_checked(&mut command))
        };
        at_once(batches.iter().enumerate(), compile)?;
        fs::remove_dir_all(&folder).map_err(Error::io("remove", &folder))
    }

    fn include_folder(&self) -> Result<&Path> {
        if let Some(folder) = self.include_folder.get() {
            return Ok(folder);
        }
        version()?;
        let root =
            host::run_checked(Command::new(&self.verilator).args(["--getenv", "VERILATOR_ROOT"]))?;
        Ok(self
            .include_folder
            .get_or_init(|| Path::new(root.trim_end()).join("include")))
    }
}

/// What Verilator says of its version, or an error if it is missing or too old.
pub fn version() -> Result<String> {
    let version = Tool::VERILATOR.version()?;
    let number = version
        .split(' ')
        .nth(1)
        .and_then(|number| number.parse().ok());
    if number.is_some_and(|number: f64| number < OLDEST_VERSION) {
        return Err(Error::new(format!("{version} is too old"))
            .help(format!("install Verilator {OLDEST_VERSION} or newer")));
    }
    Ok(version)
}

/// The error for a model that Verilator does not accept, with its errors and without its warnings.
pub fn rejected(model: &Model, said: &str) -> Error {
    let mut in_error = false;
    let lines = said.lines().filter(|line| {
        in_error = if line.starts_with('%') {
            line.starts_with("%Error")
        } else {
            in_error
        };
        in_error || !said.contains("%Error")
    });
    let quoted = itertools::join(lines.take(30), "\n");
    Error::new(format!("Verilator cannot build {}:\n{quoted}", model.title))
}

/// Runs jobs that mostly wait, each on a thread of its own. A pool would not do: a thread that
/// holds a cache lock could pick up a job that waits for that lock.
pub fn at_once<Job: Send, Done: Send>(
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

/// Keeps the number of running tools to the number of cores.
fn on_a_free_core<T>(run: impl FnOnce() -> T) -> T {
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

/// Joins C++ files into at most one batch a core, since each batch parses the headers again.
fn in_batches(files: Vec<PathBuf>) -> Vec<String> {
    let size = |file: &PathBuf| fs::metadata(file).map_or(0, |file| file.len());
    let wanted = files.iter().map(size).sum::<u64>() / SMALLEST_BATCH_BYTES;
    let mut batches =
        vec![(0, String::new()); (wanted as usize).clamp(1, rayon::current_num_threads())];
    for file in files {
        let (bytes, text) = batches
            .iter_mut()
            .min()
            .expect("there is at least one batch");
        *bytes += size(&file);
        *text += &format!(
            "#include \"cpp/{}\"\n",
            file.file_name().unwrap_or_default().display()
        );
    }
    batches.into_iter().map(|(_, text)| text).collect()
}

fn write_harness(folder: &Path) -> Result<()> {
    HARNESS
        .files()
        .try_for_each(|file| host::write_file(&folder.join(file.path()), file.contents()))
}

fn files_in(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let paths = entries
        .map_err(Error::io("read", folder))?
        .into_iter()
        .map(|entry| entry.path());
    let mut files: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|found| found == extension))
        .collect();
    files.sort();
    Ok(files)
}
