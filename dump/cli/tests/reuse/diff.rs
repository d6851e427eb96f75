use serde_json::json;

use crate::forge::{Forge, address, bytes_of, words};
use crate::{Desk, column, fields};

const ELSEWHERE: &str = "TEST_DRIVER_BASE=0x210000000000";

#[test]
fn addresses_are_no_differences() {
    for scenario in ["pipeline", "tensor-map"] {
        let desk = Desk::with(scenario);
        desk.record(&format!("{ELSEWHERE} -o b --driver good.so --buffers full"), scenario)
            .exits(0);
        assert_eq!(desk.dump("diff a b --json").says("match").success(), "");
    }
}

#[test]
fn equal_inputs_with_different_outputs_are_caught() {
    let desk = Desk::with("pipeline");
    desk.record(&format!("{ELSEWHERE} -o b --driver wrong.so --buffers full"), "pipeline").exits(0);
    let rows = desk.dump("diff a b --json").exits(1).rows();
    assert_eq!(rows.len(), 1);
    assert_eq!(
        fields(&rows[0], "index finding arg element expected actual count"),
        json!([2, "outputs", 3, 5, 173.75, 174.25, 1])
    );
    desk.dump("diff a b --atol 0.5").exits(0);
}

#[test]
fn a_changed_input_is_told_from_a_changed_output() {
    let desk = Desk::with("pipeline");
    desk.record("-o b --driver good.so --buffers full", "pipeline 77").exits(0);
    let rows = desk.dump("diff a b --json").exits(1).rows();
    assert_eq!(
        fields(&rows[0], "index finding arg element expected actual"),
        json!([2, "inputs", 2, 3, 8.25, 77.0])
    );
    // This tolerance covers the output and not the input, which then might as well be stale.
    assert_eq!(
        column(&desk.dump("diff a b --json --rtol 2").exits(0), "finding"),
        json!(["inconclusive"])
    );
}

#[test]
fn kernels_and_values_are_compared_without_buffers() {
    let desk = Desk::new();
    for (name, scenario) in
        [("a", "pipeline"), ("b", "nan"), ("c", "forms"), ("d", "kinds"), ("e", "lifetimes")]
    {
        desk.record(&format!("-o {name} --driver good.so"), scenario).exits(0);
    }
    for (pair, expected) in [("a b", json!([0, "kernel"])), ("c d", json!([0, "configuration"]))] {
        assert_eq!(
            fields(&desk.dump(&format!("diff {pair} --json")).exits(1).rows()[0], "index finding"),
            expected
        );
    }
    let rows = desk.dump("diff d e --launches 3 --json").exits(1).rows();
    assert_eq!(fields(&rows[0], "finding arg expected actual"), json!(["inputs", 2, 4, 0]));
    desk.dump("diff d e --launches 4").exits(1).prints("the second program made no more launches");
    desk.dump("diff a a").exits(0).says("only arguments were compared");
    desk.dump("diff a a --launches 99").exits(2).says("no launch could be judged");
}

#[test]
fn hashes_find_the_launch_and_admit_doubt() {
    let desk = Desk::new();
    desk.record("-o a --driver good.so --buffers hash", "pipeline").exits(0);
    desk.record("-o wrong --driver wrong.so --buffers hash", "pipeline").exits(0);
    desk.record(&format!("{ELSEWHERE} -o moved --driver good.so --buffers hash"), "pipeline")
        .exits(0);
    let rows = desk.dump("diff a wrong --json").exits(1).rows();
    assert_eq!(fields(&rows[0], "index finding arg element"), json!([2, "outputs", 3, null]));
    desk.dump("diff a a --strict").exits(0);
    // The second launch takes an array of pointers.
    desk.dump("diff a moved --strict").exits(1);
    desk.dump("diff a moved").exits(0).says("1 launch may differ; --strict");
    let outcome = desk.dump("diff a moved --json").exits(0).says("judged 3 of 4");
    assert_eq!(
        [column(&outcome, "index"), column(&outcome, "finding")],
        [json!([1]), json!(["inconclusive"])]
    );
}

#[test]
fn stale_bytes_past_an_output_are_not_blamed_for_it() {
    let desk = Desk::new();
    // Each launch doubles two elements of three, or should.
    for (name, before, after) in [
        ("a", [1.0, 2.0, 0.0], [2.0, 4.0, 0.0]),
        ("stale", [1.0, 2.0, 9.0], [2.0, 4.0, 9.0]),
        ("wrong", [1.0, 2.0, 9.0], [2.0, 5.0, 9.0]),
        ("other", [1.0, 3.0, 9.0], [2.0, 6.0, 9.0]),
    ] {
        let mut forge = Forge::new(&desk.path(name), "program");
        let double = forge.kernel("_Z5twicePf", &[(0, 8)], json!({}));
        forge.launch_over(double, &words(&[address(0)]), &[[bytes_of(&before), bytes_of(&after)]]);
        forge.finish();
    }
    let found = |name, status| {
        let rows = desk.dump(&format!("diff a {name} --json")).exits(status).rows();
        fields(&rows[0], "finding element expected actual")
    };
    assert_eq!(found("stale", 2), json!(["inconclusive", 2, 0.0, 9.0]));
    assert_eq!(found("wrong", 1), json!(["outputs", 1, 4.0, 5.0]));
    assert_eq!(found("other", 1), json!(["inputs", 1, 2.0, 3.0]));
    desk.dump("diff a wrong").prints("unless it reads argument 0, element 2");
}
