//! `kernels` with DWARF, `--fields` and `--types`.

use std::process::Command;

use fatbin_fixtures::{Outcome, built, run};
use serde_json::json;

fn kernels(fixture: &str, options: &[&str]) -> Outcome {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fatbin-inspect"));
    run(command
        .arg("kernels")
        .arg(built("types").join(fixture))
        .args(options)
        .env_remove("COLUMNS"))
}

fn with_header(header: &str, options: &[&str]) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my.h");
    std::fs::write(&path, header).unwrap();
    kernels("typed.fatbin", &[&["--types", path.to_str().unwrap()], options].concat())
}

#[test]
fn dwarf_needs_no_option_and_nested_fields_are_indented() {
    kernels("debug.cu12.fatbin", &[])
        .exits(0)
        .prints("saxpy(int n @0, float a @4, float const* x @8");
    let text = kernels("debug.cu12.fatbin", &["--fields", "--kernel", "^table"]).success();
    let column = text.find("table(").unwrap()
        - text[..text.find("table(").unwrap()].rfind('\n').unwrap()
        - 1;
    let outline: Vec<_> = text.lines().skip(3).take(3).map(|line| &line[column..]).collect();
    assert_eq!(outline, ["  Table t @0", "    Padded[3] entries @0", "      char tag @0"]);

    let rows = kernels("debug.cu12.fatbin", &["--json", "--kernel", "^table"]).rows();
    let entries = &rows[0]["params"][0]["fields"][0];
    assert_eq!(
        (&entries["count"], &entries["element"]["fields"][1]["name"]),
        (&json!(3), &json!("weight"))
    );
}

#[test]
fn a_cubin_gets_fields_from_the_ptx_beside_it_only_on_request() {
    let options = ["--json", "--kind", "cubin", "--kernel", "^params", "--fields"];
    assert!(kernels("untyped.fatbin", &options[..5]).rows()[0]["params"][0]["fields"].is_null());
    let rows = kernels("untyped.fatbin", &options).rows();
    assert_eq!(rows.len(), 1);
    assert_eq!(
        rows[0]["params"][0]["fields"][2],
        json!({"offset": 8, "size": 8, "align": null, "name": null, "type": "float*", "type_source": "ptx", "fields": null})
    );
}

#[test]
fn a_misfit_is_told_once_and_a_bad_file_is_an_error() {
    let outcome =
        with_header("struct Range { float low, high; };\nstruct Params { int n; };", &["--fields"])
            .exits(0)
            .prints("float high @4")
            .says("my.h: line 2: `Params` has 4 bytes here, but 24 in the kernel");
    assert_eq!(outcome.stderr.lines().count(), 1);
    with_header("\nstruct A { Thing t; };", &[]).exits(2).says("my.h: line 2: the size of `Thing`");
    kernels("typed.fatbin", &["--types", "absent.h"]).exits(2).says("absent.h: ");
}
