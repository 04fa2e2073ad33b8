//! `g1gc stat`: a running heap's counters, in jstat's columns.

mod columns;

use std::io::{self, ErrorKind, Write};
use std::num::{NonZeroU64, NonZeroUsize};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use g1gc::telemetry::CounterReader;

use crate::failure::Failure;
use columns::{Table, View};

/// Watch the heap of a running process, in jstat's columns
#[derive(clap::Args)]
#[command(disable_help_flag = true, override_usage = "g1gc stat <VIEW> [-t] [-h <ROWS>] <PID> [INTERVAL [COUNT]]")]
pub struct Arguments {
    /// The columns to show
    #[arg(allow_hyphen_values = true)]
    view: View,
    /// The process, which must publish counters (-XX:+UsePerfData)
    pid: u32,
    /// The time between rows, such as 250ms or 1s; a bare number is milliseconds [default: one row]
    #[arg(value_parser = parse_interval)]
    interval: Option<Duration>,
    /// Stop after this many rows [default: when the heap ends]
    count: Option<NonZeroU64>,
    /// Start each row with the seconds since the heap was created
    #[arg(short = 't')]
    timestamps: bool,
    /// Repeat the header after this many rows
    #[arg(short = 'h', value_name = "ROWS", default_value_t = 0, hide_default_value = true)]
    header_every: u64,
    /// Which of the process's heaps, counting from the oldest as 1
    #[arg(long, value_name = "N")]
    heap: Option<NonZeroUsize>,
    /// Print help
    #[arg(long, action = clap::ArgAction::Help)]
    help: Option<bool>,
}

pub fn execute(arguments: Arguments) -> Result<(), Failure> {
    let heap = find_heap(arguments.pid, arguments.heap)?;
    let table = Table::new(arguments.view, arguments.timestamps);
    let rows = arguments.interval.map_or(1, |_| arguments.count.map_or(u64::MAX, u64::from));
    let mut output = io::stdout().lock();
    for row in 0..rows {
        if let Some(interval) = arguments.interval.filter(|_| row > 0) {
            sleep(interval);
        }
        let Some(counters) = heap.sample().context("cannot read the counters")? else {
            let ended = anyhow!("the heap of process {} has ended", arguments.pid);
            if row == 0 {
                return Err(ended.into());
            }
            writeln!(io::stderr(), "g1gc: {ended}")?;
            break;
        };
        if row.is_multiple_of(arguments.header_every) {
            writeln!(output, "{}", table.header())?;
        }
        writeln!(output, "{}", table.row(&counters))?;
    }
    Ok(())
}

fn find_heap(pid: u32, wanted: Option<NonZeroUsize>) -> Result<CounterReader, Failure> {
    // A process that was started just before this one may not have made its heap yet.
    const PATIENCE: Duration = Duration::from_secs(1);
    let (index, started) = (wanted.map_or(0, |number| number.get() - 1), Instant::now());
    loop {
        let mut heaps = CounterReader::find(pid).map_err(|error| match error.kind() {
            ErrorKind::NotFound => anyhow!("there is no process {pid}"),
            ErrorKind::PermissionDenied => anyhow!("only the owner of process {pid} can read its counters"),
            _ => anyhow!("cannot read the counters of process {pid}: {error}"),
        })?;
        let found = heaps.len();
        if wanted.is_none() && found > 1 {
            writeln!(
                io::stderr(),
                "g1gc: process {pid} has {found} heaps; this is the oldest, and --heap picks another"
            )?;
        }
        match found {
            _ if index < found => return Ok(heaps.swap_remove(index)),
            _ if started.elapsed() < PATIENCE => sleep(PATIENCE / 50),
            0 => Err(anyhow!("process {pid} has no heap that publishes counters; -XX:+UsePerfData turns them on"))?,
            _ => Err(Failure::usage(anyhow!("--heap {}: the heaps of process {pid} end at {found}", index + 1)))?,
        }
    }
}

fn parse_interval(text: &str) -> anyhow::Result<Duration> {
    let interval = match text.parse() {
        Ok(millis) => Duration::from_millis(millis),
        Err(_) => {
            humantime::parse_duration(&text.to_ascii_lowercase()).context("expected a time such as 250ms or 1s")?
        }
    };
    anyhow::ensure!(interval >= Duration::from_millis(1), "the shortest interval is 1ms");
    Ok(interval)
}
