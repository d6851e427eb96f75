use fatbin_fixtures::{Outcome, run};
use serde_json::{Value, json};

use crate::{Desk, floats};

/// Exports the recording as C, and builds it.
fn build(desk: &Desk, options: &str) {
    desk.dump(&format!("export a --format c -o c {options}")).exits(0);
    run(desk.command("make", "-C c").arg("CFLAGS=-O1 -Wall -Werror")).exits(0);
}

fn reproduce(desk: &Desk, words: &str) -> Outcome {
    run(desk
        .command(desk.path("c/reproducer"), &format!("TEST_DRIVER_BASE=0x300000000000 {words}"))
        .current_dir(desk.path("c")))
}

#[test]
fn the_reproducer_passes_and_fails_on_the_wrong_driver() {
    let desk = Desk::with("pipeline");
    build(&desk, "");
    reproduce(&desk, "../good.so").exits(0).prints("passed");
    reproduce(&desk, "../wrong.so")
        .exits(1)
        .prints("launch 2: argument 3, element 5 is 174.25, expected 173.75; 1 of 32 differ");
    reproduce(&desk, "../wrong.so 0 0.5").exits(0);
    desk.dump("export a --format c -o c").exits(2).says("not empty");
}

#[test]
fn the_reproducer_covers_attributes_tensor_maps_and_nans() {
    for scenario in ["forms", "tensor-map", "nan", "kinds"] {
        let desk = Desk::with(scenario);
        build(&desk, "");
        reproduce(&desk, "../good.so").exits(0);
    }
}

#[test]
fn a_launch_that_killed_its_program_can_be_reproduced() {
    let desk = Desk::new();
    assert!(!desk.record("-o a --driver good.so --buffers full", "die 9").status.success());
    desk.dump("replay a --driver good.so")
        .exits(1)
        .prints("launch 1 fail: failed: the driver crashed");
    build(&desk, "--launches 1");
    assert_eq!(reproduce(&desk, "../good.so").status.code(), None);
}

#[test]
fn zluda_gets_its_layout() {
    let desk = Desk::with("pipeline");
    desk.dump("export a --format zluda -o z").exits(0);
    let saxpy = desk.path("z/client/0002__Z5saxpyifPKfPf");
    let text = |name| std::fs::read_to_string(saxpy.join(name)).unwrap();
    assert_eq!(text("launch.txt"), "1\n1\n1\n64\n1\n1\n65536\n");
    assert!(
        text("module.ptx").contains(".entry _Z5saxpyifPKfPf")
            && text("module.ptx") == text("../module_0000.ptx")
    );
    assert_eq!(floats(&saxpy.join("pre/arg_001")), [3.0]);
    let [before, after] =
        ["pre", "post"].map(|when| floats(&saxpy.join(when).join("arg_003.buffer")));
    assert_eq!((before.len(), before[5], after[5]), (32, 137.0, 173.75));
    assert_eq!(
        floats(&desk.path("z/client/0000__Z5apply6Params/pre/arg_000.at_8"))[..2],
        [1.0, 2.0]
    );
}

#[test]
fn zluda_gets_a_cubin_where_there_is_no_ptx() {
    let desk = Desk::with("loaders");
    desk.dump("export a --format zluda -o z --launches 1").exits(0);
    assert!(
        std::fs::read(desk.path("z/client/0001_scale/module.cubin"))
            .unwrap()
            .starts_with(b"\x7fELF")
    );
}

#[test]
fn perfetto_gets_a_track_for_each_stream() {
    let desk = Desk::new();
    desk.record("-o a --driver good.so", "forms").exits(0);
    desk.dump("export a --format perfetto -o trace.json --launches 0-2").exits(0);
    let trace: Value =
        serde_json::from_slice(&std::fs::read(desk.path("trace.json")).unwrap()).unwrap();
    let launches =
        trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["cat"] == "launch");
    let seen: Value = launches
        .map(|event| json!([event["name"], event["tid"], event["args"]["arguments"][1]]))
        .collect();
    assert_eq!(seen, json!([["scale", 1, "2.0"], ["scale", 2, "3.0"], ["scale", 2, "4.0"]]));
}
