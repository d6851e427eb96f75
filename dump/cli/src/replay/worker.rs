//! The process that calls the driver. It is the only one that a crash there can hurt.

use std::io::{self, Read};
use std::time::Duration;

use anyhow::{Context, Result};
use fatbin_console::Console;
use fatbin_recording::read::Launch;

use super::Options;
use super::device::{Device, Failure};
use super::engine::Engine;
use super::protocol::Message;
use crate::findings::{Finding, Row};
use crate::recordings;
use crate::scene::Scene;
use crate::typing::Typing;

const POLL: Duration = Duration::from_millis(20);

/// Replays the launches from number `first` on, until they end or one spoils the context.
pub fn run(options: &Options, first: u64, console: &Console) -> Result<()> {
    die_plainly();
    replay(options, first, console).or_else(|error| {
        Message::Error(format!("{error:#}")).send()?;
        Message::Done.send()
    })
}

/// Lets a crash, a signal or the supervisor's death end this process at once.
#[cfg(target_os = "linux")]
fn die_plainly() {
    // SAFETY: The set is initialised before use, and no other thread runs yet.
    unsafe {
        // Rust's handlers look for a stack overflow, and swallow a signal that a driver raises.
        libc::signal(libc::SIGSEGV, libc::SIG_DFL);
        libc::signal(libc::SIGBUS, libc::SIG_DFL);
        // `run` blocks the signals that it passes on, and a child inherits that.
        let mut none = std::mem::zeroed();
        libc::sigemptyset(&mut none);
        libc::pthread_sigmask(libc::SIG_SETMASK, &none, std::ptr::null_mut());
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
    }
}

/// Lets a crash end this process at once, where it would wait behind a dialog.
#[cfg(windows)]
fn die_plainly() {
    use windows_sys::Win32::System::Diagnostics::Debug::{SEM_NOGPFAULTERRORBOX, SetErrorMode};
    // SAFETY: The call takes no pointers.
    unsafe { SetErrorMode(SEM_NOGPFAULTERRORBOX) };
}

fn replay(options: &Options, first: u64, console: &Console) -> Result<()> {
    let recording = recordings::one(&options.dir)?;
    let read = |path: &std::path::PathBuf| {
        std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
    };
    let module = options.module.as_ref().map(read).transpose()?;
    let mut typing = Typing::new(&recording, &options.types, console)?;
    let engine = Engine {
        device: Device::open(options.driver.as_deref(), options.device)?,
        options,
        module,
    };
    Message::Device(engine.device.name.clone()).send()?;

    // The recording may grow for as long as standard input stays open.
    let writer =
        options.growing.then(|| std::thread::spawn(|| io::stdin().read_to_end(&mut Vec::new())));
    let (set, mut launches) = (options.launches.clone().unwrap_or_default(), recording.launches()?);
    loop {
        let may_grow = writer.as_ref().is_some_and(|writer| !writer.is_finished());
        let launch = match launches.next_in(&set)? {
            Some(launch) if launch.head.index < first => continue,
            Some(launch) if !may_grow || is_over(&launch) => launch,
            None if !may_grow => return Message::Done.send(),
            unfinished => {
                unfinished.map(|_| launches.repeat()).transpose()?;
                std::thread::sleep(POLL);
                continue;
            }
        };
        Message::Begin { index: launch.head.index, kernel: launch.name().map(String::from) }
            .send()?;
        match Scene::new(&recording, &launch, launches.state(), &mut typing)
            .and_then(|scene| engine.replay(&scene))
        {
            Ok(rows) => rows.into_iter().try_for_each(|row| Message::Row(row.line()).send())?,
            Err(error) if error.is::<Failure>() => {
                return Message::Row(
                    Row::new(&launch, Finding::Failed).because(error.to_string()).line(),
                )
                .send();
            }
            Err(error) => Row::skipped(&launch, error)
                .map_or_else(
                    |error| Message::Error(format!("{error:#}")),
                    |row| Message::Row(row.line()),
                )
                .send()?,
        }
    }
}

/// Whether the interposer has written all that it will about a launch.
fn is_over(launch: &Launch) -> bool {
    launch.head.after != 0 || launch.head.result.is_some() && launch.head.before == 0
}
