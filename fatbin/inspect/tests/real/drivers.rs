//! The export tables of real drivers, which need no GPU.

use fatbin_fixtures::{find, real_driver, software};

use crate::inspect;

/// The start of each UUID, and its length in drivers 575, 590 and 595.
const LENGTHS: [(&str, [u64; 3]); 12] = [
    ("6bd5fb6c", [12, 13, 13]),
    ("a094798c", [7, 7, 7]),
    ("42d85a81", [3, 3, 3]),
    ("c693336e", [3, 3, 3]),
    ("d4082055", [3, 3, 3]),
    ("263e8860", [5, 17, 17]),
    ("f8cff951", [3, 3, 3]),
    ("21318c60", [93, 95, 95]),
    ("da9151d3", [7, 7, 7]),
    ("b10541e1", [30, 33, 33]),
    ("0ca50b8c", [2, 2, 2]),
    ("dd9e98a4", [2, 3, 3]),
];

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn real_tables_have_their_lengths_and_no_problems() {
    for (column, version) in [575, 590, 595].into_iter().enumerate() {
        let rows =
            inspect(&["tables", "--json", "--driver"], &real_driver(version)).exits(0).rows();
        let present = rows.iter().filter(|row| row["present"] == true);
        let found: Vec<_> = present
            .map(|row| (&row["uuid"].as_str().unwrap()[..8], row["words"].as_u64().unwrap()))
            .collect();
        assert_eq!(found, LENGTHS.map(|(uuid, lengths)| (uuid, lengths[column])), "{version}");
        assert!(rows.iter().all(|row| row["problems"] == serde_json::json!([])), "{rows:?}");
    }
    let old = real_driver(575);
    inspect(&["tables", "--against", old.to_str().unwrap(), "--driver"], &real_driver(595))
        .exits(1)
        .prints("17 words against 5");
}

#[test]
#[ignore = "real-software tier: run `cargo real`"]
fn the_stub_and_the_runtime_are_no_drivers() {
    let toolkit = software("cuda-13.2");
    inspect(&["tables", "--driver"], &find(&toolkit, "stubs/libcuda.so"))
        .exits(2)
        .says("the toolkit's stub library");
    inspect(&["tables", "--driver"], &find(&toolkit, "libcudart.so.13"))
        .exits(2)
        .says("is not a CUDA driver");
}
