//! The NaN search, diff, crash, hazards, replay, explain and export.

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use fatbin_analysis::launch::Types;
use fatbin_analysis::{find, nan};
use fatbin_replay::Supervisor;
use fatbin_report::{BlockSet, Export, GivenDtype, Page, Tally, Tell, Update};
use fatbin_text::text::printable;
use fatbin_text::{KernelFilter, UserTypes};
use pyo3::prelude::*;

use crate::options::{self, Filters};
use crate::report::{Collector, Report};
use crate::task::{self, Interest};

/// The hidden command of `fatbin-dump` that serves a [`Supervisor`].
const REPLAY_WORKER: &str = "replay-worker";

/// How many rows and notes an error repeats.
const CAUSES_SHOWN: usize = 10;

#[pyfunction]
pub fn find_nan(
    py: Python<'_>,
    folder: PathBuf,
    types: Vec<PathBuf>,
    launches: Filters,
    kernel: Option<&str>,
    all_and_inf: (bool, bool),
    dtypes: Vec<String>,
) -> PyResult<Report> {
    let (is_exhaustive, includes_infinities) = all_and_inf;
    let selection = launches.selection()?;
    let kernel: Option<KernelFilter> = options::optional("kernel", kernel)?;
    let dtypes: Vec<GivenDtype> = options::each("dtype", &dtypes)?;
    judge(py, move |collector, tell| {
        let recordings = [find::one(&folder)?];
        let given = fatbin_report::type_options(&dtypes, types.iter().map(PathBuf::as_path));
        let dtypes = GivenDtype::together(&dtypes);
        let mut options = nan::Options { selection, kernels: None, includes_infinities, dtypes };
        if let Some(filter) = kernel {
            options.kernels = Some(Box::new(move |name| filter.matches(name)));
        }
        collector.with_types(&types, |types| {
            fatbin_report::nan(&recordings, types, &options, &given, is_exhaustive, tell)
        })
    })
}

