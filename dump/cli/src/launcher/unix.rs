//! On Linux the interposer gets in by search path and by preload together. Either alone misses
//! some programs: those that open `libcuda.so`, or those with a driver in their `DT_RPATH`.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context, Result, bail};
use fatbin_driver::{entry_points, open_real_driver};
use fatbin_recording::settings::Settings;

use super::{Variables, write_interposer};

/// The interposer needs this library, and looks for it in `newer` and then in `self`.
const NEXT: &str = "libfatbin-dump-next.so";
const PRELOADED: &str = "libfatbin-dump.so";

const FORWARDED: [i32; 8] = [
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGTERM,
    libc::SIGUSR1,
    libc::SIGUSR2,
    libc::SIGALRM,
    libc::SIGWINCH,
];

/// The interposer, where a program can load it.
pub struct Interposer {
    /// The loader's variables, each with the item that goes at its front.
    prefixes: [(&'static str, OsString); 2],
}

impl Interposer {
    /// Writes it under `root`.
    pub fn install(root: &Path, settings: &Settings) -> Result<Self> {
        let root = std::path::absolute(root)?;
        if root.as_os_str().as_bytes().iter().any(|byte| b":;$".contains(byte)) {
            bail!("the loader cannot search {}, whose name holds `:`, `;` or `$`", root.display());
        }
        // This machine may have no driver, though the nodes of a job do.
        let driver = match open_real_driver(settings.driver.as_deref()) {
            Err(cause) if settings.driver.is_some() => bail!(cause),
            outcome => outcome.ok().map(|(_, path)| path),
        };
        let newer = driver.filter(|path| has_newer_functions(path));
        let folder = write_interposer(
            &root,
            newer.as_ref().map_or(b"", |path| path.as_os_str().as_bytes()),
            "libcuda.so.1",
        )?;

        let ours = |path: &str| PathBuf::from(path);
        let mut links = vec![
            (ours("libcuda.so.1"), ours("libcuda.so")),
            (ours("libcuda.so.1"), ours(PRELOADED)),
        ];
        links.push((ours("../libcuda.so.1"), ours("self").join(NEXT)));
        links.extend(newer.map(|driver| (driver, ours("newer").join(NEXT))));
        for (target, link) in links {
            let link = folder.join(link);
            let made = std::fs::create_dir_all(link.parent().unwrap_or(&folder))
                .and_then(|()| std::os::unix::fs::symlink(target, &link));
            if made.as_ref().is_err_and(|error| error.kind() != io::ErrorKind::AlreadyExists) {
                made.with_context(|| format!("cannot create the link {}", link.display()))?;
            }
        }
        if is_noexec(&folder) {
            bail!(
                "{} is mounted noexec, so the interposer cannot be loaded from it",
                root.display()
            );
        }
        // Spaces separate the items of LD_PRELOAD, so such a path is left to the search.
        let has_space = folder.as_os_str().as_bytes().contains(&b' ');
        let preload = if has_space { PRELOADED.into() } else { folder.join("libcuda.so.1") };
        Ok(Self { prefixes: [("LD_LIBRARY_PATH", folder.into()), ("LD_PRELOAD", preload.into())] })
    }

    /// To be called before any thread is started, since threads inherit the blocked signals.
    pub fn spawn(&self, words: &[OsString], variables: &Variables) -> io::Result<Child> {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).envs(variables);
        for (name, item) in &self.prefixes {
            let old = std::env::var_os(name).filter(|old| !old.is_empty());
            command.env(name, old.map_or(item.clone(), |old| [&**item, &old].join(":".as_ref())));
        }
        Child::spawn(command)
    }

    /// The lines of `sh` that do to its programs what `spawn` does.
    pub fn shell_lines(&self, variables: &Variables) -> Vec<u8> {
        let line = |name: &str, value: &OsString, rest: &str| {
            [b"export ", name.as_bytes(), b"=", &shell_word(value), rest.as_bytes(), b"\n"].concat()
        };
        let set = variables.iter().map(|(name, value)| line(name, value, ""));
        let prefix =
            |(name, item): &(&str, _)| line(name, item, &format!("\"${{{name}:+:${name}}}\""));
        set.chain(self.prefixes.iter().map(prefix)).flatten().collect()
    }
}

/// Quotes text for `sh`.
pub fn shell_word(text: impl AsRef<OsStr>) -> Vec<u8> {
    let parts: Vec<_> = text.as_ref().as_bytes().split(|&byte| byte == b'\'').collect();
    [b"'", &parts.join(&b"'\\''"[..])[..], b"'"].concat()
}

/// Whether a driver exports functions that the interposer does not.
fn has_newer_functions(driver: &Path) -> bool {
    let bytes = std::fs::read(driver).unwrap_or_default();
    let Ok(elf) = goblin::elf::Elf::parse(&bytes) else { return false };
    let mut names = elf
        .dynsyms
        .iter()
        .filter(|symbol| !symbol.is_import())
        .filter_map(|symbol| elf.dynstrtab.get_at(symbol.st_name));
    let is_public = |name: &str| {
        name.strip_prefix("cu").is_some_and(|rest| rest.starts_with(char::is_uppercase))
    };
    names.any(|name| is_public(name) && entry_points::index_of(name).is_none())
}

fn is_noexec(folder: &Path) -> bool {
    let Ok(path) = std::ffi::CString::new(folder.as_os_str().as_bytes()) else { return false };
    // SAFETY: All zeros is a valid `statvfs`, and the call writes only to it.
    unsafe {
        let mut volume = std::mem::zeroed::<libc::statvfs>();
        libc::statvfs(path.as_ptr(), &mut volume) == 0 && volume.f_flag & libc::ST_NOEXEC != 0
    }
}

/// The running program. Signals sent to this process go on to it.
pub struct Child {
    process: std::process::Child,
    signals: libc::sigset_t,
}

impl Child {
    fn spawn(mut command: Command) -> io::Result<Self> {
        // SAFETY: The sets are initialised before use, and the child makes only calls that are
        // safe after a fork.
        unsafe {
            let (mut signals, mut before) = (std::mem::zeroed(), std::mem::zeroed());
            libc::sigemptyset(&mut signals);
            FORWARDED
                .iter()
                .chain(&[libc::SIGCHLD])
                .for_each(|&signal| _ = libc::sigaddset(&mut signals, signal));
            libc::pthread_sigmask(libc::SIG_BLOCK, &signals, &mut before);
            // If SIGCHLD were ignored, the program's status would be thrown away.
            let on_child = libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            command.pre_exec(move || {
                libc::signal(libc::SIGCHLD, on_child);
                libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
                // SIGKILL cannot be caught and passed on.
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                Ok(())
            });
            Ok(Self { process: command.spawn()?, signals })
        }
    }

    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = loop {
            if let Some(status) = self.process.try_wait()? {
                break status;
            }
            // SAFETY: All zeros is a valid `siginfo_t`, and the child has not been reaped.
            unsafe {
                let mut info = std::mem::zeroed::<libc::siginfo_t>();
                let signal = libc::sigwaitinfo(&self.signals, &mut info);
                // What the terminal sends has reached the program already.
                if FORWARDED.contains(&signal) && info.si_code != libc::SI_KERNEL {
                    libc::kill(self.process.id() as libc::pid_t, signal);
                }
            }
        };
        // SAFETY: The set is initialised.
        unsafe { libc::pthread_sigmask(libc::SIG_UNBLOCK, &self.signals, std::ptr::null_mut()) };
        Ok(status)
    }
}

/// Ends this process the way the program ended.
pub fn exit_like(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        // SAFETY: These calls take no pointers but to a local. A core file of ours would only
        // overwrite the program's.
        unsafe {
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}
