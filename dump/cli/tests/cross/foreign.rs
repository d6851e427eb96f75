//! Builds the workspace for another platform, and runs its programs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use fatbin_fixtures::{built, path, run, software};

use crate::support::Recorded;

pub struct Foreign {
    pub name: &'static str,
    /// The folder of the two commands.
    commands: PathBuf,
    /// The folder of the test client and the test drivers.
    fixtures: PathBuf,
}

pub static AARCH64: LazyLock<Foreign> = LazyLock::new(|| Foreign::build("aarch64"));

/// Its System32 has the test driver, and the stand-in runtime as that of CUDA 13.
pub static WINDOWS: LazyLock<Foreign> = LazyLock::new(|| {
    let windows = Foreign::build("windows");
    let system = software("wine").join("drive_c/windows/system32");
    std::fs::copy(windows.driver("driver"), system.join("nvcuda.dll")).unwrap();
    run(mingw("runtime.c", &system.join("cudart64_13.dll")).arg("-shared")).success();
    windows
});

/// The name of the C compiler for Windows, which this installs.
pub fn mingw_gcc() -> &'static str {
    software("mingw");
    "x86_64-w64-mingw32-gcc"
}

/// Compiles a file of `fixtures/cross` for Windows.
pub fn mingw(source: &str, output: &Path) -> Command {
    let mut command = Command::new(mingw_gcc());
    command.args(["-std=gnu11", "-Wall", "-o"]).args([output, &path("cross").join(source)]);
    command
}

/// A cargo command for another platform, in the workspace.
pub fn cargo(platform: &str, line: &str) -> Command {
    let mut command = Command::new(path("cross/cargo"));
    command.arg(platform).args(line.split(' ')).current_dir(path(".."));
    command
}

impl Foreign {
    fn build(name: &'static str) -> Self {
        let build = "build --locked --workspace --message-format=json-render-diagnostics";
        let messages = run(&mut cargo(name, build)).exits(0).rows();
        let find = |package: &str, field: &str| {
            let own = messages.iter().filter(|m| m["package_id"].to_string().contains(package));
            own.filter_map(|message| message[field].as_str())
                .next_back()
                .map(PathBuf::from)
                .unwrap()
        };
        let commands = find("#fatbin-dump@", "executable").parent().unwrap().into();
        Self { name, commands, fixtures: find("#fatbin-fixtures@", "out_dir") }
    }

    fn is_windows(&self) -> bool {
        self.name == "windows"
    }

    /// `driver` or `wrong-driver`.
    pub fn driver(&self, which: &str) -> PathBuf {
        self.fixtures.join(which).join(if self.is_windows() {
            "nvcuda.dll"
        } else {
            "libcuda.so.1"
        })
    }

    /// Runs a program of this platform, and gives up on one that hangs.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("timeout");
        if self.is_windows() {
            command
                .args(["300", "wine"])
                .env("WINEPREFIX", software("wine"))
                .env("WINEDEBUG", "-all");
            command.env("LC_ALL", "C.UTF-8");
        } else {
            command.args(["300", "qemu-aarch64"]).env("QEMU_LD_PREFIX", "/usr/aarch64-linux-gnu");
            command.env("LD_LIBRARY_PATH", self.fixtures.join("driver"));
        }
        command.arg(program).env_remove("COLUMNS");
        command
    }

    /// One of the two commands, such as `fatbin-dump show`.
    pub fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = self.program(self.executable(&self.commands, words.next().unwrap()));
        command.args(words);
        command
    }

    /// The command line of the test client.
    pub fn client(&self, scenario: &str) -> Vec<PathBuf> {
        // qemu does not follow a program into one that it starts.
        let emulator = (!self.is_windows()).then(|| "qemu-aarch64".into());
        let start = [self.executable(&self.fixtures, "client"), built("kernels")];
        emulator.into_iter().chain(start).chain(scenario.split(' ').map(Into::into)).collect()
    }

    fn executable(&self, folder: &Path, name: &str) -> PathBuf {
        folder.join(name).with_extension(if self.is_windows() { "exe" } else { "" })
    }

    /// What this gives is read by the build for this machine.
    pub fn record(
        &self,
        options: &str,
        program: &[PathBuf],
        variables: &[(&str, &str)],
    ) -> Recorded {
        let folder = tempfile::tempdir().unwrap();
        let mut command = self.command(&format!("fatbin-dump run {options} --"));
        let outcome =
            run(command.args(program).envs(variables.iter().copied()).current_dir(&folder));
        Recorded { folder, outcome }
    }
}
