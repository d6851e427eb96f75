//! Validates an export table of your own, as the author of a CUDA shim would in a test.
//!
//!     cargo run --example validate_table

use fatbin::dark_api::{self, Uuid};

extern "C" fn not_supported() -> i32 {
    801
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // The runtime calls slots 2 and 6 of this table, and this one forgets slot 6.
    let uuid: Uuid = "a094798c-2e74-2e74-93f2-0800200c0a66".parse()?;
    let mut table = [not_supported as *const () as usize; 7];
    (table[0], table[6]) = (size_of_val(&table), 0);

    let report = dark_api::validate(uuid, table.as_ptr().cast(), Some(13020))?;
    for problem in &report.problems {
        println!("{}: {problem}", report.known.map_or("unknown table", |known| known.name));
    }
    Ok(())
}
