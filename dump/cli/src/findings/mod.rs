//! The rows of `replay`, `diff` and `nan`.

mod report;

use anyhow::Result;
use fatbin::types::Value;
use fatbin_console::{json, text};
use fatbin_recording::read::Launch;
use serde::{Deserialize, Serialize};

pub use self::report::{Counts, Report};
use crate::compare::{Route, Tally, View};
use crate::rows::Exact;
use crate::scene::Skip;

const NAME_WIDTH: usize = 60;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    #[default]
    Match,
    Kernel,
    Configuration,
    Inputs,
    Outputs,
    Nan,
    Failed,
    Skipped,
    Inconclusive,
}

impl Finding {
    fn is_judged(self) -> bool {
        !matches!(self, Self::Skipped | Self::Inconclusive)
    }

    pub fn is_fault(self) -> bool {
        self.is_judged() && self != Self::Match
    }

    fn words(self) -> &'static str {
        match self {
            Self::Match => "match",
            Self::Kernel => "another kernel",
            Self::Configuration => "another configuration",
            Self::Inputs => "inputs differ",
            Self::Outputs => "outputs differ",
            Self::Nan => "not finite",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::Inconclusive => "inconclusive",
        }
    }
}

#[derive(Clone, Default, Serialize)]
pub struct Row {
    pub index: u64,
    pub kernel: Option<String>,
    pub finding: Finding,
    pub arg: Option<usize>,
    pub at: Option<usize>,
    pub element: Option<i64>,
    pub expected: Option<Exact>,
    pub actual: Option<Exact>,
    pub count: Option<u64>,
    pub total: Option<u64>,
    pub reason: Option<String>,
    /// The way to the memory, in words.
    pub buffer: Option<String>,
    #[serde(rename = "type")]
    pub ty: Option<String>,
    /// In a compound element, the offset of the value.
    pub member: Option<usize>,
    pub max_absolute_error: Option<f64>,
    pub max_relative_error: Option<f64>,
    pub relocated: Option<bool>,
    pub varies: Option<bool>,
    pub milliseconds: Option<f32>,
    pub in_inputs: Option<bool>,
}

/// A row as it is printed. This is what crosses from a worker, so no number is parsed again.
#[derive(Serialize, Deserialize)]
pub struct Line {
    index: u64,
    pub finding: Finding,
    pub text: String,
    json: String,
}

impl Row {
    pub fn new(launch: &Launch, finding: Finding) -> Self {
        Self {
            index: launch.head.index,
            kernel: launch.name().map(String::from),
            finding,
            ..Self::default()
        }
    }

    /// The row for a tally that counted something.
    pub fn of(launch: &Launch, finding: Finding, view: &View, tally: Tally) -> Option<Self> {
        let first = tally.first?;
        Some(Self {
            element: Some(first.element),
            expected: Some(Exact(first.expected)),
            actual: Some(Exact(first.actual)),
            count: Some(tally.count),
            total: Some(view.len()),
            ty: view.element.ty.as_ref().map(|ty| ty.name().into()),
            member: (view.element.leaves.len() > 1).then_some(first.member),
            max_absolute_error: tally.max_absolute,
            max_relative_error: tally.max_relative,
            ..Self::new(launch, finding).in_buffer(&view.route)
        })
    }

    /// The row for a launch that was skipped. Any other error stays one.
    pub fn skipped(launch: &Launch, error: anyhow::Error) -> Result<Self> {
        match error.downcast() {
            Ok(Skip(reason)) => Ok(Self::new(launch, Finding::Skipped).because(reason)),
            Err(error) => Err(error.context(format!("launch {}", launch.head.index))),
        }
    }

    pub fn because(self, reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..self }
    }

    pub fn in_buffer(self, route: &Route) -> Self {
        let (arg, at) = route.argument().unzip();
        Self { arg, at, buffer: Some(route.to_string()), ..self }
    }

    pub fn in_argument(self, arg: usize, at: usize, values: [Value; 2]) -> Self {
        let [expected, actual] = values.map(|value| Some(Exact(value)));
        Self { arg: Some(arg), at: Some(at), expected, actual, ..self }
    }

    pub fn line(self) -> Line {
        let (text, json) = (self.text(), json::to_string(&self));
        Line { index: self.index, finding: self.finding, text, json }
    }

    /// The memory or the argument that it is about, in words.
    pub fn place(&self) -> String {
        let mut place = match (&self.buffer, self.arg.zip(self.at)) {
            (Some(buffer), _) => buffer.clone(),
            (None, Some((arg, 0))) => format!("the value of argument {arg}"),
            (None, Some((arg, at))) => format!("the value of argument {arg} @{at}"),
            (None, None) => String::new(),
        };
        place.extend(self.element.map(|element| format!(", {} {element}", self.unit())));
        place.extend(self.member.map(|member| format!(" @{member}")));
        place
    }

    fn unit(&self) -> &'static str {
        if self.ty.is_some() { "element" } else { "byte" }
    }

    fn text(&self) -> String {
        let name =
            self.kernel.as_deref().map(|name| format!(" {}", short_name(name))).unwrap_or_default();
        let head = format!("launch {}{name}: {}", self.index, self.finding.words());
        let (mut place, unit) = (self.place(), self.unit());
        place.extend(self.ty.as_ref().map(|ty| format!(" ({ty})")));
        place.extend(self.actual.map(|actual| format!(" is {}", actual.0)));
        place.extend(self.expected.map(|expected| format!(", expected {}", expected.0)));
        let share = |(count, total)| {
            format!(
                "{count} of {} ({:.2}%)",
                text::count(total, unit),
                100.0 * count as f64 / total as f64
            )
        };
        let details = [
            Some(place).filter(|place| !place.is_empty()),
            self.count.zip(self.total).map(share),
            self.max_absolute_error.map(|error| format!("largest absolute error {error:.3e}")),
            self.max_relative_error.map(|error| format!("largest relative error {error:.3e}")),
            self.reason.clone(),
            self.varies.map(|varies| {
                if varies {
                    "the outputs vary from run to run"
                } else {
                    "each run gave the same outputs"
                }
                .into()
            }),
            self.milliseconds.map(|time| format!("median {time:.3} ms")),
        ];
        let details = details.into_iter().flatten().collect::<Vec<_>>().join("; ");
        if details.is_empty() { head } else { format!("{head}: {details}") }
    }
}

/// A kernel's name as a person would say it.
pub fn short_name(symbol: &str) -> String {
    let description = fatbin::Kernel::new(symbol, fatbin::Signature::default()).describe();
    text::shorten(description.function().unwrap_or(symbol), NAME_WIDTH).into()
}
