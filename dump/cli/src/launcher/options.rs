//! The options of `run` and `setup`. Each becomes a variable, which is what the interposer reads.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use fatbin_recording::settings::{Buffers, HAS_WORKER_VARIABLE, Settings};

use super::Variables;

#[derive(clap::Args)]
pub struct Options {
    /// Where to record; earlier recordings are never overwritten [default: fatbin-dump.out, or the DIR of setup]
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// The real driver [default: the one that the program would have loaded]
    #[arg(long, value_name = "PATH")]
    driver: Option<OsString>,
    /// Record only kernels whose mangled or demangled name matches
    #[arg(long, value_name = "REGEX")]
    kernel: Option<OsString>,
    /// Record only these launches, such as 7, 10-20, 100- or 3,9-12
    #[arg(long, value_name = "SET")]
    launches: Option<OsString>,
    /// Memory before and after each launch: none, hash or full [default: none]
    #[arg(long, value_name = "WHAT")]
    buffers: Option<OsString>,
    /// From a larger allocation, keep this much from each pointer on [default: 1G]
    #[arg(long, value_name = "SIZE")]
    max_buffer: Option<OsString>,
    /// Levels of pointers to follow inside buffers [default: 1]
    #[arg(long, value_name = "DEPTH")]
    follow: Option<OsString>,
    /// The longest wait for a stream [default: 10]
    #[arg(long, value_name = "SECONDS")]
    sync_timeout: Option<OsString>,
    /// Past this size of recording, buffers stop and arguments go on [default: 10G]
    #[arg(long, value_name = "SIZE")]
    max_size: Option<OsString>,
    /// Log each driver call to standard error and to log.txt
    #[arg(long)]
    log: bool,
    /// Export-table hooks: off, loaders, or log for every slot [default: loaders]
    #[arg(long, value_name = "WHICH")]
    tables: Option<OsString>,
    /// On Windows, also hook the allocation calls of the CUDA runtime's DLL
    #[arg(long)]
    runtime_hooks: bool,
    /// Report this compute capability to the program
    #[arg(long, value_name = "A")]
    compute_capability: Option<OsString>,
    /// Also run each recorded launch on this second driver, and report mismatches
    #[arg(long, value_name = "PATH")]
    side_by_side: Option<OsString>,
}

impl Options {
    /// Checks the options, and gives the settings that the program will have and the variables
    /// that bring them about. `folder` stands in for `-o`.
    pub fn resolve(&self, folder: Option<&PathBuf>) -> Result<(Settings, Variables)> {
        let given = [
            ("FATBIN_DUMP_DIR", self.output.as_ref().or(folder).map(OsString::from)),
            ("FATBIN_DUMP_DRIVER", self.driver.clone()),
            ("FATBIN_DUMP_KERNEL", self.kernel.clone()),
            ("FATBIN_DUMP_LAUNCHES", self.launches.clone()),
            ("FATBIN_DUMP_BUFFERS", self.buffers.clone()),
            ("FATBIN_DUMP_MAX_BUFFER", self.max_buffer.clone()),
            ("FATBIN_DUMP_FOLLOW", self.follow.clone()),
            ("FATBIN_DUMP_SYNC_TIMEOUT", self.sync_timeout.clone()),
            ("FATBIN_DUMP_MAX_SIZE", self.max_size.clone()),
            ("FATBIN_DUMP_LOG", self.log.then(|| "1".into())),
            ("FATBIN_DUMP_TABLES", self.tables.clone()),
            ("FATBIN_DUMP_RUNTIME_HOOKS", self.runtime_hooks.then(|| "1".into())),
            ("FATBIN_DUMP_COMPUTE_CAPABILITY", self.compute_capability.clone()),
            ("FATBIN_DUMP_SIDE_BY_SIDE", self.side_by_side.clone()),
        ];
        let mut variables: Variables =
            given.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        let (mut settings, bad) =
            Settings::read(|name| variables.get(name).cloned().or_else(|| std::env::var_os(name)));
        // A bad variable from the environment is the interposer's to report, and stops nothing.
        if let Some(bad) = bad.iter().find(|bad| variables.contains_key(bad.name)) {
            let option =
                bad.name.trim_start_matches("FATBIN_DUMP_").to_lowercase().replace('_', "-");
            bail!("--{option} {}: {}", bad.value, bad.cause);
        }

        if self.runtime_hooks && !cfg!(windows) {
            bail!("--runtime-hooks is for Windows; here the driver's calls show every allocation");
        }
        if settings.side_by_side.is_some() && settings.buffers != Buffers::Full {
            bail!("--side-by-side starts from the recorded inputs, so it needs --buffers full");
        }

        variables.extend(settings.side_by_side.as_ref().map(|_| (HAS_WORKER_VARIABLE, "1".into())));

        // The program may change its working folder.
        settings.folder = std::path::absolute(&settings.folder)?;
        variables.insert("FATBIN_DUMP_DIR", settings.folder.clone().into());
        for (name, path) in [
            ("FATBIN_DUMP_DRIVER", &mut settings.driver),
            ("FATBIN_DUMP_SIDE_BY_SIDE", &mut settings.side_by_side),
        ] {
            if let Some(path) = path {
                *path = std::path::absolute(&path)?;
                path.metadata()
                    .map_err(|error| anyhow!("the driver {}: {error}", path.display()))?;
                variables.insert(name, path.clone().into());
            }
        }
        Ok((settings, variables))
    }
}
