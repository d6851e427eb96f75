//! `nan` on real PyTorch. The NaNs come out of its kernels, except those of cuBLAS's products.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use fatbin_fixtures::executor;
use serde_json::{Value, json};

use crate::support::{column, record_computing, record_pytorch, record_torchrun};

/// Each result's NaN must be found at its operator's line, and each that is found there must have this
/// part of its place.
fn finds_each_result(options: &str, place: &str) {
    let computed = record_computing(options, "results.py computed", &[]);
    for (recorded, count) in [(computed, 24), (record_pytorch(options, "results.py planted"), 2)] {
        let mut found = recorded.command("nan --all --json").exits(1).rows();
        found.retain(|row| row["finding"] == "nan");
        let results = recorded.outcome.rows();
        assert_eq!(results.len(), count);
        for nan in results {
            let is_its_line =
                |frame: &Value| frame["function"] == "<lambda>" && frame["line"] == nan["line"];
            let there =
                found.iter().filter(|row| row["stack"].as_array().unwrap().iter().any(is_its_line));
            let mut places = Vec::from_iter(there.map(|row| &row[place]));
            places.dedup();
            assert_eq!(places, [&nan[place]], "run {options}: {nan}");
        }
    }
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn with_torch_each_operators_nan_is_found_at_its_position() {
    finds_each_result("--torch --buffers full", "position");
    finds_each_result("--torch --buffers hash", "position");
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn without_torch_each_operators_nan_is_found_at_its_element() {
    finds_each_result("--buffers full", "element");
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn none_is_invented_in_clean_data_of_mixed_precision() {
    for options in ["--buffers full", "--torch --buffers hash"] {
        let outcome = record_pytorch(options, "results.py clean").command("nan --all");
        outcome.exits(0).says("no NaN was found");
    }
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn a_deliberate_fill_and_a_neighbours_integers_are_not_the_cause() {
    let recorded = record_computing("--buffers full", "pitfalls.py", &[]);
    let outcome = recorded.command("nan").exits(1).says("on purpose");
    let expected = "has a NaN at element 389, and 1 in all; its inputs held none\n";
    assert!(outcome.stdout.ends_with(expected), "{}", outcome.stdout);
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn a_nan_is_found_beyond_a_pointer_that_is_only_read() {
    for options in ["--torch --buffers full", "--torch --buffers hash"] {
        let outcome = record_computing(options, "columns.py", &[]).command("nan").exits(1);
        outcome.prints("output float32[100] has a NaN at [70]");
    }
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn the_earliest_nan_of_a_torchrun_job_is_named() {
    let executor = executor();
    let computing = [("TEST_DRIVER_EXECUTOR", executor.to_str().unwrap())];
    let recorded = record_torchrun("--torch --buffers full", "pitfalls.py", &computing);
    let line = recorded.outcome.stdout.lines().next().unwrap();
    let outcome = recorded.command("nan").exits(1).says("1 other rank wrote one later");
    assert_eq!(
        outcome.stdout,
        format!(
            "rank 1, launch 1, aten::div, at pitfalls.py:{line} in <module>\n  \
             output float32[128, 128] has a NaN at [3, 5], and 1 in all; its inputs held none\n"
        )
    );
    // Each rank's NaN goes on into the next operator.
    assert_eq!(column(&recorded.command("nan --all --json").rows(), "/rank"), json!([1, 1, 0, 0]));
}
