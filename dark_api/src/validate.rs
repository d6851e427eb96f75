//! Checks a table against what is known of it.

use std::ffi::c_void;
use std::io;

use crate::memory::Memory;
use crate::{Problem, Table, Uuid};

pub(crate) const WORD: usize = size_of::<usize>();

/// The longest table that is believed. The longest real one has 95 words.
pub(crate) const MAX_WORDS: usize = 4096;

/// How a table's length was found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum LengthSource {
    /// From its size word.
    Prefix,
    /// It has no size word, and is no longer than it is known to be.
    Known,
    /// By counting the words that point to code.
    Guess,
}

impl LengthSource {
    /// The word for it in JSON output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Prefix => "prefix",
            Self::Known => "known",
            Self::Guess => "guess",
        }
    }
}

/// The outcome of validating one table.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Report {
    /// The table's UUID.
    pub uuid: Uuid,
    /// Its entry in the registry.
    pub known: Option<&'static Table>,
    /// Its address; `None` if the driver does not have it.
    pub address: Option<usize>,
    /// Its length in words, size word included.
    pub words: Option<usize>,
    /// Where that length came from.
    pub length_source: Option<LengthSource>,
    /// The position and address of each slot that points to code.
    pub functions: Vec<(usize, usize)>,
    /// Failures and notes.
    pub problems: Vec<Problem>,
}

impl Report {
    /// Whether no problem is a failure.
    pub fn is_sound(&self) -> bool {
        !self.problems.iter().any(Problem::is_failure)
    }
}

/// Validates the table at any address of this process; null means that the driver lacks it. It
/// reads only mapped memory, whatever the table claims, and calls no slot.
///
/// `version` is what the driver's `cuDriverGetVersion` gives. Without it, only what every runtime
/// needs is demanded. The one error is that the process's memory map cannot be read.
pub fn validate(uuid: Uuid, table: *const c_void, version: Option<u32>) -> io::Result<Report> {
    let known = Table::find(uuid);
    let address = Some(table as usize).filter(|&address| address != 0);
    let (functions, problems) = (Vec::new(), Vec::new());
    let mut report =
        Report { uuid, known, address, words: None, length_source: None, functions, problems };
    let Some(address) = address else {
        let since = known.and_then(|known| known.required_since);
        report
            .problems
            .extend(since.filter(|&v| v <= version.unwrap_or(0)).map(|_| Problem::Missing));
        return Ok(report);
    };

    let memory = Memory::new()?;
    let word = |index: usize| memory.read(address.checked_add(index * WORD)?);
    let Some(first) = word(0).filter(|_| address.is_multiple_of(WORD)) else {
        report.problems.push(Problem::BadAddress { address });
        return Ok(report);
    };
    let is_code = |index: usize| word(index).is_some_and(|target| memory.is_executable(target));
    let run_of_code = |start: usize| (start..MAX_WORDS).find(|&i| !is_code(i)).unwrap_or(MAX_WORDS);

    // A known table that starts with code has lost its size word; that is reported below.
    let first_slot = usize::from(!is_code(0) && known.is_none_or(|known| known.has_size_word));
    let known_words = known.and_then(|known| known.expected_words(version));
    let (words, source) = if known.map_or(first_slot == 0, |known| !known.has_size_word) {
        match known_words {
            Some((_, words)) if run_of_code(0) <= words => (words, LengthSource::Known),
            _ => (run_of_code(0), LengthSource::Guess),
        }
    } else if (WORD..=MAX_WORDS * WORD).contains(&first) {
        report
            .problems
            .extend((first % WORD != 0).then_some(Problem::MisalignedSize { bytes: first }));
        (first / WORD, LengthSource::Prefix)
    } else {
        report.problems.push(Problem::ImplausibleSize { bytes: first });
        (run_of_code(first_slot), LengthSource::Guess)
    };
    (report.words, report.length_source) = (Some(words), Some(source));
    report
        .problems
        .extend((source == LengthSource::Guess).then_some(Problem::GuessedLength { words }));
    report.problems.extend(known.and_then(|known| length_problem(known, words, version)));

    for slot in first_slot..words {
        // Nothing says that a slot past the known ones must be filled.
        let is_required = known_words.is_some_and(|(_, words)| slot < words)
            && known.is_some_and(|known| !known.nullable.contains(&slot));
        match word(slot) {
            None => {
                report.problems.push(Problem::Unreadable { claimed: words, readable: slot });
                break;
            }
            Some(0) => report.problems.extend(is_required.then_some(Problem::NullSlot { slot })),
            Some(address) if memory.is_executable(address) => {
                report.functions.push((slot, address))
            }
            Some(address) => report.problems.push(Problem::NotExecutable { slot, address }),
        }
    }
    Ok(report)
}

fn length_problem(known: &Table, words: usize, version: Option<u32>) -> Option<Problem> {
    let minimum = known.minimum_words(version.unwrap_or(0));
    match known.expected_words(version) {
        _ if words < minimum => Some(Problem::TooShort { minimum, words }),
        Some((known, _)) if words < known => Some(Problem::Shorter { known, words }),
        Some((_, known)) if words > known => Some(Problem::Longer { known, words }),
        _ => None,
    }
}
