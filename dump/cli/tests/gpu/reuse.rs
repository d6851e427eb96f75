//! Replay, side by side, `diff`, `nan` and the C reproducer, on the system's driver.

use std::path::Path;
use std::process::Command;

use fatbin_fixtures::{Outcome, client, run, wrong_driver};
use serde_json::{Value, json};

fn command(folder: &Path, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fatbin-dump"));
    command.current_dir(folder).args(line.split(' '));
    command
}

fn dump(folder: &Path, line: &str) -> Outcome {
    run(&mut command(folder, line))
}

fn record(folder: &Path, name: &str, scenario: &str) {
    run(command(folder, &format!("run -o {name} --buffers full --")).args(client(scenario)))
        .exits(0);
}

/// The launch, finding, argument and element of each row that is no match.
fn findings(outcome: &Outcome) -> Value {
    let rows = outcome.rows().into_iter().filter(|row| row["finding"] != "match");
    rows.map(|row| json!([row["index"], row["finding"], row["arg"], row["element"]])).collect()
}

#[test]
#[ignore = "GPU tier: run `cargo gpu`"]
fn a_pipeline_replays_equal() {
    let folder = tempfile::tempdir().unwrap();
    record(folder.path(), "a", "pipeline");
    for line in ["replay a --json", "replay a --json --relocate", "replay a --json --repeat 3"] {
        assert_eq!(findings(&dump(folder.path(), line).exits(0).says("judged 4 of 4")), json!([]));
    }
}

#[test]
#[ignore = "GPU tier: run `cargo gpu`"]
fn a_second_driver_is_judged_against_the_gpu() {
    let folder = tempfile::tempdir().unwrap();
    let side_by_side = |name: &str, driver: &Path| {
        let mut command =
            command(folder.path(), &format!("run -o {name} --buffers full --side-by-side"));
        run(command.arg(driver).arg("--").args(client("pipeline"))).exits(0)
    };
    let (_, system) = fatbin_driver::open_real_driver(None).unwrap();
    side_by_side("same", &system).says("judged 4 of 4 launches; match: 4");
    side_by_side("a", &wrong_driver())
        .says("launch 2 saxpy: outputs differ: argument 3, element 5 ");
    let outcome =
        run(command(folder.path(), "replay a --json --driver").arg(wrong_driver())).exits(1);
    assert_eq!(findings(&outcome), json!([[2, "outputs", 3, 5]]));
}

#[test]
#[ignore = "GPU tier: run `cargo gpu`"]
fn diff_finds_a_changed_input_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    for (name, scenario) in [("a", "pipeline"), ("again", "pipeline"), ("changed", "pipeline 77")] {
        record(folder.path(), name, scenario);
    }
    dump(folder.path(), "diff a again").exits(0).says("judged 4 of 4");
    assert_eq!(
        findings(&dump(folder.path(), "diff a changed --json").exits(1)),
        json!([[2, "inputs", 2, 3]])
    );
}

#[test]
#[ignore = "GPU tier: run `cargo gpu`"]
fn the_first_nan_is_found() {
    let folder = tempfile::tempdir().unwrap();
    record(folder.path(), "a", "nan");
    assert_eq!(findings(&dump(folder.path(), "nan a --json").exits(1)), json!([[2, "nan", 3, 3]]));
}

#[test]
#[ignore = "GPU tier: run `cargo gpu`"]
fn the_reproducer_builds_and_passes() {
    let folder = tempfile::tempdir().unwrap();
    record(folder.path(), "a", "pipeline");
    dump(folder.path(), "export a --format c -o c").exits(0);
    let make = || {
        let mut command = Command::new("make");
        command.current_dir(folder.path().join("c")).arg("run");
        command
    };
    run(&mut make()).exits(0).prints("passed");
    run(make().env("DRIVER", wrong_driver())).exits(2).prints("argument 3, element 5");
}
