//! `check` beside `list`, and the time and memory of `check`, `size` and `diff` on PyTorch's wheel.

use std::path::Path;
use std::process::Command;

use fatbin_fixtures::bench::{cost, median};
use fatbin_fixtures::{corpus, find, software};

const RUNS: usize = 15;

fn inspect(line: &str, path: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fatbin-inspect"));
    command.args(line.split(' ')).arg(path);
    command
}

fn main() {
    let torch = software("torch");
    let others = [
        ("cublas-13", "libcublas."),
        ("cublas-13", "libcublasLt"),
        ("cusparse-13", "libcusparse"),
        ("cufft-13", "libcufft"),
        ("curand-13", "libcurand"),
    ];
    let others = others.map(|(software, name)| corpus::library(software, name).path());
    for library in [find(&torch, "libtorch_cuda.so")].iter().chain(&others) {
        let seconds = |line| cost(&mut inspect(line, library)).seconds;
        // The two alternate, so that other load on the machine weighs on both.
        let ratio = |_| seconds("check --gpu 86,89,120 --cuda 13.2") / seconds("list");
        let name = library.file_name().unwrap().display();
        println!("{name}: check takes {:.2}x the time of list", median((0..RUNS).map(ratio)));
    }

    let mut files = std::fs::read_dir(&torch).unwrap().map(|file| file.unwrap().path());
    let wheel = files.find(|path| path.extension().is_some_and(|end| end == "whl")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let list = cost(&mut inspect("list", &wheel)).seconds;
    println!("PyTorch's wheel, which list reads in {list:.1} s");
    let lines = [
        "check --gpu 86,89,120",
        "check --gpu 86,89,120 --missing",
        "size --by arch",
        "size --by kernel --json",
        "size --html sizes.html",
        "diff",
    ];
    for line in lines {
        let mut command = inspect(line, &wheel);
        let cost = cost(command.args((line == "diff").then_some(&wheel)).current_dir(&folder));
        println!("  {line}: {:.1}x list, {:.0} MiB", cost.seconds / list, cost.mebibytes);
    }
}
