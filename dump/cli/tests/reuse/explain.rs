//! `explain`: its rows, its status, and what it makes of a recording's gaps. The real tier has its findings.

use fatbin_fixtures::{path, read};
use serde_json::json;

use crate::cpu::{DIVIDE, recorded, saxpy};
use crate::forge::{SAXPY, address, bytes_of, saxpy_arguments, snapshot, words};
use crate::{Desk, column, fields, finding};

/// A launch of a kernel of `programs.cu` that changed nothing, by one thread.
fn program(name: &str) -> Desk {
    recorded(
        "machine/programs.fatbin",
        (name, &[(0, 8)]),
        &words(&[address(0)]),
        &[[&[0.0; 256]; 2]],
    )
}

#[test]
fn a_sound_program_is_clean_and_agrees_with_its_recording() {
    let desk = Desk::with("pipeline");
    let outcome = desk.dump("explain a --json").exits(0);
    assert_eq!(column(&outcome, "finding"), json!(["clean", "clean", "clean", "clean"]));
    assert_eq!(column(&outcome, "agrees"), json!([true, true, true, true]));
    assert_eq!(desk.dump("explain a").says("judged 4 of 4 launches; clean: 4").stdout, "");
}

#[test]
fn outputs_that_differ_from_the_recorded_ones_are_told() {
    let desk = saxpy(1, &[1.0], [&[1.0], &[4.0]]);
    assert_eq!(column(&desk.dump("explain a --json"), "agrees"), json!([false]));
    desk.dump("explain a").exits(2).prints("the CPU's outputs differ from the recorded ones");
}

#[test]
fn a_read_past_an_allocation_names_its_argument_and_shows_its_instructions() {
    let desk = saxpy(3, &[1.0, 1.0], [&[1.0; 3], &[3.0; 3]]);
    let row = finding(desk.dump("explain a --json"));
    assert_eq!(
        fields(&row, "finding block_index thread_index arg byte_offset source agrees"),
        json!(["out_of_bounds", [0, 0, 0], [0, 0, 0], 2, 8, null, null])
    );
    assert!(
        row["causes"][0]["code_offset"].as_u64().unwrap() < row["code_offset"].as_u64().unwrap()
    );
    let marked = format!(
        "> {:#06x}  {}",
        row["code_offset"].as_u64().unwrap(),
        row["instruction"].as_str().unwrap()
    );
    desk.dump("explain a").prints("just past the end of argument 2").prints(&marked);
}

#[test]
fn memory_outside_a_window_is_no_fault_and_what_is_inside_proves_a_launch_clean() {
    for (count, status, expected) in [(2, 0, "clean"), (3, 2, "inconclusive")] {
        let desk = Desk::forged(|forge| {
            forge.use_module(read("kernels/kernels.fatbin"), "fatbin");
            let kernel = forge.kernel(SAXPY.0, SAXPY.1, json!({}));
            forge.allocate(0, 1 << 20);
            let memory = snapshot([forge.windows(0, 1 << 20, &[(0, &bytes_of(&[0.0; 2]))])]);
            forge.launch(
                kernel,
                &saxpy_arguments(count, 2.0, address(0), address(0)),
                [&memory; 2],
                "",
            );
        });
        assert_eq!(
            column(&desk.dump("explain a --json").exits(status), "finding"),
            json!([expected])
        );
    }
}

#[test]
fn blocks_that_were_not_run_are_not_clean() {
    let desk = Desk::with("pipeline");
    desk.dump("explain a --launches 0 --blocks 0-").exits(0);
    desk.dump("explain a --launches 0 --blocks 1")
        .exits(2)
        .prints("nothing was found in 1 of its 2 blocks");
    desk.dump("explain a --launches 0 --blocks 9").exits(2).prints("in 0 of its 2 blocks");
    for set in ["3-1", "1.2", "x", "1,,2"] {
        desk.dump(&format!("explain a --blocks {set}")).exits(2).says("is not a block's number");
    }
}

#[test]
fn an_infinity_is_a_finding_only_when_asked_for() {
    let arguments = words(&[2, address(0), address(1), address(2)]);
    let memory: [[&[f32]; 2]; 3] =
        [[&[1.0, 5.0]; 2], [&[1.0, 0.0]; 2], [&[0.0; 2], &[1.0, f32::INFINITY]]];
    let desk = recorded("kernels/kernels.fatbin", DIVIDE, &arguments, &memory);
    desk.dump("explain a").exits(0);
    let row = finding(desk.dump("explain a --inf --json"));
    assert_eq!(
        fields(&row, "finding thread_index operands agrees"),
        json!(["nan", [0, 0, 0], [5.0, 0.0], true])
    );
}

