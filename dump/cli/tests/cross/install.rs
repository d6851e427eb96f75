//! The commands and the Python package work where they are installed, and the published crates can be packaged.

use std::path::Path;
use std::process::Command;

use fatbin_fixtures::{built, client, path, run, test_driver};

const PUBLISHED: [&str; 9] = [
    "fatbin-ptx",
    "fatbin-sass",
    "dark_api",
    "fatbin",
    "fatbin-text",
    "fatbin-console",
    "fatbin-files",
    "fatbin-inspect",
    "fatbin-machine",
];

/// Runs a program in a folder. Builds share their dependencies through one target folder.
fn within(folder: &Path, program: impl AsRef<std::ffi::OsStr>, line: &str) -> Command {
    let mut command = Command::new(program);
    command.args(line.split(' ')).current_dir(folder);
    command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("install"));
    command
}

/// A new repository with the files of this one, committed or not.
fn checkout() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let script = r#"git ls-files -z --cached --others --exclude-standard | tar -c --null -T - | tar -xm -C "$1" &&
        cd "$1" && git init -q && git add -A && git -c user.name=test -c user.email= commit -q -m test"#;
    run(within(&path(".."), "sh", "-c").args([script, "sh"]).arg(folder.path())).success();
    folder
}

/// The checkout is gone by now.
fn both_work(root: &Path) {
    let command = |name: &str, line| within(root, root.join("bin").join(name), line);
    run(command("fatbin-inspect", "kernels --kernel saxpy").arg(built("layouts.fatbin")))
        .exits(0)
        .prints("saxpy(int @0, float @4, float const* @8, float* @16)");
    let mut record = command("fatbin-dump", "run --buffers full --");
    run(record.args(client("basic")).env("LD_LIBRARY_PATH", test_driver().parent().unwrap()))
        .success();
    run(&mut command("fatbin-dump", "show fatbin-dump.out"))
        .exits(0)
        .prints("saxpy<<<2, 64>>>(8, 0.5, ");
}

/// Makes `root` a virtual environment, and gives a command of its pip.
fn pip(root: &Path, line: &str) -> Command {
    run(&mut within(root, "python3", "-m venv .")).success();
    let mut pip = within(root, root.join("bin/pip"), line);
    pip.env("SETUPTOOLS_RUST_CARGO_PROFILE", "dev");
    pip
}

/// The environment is not activated, so the package must find its own `fatbin-dump` for a replay.
fn package_works(root: &Path) {
    const SCRIPT: &str = "import fatbin, sys
print(fatbin.open(sys.argv[1]).kernels('H100', 'saxpy')[0].param_size)
recording = fatbin.Recording('fatbin-dump.out')
print(recording[0].args[1].value, recording.replay(0, driver=sys.argv[2])[0].finding)";
    both_work(root);
    for name in ["fatbin-inspect", "fatbin-dump"] {
        assert!(std::fs::read(root.join("bin").join(name)).unwrap().starts_with(b"\x7fELF"));
    }
    let mut python = within(root, root.join("bin/python"), "-c");
    python.arg(SCRIPT).arg(built("layouts.fatbin")).arg(test_driver());
    assert_eq!(run(&mut python).success(), "24\n0.5 match\n");
}

#[test]
#[ignore = "cross-platform tier: run `cargo cross`"]
fn from_a_path() {
    let source = checkout();
    let root = tempfile::tempdir().unwrap();
    for package in ["fatbin/inspect", "dump/cli"] {
        let line = format!("install --debug --locked --path {package} --root");
        run(within(source.path(), env!("CARGO"), &line).arg(root.path())).success();
    }
    drop(source);
    both_work(root.path());
}

#[test]
#[ignore = "cross-platform tier: run `cargo cross`"]
fn from_a_git_url() {
    let source = checkout();
    let root = tempfile::tempdir().unwrap();
    let url = format!("file://{}", source.path().display());
    let together = tempfile::tempdir().unwrap();
    for (root, packages) in
        [(&root, "fatbin-inspect fatbin-dump"), (&together, "fatbin-tools --features commands")]
    {
        let line = format!("install --debug --locked --root . --git {url} {packages}");
        run(&mut within(root.path(), env!("CARGO"), &line)).success();
    }
    drop(source);
    both_work(root.path());
    both_work(together.path());
}

#[test]
#[ignore = "cross-platform tier: run `cargo cross`"]
fn from_the_wheel() {
    let source = checkout();
    let root = tempfile::tempdir().unwrap();
    run(pip(root.path(), "wheel").arg(source.path())).success();
    drop(source);
    let names = std::fs::read_dir(&root).unwrap().map(|file| file.unwrap().file_name());
    let for_every_python = concat!("fatbin-", env!("CARGO_PKG_VERSION"), "-cp310-abi3-");
    assert_eq!(
        names.filter(|name| name.to_string_lossy().starts_with(for_every_python)).count(),
        1
    );
    run(&mut pip(root.path(), "install --no-index --find-links . fatbin")).success();
    package_works(root.path());
}

#[test]
#[ignore = "cross-platform tier: run `cargo cross`"]
fn with_pip_from_a_git_url() {
    let source = checkout();
    let root = tempfile::tempdir().unwrap();
    run(&mut pip(root.path(), &format!("install git+file://{}", source.path().display())))
        .success();
    drop(source);
    package_works(root.path());
}

#[test]
#[ignore = "cross-platform tier: run `cargo cross`"]
fn the_published_crates_are_packaged_with_complete_metadata() {
    let source = checkout();
    let line = format!("package --locked -p {}", PUBLISHED.join(" -p "));
    // In a shared target folder, cargo would reuse the last run's packages of the same version.
    let outcome =
        run(within(source.path(), env!("CARGO"), &line).env_remove("CARGO_TARGET_DIR")).exits(0);
    assert_eq!(outcome.stderr.matches("Verifying").count(), PUBLISHED.len());
    assert!(!outcome.stderr.contains("warning: manifest"), "{}", outcome.stderr);
}
