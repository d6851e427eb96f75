//! `extract`: each entry as a file of its own.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fatbin::{Decoder, Kind};
use fatbin_console::{Console, KernelFilter, base_name, text};
use serde::Serialize;

use crate::input::Paths;
use crate::select::{Filter, Found, Location};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    paths: Paths,
    /// The folder to write to. No file in it is overwritten
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Only entries with a kernel whose mangled or demangled name matches
    #[arg(long, value_name = "REGEX")]
    kernel: Option<KernelFilter>,
    #[command(flatten)]
    filter: Filter,
}

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    location: Location,
    path: String,
    size: usize,
}

pub fn run(args: &Args, console: &Console) -> Result<()> {
    let folder = &args.output;
    std::fs::create_dir_all(folder)
        .with_context(|| format!("cannot create {}", folder.display()))?;
    let (mut names, mut written, mut opaque) = (Names::default(), 0, 0);
    args.paths.for_each(console, |input| {
        // Workers write under temporary names, and names are given in order, so that they are stable.
        let work = |found: &Found<'_>, decoder: &mut Decoder| {
            if found.entry.is_opaque() || args.kernel.is_some() && !found.has_module() {
                return Ok((None, Vec::new()));
            }
            let data = decoder.data(&found.entry)?;
            if let Some(filter) = &args.kernel {
                let module = found.entry.parse(data)?;
                if !module.kernels().iter().any(|kernel| filter.matches(kernel.name())) {
                    return Ok((None, module.errors().to_vec()));
                }
            }
            Ok((Some((write_temporary(folder, data), data.len())), Vec::new()))
        };
        args.filter.decode(input, console, None, work, |found, (outcome, errors)| {
            errors.iter().for_each(|error| input.error(console, error));
            opaque += u64::from(found.entry.is_opaque());
            let Some((temporary, size)) = outcome else { return Ok(()) };
            let location = found.location();
            let path =
                temporary.and_then(|file| names.give(file, folder, &location, found.entry.kind()));
            let path = path.with_context(|| format!("cannot write to {}", folder.display()))?;
            written += 1;
            let row = Row { location, path: path.to_string_lossy().into(), size };
            Ok(if console.is_json() { console.json(&row) } else { console.line(row.path) }?)
        })
    })?;
    if opaque > 0 {
        console.note(format_args!("left out {}", text::count(opaque, "opaque entry")));
    }
    console.require_match(written > 0, "entry");
    Ok(())
}

fn write_temporary(folder: &Path, data: &[u8]) -> io::Result<tempfile::TempPath> {
    // `File::create_new` obeys the umask, where a temporary file would be private.
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    file.write_all(data)?;
    Ok(file.into_temp_path())
}

/// How often each name has been tried. Names are in lower case, so that the folder can be copied to
/// a file system that ignores case.
#[derive(Default)]
struct Names(HashMap<String, u64>);

impl Names {
    /// Names the file `STEM.CONTAINER.ENTRY.ARCH.EXTENSION`. If that is taken, the stem gets a number.
    fn give(
        &mut self,
        mut file: tempfile::TempPath,
        folder: &Path,
        at: &Location,
        kind: Kind,
    ) -> io::Result<PathBuf> {
        let stem = base_name(at.member.as_deref().unwrap_or(&at.file));
        let arch = at.arch.as_deref().unwrap_or("any");
        let tail = format!("{}.{}.{arch}.{}", at.container, at.entry, extension(kind));
        loop {
            let name = match self.count(&format!("{stem}.{tail}")) {
                1 => format!("{stem}.{tail}"),
                // Another stem may end in this number.
                number if self.count(&format!("{stem}-{number}.{tail}")) > 1 => continue,
                number => format!("{stem}-{number}.{tail}"),
            };
            let path = folder.join(name);
            match file.persist_noclobber(&path) {
                Ok(()) => return Ok(path),
                Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists => {
                    file = failure.path
                }
                Err(failure) => return Err(failure.error),
            }
        }
    }

    fn count(&mut self, name: &str) -> u64 {
        *self.0.entry(name.to_ascii_lowercase()).and_modify(|count| *count += 1).or_insert(1)
    }
}

fn extension(kind: Kind) -> &'static str {
    match kind {
        Kind::Elf => "cubin",
        Kind::Ptx => "ptx",
        Kind::Lto => "ltoir",
        Kind::Tile => "tilebc",
        _ => "bin",
    }
}
