//! Runs one process at a time, and leaves nothing of it behind to disturb the next.

use std::io::{self, IsTerminal};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::signal::{Signal, killpg};
use nix::sys::time::TimeValLike;
use nix::unistd::Pid;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// How a process ended.
pub enum Ending {
    /// By itself, after this much time by the clock and on processors.
    Exited { status: ExitStatus, wall: Duration, cpu: Duration },
    /// It was killed for taking longer than this.
    TimedOut(Duration),
    /// It was killed because the sweep was asked to stop.
    Interrupted,
}

enum Notice {
    Exited(io::Result<ExitStatus>, Instant),
    Interrupt,
}

/// Waits for a process, its time limit and Ctrl-C at once.
pub struct Supervisor {
    timeout: Duration,
    sender: Sender<Notice>,
    notices: Receiver<Notice>,
}

impl Supervisor {
    /// Takes over the signals that ask a program to stop.
    pub fn new(timeout: Duration) -> anyhow::Result<Supervisor> {
        let (sender, notices) = mpsc::channel();
        let on_signal = sender.clone();
        // `nohup` takes the terminal away, and a handler would undo its work.
        let hangup = io::stderr().is_terminal().then_some(SIGHUP);
        let mut signals = Signals::new([SIGINT, SIGTERM].into_iter().chain(hangup))?;
        thread::spawn(move || signals.forever().try_for_each(|_| on_signal.send(Notice::Interrupt)));
        Ok(Supervisor { timeout, sender, notices })
    }

    /// Runs `command` in a process group of its own, and then kills whatever is left of the group.
    pub fn run(&self, command: &mut Command) -> io::Result<Ending> {
        let cpu_before = children_cpu()?;
        let start = Instant::now();
        let mut child = command.process_group(0).spawn()?;
        let group = Pid::from_raw(child.id().cast_signed());
        let on_exit = self.sender.clone();
        thread::spawn(move || on_exit.send(Notice::Exited(child.wait(), Instant::now())));

        let first = self.notices.recv_timeout(self.timeout);
        // This fails in the usual case, where the group is already empty.
        let _ = killpg(group, Signal::SIGKILL);
        if let Ok(Notice::Exited(status, end)) = first {
            return Ok(Ending::Exited { status: status?, wall: end - start, cpu: children_cpu()? - cpu_before });
        }
        let later_interrupts = self.notices.iter().take_while(|notice| matches!(notice, Notice::Interrupt)).count();
        Ok(if first.is_ok() || later_interrupts > 0 { Ending::Interrupted } else { Ending::TimedOut(self.timeout) })
    }
}

fn children_cpu() -> io::Result<Duration> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok(Duration::from_micros((usage.user_time() + usage.system_time()).num_microseconds().unsigned_abs()))
}
