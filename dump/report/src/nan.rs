//! The report of `nan`.

use std::collections::HashMap;

use fatbin_analysis::launch::Types;
use fatbin_analysis::nan::{Coverage, Moment, Options, Outcome, Search};
use fatbin_analysis::outputs::magnitudes::Magnitudes;
use fatbin_recording::format::Counter;
use fatbin_recording::read::Recording;
use fatbin_text::text;

use crate::report::{Report, has_launch_after};
use crate::{Row, Tally, Tell, wording};

/// A launch of a job that wrote a NaN, and is yet to be listed.
struct Hit<'a> {
    row: Row,
    moment: Moment,
    recording: &'a Recording,
}

impl Hit<'_> {
    fn host(&self) -> &str {
        &self.recording.process().host
    }
}

/// Finds the first launch that wrote a NaN, or if it `is_exhaustive` all that did, in one recording
/// or in those of a job's ranks. The `explain` command that it suggests gets the `type_options`.
pub fn nan<E: From<fatbin_analysis::Error>>(
    recordings: &[Recording],
    types: Types<'_>,
    options: &Options,
    type_options: &[String],
    is_exhaustive: bool,
    tell: Tell<'_, E>,
) -> Result<Tally, E> {
    let is_job = recordings.len() > 1;
    let mut report = Report::new(recordings, &options.selection.launches, tell);
    let mut coverage = Coverage::default();
    let mut hits = Vec::new();
    let mut first = None;

    for recording in recordings {
        let mut search = Search::new(recording, types.clone(), options)?;
        let mut rows = Vec::new();
        for finding in search.by_ref() {
            let finding = match finding {
                Ok(finding) => finding,
                Err(error) => {
                    report.error(error)?;
                    continue;
                }
            };
            let mut row = wording::nan(&finding);
            row.rank = recording.process().rank.filter(|_| is_job);
            report.progress(row.index)?;
            if !matches!(finding.outcome, Outcome::Found(_)) {
                let is_fault = row.finding.is_fault();
                report.add(row)?;
                if is_fault && !is_exhaustive {
                    break;
                }
                continue;
            }
            let is_first = !report.tally.has_fault();
            report.count(&row);
            // Another rank may have an earlier one, so those of a job wait until all are known.
            if is_job {
                rows.push(row);
            } else {
                let remark = unjudged(&report, "earlier launch").filter(|_| is_first);
                if is_first {
                    add_growth(&mut row, recording);
                }
                first.get_or_insert((recording, row.clone()));
                list(row, remark, &mut report)?;
            }
            if !is_exhaustive {
                break;
            }
        }
        coverage.add(search.coverage());
        let moments = Moment::of_each(recording, &Vec::from_iter(rows.iter().map(Row::id)))?;
        hits.extend(rows.into_iter().zip(moments).map(|(row, moment)| Hit {
            row,
            moment,
            recording,
        }));
    }
    let first = list_in_order(hits, is_exhaustive, &mut report)?.or(first);

    if report.is_clean() {
        report.note(nothing_found(options, &report))?;
    }
    report.note(wording::coverage(coverage))?;
    report.say_the_rest(&options.selection)?;
    report.note(report.tally.text("clean"))?;
    if let Some((recording, row)) = first {
        if !is_exhaustive && has_launch_after(recording, &options.selection.launches, row.index) {
            report.note(format!(
                "the launches after {} were not searched; --all goes on",
                row.id()
            ))?;
        }
        let mut passed_on = Vec::from_iter(options.includes_infinities.then(|| "--inf".into()));
        passed_on.extend_from_slice(type_options);
        for line in wording::next_commands(recording, &row, &passed_on) {
            report.note(line)?;
        }
    }
    Ok(report.tally)
}

/// Gives the first.
fn list_in_order<'a, E>(
    mut hits: Vec<Hit<'a>>,
    is_exhaustive: bool,
    report: &mut Report<'_, E>,
) -> Result<Option<(&'a Recording, Row)>, E> {
    let have_one_clock = hits.iter().all(|hit| hit.host() == hits[0].host());
    // Ranks end one graph at nearly the same time, so there the order of its nodes decides.
    let mut graph_ends = HashMap::<u64, u64>::new();
    for hit in hits.iter().filter(|hit| hit.row.node.is_some()) {
        let end = graph_ends.entry(hit.row.index).or_insert(hit.moment.time);
        *end = hit.moment.time.min(*end);
    }
    let progress =
        |hit: &Hit<'_>| (!have_one_clock).then_some((hit.moment.step, hit.moment.collectives));
    hits.sort_by_key(|hit| match hit.row.node {
        Some(node) => (progress(hit), graph_ends[&hit.row.index], node),
        None => (progress(hit), hit.moment.time, 0),
    });
    let is_tied =
        |hit: &&Hit<'_>| hit.host() != hits[0].host() && progress(hit) == progress(&hits[0]);
    let tied = hits.iter().filter(is_tied).count();
    if tied > 0 {
        report.note(format!(
            "which rank was first is not known: {} on other machines wrote one in the same step, \
             after as many collectives",
            text::count(tied, "rank")
        ))?;
    }
    let later = if is_exhaustive { Vec::new() } else { hits.split_off(hits.len().min(1)) };
    let mut remark = unjudged(report, "launch");
    if let Some(hit) = hits.first_mut() {
        add_growth(&mut hit.row, hit.recording);
    }
    let first = hits.first().map(|hit| (hit.recording, hit.row.clone()));
    for hit in hits {
        list(hit.row, remark.take(), report)?;
    }
    if !later.is_empty() {
        let ranks = text::count(later.len(), "other rank");
        let when = if tied > 0 { "too" } else { "later" };
        report.note(format!("{ranks} wrote one {when}; --all lists them"))?;
    }
    Ok(first)
}

/// Damage is for the search to report, and here only leaves this out.
fn add_growth(row: &mut Row, recording: &Recording) {
    // A graph's earlier kernels have the same number.
    let last = row.index.checked_sub(row.node.is_none().into());
    if let Some(last) = last.filter(|_| recording.count(Counter::Annotated) > 0)
        && let Ok(magnitudes) = Magnitudes::of(recording, &(0..=last).into())
    {
        row.growth = magnitudes.growth().as_ref().map(wording::growth);
    }
}

fn list<E>(mut row: Row, remark: Option<String>, report: &mut Report<'_, E>) -> Result<(), E> {
    let lines = wording::nan_lines(&row, remark.as_deref());
    if let Some(remark) = remark {
        row = row.because(remark);
    }
    report.list(&row, lines)
}

/// The first NaN that is found need not be the first that was made.
fn unjudged<E>(report: &Report<'_, E>, noun: &str) -> Option<String> {
    let first = report.first_missed.as_ref()?;
    let count = text::count(report.tally.missed, noun);
    let rank = first.rank.map(|rank| format!(" of rank {rank}")).unwrap_or_default();
    Some(format!("{count} could not be judged, the first being {}{rank}", first.id()))
}

fn nothing_found<E>(options: &Options, report: &Report<'_, E>) -> String {
    let sought = if options.includes_infinities { "NaN or infinity" } else { "NaN" };
    let mut text = format!("no {sought} was found");
    let mut unseen = Vec::from_iter(unjudged(report, "launch"));
    let missing = report.tally.missing;
    if missing > 0 {
        unseen.push(format!("the recording lacks {}", text::count(missing, "launch")));
    }
    if !unseen.is_empty() {
        text += &format!(", but {}", unseen.join(", and "));
    }
    text
}
