//! `buffer`: the memory from a pointer to the end of its allocation.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use fatbin::types::{Scalar, Type};
use fatbin_console::{Console, TypesOption, text};
use fatbin_recording::Pointer;
use fatbin_recording::read::Launch;

use crate::contents::{Contents, Stored, blocks, span_end};
use crate::npy::{self, Layout};
use crate::recordings::{self, Snapshots};
use crate::typing::{self, Typing};

#[derive(clap::Args)]
pub struct Args {
    /// The folder given to `run`, or one recording in it
    dir: PathBuf,
    /// The launch's number
    #[arg(long, value_name = "N")]
    launch: u64,
    /// The argument's number, from 0
    #[arg(long, value_name = "I")]
    arg: usize,
    /// The offset of the pointer within the argument, where a struct holds several
    #[arg(long, value_name = "OFFSET")]
    at: Option<usize>,
    /// Which copy of the memory
    #[arg(long)]
    when: When,
    /// Where to write: raw bytes, or an array if it ends in .npy; `-` is standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The element type, such as float32, bfloat16 or int64 [default: the pointer's]
    #[arg(long, value_name = "TYPE", value_parser = npy::parse_dtype)]
    dtype: Option<Scalar>,
    /// How many elements to write [default: to the end of the allocation]
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    #[command(flatten)]
    types: TypesOption,
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq)]
enum When {
    /// Before the launch
    Pre,
    /// After it
    Post,
}

pub fn run(args: &Args, console: &Console) -> Result<()> {
    let is_printed = args.output.as_os_str() == "-";
    ensure!(
        !is_printed || !console.is_terminal(),
        "raw memory is not written to a terminal; pipe it, as to `od`, or name a file"
    );
    let recording = recordings::with_bytes(&args.dir)?;
    let launch = recordings::launch(&recording, args.launch)?;
    let pointer = choose(args, &launch)?;
    let snapshots = Snapshots::of(&recording, &launch)?;
    let snapshot = if args.when == When::Pre { &snapshots.before } else { &snapshots.after };
    let (id, start) = (pointer.allocation.id, pointer.allocation_offset());
    let Some((snapshot, region)) =
        snapshot.as_ref().and_then(|snapshot| Some((snapshot, snapshot.region(id)?)))
    else {
        let cause =
            snapshots.notes(&launch).pop().unwrap_or("the launch did not run to its end".into());
        bail!("that memory was not recorded for launch {}: {cause}", args.launch);
    };

    let description = Typing::new(&recording, &args.types, console)?.describe(&launch);
    let pointee =
        description.and_then(|description| typing::pointee(&description, args.arg, pointer.offset));
    let is_npy =
        args.output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"));
    let layout = args
        .dtype
        .map(Type::from)
        .or(pointee.map(|pointee| pointee.ty))
        .as_ref()
        .and_then(Layout::of);
    if is_npy && layout.is_none() {
        console.note("the element type is not known, so the array is of bytes; pass --dtype");
    }
    let layout = layout.or(Layout::of(&Scalar::U8.into())).expect("a byte has a layout");

    let available = span_end(region, start) - start;
    let elements = available / layout.stride as u64;
    let size = match args.count {
        Some(count) if count > elements => bail!(
            "--count is {count}, but the recording holds {}",
            text::count(elements, "element")
        ),
        Some(count) => count * layout.stride as u64,
        None if is_npy => elements * layout.stride as u64,
        None => available,
    };
    if args.count.is_none() && start + available < region.allocation.size {
        console.note(format_args!(
            "only {} of the allocation was recorded from this pointer on",
            text::size(available)
        ));
    }

    let cannot_write = || format!("cannot write {}", args.output.display());
    let mut file =
        (!is_printed).then(|| File::create(&args.output)).transpose().with_context(cannot_write)?;
    let mut write = |bytes: &[u8]| match &mut file {
        Some(file) => file.write_all(bytes).with_context(cannot_write),
        None => Ok(console.write(bytes)?),
    };
    if is_npy {
        write(&layout.header(size / layout.stride as u64))?;
    }
    let mut stored = Stored::new(&recording, snapshot);
    blocks(start..start + size, layout.stride).try_for_each(|block| {
        let bytes = stored.read(id, block)?;
        write(&if is_npy { layout.convert(bytes) } else { bytes })
    })
}

fn choose<'a>(args: &Args, launch: &'a Launch) -> Result<&'a Pointer> {
    let (index, number) = (args.launch, args.arg);
    let arguments = launch
        .arguments
        .as_ref()
        .ok_or_else(|| anyhow!("launch {index} has no recorded arguments"))?;
    let count = text::count(arguments.len(), "argument");
    let pointers = &arguments
        .get(number)
        .ok_or_else(|| anyhow!("launch {index} has {count}, numbered from 0"))?
        .pointers;
    let offsets =
        pointers.iter().map(|pointer| pointer.offset.to_string()).collect::<Vec<_>>().join(", ");
    match (&pointers[..], args.at) {
        ([], _) => bail!("argument {number} of launch {index} holds no pointer to a live allocation"),
        ([only], None) => Ok(only),
        (_, at) => pointers.iter().find(|pointer| Some(pointer.offset) == at).ok_or_else(|| {
            anyhow!("argument {number} of launch {index} holds pointers at offsets {offsets}; choose one with --at")
        }),
    }
}
