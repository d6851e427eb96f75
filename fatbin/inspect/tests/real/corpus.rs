//! Real libraries, against their known counts and against cuobjdump.
//!
//! Tests named `full_*` fetch gigabytes or run for minutes, and CI skips them.

use std::collections::{BTreeMap, HashSet};

use fatbin_fixtures::corpus::{self, Library};
use fatbin_fixtures::{cuobjdump, tool};

use crate::{inspect, layout};

const SMALL: [&str; 9] = [
    "nvjpeg-13",
    "nvjpeg-13-arm",
    "nvjpeg-12-win",
    "curand-11",
    "curand-static",
    "cuda-12.9",
    "cuda-13.2",
    "cufft-13",
    "cupy-10.2",
];

fn check_counts(library: &Library) {
    let path = library.path();
    let rows = inspect(&["list", "--json"], &path).exits(0).rows();
    let count = |field: &str, value: &str| rows.iter().filter(|row| row[field] == value).count();
    let containers: HashSet<_> = rows.iter().map(|row| &row["container"]).collect();
    assert_eq!(containers.len(), library.containers, "{library:?}");
    assert_eq!(["elf", "ptx", "lto"].map(|kind| count("kind", kind)), library.kinds, "{library:?}");
    assert_eq!(
        ["none", "lz4", "zstd"].map(|codec| count("compression", codec)),
        library.codecs,
        "{library:?}"
    );
    let kernels = inspect(&["kernels", "--json", "--kind", "cubin"], &path).success();
    assert_eq!(kernels.lines().count(), library.kernels, "{library:?}");
    inspect(&["verify"], &path).exits(0).prints(": ok (");
}

fn compare_with_cuobjdump(software: &str, file: &str, version: &str) {
    let path = corpus::library(software, file).path();
    let expected = cuobjdump::entries(&tool(version, "cuobjdump"), &path);
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().to_str().unwrap();
    let extracted = inspect(&["extract", "--json", "-o", output], &path).exits(0).rows();
    let kernels = inspect(&["kernels", "--json", "--kind", "elf"], &path).exits(0).rows();

    // cuobjdump cannot print the resources of this library.
    let has_usage = software != "cupy-10.2";
    assert_eq!(extracted.len(), expected.len());
    for (entry, expected) in extracted.iter().zip(expected) {
        let bytes = std::fs::read(entry["path"].as_str().unwrap()).unwrap();
        assert_eq!(Some(cuobjdump::digest(&bytes)), expected.digest, "{entry}");
        let is_inside =
            |row: &&serde_json::Value| ["container", "entry"].iter().all(|f| row[f] == entry[f]);
        let convert = |row: &serde_json::Value| {
            let [registers, shared, stack] = ["registers", "static_shared", "stack"]
                .map(|field| row[field].as_u64().filter(|_| has_usage).map(|n| n as u32));
            let kernel = cuobjdump::Kernel { params: layout(row), registers, shared, stack };
            (row["name"].as_str().unwrap().to_owned(), kernel)
        };
        let ours: BTreeMap<_, _> = kernels.iter().filter(is_inside).map(convert).collect();
        assert_eq!(ours, expected.kernels, "{entry}");
    }
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn small_libraries_have_their_counts_and_verify() {
    corpus::ALL.iter().filter(|library| SMALL.contains(&library.software)).for_each(check_counts);
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn full_corpus_has_its_counts_and_verifies() {
    corpus::ALL.iter().filter(|library| !SMALL.contains(&library.software)).for_each(check_counts);
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn nvjpeg_equals_cuobjdump() {
    compare_with_cuobjdump("nvjpeg-13", "", "13.5");
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn full_curand_equals_cuobjdump() {
    compare_with_cuobjdump("curand-11", "", "12.9");
    compare_with_cuobjdump("curand-13", "", "13.5");
    compare_with_cuobjdump("curand-static", "", "13.5");
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn full_cub_equals_cuobjdump() {
    compare_with_cuobjdump("cupy-10.2", "cub", "12.9");
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn a_wheel_reads_as_its_unpacked_folder() {
    let folder = fatbin_fixtures::software("curand-11");
    let wheel = folder.join("nvidia_curand_cu11-10.3.0.86-py3-none-manylinux2014_x86_64.whl");
    let zipped = inspect(&["--json"], &wheel).exits(0).rows();
    let unpacked = inspect(&["--json"], &folder.join("unpacked")).exits(0).rows();
    assert_eq!(
        (zipped.len(), &zipped[0]["member"]),
        (1, &"nvidia/curand/lib/libcurand.so.10".into())
    );
    assert_eq!(zipped[0]["architectures"], unpacked[0]["architectures"]);
}
