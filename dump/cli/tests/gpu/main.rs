//! The GPU tier: the system's driver, a real GPU, and `nvcc` on the PATH. Run it with `cargo gpu`.

#![cfg(unix)]

mod reuse;
#[path = "../support/mod.rs"]
mod support;

use std::ffi::OsStr;
use std::process::Command;

use fatbin_fixtures::{client, path, run};
use support::{Recorded, record_program};

/// Records a program over the system's driver, and checks that it prints the same as alone.
fn record(options: &str, program: &[impl AsRef<OsStr>], variables: &[(&str, &str)]) -> Recorded {
    let expected =
        run(Command::new(&program[0]).args(&program[1..]).envs(variables.iter().copied()))
            .success();
    let search_path = std::env::var("LD_LIBRARY_PATH").unwrap_or_default();
    let recorded = record_program(
        options,
        program,
        &[variables, &[("LD_LIBRARY_PATH", &search_path)]].concat(),
    );
    assert_eq!(recorded.outcome.stdout, expected, "{}", recorded.outcome.stderr);
    // The interposer compares each layout with `cuFuncGetParamInfo`, and says where they differ.
    assert_eq!(
        recorded.said("the driver's layout") + recorded.said("without arguments"),
        0,
        "{}",
        recorded.outcome.stderr
    );
    assert!(!recorded.rows().is_empty());
    recorded
}

#[test]
#[ignore = "GPU tier: run `cargo gpu`"]
fn a_program_on_the_runtime_gives_the_same_results() {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("program");
    run(Command::new("nvcc")
        .arg("-arch=native")
        .arg(path("programs/program.cu"))
        .arg("-o")
        .arg(&program))
    .success();
    for options in ["--buffers full", "--buffers full --log --tables log"] {
        assert_eq!(
            record(options, &[&program], &[]).floats(0, 3, "post")[..4],
            [3.5, 7.0, 10.5, 14.0]
        );
    }
}

#[test]
#[ignore = "GPU tier: run `cargo gpu`"]
fn layouts_are_the_drivers_for_cubins_and_for_ptx() {
    let (major, minor) = dark_api::Driver::system().unwrap().devices().unwrap()[0].capability;
    let image = fatbin_fixtures::read("kernels/kernels.fatbin");
    let signature = fatbin::Image::new(&image)
        .unwrap()
        .signature("aligned", fatbin::Gpu::new(major, minor))
        .unwrap();
    // The kernel sums bytes that the client put in `extra` at our offset, so a wrong one shows.
    let aligned = format!("aligned {}", signature.params()[1].offset());
    for jit in ["0", "1"] {
        let variables = [("CUDA_FORCE_PTX_JIT", jit)];
        assert!(record("", &client(&aligned), &variables).outcome.stdout.starts_with("sum 7 "));
        for scenario in ["basic", "capture", "rendezvous"] {
            record("--buffers full --sync-timeout 2", &client(scenario), &variables);
        }
    }
}

#[test]
#[ignore = "GPU tier: run `cargo gpu`"]
fn installed_frameworks_give_the_same_results() {
    let is_installed = |name: &&str| {
        run(Command::new("python3").args(["-c", &format!("import {name}")])).status.success()
    };
    let installed: Vec<_> = ["torch", "cupy", "triton"].into_iter().filter(is_installed).collect();
    assert!(!installed.is_empty(), "python3 has none of PyTorch, CuPy and Triton");
    for name in installed {
        record(
            "--buffers full",
            &["python3".into(), path("programs/frameworks.py"), name.into()],
            &[],
        );
    }
}
