//! Hashes that our kernel takes, with the executor to run it, against those taken on the host.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use fatbin_fixtures::{client, executor, run};
use fatbin_recording::read::Recording;
use serde_json::{Value, json};

use crate::support::counts::Counts;
use crate::support::{Recorded, column, dump, has_note, record, record_program, record_with};

const XYZ: &str = "new x 40000 3, set x+1 5, new y 40000 1, new z 40000 0";
/// The bytes of the variables in the kernels' module.
const VARIABLES: u64 = 4;
const PATIENT: &str = "--sync-timeout 600";
const ON_HOST: &str = "hashed on the host";

fn computed(options: &str, scenario: &str) -> (Recorded, Counts) {
    Counts::of(|variables| {
        let executor = executor();
        let computing = [("TEST_DRIVER_EXECUTOR", executor.to_str().unwrap())];
        let recorded = record_program(
            &format!("{options} {PATIENT}"),
            &client(scenario),
            &[variables, &computing].concat(),
        );
        assert!(!recorded.has_notice(ON_HOST));
        recorded
    })
}

fn script(options: &str, program: &str) -> (Recorded, Counts) {
    computed(options, &format!("script {XYZ}, {program}"))
}

/// For each launch or step, before it and after, the hashes of its chunks.
fn hashes(recorded: &Recorded) -> Vec<Vec<[u8; 32]>> {
    let recording = Recording::open(&recorded.recording()).unwrap();
    let (mut launches, mut buffers) = (recording.launches(), recording.buffers());
    let mut all = Vec::new();
    while let Some(launch) = launches.next_in(&Default::default()).unwrap() {
        let steps = launch.steps.iter().flat_map(|step| [step.before, step.after]);
        for position in [launch.head.before, launch.head.after].into_iter().chain(steps) {
            let regions = recording.snapshot(position).unwrap().unwrap_or_default().regions;
            let pieces = regions.iter().flat_map(|region| region.pieces());
            all.push(pieces.map(|piece| buffers.entry(piece.number).unwrap().hash).collect());
        }
    }
    all
}

fn answer(recorded: &Recorded, line: &str) -> (Option<i32>, Vec<Value>) {
    let outcome = recorded.command(line);
    (outcome.status.code(), outcome.rows())
}

/// Both ways must give the same hashes and the same answer. It gives the GPU's recording.
#[track_caller]
fn both_ways(options: &str, program: &str) -> (Recorded, Counts) {
    let (on_device, counts) = script(&format!("--buffers hash {options}"), program);
    let (on_host, _) = script(&format!("--buffers hash --hash-on host {options}"), program);
    assert!(hashes(&on_host).iter().any(|hashes| !hashes.is_empty()));
    assert_eq!(hashes(&on_device), hashes(&on_host), "{program}");
    assert_eq!(answer(&on_device, "nan --all --json"), answer(&on_host, "nan --all --json"));
    (on_device, counts)
}

#[test]
fn the_host_neither_waits_nor_copies_and_each_chunk_is_read_once_for_each_launch() {
    let program = "repeat 5 saxpy 40000 2. x y, divide 8 z z y";
    let (recorded, counts) = both_ways("", program);
    let (_, alone) = script("", program);
    assert_eq!((counts.waits, counts.copied), (alone.waits, alone.copied));
    // Only what is new to a launch is read before it too: x and y, and then z.
    assert_eq!(counts.read, 160_000 * (2 + 5 * 2 + 1 + 2) + VARIABLES * (1 + 6));
    assert_eq!(column(&recorded.rows(), "/index"), json!([0, 1, 2, 3, 4, 5]));
    assert_eq!(column(&recorded.command("nan --json").exits(1).rows(), "/index"), json!([5]));
}

#[test]
fn whatever_changes_memory_between_two_launches_is_seen() {
    for change in [
        "memset y+39999 7 1",
        "copy y+20000 x 2",
        "set y+5 9",
        "stream 1, after 0, scale y 2. 8, print y, stream 0",
        "thread scale y 2. 8",
        "capture, scale y 2. 8, memset y+9 4 1, end, replay",
    ] {
        both_ways("", &format!("saxpy 8 2. x y, print x, {change}, saxpy 8 2. x y"));
    }
    let graph =
        "capture, saxpy 8 2. x z, scale y 2. 8, end, saxpy 8 2. x y, replay, saxpy 8 2. x y";
    both_ways("--kernel saxpy --graphs whole", graph);
    both_ways("--last 64M", "saxpy 8 2. x y, saxpy 8 2. x y");
    both_ways("--kernel saxpy", "saxpy 8 2. x y, scale y 2. 8, saxpy 8 2. x y");
    both_ways("", "pooled p 64 1, scale p 2. 8, free p, pooled q 64 5, scale q 2. 8");
}

