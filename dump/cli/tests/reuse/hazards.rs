//! `hazards` on small programs, each beside its mended twin.

use fatbin_fixtures::{Outcome, path};
use serde_json::{Value, json};

use crate::{Desk, column, fields};

fn hazards(options: &str, program: &str) -> Outcome {
    let desk = Desk::new();
    // A stale pointer may well fault.
    desk.record(&format!("-o a --driver good.so {options}"), &format!("script {program}"));
    desk.dump("hazards a --json")
}

fn found(program: &str, names: &str) -> Value {
    hazards("", program).exits(1).rows().iter().map(|row| fields(row, names)).collect()
}

#[track_caller]
fn is_clean(program: &str) {
    assert!(hazards("", program).exits(0).says("no hazard").rows().is_empty());
}

const TWO: &str = "new x 8 1, new y 8 1";

#[test]
fn two_streams_race_unless_something_orders_them() {
    let race = |between: &str| format!("{TWO}, scale x 2.0 8, {between}, saxpy 8 1.0 x y");
    let names = "finding index arg writes other_index";
    assert_eq!(found(&race("stream 1"), names), json!([["unordered", 1, 2, false, 0]]));
    // An event stands only for the work before its record.
    let early = format!("{TWO}, record 0, scale x 2.0 8, stream 1, follow 0, saxpy 8 1.0 x y");
    assert_eq!(found(&early, "index"), json!([[1]]));
    for order in [
        "stream 1, after 0",
        "record 0, stream 2, follow 0, record 1, stream 1, follow 1",
        "sync, stream 1",
        "sync-all, stream 1",
        "record 0, await 0, stream 1",
        "record 0, thread poll 0, stream 1",
        "fetch y 1, stream 1",
        "new z 1 0, scale x 2.0 8, release z, stream 1",
    ] {
        is_clean(&race(order));
    }
}

#[test]
fn a_new_event_does_not_stand_for_the_work_of_the_one_whose_handle_it_has() {
    let work = "scale x 2.0 8, record 0, renew 0, stream 1, follow 0, saxpy 8 1.0 x y";
    let captured = format!("capture, stream 1, after 0, stream 0, {work}, stream 0, after 1, end");
    for work in [work, &captured] {
        let desk = Desk::new();
        let recorded = desk.record("-o a --driver good.so", &format!("script {TWO}, {work}"));
        assert_eq!(recorded.exits(0).stdout, "the same handle\n");
        let outcome = desk.dump("hazards a --json").exits(1);
        assert_eq!(column(&outcome, "finding"), json!(["unordered"]), "{work}");
    }
}

#[test]
fn the_default_streams_have_their_own_rules() {
    let pair = |first, second| {
        format!("{TWO}, stream {first}, scale x 2.0 8, stream {second}, scale x 2.0 8")
    };
    for (first, second) in [("legacy", "b0"), ("b0", "legacy"), ("own", "legacy"), ("own", "own")] {
        is_clean(&pair(first, second));
    }
    for (first, second) in [("legacy", "0"), ("0", "legacy"), ("b0", "b1"), ("own", "b0")] {
        assert_eq!(found(&pair(first, second), "finding"), json!([["unordered"]]));
    }
    let threads = format!("{TWO}, stream own, scale x 2.0 8, thread scale x 2.0 8");
    assert_eq!(found(&threads, "finding"), json!([["unordered"]]));
}

#[test]
fn a_race_is_claimed_only_where_the_accesses_are_shown_to_meet() {
    is_clean(&format!("{TWO}, new z 8 1, saxpy 8 1.0 x y, stream 1, saxpy 8 1.0 x z"));
    is_clean(&format!("{TWO}, memset x 1 4, stream 1, memset x+4 1 4"));
    let copies = format!("{TWO}, memset x 1 5, stream 1, copy y x+4 4");
    assert_eq!(found(&copies, "call index"), json!([["cuMemcpyDtoDAsync_v2", null]]));
    for doubtful in [
        "scale x 2.0 4, stream 1, scale x+4 2.0 4",
        // Kernels that signal through memory are meant to run side by side.
        "meet x y, stream 1, meet y x",
    ] {
        let outcome = hazards("", &format!("{TWO}, {doubtful}")).exits(2);
        assert_eq!(column(&outcome, "finding"), json!(["inconclusive"]), "{doubtful}");
    }
    // It may return once the bytes are staged.
    let staged = hazards("", &format!("{TWO}, set x 2, scale x 2.0 8")).exits(1).rows();
    assert_eq!(staged[0]["other"]["call"], "cuMemcpyHtoD_v2");
    let signalled = format!("{TWO}, scale x 2.0 8, callback, stream 1, scale x 2.0 8");
    assert!(hazards("", &signalled).exits(2).says("1 callbacks").rows().is_empty());
}

