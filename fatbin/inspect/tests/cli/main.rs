//! The command as its users run it, on the committed fixtures.

mod commands;
mod inputs;

use std::process::Command;

use fatbin_fixtures::{Outcome, run};

/// The command, to be run among the fixtures.
fn command(line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fatbin-inspect"));
    command
        .args(line.split_whitespace())
        .current_dir(fatbin_fixtures::path("built"))
        .env_remove("COLUMNS");
    command
}

fn inspect(line: &str) -> Outcome {
    run(&mut command(line))
}

/// One field of every row, joined with spaces.
fn column(outcome: &Outcome, field: &str) -> String {
    let cell = |row: &serde_json::Value| {
        row[field].as_str().map_or_else(|| row[field].to_string(), String::from)
    };
    outcome.rows().iter().map(cell).collect::<Vec<_>>().join(" ")
}
