//! `diff` on runs that made different numbers of launches.

use serde_json::json;

use crate::forge::Forge;
use crate::{Desk, fields};

/// What Triton's `do_bench` does for one kernel once it has an estimate: `z` clears the cache, and
/// each `|` is an event that takes the time.
fn measured(kernel: &str, repeats: usize) -> String {
    format!("z|{kernel}|").repeat(repeats)
}

/// A launch for each letter. The last has this argument, and the others 0.
fn launches(forge: &mut Forge, letters: &str, last_argument: i32) {
    let kernels: Vec<_> = ('a'..='z')
        .map(|name| forge.kernel(&format!("_Z1{name}i"), &[(0, 4)], json!({})))
        .collect();
    for (position, letter) in letters.bytes().enumerate() {
        if letter == b'|' {
            forge.record_timing_event();
            continue;
        }
        let argument = if position + 1 == letters.len() { last_argument } else { 0 };
        forge.launch_over(kernels[usize::from(letter - b'a')], &argument.to_le_bytes(), &[]);
    }
}

fn tuned(repeats: usize) -> String {
    format!("ab{}x{}mcdef", measured("k", repeats), measured("m", 200 - repeats / 2))
}

fn last_launch(letters: &str) -> usize {
    letters.replace('|', "").len() - 1
}

#[test]
fn a_difference_after_other_numbers_of_timed_repeats_is_found() {
    let [first, second] = [100, 88].map(tuned);
    let desk = Desk::forged(|forge| launches(forge, &first, 1));
    desk.forge("equal", |forge| launches(forge, &second, 1));
    desk.forge("changed", |forge| launches(forge, &second, 2));

    desk.dump("diff a equal").exits(0).says("one of the repeats that an autotuner makes");
    desk.dump("diff a equal --strict").exits(1);
    let expected = json!([last_launch(&first), last_launch(&second), "inputs", 1, 2]);
    for options in ["", "--launches 0-5000", "--launches 1-"] {
        let rows = desk.dump(&format!("diff a changed --json {options}")).exits(1).rows();
        assert_eq!(fields(&rows[0], "index second_index finding expected actual"), expected);
    }
    desk.dump(&format!("diff a changed --launches 0-{}", last_launch(&first) - 1)).exits(0);
}

#[test]
fn repeats_that_nothing_times_are_a_difference_at_the_first_extra_one() {
    let looped = |count| format!("a{}end", "kmz".repeat(count));
    let desk = Desk::forged(|forge| launches(forge, &looped(8), 0));
    desk.forge("b", |forge| launches(forge, &looped(12), 0));
    for pair in ["a b", "b a"] {
        let rows = desk.dump(&format!("diff {pair} --json")).exits(1).rows();
        assert_eq!(fields(&rows[0], "index finding"), json!([25, "kernel"]));
    }
}

#[test]
fn a_step_with_other_kernels_is_not_paired_with_the_next_step() {
    let steps = |start: &str, layer: &str| format!("{start}{}", layer.repeat(6)).repeat(2);
    let desk = Desk::forged(|forge| launches(forge, &steps("d", "tescr"), 0));
    desk.forge("b", |forge| launches(forge, &steps("ad", "tescg"), 0));
    let rows = desk.dump("diff a b --json").exits(1).rows();
    assert_eq!(fields(&rows[0], "index second_index finding"), json!([0, null, "kernel"]));
}

#[test]
fn one_extra_or_other_kernel_is_a_difference() {
    let desk = Desk::forged(|forge| launches(forge, "abcdefgh", 0));
    for (name, letters) in [("extra", "abxcdefgh"), ("twice", "abbcdefgh"), ("other", "abxdefgh")] {
        desk.forge(name, |forge| launches(forge, letters, 0));
        let rows = desk.dump(&format!("diff a {name} --json")).exits(1).rows();
        assert_eq!(fields(&rows[0], "index finding"), json!([2, "kernel"]), "{name}");
    }
}
