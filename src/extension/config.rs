//! Reads a config, in TOML or as postfix lines, into its tables.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::de::{DeserializeOwned, IntoDeserializer};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::tables::{InstructionTable, Tables};
use crate::host::{Error, Problems, Result, Source};

pub(super) const MAX_BYTES: u64 = 1 << 20;
/// No core has more opcodes, so a longer list is refused before its expressions are read.
const MAX_INSTRUCTIONS: usize = 64;
const MAX_FAULTS_IN_A_TABLE: usize = 8;
const EXAMPLE: &str = include_str!("../../configs/example.toml");

pub struct Config {
    /// The file's name without its extension, which names the output folder.
    pub name: String,
    pub source: Source,
    /// What paths in the file are relative to.
    pub folder: PathBuf,
    pub(crate) tables: Tables,
    pub(super) is_numbered: bool,
    /// The errors of keys that could not be read into `tables`. `check` reports them with its own.
    pub(super) faults: Problems,
}

impl Config {
    /// A TOML file, or postfix lines if its name ends in `.txt`.
    pub fn read(path: &Path) -> Result<Self> {
        let source = Source::read(path, MAX_BYTES)?;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let name = stem
            .strip_suffix(".miso")
            .filter(|name| !name.is_empty())
            .unwrap_or(&stem);
        let is_postfix = path
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("txt"));
        let config = if is_postfix {
            Self::from_postfix(name, source)
        } else {
            Self::from_toml(name, source)
        };
        Ok(Self {
            folder: path.parent().unwrap_or(path).to_owned(),
            ..config?
        })
    }

    pub fn example() -> Result<Self> {
        Self::from_toml("example", Source::new("example.toml", EXAMPLE))
    }

    /// The text of the example, which `init` writes as a start.
    pub(crate) fn example_text() -> &'static str {
        EXAMPLE
    }

    pub fn from_toml(name: &str, source: Source) -> Result<Self> {
        let mut reader = Reader {
            source: &source,
            faults: Problems::default(),
        };
        let document = DeTable::parse(source.text()).map_err(|fault| {
            let odd = fault.span().and_then(|it| source.look_alike_at(it.start));
            let help = "a config is TOML: `key = \"text\"` lines under [[instruction]]";
            reader.error(&fault, 0..0).help(odd.unwrap_or(help.into()))
        })?;
        let tables = reader.tables(document.into_inner())?;
        Ok(Self {
            name: name.to_owned(),
            folder: PathBuf::new(),
            tables,
            is_numbered: false,
            faults: reader.faults,
            source,
        })
    }

    pub fn from_postfix(name: &str, source: Source) -> Result<Self> {
        let mut tables = Tables::default();
        for (start, line) in source.content_lines() {
            let span = start..start + line.len();
            if tables.instructions.len() == MAX_INSTRUCTIONS {
                return Err(too_many_instructions(&source, span));
            }
            tables.instructions.push(InstructionTable {
                name: Spanned::new(span.clone(), format!("miso{}", source.line_of(start))),
                rpn: Some(Spanned::new(span, line.to_owned())),
                unit: None,
                description: None,
                id: None,
                expr: None,
                function: None,
                source: None,
                flags: vec![],
                element: None,
                opcode: None,
                form: None,
                tests: vec![],
            });
        }
        Ok(Self {
            name: name.to_owned(),
            folder: PathBuf::new(),
            tables,
            is_numbered: true,
            faults: Problems::default(),
            source,
        })
    }

    pub(crate) fn core_path(&self) -> Option<PathBuf> {
        Some(self.folder.join(self.tables.core.path.as_ref()?))
    }

    pub(crate) fn toolchain_path(&self) -> Option<PathBuf> {
        Some(self.folder.join(self.tables.core.toolchain.as_ref()?))
    }

    /// The config's own file, and each `source` and `datapath` that it names.
    pub(crate) fn files(&self) -> impl Iterator<Item = PathBuf> {
        let sources = self
            .tables
            .instructions
            .iter()
            .flat_map(|table| &table.source);
        let sources = sources.flat_map(|stated| stated.get_ref().files());
        let datapaths = self
            .tables
            .units
            .iter()
            .flat_map(|(_, table)| &table.datapath);
        let named = sources.chain(datapaths.map(Spanned::get_ref));
        let named = named.map(|file| self.folder.join(file));
        named.chain([self.source.name().into()])
    }

    /// The names of its tables of constants and of its states.
    pub(crate) fn declared_names(&self) -> impl Iterator<Item = &String> {
        let tables = self.tables.roms.iter().map(|it| it.0.get_ref());
        tables.chain(self.tables.states.iter().map(|it| it.0.get_ref()))
    }

    pub(super) fn error<T>(&self, value: &Spanned<T>, message: impl Into<String>) -> Error {
        Error::new(message).at(&self.source, value.span())
    }
}

