//! How long the executor takes for PyTorch's kernels, against PyTorch's own operators for the CPU.

use fatbin_fixtures::bench::{median, spread, turns_of};
use serde::Deserialize;

/// In seconds.
#[derive(Deserialize)]
struct Turn {
    operator: String,
    cpu: f64,
    one: f64,
    two: f64,
    /// How many times as fast two cores were at work that shares nothing.
    control: f64,
}

/// Below this, the machine's two cores were halves of one.
const TWO_WHOLE_CORES: f64 = 1.8;

fn main() {
    let turns: Vec<Turn> = turns_of("against_cpu.py");
    for turns in turns.chunk_by(|a, b| a.operator == b.operator) {
        println!(
            "{}: {:.1} ms on one core, which is {} the CPU's time",
            turns[0].operator,
            1000.0 * median(turns.iter().map(|turn| turn.one)),
            spread(turns.iter().map(|turn| turn.one / turn.cpu)),
        );
        let (whole, halves): (Vec<_>, Vec<_>) =
            turns.iter().partition(|turn| turn.control >= TWO_WHOLE_CORES);
        for (turns, cores) in [(whole, "whole cores"), (halves, "halves of a core")] {
            if !turns.is_empty() {
                let gain = spread(turns.iter().map(|turn| turn.one / turn.two));
                println!("    two {cores} are {gain} as fast, in {} turns", turns.len());
            }
        }
    }
}
