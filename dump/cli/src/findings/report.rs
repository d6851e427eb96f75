//! Prints findings, and gives the account of how much could be judged.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use fatbin_console::{Console, text};

use super::{Finding, Line, Row};

/// In `diff`, stale bytes can make every launch inconclusive. JSON has them all.
const SHOWN_DOUBTS: u64 = 5;

/// How many launches had each finding.
#[derive(Default)]
pub struct Counts {
    launches: BTreeMap<Finding, u64>,
    last: Option<u64>,
}

impl Counts {
    /// A launch counts once, however many rows it has.
    pub fn add(&mut self, line: &Line) {
        self.count(line.index, line.finding);
    }

    fn count(&mut self, index: u64, finding: Finding) {
        if self.last.replace(index) != Some(index) {
            *self.launches.entry(finding).or_default() += 1;
        }
    }

    fn sum(&self, wanted: impl Fn(Finding) -> bool) -> u64 {
        self.launches.iter().filter(|entry| wanted(*entry.0)).map(|entry| entry.1).sum()
    }
}

impl std::fmt::Display for Counts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "judged {} of {}",
            self.sum(Finding::is_judged),
            text::count(self.sum(|_| true), "launch")
        )?;
        self.launches
            .iter()
            .try_for_each(|(finding, count)| write!(f, "; {}: {count}", finding.words()))
    }
}

/// Prints rows, and sets the exit status by them.
pub struct Report<'a> {
    console: &'a Console,
    counts: Counts,
    /// The reasons of the rows that are only counted.
    unlisted: BTreeMap<String, u64>,
}

impl<'a> Report<'a> {
    pub fn new(console: &'a Console) -> Self {
        Self { console, counts: Counts::default(), unlisted: BTreeMap::new() }
    }

    /// Prints a row.
    pub fn list(&mut self, line: Line) -> Result<()> {
        self.counts.add(&line);
        if line.finding.is_fault() {
            self.console.finding();
        }
        match self.console.is_json() {
            true => Ok(self.console.json_text(line.json.as_bytes())?),
            false => Ok(self.console.line(line.text)?),
        }
    }

    /// Adds a row of a search, in which matches and skipped launches are only counted.
    pub fn search(&mut self, row: Row) -> Result<()> {
        let doubts = self.counts.sum(|finding| finding == Finding::Inconclusive);
        match row.finding {
            Finding::Match | Finding::Skipped => {
                row.reason.into_iter().for_each(|why| *self.unlisted.entry(why).or_default() += 1)
            }
            Finding::Inconclusive if doubts >= SHOWN_DOUBTS && !self.console.is_json() => {}
            _ => return self.list(row.line()),
        }
        self.counts.count(row.index, row.finding);
        Ok(())
    }

    /// How many launches could not be judged.
    pub fn unjudged(&self) -> u64 {
        self.counts.sum(|finding| !finding.is_judged())
    }

    pub fn finish(self) -> Result<()> {
        for (reason, count) in &self.unlisted {
            self.console.note(format_args!("{}: {reason}", text::count(*count, "launch")));
        }
        self.console.note(&self.counts);
        ensure!(self.counts.sum(Finding::is_judged) > 0, "no launch could be judged");
        Ok(())
    }
}