#[test]
fn it_stops_at_the_first_finding_unless_all_are_wanted() {
    let desk = Desk::new();
    desk.script(
        "-o a --buffers full",
        "new x 128 0.0, new y 128 1.0, divide 4 x x y, saxpy 4 1.0 y x",
    );
    assert_eq!(column(&desk.dump("explain a --json").says("--all goes on"), "index"), json!([0]));
    let all = desk.dump("explain a --all").exits(1);
    all.prints("makes a NaN of 0.0 / 0.0")
        .prints("loads a NaN")
        .prints("= NaN, which launch 0 (divide) wrote");
}

#[test]
fn all_is_advised_only_where_it_would_go_on() {
    let script = "new x 128 0.0, new y 128 1.0, divide 4 x x y, saxpy 4 1.0 y x";
    let desk = Desk::new();
    desk.script("-o both --buffers full", script);
    desk.script("-o first --buffers full --launches 0", script);
    for command in ["nan", "explain"] {
        for (words, goes_on) in [("both", true), ("both --launches 0", false), ("first", false)] {
            let said = desk.dump(&format!("{command} {words}")).exits(1).stderr;
            assert_eq!(said.contains("--all goes on"), goes_on, "{command} {words}: {said}");
        }
    }
}

#[test]
fn a_value_that_the_host_changed_is_not_laid_to_an_earlier_launch() {
    let desk = Desk::new();
    desk.script(
        "-o a --buffers full",
        "new x 128 1.0, new y 128 1.0, saxpy 4 1.0 x y, set y+2 nan, saxpy 4 1.0 y x",
    );
    desk.dump("explain a")
        .exits(1)
        .prints("[2] of argument 2 = NaN, which a copy or the host wrote after launch 0");
}

#[test]
fn a_writer_is_found_among_the_nodes_of_a_graph() {
    let desk = Desk::new();
    desk.script(
        "-o a --buffers full",
        "new x 128 0.0, new y 128 1.0, capture, divide 4 x x y, saxpy 4 1.0 y x, end, replay",
    );
    desk.dump("explain a --launches 2.1").exits(1).prints("which launch 2.0 (divide) wrote");
}

#[test]
fn what_cannot_be_compiled_is_skipped_and_what_a_kernel_prints_is_shown() {
    let desk = Desk::with("pipeline");
    std::fs::write(desk.path("kernels.ptx"), read("kernels/kernels.ptx")).unwrap();
    desk.dump("explain a --module kernels.ptx --ptxas absent/ptxas").exits(2).prints("skipped");
    program("print").dump("explain a").says("printed: thread 0");
}

#[test]
fn nan_ends_with_the_command_that_explains_its_launch() {
    let desk = Desk::new();
    std::os::unix::fs::symlink(path("recordings/version-2"), desk.path("a")).unwrap();
    std::os::unix::fs::symlink(path("recordings/version-2-hash"), desk.path("hashes")).unwrap();
    let said = desk.dump("nan a").exits(1).stderr;
    let (_, command) = said.trim_end().rsplit_once("fatbin-dump ").unwrap();
    assert!(command.starts_with("explain ") && command.ends_with(" --launches 0"), "{command}");
    desk.dump(command).exits(1).prints("thread (4, 0, 0) makes a NaN of 0.0 / 0.0");
    desk.dump("nan hashes")
        .exits(1)
        .says("fatbin-dump run --buffers full")
        .says("fatbin-dump explain launch-0");
    desk.dump("explain hashes").exits(2).says("--buffers full");
}

#[test]
fn the_type_given_for_an_argument_counts_for_more_than_its_tensors() {
    let desk = Desk::new();
    std::os::unix::fs::symlink(path("recordings/version-2"), desk.path("a")).unwrap();
    let findings = |dtype| {
        column(&desk.dump(&format!("explain a --launches 0 --json --dtype {dtype}")), "finding")
    };
    assert_eq!(findings("i32"), json!(["nan"]));
    // As integers, the outputs differ: the sample's NaN has a CPU's bits.
    assert_eq!(findings("divide:3=i32"), json!(["inconclusive"]));
}

#[test]
fn launches_that_need_no_judging_are_only_counted() {
    let desk = Desk::new();
    desk.script(
        "-o a --buffers full",
        "new x 128 1.0, new y 128 1.0, capture, divide 4 x x y, saxpy 4 1.0 y x, end, replay",
    );
    assert_eq!(
        desk.dump("explain a").exits(0).says("2 launches: it was put into a graph").stdout,
        ""
    );
}

#[test]
fn the_types_that_nan_was_given_go_on_to_explain() {
    let desk = Desk::new();
    std::os::unix::fs::symlink(path("recordings/version-2"), desk.path("a")).unwrap();
    std::fs::write(desk.path("other.h"), "struct Other { int field; };").unwrap();
    let said = desk.dump("nan a --inf --dtype divide:3=bf16 --types other.h").exits(1).stderr;
    let given = " --launches 0 --inf '--dtype=divide:3=bf16' '--types=other.h'\n";
    assert!(said.ends_with(given), "{said}");
}
