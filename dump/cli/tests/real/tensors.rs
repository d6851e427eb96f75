//! What is recorded of real PyTorch's tensors, against what the script itself knows of them.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use fatbin_recording::read::{Launch, Recording};
use serde_json::{Value, json};

use crate::origins::{launches, without_buffer};
use crate::support::record_pytorch;

/// Checks each of the script's cases, and returns those whose tensors Python had to describe.
fn check_kinds_of_tensor(way: &str) -> Vec<Value> {
    let recorded = record_pytorch("--torch", &format!("kinds.py {way}"));
    let recording = Recording::open(&recorded.recording()).unwrap();
    let launches = launches(&recorded);
    let cases = recorded.outcome.rows();
    assert_eq!(cases.len(), 32);
    for case in &cases {
        let is_in_case =
            |launch: &&Launch| launch.origin.ranges.iter().any(|range| range.name == case["case"]);
        let launch = launches.iter().find(is_in_case).unwrap_or_else(|| panic!("{case}"));
        let operator = recording.operator(launch.origin.operator).unwrap().unwrap();
        assert_eq!(operator.name, case["op"]);
        let tensors: Vec<_> = operator.tensors.iter().map(without_buffer).collect();
        assert_eq!(json!(tensors), case["tensors"], "{}", case["case"]);
    }
    cases.iter().filter(|case| case["in_python"] == true).map(|case| case["case"].clone()).collect()
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn tensors_of_every_kind_are_described_and_only_rare_ones_in_python() {
    let rare =
        ["int8", "uint8", "complex32", "float8_e4m3fnuz", "float4_e2m1fn_x2", "bits8", "sparse"];
    assert_eq!(check_kinds_of_tensor("dlpack"), rare);
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn a_pytorch_without_dlpack_has_the_same_tensors_described_in_python() {
    assert_eq!(check_kinds_of_tensor("json").len(), 32);
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn a_pointer_to_a_freed_tensor_leads_to_nothing_even_in_a_new_segment() {
    let recorded = record_pytorch("--buffers hash", "stale.py");
    let recording = Recording::open(&recorded.recording()).unwrap();
    let snapshot = recording.snapshot(launches(&recorded)[0].head.before).unwrap().unwrap();
    let regions = snapshot.regions.iter().filter(|region| region.variable.is_none());
    let mut kept: Vec<_> = regions.map(|region| region.allocation.address).collect();
    kept.sort();
    assert_eq!(json!(kept), recorded.outcome.rows()[0]);
}