#[pyfunction]
pub fn diff(
    py: Python<'_>,
    folders: (PathBuf, PathBuf),
    types: Vec<PathBuf>,
    launches: Filters,
    tolerance: (f64, f64),
    by: &str,
) -> PyResult<Report> {
    let is_by_layer = match by {
        "launch" => false,
        "layer" => true,
        _ => return Err(options::bad_value("by", r#"expected "launch" or "layer""#)),
    };
    let options = fatbin_analysis::diff::Options {
        selection: launches.selection()?,
        tolerance: options::tolerance(tolerance)?,
    };
    judge(py, move |collector, tell| {
        let pairs = [[find::one(&folders.0)?, find::one(&folders.1)?]];
        if is_by_layer {
            return fatbin_report::diff_by_layer(&pairs, &options, tell);
        }
        collector.with_types(&types, |types| fatbin_report::diff(&pairs, types, &options, tell))
    })
}

#[pyfunction]
pub fn crash(
    py: Python<'_>,
    folder: PathBuf,
    types: Vec<PathBuf>,
    core: Option<PathBuf>,
) -> PyResult<Report> {
    task::run(py, move |_| {
        let (recording, collector) = (find::one(&folder)?, Collector::default());
        let find = |types: Types<'_>| Ok(fatbin_report::crash(&recording, types, core.as_deref())?);
        let row = collector.with_types(&types, find)?;
        collector.worded_row(&row, &row.lines);
        let has_gaps = !row.is_finding() && !row.is_clean;
        row.lines.iter().filter(|_| has_gaps).for_each(|line| collector.note(line));
        Ok(Report { has_gaps, ..collector.take() })
    })
}

#[pyfunction]
pub fn hazards(
    py: Python<'_>,
    folder: PathBuf,
    types: Vec<PathBuf>,
    launches: Filters,
    lists_repeats: bool,
) -> PyResult<Report> {
    let options =
        fatbin_analysis::hazards::Options { selection: launches.selection()?, lists_repeats };
    task::run(py, move |interest| {
        let (recording, collector) = (find::one(&folder)?, Collector::default());
        let found = collector.with_types(&types, |types| {
            fatbin_report::hazards(&recording, types, &options, &mut |_| interest.check())
        })?;
        found.rows.iter().for_each(|row| collector.worded_row(row, &row.lines));
        found.notes.iter().for_each(|note| collector.note(note));
        let has_gaps = found.has_gaps && !found.rows.iter().any(|row| row.is_certain());
        Ok(Report { has_gaps, ..collector.take() })
    })
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct ReplayOptions {
    launches: Filters,
    cpu: bool,
    ptxas: Option<PathBuf>,
    driver: Option<PathBuf>,
    device: i32,
    module: Option<PathBuf>,
    repeat: Option<NonZeroU32>,
    relocate: bool,
    collectives: bool,
    timeout: f64,
    tolerance: (f64, f64),
}

/// `command` is `fatbin-dump`, which is the worker process.
#[pyfunction]
pub fn replay(
    py: Python<'_>,
    folder: PathBuf,
    types: Vec<PathBuf>,
    command: PathBuf,
    options: ReplayOptions,
) -> PyResult<Report> {
    let timeout = Duration::try_from_secs_f64(options.timeout).ok().filter(|it| !it.is_zero());
    let selection = options.launches.selection()?;
    let mut options = fatbin_replay::Options {
        on_cpu: options.cpu,
        ptxas: options.ptxas,
        driver: options.driver,
        device: options.device,
        module: options.module,
        repeat: options.repeat,
        relocates: options.relocate,
        runs_collectives: options.collectives,
        timeout: timeout.ok_or_else(|| options::bad_value("timeout", "expected some seconds"))?,
        tolerance: options::tolerance(options.tolerance)?,
        ..fatbin_replay::Options::default()
    };
    judge(py, move |_, tell| {
        let recording = find::one_with_memory(&folder)?;
        options.launches = selection.resolve(&recording);
        // A worker that could not read them would look like one that crashed.
        UserTypes::load(&types).map_err(anyhow::Error::msg)?;
        let mut arguments = vec![OsString::from(REPLAY_WORKER)];
        for path in types {
            arguments.extend(["--types".into(), path.into()]);
        }
        fatbin_report::replay(&Supervisor::new(command, arguments), &recording, &options, tell)
    })
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct ExplainOptions {
    launches: Filters,
    blocks: Option<String>,
    all: bool,
    inf: bool,
    dtypes: Vec<String>,
    module: Option<PathBuf>,
    ptxas: Option<PathBuf>,
}

#[pyfunction]
pub fn explain(
    py: Python<'_>,
    folder: PathBuf,
    types: Vec<PathBuf>,
    options: ExplainOptions,
) -> PyResult<Report> {
    let is_exhaustive = options.all;
    let blocks: Option<BlockSet> = options::optional("blocks", options.blocks.as_deref())?;
    let selection = options.launches.selection()?;
    let dtypes: Vec<GivenDtype> = options::each("dtype", &options.dtypes)?;
    judge(py, move |collector, tell| {
        let recording = find::one_with_memory(&folder)?;
        let options = fatbin_replay::explain::Options {
            launches: selection.resolve(&recording),
            blocks: blocks.map(|set| set.0),
            includes_infinities: options.inf,
            dtypes: GivenDtype::together(&dtypes),
            ptxas: options.ptxas,
            module: options.module,
        };
        collector.with_types(&types, |types| {
            fatbin_report::explain(&recording, types, &options, is_exhaustive, tell)
        })
    })
}

/// Gives the number of launches that it wrote.
#[pyfunction]
pub fn export(
    py: Python<'_>,
    folder: PathBuf,
    types: Vec<PathBuf>,
    launches: Filters,
    format: &str,
    output: PathBuf,
    against_and_values: (Option<PathBuf>, bool),
) -> PyResult<(u64, Report)> {
    let (against, has_values) = against_and_values;
    let selection = launches.selection()?;
    if format != "html" && (against.is_some() || has_values) {
        return Err(options::bad_value("format", r#"against and values need "html""#));
    }
    let choose: fn(Page<'_>) -> Export<'_> = match format {
        "c" => |page| Export::Reproducer(page.recording),
        "zluda" => |page| Export::Zluda(page.recording),
        "perfetto" => |page| Export::Trace(std::slice::from_ref(page.recording)),
        "html" => |page| Export::Page(page),
        _ => {
            return Err(options::bad_value(
                "format",
                r#"expected "c", "zluda", "perfetto" or "html""#,
            ));
        }
    };
    let needs_memory = matches!(format, "c" | "zluda");
    let is_page = format == "html";
    task::run(py, move |interest| {
        let recording =
            if needs_memory { find::one_with_memory(&folder)? } else { find::one(&folder)? };
        let against = against.as_deref().map(find::one).transpose()?;
        let page = Page { recording: &recording, against: against.as_ref(), has_values };
        let collector = Collector::default();
        let tell = &mut |update: Update<'_>| {
            // An export takes no answer from its listener. Unwinding removes what it has written.
            if collect(update, &collector, interest).is_err() {
                std::panic::resume_unwind(Box::new(()));
            }
        };
        let count = collector.with_types(&types, |types| {
            Ok(fatbin_report::export(choose(page), selection, &output, types, tell)?)
        })?;
        let mut report = collector.take();
        require_some(count, "exported", &report)?;
        // A page says itself what it leaves out.
        report.has_gaps = !is_page && !report.notes.is_empty();
        Ok((count, report))
    })
}

/// Collects the findings of some work.
fn judge(
    py: Python<'_>,
    work: impl FnOnce(&Collector, Tell<'_, anyhow::Error>) -> Result<Tally> + Send + 'static,
) -> PyResult<Report> {
    task::run(py, move |interest| {
        let collector = Collector::default();
        let tally = work(&collector, &mut |update| collect(update, &collector, interest))?;
        let mut report = collector.take();
        // Launches that are inconclusive are rows, and warn.
        require_some(tally.judged() + tally.inconclusive(), "judged", &report)?;
        report.has_gaps = tally.has_gaps() && !tally.has_fault();
        Ok(report)
    })
}

/// An empty result must not pass for a clean one.
fn require_some(launches: u64, verb: &str, report: &Report) -> Result<()> {
    if launches > 0 || report.error_count > 0 {
        return Ok(());
    }
    let causes =
        report.texts.iter().chain(&report.notes).take(CAUSES_SHOWN).map(|note| format!("\n{note}"));
    bail!("no launch could be {verb}{}", causes.collect::<String>())
}

fn collect(update: Update<'_>, collector: &Collector, interest: &Interest) -> Result<()> {
    match update {
        Update::Row { row, lines } => {
            let lines = if lines.is_empty() { vec![row.text()] } else { lines };
            collector.worded_row(row, &lines);
        }
        Update::Note(note) => collector.note(note),
        Update::Contains(memory) => collector.report().texts.push(printable(&memory).into()),
        Update::Error(error) => collector.error(error),
        Update::Progress { .. } => {}
    }
    interest.check()
}
