//! `nan`: the first launch that wrote a NaN.

use std::path::PathBuf;

use anyhow::Result;
use fatbin::types::Scalar;
use fatbin_console::{Console, KernelFilter, TypesOption, text};
use fatbin_recording::LaunchSet;
use fatbin_recording::format::Counter;

use crate::compare::{self, Leaf, Route, Tally, View};
use crate::findings::{Finding, Report, Row};
use crate::scene::{Scene, skip};
use crate::typing::{Pointee, Typing};
use crate::{npy, recordings};

#[derive(clap::Args)]
pub struct Args {
    /// The folder given to `run`, or one recording in it
    dir: PathBuf,
    /// Look for infinities too
    #[arg(long)]
    inf: bool,
    /// The element type of buffers whose type is unknown or guessed, or of one argument of the
    /// kernels that match a regular expression; may be repeated
    #[arg(long, value_name = "[KERNEL:ARG=]TYPE", value_parser = parse_dtype)]
    dtype: Vec<Dtype>,
    /// Only these launches, such as 7, 10-20, 100- or 3,9-12
    #[arg(long, value_name = "SET")]
    launches: Option<LaunchSet>,
    #[command(flatten)]
    types: TypesOption,
}

#[derive(Clone)]
struct Dtype {
    place: Option<(KernelFilter, usize)>,
    scalar: Scalar,
}

fn parse_dtype(text: &str) -> Result<Dtype, String> {
    let Some((place, name)) = text.rsplit_once('=') else {
        return Ok(Dtype { place: None, scalar: npy::parse_dtype(text)? });
    };
    let (kernel, argument) = place.rsplit_once(':').ok_or("expected KERNEL:ARG=TYPE")?;
    let kernel = kernel.parse::<KernelFilter>().map_err(|error| error.to_string())?;
    let argument =
        argument.parse().map_err(|_| format!("`{argument}` is not the number of an argument"))?;
    Ok(Dtype { place: Some((kernel, argument)), scalar: npy::parse_dtype(name)? })
}

/// The buffers that launches changed, and the kernels that ran unseen.
#[derive(Default)]
struct Coverage {
    judged: u64,
    guessed: u64,
    unknown: u64,
    in_graphs: u64,
}

pub fn run(args: &Args, console: &Console) -> Result<()> {
    let recording = recordings::with_bytes(&args.dir)?;
    let (mut typing, mut launches) =
        (Typing::new(&recording, &args.types, console)?, recording.launches()?);
    let (set, mut report, mut coverage) =
        (args.launches.clone().unwrap_or_default(), Report::new(console), Coverage::default());
    while let Some(launch) = launches.next_in(&set)? {
        console.progress(
            &recording.folder().display(),
            launch.head.index,
            recording.count(Counter::Seen),
        );
        coverage.in_graphs = coverage.in_graphs.saturating_add(launch.graph_kernels.unwrap_or(0));
        let row = Scene::new(&recording, &launch, launches.state(), &mut typing)
            .and_then(|scene| args.judge(&scene, &mut coverage));
        match row.or_else(|error| Row::skipped(&launch, error)) {
            Ok(row) if row.finding == Finding::Nan => {
                report.search(row)?;
                break;
            }
            Ok(row) => report.search(row)?,
            Err(error) => console.error(format_args!("{error:#}")),
        }
    }
    if console.is_clean() && coverage.judged > 0 {
        console.note(if args.inf { "no NaN or infinity was found" } else { "no NaN was found" });
    }
    let Coverage { judged, guessed, unknown, in_graphs } = coverage;
    console.note(format_args!(
        "{} judged, {guessed} of them on a guessed type; {unknown} of unknown type not judged; \
         {} ran inside graphs, out of sight",
        text::count(judged, "changed buffer"),
        text::count(in_graphs, "launch"),
    ));
    report.finish()
}

impl Args {
    fn retype(&self, kernel: &str, route: &Route, known: Option<Pointee>) -> Option<Pointee> {
        let given = |dtype: &Dtype| Pointee { ty: dtype.scalar.into(), is_guess: false };
        let is_here = |(filter, index): &(KernelFilter, usize)| {
            route.is_direct()
                && route.argument().is_some_and(|place| place.0 == *index)
                && filter.matches(kernel)
        };
        let named =
            self.dtype.iter().rfind(|dtype| dtype.place.as_ref().is_some_and(is_here)).map(given);
        let is_sure = |known: &Pointee| {
            !known.is_guess
                && compare::Element::of(&known.ty).is_some_and(|element| element.is_understood())
        };
        let general = self.dtype.iter().rfind(|dtype| dtype.place.is_none()).map(given);
        named.or(known.clone().filter(is_sure)).or(general).or(known)
    }

