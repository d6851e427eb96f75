//! What the checks of `explain` cost: time against plain execution, and memory against a tensor's size.

#[path = "../tests/support/mod.rs"]
mod support;

use fatbin_fixtures::bench::{cost, spread, turns_of};
use serde::Deserialize;

/// In seconds.
#[derive(Deserialize)]
struct Turn {
    operator: String,
    plain: f64,
    checked: f64,
}

fn main() {
    let turns: Vec<Turn> = turns_of("with_checks.py");
    for turns in turns.chunk_by(|a, b| a.operator == b.operator) {
        let ratios = spread(turns.iter().map(|turn| turn.checked / turn.plain));
        println!("{}: with every check, {ratios} the time", turns[0].operator);
    }

    for mebibytes in [1, 2560] {
        let line = format!("few_rows.py {mebibytes}");
        let recorded =
            support::record_computing("--torch --buffers full --max-buffer 3G", &line, &[]);
        let cost = cost(support::dump("explain").arg(recorded.output()));
        println!(
            "eight rows of a table of {mebibytes} MiB: {:.0} MiB, {:.1} s",
            cost.mebibytes, cost.seconds
        );
    }
}
