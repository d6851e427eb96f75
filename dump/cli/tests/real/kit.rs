//! The packed GPU kit, outside the checkout, with real PyTorch over the test driver.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::process::Command;

use fatbin_fixtures::{Outcome, pytorch_python, run, test_driver};
use serde_json::Value;

use crate::support::kit::pack;

/// What a run of the kit printed and left.
struct Ran {
    outcome: Outcome,
    rows: Vec<Value>,
    /// The names in its archive, a line each.
    evidence: String,
}

impl Ran {
    fn row(&self, part: &str, check: &str) -> &Value {
        let row = self.rows.iter().find(|row| row["part"] == part && row["check"] == check);
        row.unwrap_or_else(|| panic!("there is no {part}/{check} in:\n{}", self.outcome.stdout))
    }
}

/// Runs a new kit with none of cargo's variables, and with this one.
fn run_kit(words: &str, variable: &str, value: &str) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    let mut command = Command::new(pack(&folder.path().join("kit")));
    // The time limit is for a GPU machine, and a busy one for CI must not trip it.
    command.args(["out", "--seconds", "6000"]).args(words.split(' '));
    command.current_dir(&folder).env_clear().env("PATH", "/usr/bin:/bin");
    command.env("HOME", folder.path()).env("PYTHON", pytorch_python());
    command.env("LD_LIBRARY_PATH", test_driver().parent().unwrap());
    let outcome = run(command.env("KIT_TEST_DRIVER", "1").env(variable, value));

    let read = |name| std::fs::read_to_string(out.join(name)).unwrap_or_default();
    assert_eq!(read("report.txt"), outcome.stdout, "{}", outcome.stderr);
    let lines = read("report.jsonl");
    let rows = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let evidence = run(Command::new("tar").arg("-tf").arg(out.join("evidence.tar.gz"))).success();
    Ran { outcome, rows, evidence }
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn it_passes_with_pytorch_and_says_what_the_machine_lacks() {
    let ran = run_kit("torch cupy doctor", "TEST_DRIVER_QUIRKS", "");
    let failures: Vec<_> = ran.rows.iter().filter(|row| row["status"] == "fail").collect();
    assert!(failures.is_empty(), "{failures:#?}");
    assert_eq!(ran.row("doctor", "stuck-stream")["status"], "pass");
    assert_eq!(ran.rows.last().unwrap()["check"], "unreadable-memory");
    let checks = "alone output-arguments output-torch output-buffers output-whole-graphs count \
                  arguments complete replay graphs diff time";
    for check in checks.split(' ') {
        assert_eq!(ran.row("torch", check)["status"], "pass");
    }
    // Its graph has two kernels, and each of three steps launches it.
    assert_eq!(ran.row("torch", "graphs")["stepped"], 2 * 3);
    assert!(ran.row("torch", "count")["profiler"].as_u64().unwrap() > 50);
    assert!(ran.row("torch", "replay")["findings"]["match"].as_u64().unwrap() > 50);
    assert!(ran.evidence.contains("evidence/logs/torch-alone.txt"), "{}", ran.evidence);
    assert!(!ran.evidence.contains("recordings"), "{}", ran.evidence);
    let outcome = ran.outcome.exits(0).prints("skip  cupy/all: this Python has no cupy");
    outcome.prints(" 0 failed, 2 skipped").says("send out/evidence.tar.gz");
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn it_fails_over_a_driver_that_misbehaves() {
    let ran = run_kit("doctor", "TEST_DRIVER_QUIRKS", "whole-extra");
    assert_eq!(ran.row("doctor", "extra-buffer")["status"], "fail");
    ran.outcome.exits(1).prints("FAIL  doctor/extra-buffer").prints(" 1 failed");
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn full_a_failed_row_leaves_the_other_rows_and_its_recording() {
    // Only a replay makes this call.
    let ran = run_kit("triton --jobs 2", "TEST_DRIVER_FAIL", "cuMemcpyHtoD_v2=1");
    assert_eq!(ran.row("triton", "replay")["status"], "fail");
    for check in ["alone", "output-buffers", "count", "diff"] {
        assert_eq!(ran.row("triton", check)["status"], "pass");
    }
    assert_eq!(ran.row("triton", "count")["profiler"], 3);
    let is_kept = |name: &str| name.contains("/triton-buffers/") && name.ends_with("events.bin");
    assert!(ran.evidence.lines().any(is_kept), "{}", ran.evidence);
    ran.outcome.exits(1).prints(" 1 failed");
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn full_it_replays_on_the_cpu_what_the_driver_computed() {
    let executor = fatbin_fixtures::executor();
    let ran = run_kit("triton --jobs 2", "TEST_DRIVER_EXECUTOR", executor.to_str().unwrap());
    assert_eq!(ran.row("triton", "cpu")["status"], "pass");
    assert_eq!(ran.row("triton", "cpu")["findings"], serde_json::json!({"match": 3}));
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn full_it_finds_the_planted_nans() {
    let ran = run_kit("guide --jobs 2", "TEST_DRIVER_QUIRKS", "");
    for check in ["eager", "nvtx", "capture-range", "expandable-segments", "in-graph"] {
        assert_eq!(ran.row("guide", check)["status"], "pass", "{}", ran.outcome.stdout);
    }
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn full_it_tries_and_measures_our_hashing_kernel() {
    let executor = fatbin_fixtures::executor();
    let ran = run_kit("hashing", "TEST_DRIVER_EXECUTOR", executor.to_str().unwrap());
    for check in ["kernel", "step"] {
        assert!(ran.row("hashing", check)["ratio"].as_f64().unwrap() > 0.0);
    }
    ran.outcome.exits(0).prints("4 passed");
    // Without the executor the kernel computes nothing.
    run_kit("hashing", "TEST_DRIVER_QUIRKS", "").outcome.exits(1).prints("were not the host's");
}
