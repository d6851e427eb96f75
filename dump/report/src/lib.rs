//! Puts the results of `fatbin-analysis` and `fatbin-replay` into rows and words. The command and
//! the Python package both get their answers here, so those cannot differ. It prints nothing.
//!
//! | Part | Gives |
//! |---|---|
//! | [`wording`] | A row for each finding, and a sentence for each cause |
//! | [`show`] | The row of a launch |
//! | [`nan`], [`diff`], [`replay`], [`explain`], [`export`] | All that the commands of those names report, as [`Update`]s |
//! | [`crash`], [`hazards`] | The rows of those commands |

#![forbid(unsafe_code)]

mod blocks;
mod crash;
mod diff;
mod dtype;
mod explain;
mod export;
mod hazards;
mod layers;
mod nan;
mod page;
mod replay;
mod report;
mod selection;
pub mod show;
mod tally;
pub mod wording;

pub use self::blocks::BlockSet;
pub use self::crash::crash;
pub use self::diff::diff;
pub use self::dtype::{GivenDtype, parse_dtype, type_options};
pub use self::explain::explain;
pub use self::export::{Export, export};
pub use self::hazards::{HazardReport, hazards};
pub use self::layers::diff_by_layer;
pub use self::nan::nan;
pub use self::page::Page;
pub use self::replay::replay;
pub use self::report::{Tell, Update};
pub use self::selection::why_empty;
pub use self::tally::Tally;
pub use self::wording::{Row, unavailable};