#[test]
fn pointers_in_buffers_are_followed_or_else_the_launch_says_so() {
    // The host copies one table, and the kernel's name tells of the other.
    for program in ["set x y, scale x 1. 0", "set y+20 x, copy z y+20 2, gather 1 z y"] {
        let (recorded, _) = both_ways("", program);
        assert!(hashes(&recorded)[0].len() >= 6, "{program}");
    }
    // Only the GPU sees this table.
    let (recorded, _) = script("--buffers hash", "set z y, copy x z 2, scale x 1. 0");
    assert!(has_note(&recorded.rows()[0], "seem to point into 1 more"));
}

#[test]
fn a_kernel_that_waits_for_a_later_one_has_its_hashes_and_holds_nothing_up() {
    let program = "new a 1 0, new b 1 0, meet a b, stream 1, meet b a";
    let (recorded, counts) = script("--buffers hash", program);
    let rows = recorded.rows();
    assert_eq!(column(&rows, "/completion"), json!(["CUDA_SUCCESS", "CUDA_SUCCESS"]));
    assert!(rows.iter().all(|row| has_note(row, "overlapped other work")), "{rows:?}");
    assert_eq!(counts.waits, script("", program).1.waits);
}

#[test]
fn a_fault_is_put_down_to_its_own_launch() {
    let (recorded, _) = script("--buffers hash", "scale x 2. 8, fail 0 x, scale y 2. 8");
    let completions = column(&recorded.rows(), "/completion");
    assert_eq!(completions, json!(["CUDA_SUCCESS", "CUDA_ERROR_ILLEGAL_ADDRESS", null]));
    // With work on two streams, either could have made it.
    let (recorded, _) = script("--buffers hash", "scale x 2. 8, stream 1, fail 0 y");
    assert!(!column(&recorded.rows(), "/completion")[0].to_string().contains("ERROR"));
}

#[test]
fn programs_that_capture_free_and_unmap_beside_launches_run_as_they_do_alone() {
    let executor = executor();
    let computing = [("TEST_DRIVER_EXECUTOR", executor.to_str().unwrap())];
    for scenario in [
        "capture",
        "odd-captures",
        "kinds",
        "lifetimes",
        "foreign-pool",
        "unreadable-mappings",
        "graph-memory",
        "graph-chain",
        "green",
        "opened-twice",
        "nccl 3",
        "chain",
    ] {
        for buffers in ["hash", "full"] {
            eprintln!("{scenario} with {buffers}");
            let recorded =
                record_with(&format!("--buffers {buffers} {PATIENT}"), scenario, &computing);
            assert_eq!(recorded.said("bug in the interposer") + recorded.said("sync-timeout"), 0);
        }
    }
}

#[test]
fn full_buffers_copy_only_the_chunks_that_are_new() {
    let program = "repeat 5 saxpy 8 2. x y";
    let (sifted, counts) = script("--buffers full", program);
    let (copied, all) = script("--buffers full --hash-on host", program);
    assert_eq!(all.copied, 5 * 2 * (2 * 160_000 + VARIABLES));
    // Both at first, and then the first chunk of y after each launch.
    assert_eq!(counts.copied, 2 * 160_000 + VARIABLES + 5 * 65536);
    assert_eq!(hashes(&sifted), hashes(&copied));
    assert_eq!(sifted.floats(4, 3, "post")[..3], [31.0, 51.0, 31.0]);
    let (hashed, _) = script("--buffers hash", program);
    run(dump("diff").arg(hashed.output()).arg(sifted.output())).exits(0);
}

#[test]
fn where_the_trial_fails_memory_is_copied_and_run_says_so() {
    let program = "saxpy 8 2. x y, divide 8 z z y";
    // With no executor, our kernel computes nothing.
    let copied = record("--buffers hash", &format!("script {XYZ}, {program}"));
    assert!(copied.has_notice("were not the host's"));
    let large = record("--buffers hash", "script new w 20000000 1, repeat 3 scale w 2. 8");
    assert_eq!([copied.said(ON_HOST), large.said(ON_HOST)], [0, 1]);
    assert_eq!(hashes(&copied), hashes(&script("--buffers hash", program).0));
}

#[test]
fn explain_finds_our_kernels_clean() {
    let fatbin = fatbin_fixtures::path("../dump/digest/kernels/digest.fatbin");
    let (recorded, _) = computed("--buffers full", &format!("own-kernels {}", fatbin.display()));
    let outcome = recorded.command("explain --all --json").exits(0);
    assert_eq!(column(&outcome.rows(), "/finding"), json!(["clean", "clean"]));
    assert_eq!(column(&outcome.rows(), "/agrees"), json!([true, true]));
    // A slot holds integers beside its floats, and some of those look like NaNs.
    recorded.command("explain --dtype f32").exits(1).prints("stores the NaN in element [17]");
}
