//! `explain` on real PyTorch over the executor: common mistakes, and sound programs that must be clean.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::collections::BTreeMap;
use std::path::PathBuf;

use fatbin_fixtures::{Outcome, run, software};
use fatbin_recording::read::Recording;
use serde_json::{Value, json};

use crate::support::{Recorded, dump, record_computing};

fn recorded(line: &str) -> Recorded {
    let cache = tempfile::tempdir().unwrap();
    let (journal, expecttest) =
        (cache.path().join("launches"), software("expecttest").join("unpacked"));
    let caches = ["TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "PYTORCH_KERNEL_CACHE_PATH"];
    let mut variables = Vec::from(caches.map(|name| (name, cache.path().to_str().unwrap())));
    variables.push(("TEST_DRIVER_LAUNCHES", journal.to_str().unwrap()));
    variables.push(("PYTHONPATH", expecttest.to_str().unwrap()));
    record_computing("--torch --buffers full", line, &variables)
}

/// The report on a mistake, and the row of its finding.
fn explained(mistake: &str) -> (Outcome, Value) {
    let recorded = recorded(&format!("mistakes.py {mistake}"));
    let row = recorded.command("explain --json").exits(1).rows().pop().unwrap();
    let report = recorded.command("explain").exits(1);
    eprint!("{}", report.stdout);
    (report, row)
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn explain_finds_the_masked_row_of_a_softmax() {
    let (report, row) = explained("masked_row");
    assert_eq!((&row["op"], &row["operands"]), (&json!("aten::_softmax"), &json!(["-inf", "inf"])));
    report
        .prints("makes a NaN of -inf + inf")
        .prints("in element [2, 0] of argument 0 (float32[4, 8])")
        .prints("= -inf, which launch 0 (aten::masked_fill")
        .prints("outputs agree");
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn explain_finds_the_gradient_of_a_root_at_zero() {
    // The gradient is that of the result, divided by twice the result.
    let (report, row) = explained("root_of_zero");
    assert_eq!((&row["op"], &row["in_backward"]), (&json!("aten::div"), &json!(true)));
    report
        .prints("thread (2, 0, 0) makes a NaN of 0.0 / 0.0")
        .prints("= 0.0, which launch 1 (aten::mul) wrote");
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn explain_finds_a_score_that_overflows_float16() {
    let recorded = recorded("mistakes.py half_overflow");
    let nan = recorded.command("explain").exits(1).prints("makes a NaN of inf - inf");
    nan.prints(
        "element [1, 1] of argument 1 (float16[4, 4]) = inf, which launch 1 (aten::sum) wrote",
    );
    // 64 products of 40 and 40.
    let infinity = recorded.command("explain --inf").exits(1).prints("launch 1, aten::sum");
    infinity.prints("makes inf of 102400.0, which is too large for float16");
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn explain_finds_the_index_that_an_embedding_lacks() {
    let (report, row) = explained("unknown_word");
    assert_eq!(row["finding"], "assertion");
    report
        .prints("element [2] of input int64[4] = 1001, which launch 3 (aten::sub) wrote")
        .prints("CUDA_ERROR_ASSERT");
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn explain_gives_the_line_of_inductors_kernel() {
    let (report, row) = explained("compiled_logarithm");
    assert!(row["source"]["file"].as_str().unwrap().ends_with(".py"), "{row}");
    report.prints("makes a NaN of").prints("-inf").prints("= 0.0");
}

/// The NaNs that are truly stored: the start of the operator's name, words of the report, and why.
const TRUE_FINDINGS: &[(&str, &str, &str)] = &[
    ("aten::", "loads a NaN", "samples of addcdiv, addcmul, addr and masked.* have NaNs as inputs"),
    ("aten::nanmedian", "makes a NaN", "it puts the bits of such an input together again"),
    ("aten::_softmax", "-inf + inf", "a row is all masked"),
    ("aten::_softmax", "0.0 / 0.0", "a row is all masked, along another axis than the last"),
    ("aten::_log_softmax", "-inf + inf", "a row is all masked"),
    ("aten::igamma", "takes a NaN", "an argument is negative"),
    ("aten::pow", "takes a NaN", "a negative number has a power that is not whole"),
    ("aten::special_zeta", "takes a NaN", "an argument is outside its domain"),
    ("aten::special_scaled_modified_bessel_k", "takes a NaN", "an argument is negative"),
];

/// Gives how many launches were clean. Each other one must be among the true findings.
fn clean_launches(line: &str) -> usize {
    let recorded = recorded(line);
    let (mut clean, mut known, mut unknown) = (0, BTreeMap::<_, usize>::new(), BTreeMap::new());
    let has_launches = |folder: &PathBuf| !Recording::open(folder).unwrap().numbers().is_empty();
    // The workers of `torch.compile` launch nothing.
    for folder in Recording::find(&recorded.output()).unwrap().into_iter().filter(has_launches) {
        let outcome = run(dump("explain --all --json").arg(folder)).says("judged");
        assert!(!outcome.stderr.contains("error: "), "{}", outcome.stderr);
        for row in outcome.rows() {
            let subject = format!("{} {}", row["op"].as_str().unwrap_or_default(), row["kernel"]);
            let reason =
                row["reason"].as_str().filter(|_| row["finding"] == "nan").unwrap_or_default();
            let is_it = |(op, words, _): &&(&str, &str, &str)| {
                subject.starts_with(op) && reason.contains(words)
            };
            match TRUE_FINDINGS.iter().find(is_it) {
                _ if row["finding"] == "clean" && row["agrees"] != false => clean += 1,
                _ if row["reason"] == "it is one of the repeats that an autotuner makes" => {}
                Some(finding) => *known.entry(finding).or_default() += 1,
                None => {
                    drop(unknown.insert(subject, format!("{}: {}", row["finding"], row["reason"])))
                }
            }
        }
    }
    eprintln!("{line}: {clean} launches are clean; and {known:#?}");
    assert!(unknown.is_empty(), "{unknown:#?}");
    clean
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn explain_finds_nothing_in_training() {
    assert!(clean_launches("transformer.py eager") > 400);
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn full_explain_finds_nothing_in_compiled_training_or_larger_tensors() {
    assert!(clean_launches("transformer.py compiled") > 200);
    assert!(clean_launches("larger.py") > 20);
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn explain_finds_only_what_is_true_in_a_sample_of_pytorchs_operators() {
    assert!(clean_launches("opinfo.py float32 --every 20") > 100);
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn full_explain_finds_only_what_is_true_in_pytorchs_operators() {
    assert!(clean_launches("opinfo.py float32") > 4000);
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn explain_finds_nothing_in_products_with_wgmma_tma_and_clusters() {
    assert!(clean_launches("hopper.py") >= 11);
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn explain_finds_a_nan_that_tma_stores_and_a_map_that_leaves_its_tensor() {
    let recorded = recorded("mistakes.py tiles");
    let report = recorded.command("explain --all").exits(1);
    let report =
        report.prints("makes a NaN of sqrt(-1.0) at mistakes.py").prints("stores the NaN in");
    report.prints("UTMALDG").prints("that is just past the end of");
}
