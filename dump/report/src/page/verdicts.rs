//! The answers of the commands that have one for this recording, those with a finding first.

use fatbin_analysis::crash::Crash;
use fatbin_analysis::outputs::layers::{LayerDiff, Pair};
use fatbin_analysis::{Error, Finding, Result, Verdict, diff, hazards, nan};
use fatbin_recording::read::Recording;
use fatbin_recording::settings::Buffers;
use fatbin_text::text;
use serde::Serialize;

use super::{Maker, Page, folder, plain};
use crate::{Row, Tally, Update, wording};

/// No verdict has more lines.
const MAX_LINES: usize = 12;

#[derive(Serialize, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Found,
    Unsure,
    Clean,
}

#[derive(Serialize)]
pub struct Shown {
    state: State,
    title: String,
    lines: Vec<String>,
    /// The command that gives it.
    command: String,
    /// The launch of the page's recording that it is about.
    pub index: Option<u64>,
}

#[derive(Default)]
pub struct Found {
    pub shown: Vec<Shown>,
    pub nan: Option<Row>,
    /// The first launch that differs, where layers cannot be compared.
    pub difference: Option<Row>,
    pub layers: Vec<Finding<Pair>>,
}

pub fn find(maker: &mut Maker<'_>) -> Found {
    let mut found = Found::default();
    // A fault ends all else, so it leads.
    found.check_ending(maker);
    if let Some(against) = maker.page.against {
        found.compare(maker, against);
    }
    if maker.page.recording.process().buffers != Buffers::None {
        found.search(maker);
    }
    found.check_order(maker);
    found.shown.sort_by_key(|shown| shown.state);
    found
}

impl Found {
    fn show(
        &mut self,
        state: State,
        title: &str,
        lines: Vec<String>,
        command: String,
        index: Option<u64>,
    ) {
        let lines = lines.iter().take(MAX_LINES).map(|line| plain(line)).collect();
        self.shown.push(Shown { state, title: plain(title), lines, command, index });
    }

    fn search(&mut self, maker: &mut Maker<'_>) {
        let options = nan::Options { selection: maker.selection.clone(), ..Default::default() };
        let (recording, types) = (maker.page.recording, maker.types.clone());
        let (row, state, doubts) = first_finding(maker, |tell| {
            crate::nan(std::slice::from_ref(recording), types, &options, &[], false, tell)
        });
        let (title, lines) = match &row {
            Some(row) if row.finding == Verdict::Nan => {
                ("A launch wrote a NaN", wording::nan_lines(row, None))
            }
            Some(row) => ("A launch failed", vec![row.text()]),
            None if state == State::Clean => ("No launch wrote a NaN", Vec::new()),
            None => ("No NaN was found, but not every launch could be judged", Vec::new()),
        };
        let command = format!("fatbin-dump nan {}", folder(recording, maker.page.has_values));
        self.show(
            state,
            title,
            [lines, doubts].concat(),
            command,
            row.as_ref().map(|row| row.index),
        );
        self.nan = row.filter(|row| row.finding == Verdict::Nan);
    }

    /// An outline has no arguments. A program that simply ended gets no verdict.
    fn check_ending(&mut self, maker: &mut Maker<'_>) {
        let Page { recording, has_values, .. } = maker.page;
        let crash = Crash::of(recording, maker.types.clone(), None);
        let Some(crash) = unless_too_old(maker, "the verdict of crash", crash) else { return };
        let title = match (crash.is_fault(), crash.is_hang()) {
            (true, _) => "A kernel faulted",
            (false, true) => "The program was waiting for the GPU",
            (false, false) => return,
        };
        let lines = match has_values {
            true => wording::CrashRow::new(&crash, recording).lines,
            false => wording::crash_outline(&crash),
        };
        let index = crash.culprit.map(|id| id.index).or(crash.suspects.first().copied());
        let command = format!("fatbin-dump crash {}", folder(recording, has_values));
        self.show(State::Found, title, lines, command, index);
    }

    fn check_order(&mut self, maker: &mut Maker<'_>) {
        let Page { recording, has_values, .. } = maker.page;
        let options = hazards::Options { selection: maker.selection.clone(), lists_repeats: false };
        let report = crate::hazards(recording, maker.types.clone(), &options, &mut |_| Ok(()));
        let Some(report) = unless_too_old(maker, "the verdict of hazards", report) else { return };
        let first = report.rows.first().filter(|row| row.is_certain());
        let (state, title) = match first {
            Some(row) if row.finding == "unordered" => {
                (State::Found, "Nothing orders two accesses")
            }
            Some(_) => (State::Found, "A launch uses memory that was freed"),
            None if report.has_gaps => {
                (State::Unsure, "No hazard was found, but not all could be judged")
            }
            None => (State::Clean, "There is no hazard"),
        };
        let lines = first.map(|row| row.lines.clone()).unwrap_or_default();
        let command = format!("fatbin-dump hazards {}", folder(recording, has_values));
        self.show(state, title, lines, command, first.and_then(wording::HazardRow::index));
    }

