//! Keeps a worker going: after a crash, a hang or a failed launch, a new one takes up the rest.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, PipeReader};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::protocol::Message;
use crate::findings::{Finding, Row};

pub struct Supervisor<'a> {
    /// A command line of `replay`, from that word on.
    pub words: Vec<OsString>,
    /// The longest that a launch may go without progress.
    pub timeout: Duration,
    /// For a recording that is being written, a pipe that closes when it is finished.
    pub writer: Option<&'a PipeReader>,
}

/// A worker process. None outlives its supervisor's interest in it.
struct Worker {
    process: Child,
    messages: Receiver<Message>,
}

impl Supervisor<'_> {
    /// Passes on what the workers say, with a row of its own for each launch that ended one.
    pub fn run(&self, mut receive: impl FnMut(Message) -> Result<()>) -> Result<()> {
        let mut first = 0;
        loop {
            let mut worker = self.start(first).context("cannot start a worker process")?;
            let (mut last, mut unanswered) = (None, None);
            let hung = loop {
                let message = match worker.messages.recv_timeout(self.timeout) {
                    Ok(message) => message,
                    Err(RecvTimeoutError::Timeout) if unanswered.is_none() => continue,
                    Err(error) => break error == RecvTimeoutError::Timeout,
                };
                match &message {
                    Message::Done => return Ok(()),
                    Message::Device(_) if first > 0 => continue,
                    Message::Begin { index, kernel } => {
                        last = Some(*index);
                        unanswered = Some(Row {
                            index: *index,
                            kernel: kernel.clone(),
                            finding: Finding::Failed,
                            ..Row::default()
                        });
                    }
                    Message::Row(_) | Message::Error(_) => unanswered = None,
                    _ => {}
                }
                receive(message)?;
            };
            let cause = match hung {
                true => format!("it had not ended after {} seconds", self.timeout.as_secs()),
                false => crash(worker.process.wait()?)?,
            };
            let Some(last) = last else { bail!("{cause} before any launch") };
            unanswered.map(|row| receive(Message::Row(row.because(cause).line()))).transpose()?;
            let Some(next) = last.checked_add(1) else { return Ok(()) };
            first = next;
        }
    }

    fn start(&self, first: u64) -> Result<Worker> {
        let input =
            self.writer.map(PipeReader::try_clone).transpose()?.map_or(Stdio::null(), Stdio::from);
        let mut command = Command::new(std::env::current_exe()?);
        command
            .arg(format!("--worker={first}"))
            .args(&self.words)
            .stdin(input)
            .stdout(Stdio::piped());
        let mut process = command.spawn()?;
        let output = BufReader::new(process.stdout.take().expect("it is piped"));
        let (sender, messages) = mpsc::sync_channel(64);
        std::thread::spawn(move || {
            let lines = output.split(b'\n').map_while(Result::ok);
            lines
                .flat_map(|line| Message::parse(&String::from_utf8_lossy(&line)))
                .try_for_each(|message| sender.send(message).ok())
        });
        Ok(Worker { process, messages })
    }
}

/// Describes a worker's end. One that the user brought about is no fault of the driver.
fn crash(status: ExitStatus) -> Result<String> {
    #[cfg(unix)]
    let is_interrupted = matches!(
        std::os::unix::process::ExitStatusExt::signal(&status),
        Some(libc::SIGINT | libc::SIGTERM | libc::SIGHUP)
    );
    #[cfg(windows)]
    let is_interrupted =
        status.code() == Some(windows_sys::Win32::Foundation::STATUS_CONTROL_C_EXIT);
    if is_interrupted {
        bail!("the worker was interrupted ({status})");
    }
    Ok(format!("the driver crashed ({status})"))
}

impl Drop for Worker {
    fn drop(&mut self) {
        // One that has ended already cannot be killed, which is as good.
        let _ = (self.process.kill(), self.process.wait());
    }
}
