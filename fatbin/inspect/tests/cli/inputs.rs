//! Folders, wheels, pipes and bad paths.

use std::io::{Cursor, Write};
use std::process::Stdio;

use fatbin_fixtures::{read, run};

use crate::{column, command, inspect};

fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn folder(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
    folder
}

#[test]
fn wheels_in_folders_are_opened_whatever_their_names() {
    // Past 16 MiB a member is unpacked to a temporary file.
    let large = [read("libsmall.so"), vec![0; 17 << 20]].concat();
    let inner = zip(&[("k", &read("nvrtc.ptx"))]);
    let wheel = zip(&[
        ("p/a.py", b"pass"),
        ("p/big.so", &large),
        ("p/s.a", &read("libsmall.a")),
        ("p/z", &inner),
    ]);
    let folder = folder(&[("b.dat", &wheel), ("a.txt", &read("small.fatbin")), ("empty", b"")]);
    let outcome = run(command("list --json --kind ptx .").current_dir(&folder)).exits(0);
    assert_eq!(
        column(&outcome, "member"),
        "null p/big.so p/s.a/small.o p/s.a/an_object_with_a_long_name.o p/z/k"
    );
    assert_eq!(outcome.stderr, "");
}

#[cfg(unix)]
#[test]
fn links_give_each_file_once() {
    let folder = folder(&[("lib.so.1", &read("libsmall.so"))]);
    for (target, link) in
        [("lib.so.1", "lib.so"), (".", "loop"), ("gone", "dangling"), ("self", "self")]
    {
        std::os::unix::fs::symlink(target, folder.path().join(link)).unwrap();
    }
    assert_eq!(
        column(&run(command("--json .").current_dir(&folder)).exits(0), "file"),
        "./lib.so.1"
    );
}

#[test]
fn a_bad_file_is_reported_and_the_rest_is_done() {
    let wheel = zip(&[("lib.so", &read("small.fatbin")[..3000])]);
    let folder =
        folder(&[("cut.whl", &wheel[..100]), ("bad.whl", &wheel), ("good", &read("small.o"))]);
    let outcome = run(command("kernels --json missing cut.whl bad.whl good").current_dir(&folder))
        .exits(2)
        .says("error: missing: No such file")
        .says("error: cut.whl: ")
        .says("error: bad.whl: lib.so: container 0, entry 1 (offset 0x");
    assert_eq!(column(&outcome, "file"), "bad.whl good good");
}

#[test]
fn no_device_code_is_a_finding() {
    inspect("list ../software.txt").exits(1).says("software.txt: no device code");
}

#[test]
fn names_cannot_leave_the_folder_or_command_the_terminal() {
    let folder = folder(&[("w", &zip(&[("../../\x1b[2Jx", &read("nvrtc.ptx"))]))]);
    let inside = |line| run(command(line).current_dir(&folder)).success();
    assert!(inside("extract w -o out").trim_end().ends_with("__2Jx.0.0.sm_80.ptx"));
    assert_eq!(std::fs::read_dir(folder.path().join("out")).unwrap().count(), 1);
    assert!(inside("list w").contains(r"\u{1b}[2Jx"));
}

#[test]
fn pipes_work_at_both_ends() {
    let pipe = Stdio::piped;
    let mut child =
        command("kernels --json -").stdin(pipe()).stdout(pipe()).stderr(pipe()).spawn().unwrap();
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(&read("layouts.fatbin").repeat(50)).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}

#[test]
fn the_order_does_not_depend_on_the_threads() {
    let with_threads =
        |count| run(command("kernels --json .").env("RAYON_NUM_THREADS", count)).success();
    assert!(with_threads("1") == with_threads("8"));
}