    fn compare(&mut self, maker: &mut Maker<'_>, against: &Recording) {
        let (recording, types) = (maker.page.recording, maker.types.clone());
        let options = diff::Options { selection: maker.selection.clone(), ..Default::default() };
        let folders = [against, recording].map(|it| folder(it, maker.page.has_values)).join(" ");
        let mut unpaired = 0;
        let layers = LayerDiff::new([against, recording], &options).and_then(|mut diff| {
            let findings = diff.by_ref().collect();
            unpaired = diff.unpaired;
            findings
        });
        if unpaired > 0 {
            maker.left_out.push(format!(
                "{} that launched nothing in this run",
                text::count(unpaired, "call")
            ));
        }
        if !matches!(layers, Err(Error::NoLayers(_) | Error::NoMemory(_))) {
            self.layers = maker.or_report("the comparison of layers", layers).unwrap_or_default();
            let is_whole = [against, recording].iter().all(|it| it.missing_launches() == 0);
            return self.show_layers(format!("fatbin-dump diff --by layer {folders}"), is_whole);
        }
        let (row, state, mut lines) = first_finding(maker, |tell| {
            let pair = [Recording::open(against.folder())?, Recording::open(recording.folder())?];
            crate::diff(&[pair], types, &options, tell)
        });
        lines.splice(..0, row.as_ref().map(Row::text));
        let title = match state {
            State::Found => "The runs differ",
            State::Unsure => "No difference was found, but not every launch could be judged",
            State::Clean => "The runs do not differ",
        };
        let index = row.as_ref().map(|row| row.second_index.unwrap_or(row.index));
        self.show(state, title, lines, format!("fatbin-dump diff {folders}"), index);
        self.difference = row;
    }

    fn show_layers(&mut self, command: String, is_whole: bool) {
        let first = |verdict| self.layers.iter().find(|it| it.outcome.outcome.verdict() == verdict);
        let (state, title, finding) = match (first(Verdict::Outputs), first(Verdict::Inconclusive))
        {
            (Some(parted), _) => {
                let layer = parted.caller.layer.as_deref().unwrap_or_default();
                (State::Found, format!("The runs part at {layer}"), Some(parted))
            }
            (None, None) if is_whole && !self.layers.is_empty() => {
                (State::Clean, "Every layer agrees within its tolerance".into(), None)
            }
            (None, doubt) => {
                (State::Unsure, "No layer differs, but not all could be compared".into(), doubt)
            }
        };
        let row = finding.map(wording::layer);
        let lines =
            row.iter().flat_map(|row| [row.heading(), row.reason.clone().unwrap_or_default()]);
        let index = finding.and_then(|finding| Some(finding.outcome.second.as_ref()?.0));
        self.show(state, &title, lines.collect(), command, index);
    }
}

/// Earlier formats lack the waits and copies, and that is no damage.
fn unless_too_old<T>(maker: &mut Maker<'_>, part: &str, result: Result<T>) -> Option<T> {
    if let Err(cause @ (Error::NoCalls(_) | Error::TooManyStreams)) = &result {
        let is_old = matches!(cause, Error::NoCalls(_));
        let why = if is_old {
            "an earlier release made the recording"
        } else {
            "it has too many streams"
        };
        maker.left_out.push(format!("{part}, since {why}"));
        return None;
    }
    maker.or_report(part, result)
}

/// Runs a search. It gives the first row with a fault, the state, and a line on the first doubt before it.
fn first_finding(
    maker: &mut Maker<'_>,
    search: impl FnOnce(crate::Tell<'_, Error>) -> Result<Tally>,
) -> (Option<Row>, State, Vec<String>) {
    let (mut fault, mut doubt, mut has_error) = (None, None, false);
    let has_values = maker.page.has_values;
    let tally = search(&mut |update| {
        match update {
            Update::Row { row, .. } => {
                let first = if row.finding.is_fault() { &mut fault } else { &mut doubt };
                first.get_or_insert_with(|| {
                    if has_values { row.clone() } else { row.without_values() }
                });
            }
            Update::Error(_) | Update::Progress { .. } => {
                has_error |= matches!(update, Update::Error(_));
                (maker.tell)(update);
            }
            Update::Note(_) | Update::Contains(_) => {}
        }
        Ok(())
    });
    let tally = maker.or_report("a verdict", tally).filter(|_| !has_error);
    let state = match tally {
        _ if fault.is_some() => State::Found,
        Some(tally) if tally.judged() > 0 && !tally.has_gaps() => State::Clean,
        _ => State::Unsure,
    };
    (fault, state, Vec::from_iter(doubt.map(|row| format!("not judged: {}", row.text()))))
}
