//! `fatbin-inspect`: the CUDA device code in binaries, archives, wheels and folders.

mod caption;
mod commands;
mod input;
mod inventory;
mod ordered;
mod select;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use fatbin_console::Console;

use commands::{check, diff, extract, kernels, list, size, summary, tables, verify};

// Workers make many small values that other threads free, which the system's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Shows the CUDA device code in executables, libraries, archives, wheels and folders.
///
/// With no command, it prints a summary of each PATH.
#[derive(Parser)]
#[command(
    name = "fatbin-inspect",
    version,
    override_usage = "fatbin-inspect [OPTIONS] <PATH>...\n       fatbin-inspect [OPTIONS] <COMMAND>",
    subcommand_negates_reqs = true,
    arg_required_else_help = true
)]
#[command(after_help = "Exit status: 0 success, 1 a finding (such as no match), 2 an error.")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    paths: input::Paths,
    /// Print JSON Lines, one object for each row
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Sum up each file's architectures, entries and sizes
    Summary(input::Paths),
    /// List the entries, without decompressing them
    List(list::Args),
    /// List the kernels, with their parameters and resources
    Kernels(kernels::Args),
    /// Write each entry to a file, decompressed
    Extract(extract::Args),
    /// Say whether each file would run on a GPU, and why
    Check(check::Args),
    /// Show where the bytes go
    Size(size::Args),
    /// Compare the architectures, kernels and sizes of two builds
    Diff(diff::Args),
    /// Decode every entry, and check each PTX layout against the cubins beside it
    Verify(input::Paths),
    /// Validate a driver's export tables; no GPU is needed
    Tables(tables::Args),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    Console::run(cli.json, |console| match cli.command.unwrap_or(Command::Summary(cli.paths)) {
        Command::Summary(paths) => summary::run(&paths, console),
        Command::List(args) => list::run(&args, console),
        Command::Kernels(args) => kernels::run(&args, console),
        Command::Extract(args) => extract::run(&args, console),
        Command::Check(args) => check::run(&args, console),
        Command::Size(args) => size::run(&args, console),
        Command::Diff(args) => diff::run(&args, console),
        Command::Verify(paths) => verify::run(&paths, console),
        Command::Tables(args) => tables::run(&args, console),
        Command::Completions { shell } => fatbin_console::print_completions::<Cli>(console, shell),
    })
}
