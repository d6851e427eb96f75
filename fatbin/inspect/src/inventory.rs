//! Reads paths into a [`Build`], for `size` and `diff`.

use anyhow::Result;
use fatbin::Decoder;
use fatbin::report::{Build, Contents};
use fatbin_console::Console;

use crate::input::Paths;
use crate::select::{Filter, Found};

/// How far entries are read.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// Nothing is decompressed.
    Headers,
    Kernels,
}

pub fn read(paths: &Paths, depth: Depth, console: &Console) -> Result<Build> {
    let mut build = Build::new();
    // An entry that cannot be decoded still takes its bytes, so its error is a result.
    let work = |found: &Found<'_>, decoder: &mut Decoder| match depth {
        Depth::Headers => Ok(Ok(Contents::unread())),
        Depth::Kernels => Ok(Contents::read(&found.entry, decoder)),
    };
    paths.for_each(console, |input| {
        let mut file = build.add_file(input.name.to_string(), input.size());
        Filter::default().decode(input, console, None, work, |found, contents| {
            let contents = contents.unwrap_or_else(|error| {
                input.error(console, error);
                Contents::unread()
            });
            contents.errors().iter().for_each(|error| input.error(console, error));
            file.add(&found.container, &found.entry, contents);
            Ok(())
        })
    })?;
    Ok(build)
}
