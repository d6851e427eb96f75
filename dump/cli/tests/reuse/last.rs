//! `--last`: the newest launches read as they do in a whole recording.

use serde_json::{Value, json};

use crate::support::churn::{disk_size, kill_after_wrapping};
use crate::{Desk, fields, finding};

const MIB: u64 = 1 << 20;

/// A row, without what differs from one run to the next.
fn steady(mut row: Value) -> Value {
    for name in ["process", "module", "thread", "stream", "context", "time"] {
        row.as_object_mut().unwrap().remove(name);
    }
    if let Some(kernels) = row["kernels"].as_array_mut() {
        *kernels = kernels.drain(..).map(steady).collect();
    }
    row
}

#[test]
fn what_is_kept_has_its_modules_allocations_and_graphs() {
    let program = "script new x 8 1, new y 8 1, new z 8 1, release z, capture, saxpy 8 1.0 x y, end, \
                   repeat 30000 sample 1 x, replay, scale y 2.0 8";
    let desk = Desk::new();
    desk.record("-o whole --driver good.so", program).exits(0);
    desk.record("-o last --driver good.so --last 1M", program).exits(0).says("dropped by --last");
    assert!((MIB / 2..=MIB).contains(&disk_size(&desk.recording("last"))));

    let rows = |name| desk.dump(&format!("show {name} --json --launches 29000-")).exits(0).rows();
    let [whole, last] =
        ["whole", "last"].map(|name| Vec::from_iter(rows(name).into_iter().map(steady)));
    assert!(whole.len() > 1000);
    whole.iter().zip(&last).for_each(|(whole, last)| assert_eq!(whole, last));
    assert_eq!(whole.len(), last.len());
    desk.dump("show last --launches 5").exits(1).says("--last has dropped the first");
}

#[test]
fn buffers_go_with_their_launches_and_catch_the_inputs_of_a_late_fault() {
    // Each launch leaves other bytes, so that no chunk serves two.
    let program = "script new x 4096 1, repeat 300 scale x 1.001 4096, fail 0 x";
    let desk = Desk::new();
    desk.record("-o a --driver good.so --last 1M --buffers full", program).exits(1);
    assert!(disk_size(&desk.recording("a")) <= MIB);
    assert_eq!(finding(desk.dump("crash a --json"))["index"], 300);
    let replayed = desk.dump("replay a --driver good.so --json").exits(1).rows();
    let (fault, before) = replayed.split_last().unwrap();
    assert_eq!(fields(fault, "index finding"), json!([300, "failed"]));
    assert!((20..60).contains(&before.len()), "{}", before.len());
    assert!(before.iter().all(|row| row["finding"] == "match"));
}

#[test]
fn a_launch_that_is_larger_than_the_room_loses_only_its_own_buffers() {
    let program = "script new x 1000000 1, new y 8 1, scramble x 500000 1, scramble x 500000 2, \
                   scale y 2.0 8";
    let desk = Desk::new();
    desk.record("-o a --driver good.so --last 1M --buffers full", program).exits(0);
    assert!(disk_size(&desk.recording("a")) <= MIB);
    desk.dump("replay a --driver good.so --launches 2").exits(0);
}

#[test]
fn memory_that_was_freed_in_the_part_that_was_dropped_is_still_stale() {
    for (start, end) in [
        ("release x", "scale x 2.0 8"),
        ("capture, scale x 2.0 8, end, release x, new y 8 1", "replay"),
    ] {
        let program = format!("script new x 8 1, {start}, repeat 30000 sample 1 0, {end}");
        let desk = Desk::new();
        desk.record("-o a --driver good.so --last 1M", &program).says("dropped by --last");
        let row = finding(desk.dump("hazards a --json"));
        assert_eq!(fields(&row, "finding buffer"), json!(["stale_pointer", "allocation 0"]));
        let first_kept = &desk.dump("show a --json").exits(0).rows()[0]["index"];
        assert_eq!(&row["freed"]["next_index"], first_kept);
    }
}

#[test]
fn a_graph_is_not_clean_for_having_lost_its_memory_to_a_free_that_is_forgotten() {
    // The driver hands out only the address that was freed last, so each round takes a new one.
    let frees = "new z 8 1, new w 8 1, release z, release w, ".repeat(1100);
    let program = format!(
        "script new x 8 1, capture, scale x 2.0 8, end, release x, new y 8 1, {frees}\
         repeat 30000 sample 1 0, replay"
    );
    let desk = Desk::new();
    desk.record("-o a --driver good.so --last 1M", &program);
    desk.dump("hazards a").exits(2);
}

#[test]
fn hazards_are_found_with_what_was_set_up_long_before() {
    let program = "script new x 8 1, stream 1, repeat 30000 sample 1 0, scale x 2.0 8, stream legacy, \
                   scale x 2.0 8";
    let desk = Desk::new();
    desk.record("-o a --driver good.so --last 1M", program).exits(0);
    assert_eq!(
        fields(&finding(desk.dump("hazards a --json")), "index other_index"),
        json!([30001, 30000])
    );
}

#[test]
fn a_kill_leaves_a_recording_that_opens() {
    kill_after_wrapping(6, &["--last 1M", "--last 1M --buffers full"], 4000);
}