#[test]
fn a_free_in_a_streams_order_must_follow_the_uses_in_others() {
    let program =
        |wait| format!("take x 8, stream 1, after 0, scale x 2.0 8, stream 0, {wait}drop x");
    assert_eq!(found(&program(""), "call other_index"), json!([["cuMemFreeAsync", 0]]));
    is_clean(&program("after 1, "));
    let unborn = "take x 8, stream 1, scale x 2.0 8";
    assert_eq!(hazards("", unborn).exits(1).rows()[0]["other"]["call"], "cuMemAllocAsync");
}

#[test]
fn branches_of_a_capture_race_as_streams_do() {
    let program = |wait| {
        format!(
            "{TWO}, capture, stream 1, after 0, scale x 2.0 8, stream 0, {wait}saxpy 8 1.0 x y, \
             after 1, end, replay"
        )
    };
    assert_eq!(found(&program(""), "captured index other_index"), json!([[true, 1, 0]]));
    is_clean(&program("after 1, "));
    let replayed = format!(
        "{TWO}, capture, scale y 2.0 8, scale x 2.0 8, end, replay, stream 1, memset x 0 1"
    );
    assert_eq!(hazards("", &replayed).exits(1).rows()[0]["other"]["node"], 1);
}

#[test]
fn freed_memory_is_found_in_a_launch_and_in_a_graph() {
    let names = "finding index node arg buffer";
    let launch = format!("{TWO}, release x, saxpy 8 1.0 x y");
    assert_eq!(found(&launch, names), json!([["stale_pointer", 0, null, 2, "allocation 0"]]));

    let graph =
        |work, then| format!("{TWO}, capture, {work}, end, replay, {then}, replay, replay, exit");
    let kernels = "scale y 2.0 8, saxpy 8 1.0 x y, scale x 2.0 8";
    let rows = hazards("", &graph(kernels, "release x")).exits(1).rows();
    assert_eq!(rows.len(), 1);
    assert_eq!(fields(&rows[0], "index node arg count"), json!([4, 1, 2, 2]));
    assert_eq!([&rows[0]["allocated"]["next_index"], &rows[0]["freed"]["next_index"]], [0, 4]);
    let copy = graph("copy y x 8", "release x");
    assert_eq!(found(&copy, names), json!([["stale_pointer", 1, null, null, "allocation 0"]]));
    is_clean(&graph(kernels, "new z 8 1, release z"));
    is_clean(&format!("{TWO}, capture, take z 8, scale z 2.0 8, drop z, end, replay, replay"));
}

#[test]
fn a_filter_neither_makes_a_hazard_nor_lets_the_recording_grow() {
    let program = format!(
        "script {TWO}, scale x 2.0 8, scale y 2.0 8, repeat 50000 time, sync, stream 1, scale x 2.0 8"
    );
    let desk = Desk::new();
    desk.record("-o a --driver good.so --launches 0,2", &program).exits(0);
    desk.dump("hazards a").exits(0);
    assert!(desk.recording("a").join("events.bin").metadata().unwrap().len() < 1 << 20);
}

#[test]
fn an_older_recording_is_told_what_it_lacks() {
    let older = path("recordings/version-2");
    for command in ["hazards", "crash"] {
        let line = format!("{command} {}", older.display());
        Desk::new().dump(&line).exits(2).says("has no waits, events or copies");
    }
}

#[test]
fn it_agrees_with_brute_force_on_random_programs() {
    assert!(crate::support::orders::check(0..40).iter().all(|&count| count > 200));
}