pub(super) const CHOOSE_FEWER: &str =
    "keep fewer; `misoforge explore` selects the best ones for a program";

fn too_many_instructions(source: &Source, span: Range<usize>) -> Error {
    Error::new("there are more instructions than a core has opcodes")
        .at(source, span)
        .help(CHOOSE_FEWER)
}

/// Reads table by table, so that one bad key does not hide the next.
struct Reader<'a> {
    source: &'a Source,
    faults: Problems,
}

impl Reader<'_> {
    fn tables(&mut self, document: DeTable) -> Result<Tables> {
        let mut tables = Tables::default();
        for (key, value) in document {
            let span = value.span();
            match (key.get_ref().as_ref(), value.into_inner()) {
                ("core", value) => {
                    tables.core = self.table(Spanned::new(span, value)).unwrap_or_default()
                }
                ("unit", DeValue::Table(units)) => tables.units = self.named_tables(units),
                ("table", DeValue::Table(roms)) => tables.roms = self.named_tables(roms),
                ("state", DeValue::Table(states)) => tables.states = self.named_tables(states),
                ("instruction", DeValue::Array(instructions)) => {
                    if let Some(extra) = instructions.get(MAX_INSTRUCTIONS) {
                        return Err(too_many_instructions(self.source, extra.span()));
                    }
                    tables.instructions = instructions
                        .into_iter()
                        .filter_map(|table| self.table(table))
                        .collect();
                }
                (name, _) => {
                    let fault = if matches!(name, "unit" | "table" | "state" | "instruction") {
                        "misplaced"
                    } else {
                        "unknown"
                    };
                    let error =
                        Error::new(format!("{fault} key `{name}`")).at(self.source, key.span());
                    self.faults
                        .push(error.help("the tables are [core], [unit.NAME], [table.NAME], [state.NAME] and [[instruction]]"));
                }
            }
        }
        Ok(tables)
    }

    fn named_tables<T: DeserializeOwned>(&mut self, all: DeTable) -> Vec<(Spanned<String>, T)> {
        let read = all.into_iter().filter_map(|(name, table)| {
            let name = Spanned::new(name.span(), name.into_inner().into_owned());
            Some((name, self.table(table)?))
        });
        read.collect()
    }

    /// Reads a table, reporting and skipping its bad keys. `None` if a required key is bad.
    fn table<T: DeserializeOwned>(&mut self, mut value: Spanned<DeValue>) -> Option<T> {
        for attempt in 0..MAX_FAULTS_IN_A_TABLE {
            let fault = match T::deserialize(value.clone().into_deserializer()) {
                Ok(table) => return Some(table),
                Err(fault) => fault,
            };
            let start = fault.span().unwrap_or(value.span()).start;
            let removed = if let DeValue::Table(table) = value.get_mut() {
                let holds_fault = table.iter().find(|(key, value)| {
                    (key.span().start..value.span().end.max(key.span().end)).contains(&start)
                });
                holds_fault
                    .map(|(key, _)| key.clone())
                    .and_then(|key| table.remove(&key))
            } else {
                None
            };
            // A key that is missing only because it was bad has been reported.
            if removed.is_some() || attempt == 0 {
                self.faults.push(self.error(&fault, value.span()));
            }
            removed?;
        }
        None
    }

    fn error(&self, fault: &toml::de::Error, fallback: Range<usize>) -> Error {
        let message = fault.message().trim().replace(" field `", " key `");
        let (message, help) = match message.split_once(", expected ") {
            Some((message, expected)) => (message, format!("expected {expected}")),
            None => (
                message.as_str(),
                "docs/config.md describes each key".to_owned(),
            ),
        };
        Error::new(message)
            .at(self.source, fault.span().unwrap_or(fallback))
            .help(help)
    }
}
