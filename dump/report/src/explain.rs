//! The report of `explain`.

use std::cell::RefCell;

use fatbin_analysis::Verdict;
use fatbin_analysis::launch::Types;
use fatbin_recording::read::Recording;
use fatbin_replay::explain::{Options, Outcome, Search};

use crate::report::{Report, has_launch_after};
use crate::{Tally, Tell, wording};

/// Runs launches on the CPU with every check, up to the first finding or if it `is_exhaustive` to the end.
pub fn explain<E: From<fatbin_replay::Error>>(
    recording: &Recording,
    types: Types<'_>,
    options: &Options,
    is_exhaustive: bool,
    tell: Tell<'_, E>,
) -> Result<Tally, E> {
    let mut report = Report::new([recording], &options.launches, tell);
    let mut search = Search::new(recording, types, options)?;
    loop {
        let listener = RefCell::new((&mut report, Ok(())));
        let next = search.next(&|done, total| {
            let (report, told) = &mut *listener.borrow_mut();
            *told = report.progress_of(done, total);
            told.is_ok()
        });
        listener.into_inner().1?;
        let finding = match next {
            Ok(Some(finding)) => finding,
            Ok(None) => break,
            Err(error) => {
                report.error(error)?;
                continue;
            }
        };
        report.progress(finding.index)?;
        if let Outcome::Ran(run) = &finding.outcome {
            run.printed.lines().try_for_each(|line| report.note(format!("printed: {line}")))?;
        }
        let (row, mut lines) = wording::explained(&finding);
        // A long run of clean launches would bury the finding. JSON has them all.
        if row.finding == Verdict::Clean && !wording::disagrees(&finding.outcome) {
            lines.clear();
        }
        if row.finding == Verdict::Skipped && !row.is_missed() {
            lines.clear();
            report.sum_up_later(&row);
        }
        report.count(&row);
        report.list(&row, lines)?;
        if row.finding.is_fault() && !is_exhaustive {
            if has_launch_after(recording, &options.launches, finding.index) {
                report.note("the launches after it were not run; --all goes on".into())?;
            }
            break;
        }
    }
    report.sum_up(&options.launches.clone().into())?;
    Ok(report.tally)
}