    fn is_sought(&self, leaf: &Leaf, element: &[u8]) -> bool {
        compare::float(leaf.read(element))
            .is_some_and(|value| value.is_nan() || self.inf && value.is_infinite())
    }

    fn judge(&self, scene: &Scene<'_>, coverage: &mut Coverage) -> Result<Row> {
        scene.check_ran()?;
        let Some(after) = &scene.after else { return skip("its outputs were not recorded") };
        let (mut before, mut after) = (scene.stored(&scene.before), scene.stored(after));
        let views = compare::views_with(scene, &|route, known| {
            self.retype(scene.launch.name().unwrap_or_default(), route, known)
        })?;
        let (mut found, mut written, mut read) = (None, Vec::new(), Vec::new());
        for view in &views {
            if compare::is_changed(view, &mut before, &mut after)? {
                written.push(view)
            } else {
                read.push(view)
            }
        }
        for view in &written {
            let (mut tally, is_understood) = (Tally::default(), view.element.is_understood());
            coverage.judged += u64::from(is_understood);
            coverage.guessed += u64::from(is_understood && view.is_guess);
            coverage.unknown += u64::from(!is_understood);
            if view.element.ty.is_some() {
                compare::walk(
                    [(&mut before, view), (&mut after, view)],
                    |[old, new]| old != new,
                    |index, [old, new]| {
                        tally.add(index, &view.element, [old, new], |leaf| {
                            leaf.bytes(old) != leaf.bytes(new) && self.is_sought(leaf, new)
                        });
                    },
                )?;
            }
            found = found
                .or(Row::of(scene.launch, Finding::Nan, view, tally)
                    .map(|row| (row, view.is_guess)));
        }
        let Some((row, is_guess)) = found else {
            if !written.is_empty() && !written.iter().any(|view| view.element.is_understood()) {
                return skip("what it wrote is of unknown type; pass --dtype");
            }
            let gap =
                scene.before.gaps.first().map(|_| "only a part of its memory was recorded".into());
            return Ok(Row { reason: gap, ..Row::new(scene.launch, Finding::Match) });
        };

        let input = self
            .in_arguments(scene)
            .map_or_else(|| self.first_in(scene, &read), |place| Ok(Some(place)))?;
        let mut reason = match (&input, self.first_in(scene, &written)?) {
            (Some(place), _) => format!("its inputs already held one, in {place}"),
            (None, Some(place)) => {
                format!("its inputs held none, unless it reads {place}, which may be stale")
            }
            (None, None) => "its inputs held none".into(),
        };
        if input.is_none()
            && read.iter().any(|view| view.element.ty.is_none() && view.route.argument().is_some())
        {
            reason += "; some inputs are of unknown type";
        }
        if is_guess {
            reason += "; the element type is a guess";
        }
        Ok(Row { expected: None, in_inputs: Some(input.is_some()), ..row }.because(reason))
    }

    /// The first argument that is, or has a member that is, such a value.
    fn in_arguments(&self, scene: &Scene<'_>) -> Option<String> {
        let index =
            scene.description.params.iter().zip(scene.arguments).position(|(param, argument)| {
                let element = param
                    .ty
                    .as_ref()
                    .and_then(compare::Element::of)
                    .filter(|element| element.stride == argument.bytes.len());
                element.is_some_and(|element| {
                    element.leaves.iter().any(|leaf| self.is_sought(leaf, &argument.bytes))
                })
            });
        index.map(|index| format!("the value of argument {index}"))
    }

    /// The first place in these views that held such a value before the launch.
    fn first_in(&self, scene: &Scene<'_>, views: &[&View]) -> Result<Option<String>> {
        let mut before = scene.stored(&scene.before);
        for view in views
            .iter()
            .filter(|view| view.element.ty.is_some() && view.part == compare::Part::Elements)
        {
            let mut tally = Tally::default();
            compare::walk(
                [(&mut before, view)],
                |_| true,
                |index, [old]| {
                    tally.add(index, &view.element, [old, old], |leaf| self.is_sought(leaf, old));
                },
            )?;
            if let Some(first) = tally.first {
                return Ok(Some(format!("{}, element {}", view.route, first.element)));
            }
        }
        Ok(None)
    }
}
