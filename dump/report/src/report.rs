//! Decides which rows are listed and which are only counted, and says what was not seen.

use std::collections::BTreeMap;

use fatbin_analysis::{Selection, Verdict};
use fatbin_recording::LaunchSet;
use fatbin_recording::format::Counter;
use fatbin_recording::read::Recording;
use fatbin_text::text;

use crate::wording::{self, Row};
use crate::{Tally, why_empty};

/// One limit can make every launch inconclusive. JSON has them all.
const SHOWN_DOUBTS: u64 = 5;

/// What a search or a replay tells as it goes.
pub enum Update<'a> {
    /// A finding.
    Row {
        /// Its JSON.
        row: &'a Row,
        /// The same for people. There are none where enough rows of its kind have been shown.
        lines: Vec<String>,
    },
    /// A remark for people.
    Note(String),
    /// Some memory of the program that an export holds.
    Contains(String),
    /// An error after which the work goes on.
    Error(String),
    /// How far the work has come.
    Progress {
        /// The first recording.
        recording: &'a Recording,
        /// The number of the launch that it has reached, or of the blocks that a long one has run.
        done: u64,
        /// How many launches the program made, or how many blocks there are.
        total: u64,
    },
}

/// Is told each update. An error from it ends the work.
pub type Tell<'a, E> = &'a mut dyn FnMut(Update<'_>) -> Result<(), E>;

/// Whether a search that stops at this launch leaves out a chosen one that is recorded.
pub(crate) fn has_launch_after(recording: &Recording, chosen: &LaunchSet, index: u64) -> bool {
    let later = chosen.from_launch(index.saturating_add(1)).collect();
    !matches!(recording.launches().next_in(&later), Ok(None))
}

/// The findings of one search or replay.
pub(crate) struct Report<'a, E> {
    tell: Tell<'a, E>,
    recordings: Vec<&'a Recording>,
    pub tally: Tally,
    pub first_missed: Option<Row>,
    has_error: bool,
    /// The reasons of the rows that are only counted.
    unlisted: BTreeMap<String, u64>,
}

impl<'a, E> Report<'a, E> {
    pub fn new(
        recordings: impl IntoIterator<Item = &'a Recording>,
        launches: &LaunchSet,
        tell: Tell<'a, E>,
    ) -> Self {
        let recordings = Vec::from_iter(recordings);
        let mut tally = Tally::default();
        // A recording that runs out of room lacks the last launches.
        let reached = recordings.iter().filter(|it| launches.last() >= it.count(Counter::Recorded));
        tally.missing = reached.map(|it| it.missing_launches()).max().unwrap_or(0);
        Self {
            tell,
            recordings,
            tally,
            first_missed: None,
            has_error: false,
            unlisted: BTreeMap::new(),
        }
    }

    /// Says that the work has reached this launch of the first recording.
    pub fn progress(&mut self, index: u64) -> Result<(), E> {
        self.progress_of(index, self.recordings[0].numbers().end)
    }

    /// The same in any unit, such as the blocks of a long launch.
    pub fn progress_of(&mut self, done: u64, total: u64) -> Result<(), E> {
        (self.tell)(Update::Progress { recording: self.recordings[0], done, total })
    }

    pub fn note(&mut self, note: String) -> Result<(), E> {
        (self.tell)(Update::Note(note))
    }

    pub fn error(&mut self, error: impl ToString) -> Result<(), E> {
        self.has_error = true;
        (self.tell)(Update::Error(error.to_string()))
    }

    /// Lists a row, without counting it.
    pub fn list(&mut self, row: &Row, lines: Vec<String>) -> Result<(), E> {
        (self.tell)(Update::Row { row, lines })
    }

    /// Counts a launch, without listing it.
    pub fn count(&mut self, row: &Row) {
        self.tally.add(row);
        if row.is_missed() && self.first_missed.is_none() {
            self.first_missed = Some(row.clone());
        }
    }

    /// Has its reason said once at the end, for all rows that share it.
    pub fn sum_up_later(&mut self, row: &Row) {
        if let Some(reason) = &row.reason {
            *self.unlisted.entry(reason.clone()).or_default() += 1;
        }
    }

    /// Adds a launch of a search, in which matches and skipped launches are only counted.
    pub fn add(&mut self, row: Row) -> Result<(), E> {
        self.count(&row);
        let doubts = self.tally.inconclusive();
        match row.finding {
            Verdict::Match | Verdict::Skipped => {
                self.sum_up_later(&row);
                Ok(())
            }
            Verdict::Inconclusive if doubts > SHOWN_DOUBTS => self.list(&row, Vec::new()),
            _ => self.list(&row, vec![row.text()]),
        }
    }

    /// Whether something was looked at, and there has been neither a fault nor an error.
    pub fn is_clean(&self) -> bool {
        self.tally.sum(|_| true) > 0 && !self.tally.has_fault() && !self.has_error
    }

    /// Says what was not listed, what was not seen, and how many launches had each verdict.
    pub fn sum_up(&mut self, selection: &Selection) -> Result<(), E> {
        self.say_the_rest(selection)?;
        self.note(self.tally.to_string())
    }

    /// Says what was not listed, and what was not seen.
    pub fn say_the_rest(&mut self, selection: &Selection) -> Result<(), E> {
        if self.tally.sum(|_| true) == 0
            && let Some(cause) = why_empty(self.recordings[0], selection)
        {
            self.note(cause)?;
        }
        for (reason, count) in std::mem::take(&mut self.unlisted) {
            self.note(format!("{}: {reason}", text::count(count, "launch")))?;
        }
        for note in self.recordings.iter().copied().filter_map(wording::missing_launches) {
            (self.tell)(Update::Note(note))?;
        }
        Ok(())
    }
}
