//! `diff`: the first launch where two recordings part.

use std::path::PathBuf;

use anyhow::Result;
use fatbin_console::{Console, TypesOption, text};
use fatbin_driver::{Code, abi};
use fatbin_recording::format::Counter;
use fatbin_recording::read::Launch;
use fatbin_recording::{LaunchSet, values};

use crate::compare::{Tolerance, runs};
use crate::findings::{Finding, Report, Row, short_name};
use crate::recordings;
use crate::scene::Scene;
use crate::typing::Typing;

#[derive(clap::Args)]
pub struct Args {
    /// The recording whose values are expected
    dir_a: PathBuf,
    /// The recording to compare with it
    dir_b: PathBuf,
    /// Only these launches, such as 7, 10-20, 100- or 3,9-12
    #[arg(long, value_name = "SET")]
    launches: Option<LaunchSet>,
    /// Exit with 1 also if a launch is inconclusive or skipped
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    tolerance: Tolerance,
    #[command(flatten)]
    types: TypesOption,
}

pub fn run(args: &Args, console: &Console) -> Result<()> {
    let (a, b) = (recordings::one(&args.dir_a)?, recordings::one(&args.dir_b)?);
    let (mut typing_a, mut typing_b) =
        (Typing::new(&a, &args.types, console)?, Typing::new(&b, &args.types, console)?);
    let (mut launches_a, mut launches_b) = (a.launches()?, b.launches()?);
    let (set, mut report) = (args.launches.clone().unwrap_or_default(), Report::new(console));
    let (mut next_a, mut next_b) = (launches_a.next_in(&set)?, launches_b.next_in(&set)?);
    while let Some(index) = next_a.iter().chain(&next_b).map(|launch| launch.head.index).min() {
        console.progress(&a.folder().display(), index, a.count(Counter::Seen));
        let [first, second] = [&mut next_a, &mut next_b]
            .map(|next| next.take_if(|launch| launch.head.index == index));
        let row = match (&first, &second) {
            (Some(first), Some(second)) => match call(first, second) {
                Some(row) => row,
                None => Scene::new(&a, first, launches_a.state(), &mut typing_a)
                    .and_then(|scene| {
                        runs::compare(
                            [&scene, &Scene::new(&b, second, launches_b.state(), &mut typing_b)?],
                            args.tolerance,
                        )
                    })
                    .or_else(|error| Row::skipped(first, error))
                    .map(|row| {
                        ending(first, second).filter(|_| !row.finding.is_fault()).unwrap_or(row)
                    })?,
            },
            (Some(only), None) => alone(only, "second", b.count(Counter::Seen)),
            (None, Some(only)) => alone(only, "first", a.count(Counter::Seen)),
            (None, None) => unreachable!("one of them has this number"),
        };
        let is_last = row.finding.is_fault();
        report.search(row)?;
        if is_last {
            break;
        }
        if first.is_some() {
            next_a = launches_a.next_in(&set)?;
        }
        if second.is_some() {
            next_b = launches_b.next_in(&set)?;
        }
    }
    let unjudged = report.unjudged();
    report.finish()?;
    if unjudged > 0 && console.is_clean() {
        let doubt =
            format!("no difference is sure, but {} may differ", text::count(unjudged, "launch"));
        match args.strict {
            true => console.finding(),
            false => console.note(format_args!("{doubt}; --strict makes that a finding")),
        }
    }
    Ok(())
}

/// A launch that the other recording lacks. Its process made `seen` launches.
fn alone(launch: &Launch, other: &str, seen: u64) -> Row {
    match launch.head.index < seen {
        true => {
            Row::new(launch, Finding::Skipped).because(format!("the {other} recording left it out"))
        }
        false => Row::new(launch, Finding::Kernel)
            .because(format!("the {other} program made no more launches")),
    }
}

/// A difference in what was launched, or in how.
fn call(a: &Launch, b: &Launch) -> Option<Row> {
    let differ = |finding, reason: String| Some(Row::new(a, finding).because(reason));
    if a.name() != b.name() || a.kernel.is_some() != b.kernel.is_some() {
        let name = b.name().map_or(b.api().into(), |name| format!("{} ({name})", short_name(name)));
        return differ(Finding::Kernel, format!("the second recording has {name}"));
    }
    let sizes = |launch: &Launch| {
        Some(
            launch
                .arguments
                .as_ref()?
                .iter()
                .map(|argument| argument.bytes.len())
                .collect::<Vec<_>>(),
        )
    };
    if let Some((first, second)) = sizes(a).zip(sizes(b)).filter(|sizes| sizes.0 != sizes.1) {
        return differ(
            Finding::Kernel,
            format!("the sizes of its parameters are {second:?}, expected {first:?}"),
        );
    }
    let (first, second) =
        configuration(a).into_iter().zip(configuration(b)).find(|pair| pair.0 != pair.1)?;
    differ(Finding::Configuration, format!("{} is {}, expected {}", first.0, second.1, first.1))
}

fn configuration(launch: &Launch) -> [(&'static str, String); 6] {
    let shared = launch.attributes.iter().filter(|attribute| !abi::attribute_is_local(attribute.0));
    let mut attributes: Vec<_> =
        shared.map(|(id, value)| format!("{id}={}", values::hex(value))).collect();
    attributes.sort();
    [
        ("the grid", format!("{:?}", launch.head.grid)),
        ("the block", format!("{:?}", launch.head.block)),
        ("dynamic shared memory", launch.head.shared.to_string()),
        ("the cluster", launch.cluster().map_or("none".into(), |cluster| format!("{cluster:?}"))),
        ("the list of attributes", format!("[{}]", attributes.join(", "))),
        ("the graph's kernel count", text::or_dash(launch.graph_kernels)),
    ]
}

/// A difference in how the launch ended. A wait that timed out says nothing about that.
fn ending(a: &Launch, b: &Launch) -> Option<Row> {
    let completion =
        |launch: &Launch| launch.head.completion.filter(|&code| Code(code) != Code::NOT_READY);
    let ends = if a.head.result == b.head.result {
        [Some(completion(a)?), Some(completion(b)?)]
    } else {
        [a.head.result, b.head.result]
    };
    let [first, second] =
        ends.map(|end| end.map_or("the end of the process".into(), |code| Code(code).to_string()));
    (first != second).then(|| {
        Row::new(a, Finding::Failed).because(format!("it led to {second}, expected {first}"))
    })
}
