//! The interposer's settings, which reach it as environment variables.

use std::ffi::OsString;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::LaunchSet;

/// Where a recording goes if no folder is named.
pub const DEFAULT_FOLDER: &str = "fatbin-dump.out";

/// Set by `run` and `setup` when they have arranged the worker for `--side-by-side`.
pub const HAS_WORKER_VARIABLE: &str = "FATBIN_DUMP_HAS_WORKER";

/// What is kept of the memory before and after each launch.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Buffers {
    /// Nothing.
    #[default]
    None,
    /// A hash of each chunk.
    Hash,
    /// The bytes.
    Full,
}

/// Which slots of the export tables are hooked.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Tables {
    /// None.
    Off,
    /// Those that load modules.
    Loaders,
    /// All but the integrity check's, and their calls are logged.
    Log,
}

/// The options of `fatbin-dump run`; `docs/dump.md` describes them.
#[derive(Debug, Clone)]
#[allow(missing_docs)]
pub struct Settings {
    pub folder: PathBuf,
    pub driver: Option<PathBuf>,
    pub kernel: Option<Regex>,
    pub launches: LaunchSet,
    pub buffers: Buffers,
    pub max_buffer: u64,
    pub follow: u32,
    pub sync_timeout: Duration,
    pub max_size: u64,
    pub log: bool,
    pub tables: Tables,
    pub runtime_hooks: bool,
    /// The major version to report, and the minor one if that changes too.
    pub capability: Option<(i32, Option<i32>)>,
    pub side_by_side: Option<PathBuf>,
    pub has_worker: bool,
}

/// A variable whose value cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{name}={value}: {cause}")]
#[allow(missing_docs)]
pub struct BadVariable {
    pub name: &'static str,
    pub value: String,
    pub cause: String,
}

impl Settings {
    /// Reads the settings. A malformed variable counts as unset, and is returned.
    pub fn read(lookup: impl Fn(&str) -> Option<OsString>) -> (Self, Vec<BadVariable>) {
        let lookup = |name: &str| lookup(name).filter(|value| !value.is_empty());
        let path = |names: [&str; 2]| names.into_iter().find_map(lookup).map(PathBuf::from);
        let mut read = Reader { lookup: &lookup, errors: Vec::new() };

        // zluda_dump's variables stand in for ours, and its folder variable brings its defaults.
        let is_zluda = lookup("ZLUDA_DUMP_DIR").is_some();
        let zluda_range = |read: &mut Reader| {
            let first = read.get("ZLUDA_DUMP_MIN_INDEX", parsed).unwrap_or(0);
            (first..=read.get("ZLUDA_DUMP_MAX_INDEX", parsed).unwrap_or(u64::MAX)).into()
        };
        let buffers =
            choice(&[("none", Buffers::None), ("hash", Buffers::Hash), ("full", Buffers::Full)]);
        let tables =
            choice(&[("off", Tables::Off), ("loaders", Tables::Loaders), ("log", Tables::Log)]);
        let tables = read.get("FATBIN_DUMP_TABLES", tables).unwrap_or(Tables::Loaders);
        let log =
            read.get("FATBIN_DUMP_LOG", switch).or_else(|| read.get("ZLUDA_LOG_ENABLE", switch));
        let side_by_side = path(["FATBIN_DUMP_SIDE_BY_SIDE", "ZLUDA_SIDE_BY_SIDE_LIB"]);
        let settings = Self {
            folder: path(["FATBIN_DUMP_DIR", "ZLUDA_DUMP_DIR"]).unwrap_or(DEFAULT_FOLDER.into()),
            driver: path(["FATBIN_DUMP_DRIVER", "ZLUDA_CUDA_LIB"]),
            kernel: read
                .get("FATBIN_DUMP_KERNEL", parsed)
                .or_else(|| read.get("ZLUDA_DUMP_KERNEL", parsed)),
            launches: read
                .get("FATBIN_DUMP_LAUNCHES", parsed)
                .unwrap_or_else(|| zluda_range(&mut read)),
            buffers: read.get("FATBIN_DUMP_BUFFERS", buffers).unwrap_or(
                if is_zluda || side_by_side.is_some() { Buffers::Full } else { Buffers::None },
            ),
            max_buffer: read.get("FATBIN_DUMP_MAX_BUFFER", size).unwrap_or(1 << 30),
            follow: read.get("FATBIN_DUMP_FOLLOW", parsed).unwrap_or(1),
            sync_timeout: read
                .get("FATBIN_DUMP_SYNC_TIMEOUT", seconds)
                .unwrap_or(Duration::from_secs(10)),
            max_size: read.get("FATBIN_DUMP_MAX_SIZE", size).unwrap_or(10 << 30),
            log: log.unwrap_or(is_zluda),
            tables,
            runtime_hooks: read.get("FATBIN_DUMP_RUNTIME_HOOKS", switch).unwrap_or(false),
            capability: read.get("FATBIN_DUMP_COMPUTE_CAPABILITY", capability).or_else(|| {
                Some((
                    read.get("ZLUDA_OVERRIDE_COMPUTE_CAPABILITY_MAJOR", parsed::<u8>)?.into(),
                    None,
                ))
            }),
            side_by_side,
            has_worker: lookup(HAS_WORKER_VARIABLE).is_some(),
        };
        (settings, read.errors)
    }

    /// Whether `--kernel` lets this kernel through, by its mangled or its demangled name.
    pub fn wants_kernel(&self, name: &str) -> bool {
        self.kernel.as_ref().is_none_or(|regex| {
            regex.is_match(name)
                || fatbin::types::demangle(name).is_some_and(|text| regex.is_match(&text))
        })
    }
}

struct Reader<'a> {
    lookup: &'a dyn Fn(&str) -> Option<OsString>,
    errors: Vec<BadVariable>,
}

impl Reader<'_> {
    fn get<T>(
        &mut self,
        name: &'static str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Option<T> {
        let value = (self.lookup)(name)?.to_string_lossy().into_owned();
        parse(&value).map_err(|cause| self.errors.push(BadVariable { name, value, cause })).ok()
    }
}

fn parsed<T: FromStr<Err: ToString>>(text: &str) -> Result<T, String> {
    // A regex's error draws the pattern over several lines, and ends with the cause.
    text.parse().map_err(|error: T::Err| {
        error.to_string().lines().last().unwrap_or("").trim_start_matches("error: ").into()
    })
}

fn choice<T: Copy>(words: &'static [(&str, T)]) -> impl Fn(&str) -> Result<T, String> {
    move |text| match words.iter().find(|word| word.0.eq_ignore_ascii_case(text.trim())) {
        Some(word) => Ok(word.1),
        None => Err(format!(
            "expected one of {}",
            words.iter().map(|w| w.0).collect::<Vec<_>>().join(", ")
        )),
    }
}

fn switch(text: &str) -> Result<bool, String> {
    choice(&[
        ("1", true),
        ("true", true),
        ("on", true),
        ("0", false),
        ("false", false),
        ("off", false),
    ])(text)
}

/// Suffixes are powers of 1,024, however they are spelled.
fn size(text: &str) -> Result<u64, String> {
    let upper = text.trim().to_ascii_uppercase();
    let number = upper.trim_end_matches(char::is_alphabetic);
    let unit = upper[number.len()..].trim_end_matches('B').trim_end_matches('I');
    match (
        number.trim().parse::<f64>(),
        ["", "K", "M", "G", "T"].iter().position(|known| *known == unit),
    ) {
        (Ok(number @ 0.0..), Some(power)) => Ok((number * (1_u64 << (10 * power)) as f64) as u64),
        _ => Err("expected a size, such as 4096, 512M or 1.5G".into()),
    }
}

fn seconds(text: &str) -> Result<Duration, String> {
    match text.trim().parse::<f64>() {
        Ok(seconds) if seconds > 0.0 && seconds <= 1e9 => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("expected a number of seconds above 0".into()),
    }
}

fn capability(text: &str) -> Result<(i32, Option<i32>), String> {
    let sm = parsed::<fatbin::Target>(text)?.sm() as i32;
    Ok((sm / 10, Some(sm % 10)))
}
