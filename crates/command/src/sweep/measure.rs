//! One run: its command, and its figures or the reason that it has none.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use g1gc::config::Options;
use g1gc::telemetry::PauseKind;
use serde_json::{Map, Value};

use super::experiment::{Experiment, Subject};
use super::output::LOGS_FOLDER;
use super::process::{Ending, Supervisor};
use crate::report::read::read_event_log;
use crate::report::results::{Configuration, Run};
use crate::report::trace::{Trace, kind_name};

/// What a run may measure, in the order of the columns.
pub const FIGURES: [&str; 15] = [
    "wall_s",
    "cpu_s",
    "pause_p99_ms",
    "pause_max_ms",
    "pause_total_ms",
    "pauses_over_target",
    "young_pauses",
    "mixed_pauses",
    "full_pauses",
    "marking_cycles",
    "stalls",
    "stall_total_ms",
    "stall_max_ms",
    "stalls_over_target",
    "mmu",
];
const TAIL_BYTES: u64 = 16 << 10;
const LONGEST_REASON: usize = 300;

struct Files {
    stdout: PathBuf,
    stderr: PathBuf,
    events: PathBuf,
    /// Where a second heap logs, if the first is still alive.
    second_heap: PathBuf,
}

/// Makes a run, or `None` if the sweep is interrupted. An error is the sweep's own, not the run's.
pub fn run(
    experiment: &Experiment,
    cell: usize,
    round: usize,
    folder: &Path,
    supervisor: &Supervisor,
) -> anyhow::Result<Option<Run>> {
    let files = Files::prepare(folder, cell, round).context("cannot prepare the folder of logs")?;
    let mut command = command(experiment, &experiment.cells[cell], &files)?;
    let ending =
        supervisor.run(&mut command).with_context(|| format!("cannot run {}", experiment.program.display()))?;
    let measured = match ending {
        Ending::Interrupted => return Ok(None),
        Ending::TimedOut(limit) => Err(anyhow!("timed out after {} s", limit.as_secs_f64())),
        Ending::Exited { status, .. } if !status.success() => Err(anyhow!(
            "{status}{}",
            complaint(&tail(&files.stderr)?).map_or(String::new(), |text| format!(": {text}"))
        )),
        Ending::Exited { wall, cpu, .. } => match experiment.subject {
            Subject::BuiltIn(_) => from_printed_result(&tail(&files.stdout)?),
            Subject::Command(_) => from_event_log(&files, wall, cpu),
        },
    };
    let run = measured.unwrap_or_else(|error| {
        let reason = format!("{error:#}").replace(char::is_control, " ");
        Run { failure: Some(format!("{reason:.LONGEST_REASON$}")), ..Run::default() }
    });
    Ok(Some(Run { cell, round, ..run }))
}

/// The name that a run's files share, in the folder of logs.
pub fn file_stem(cell: usize, round: usize) -> String {
    format!("{}-{round}", cell + 1)
}

impl Files {
    fn prepare(folder: &Path, cell: usize, round: usize) -> std::io::Result<Files> {
        // The user's command may change its directory.
        let logs = path::absolute(folder.join(LOGS_FOLDER))?;
        fs::create_dir_all(&logs)?;
        let paths = ["stdout", "stderr", "jsonl", "jsonl.heap2"]
            .map(|extension| logs.join(file_stem(cell, round)).with_extension(extension));
        // Removed, not emptied: the run of a sweep that was killed may still be writing to them.
        paths.iter().filter(|path| path.exists()).try_for_each(fs::remove_file)?;
        let [stdout, stderr, events, second_heap] = paths;
        Ok(Files { stdout, stderr, events, second_heap })
    }
}

fn command(experiment: &Experiment, cell: &Configuration, files: &Files) -> anyhow::Result<Command> {
    let mut flags = cell.flags.clone();
    if experiment.event_logs {
        flags.push(format!("-XX:EventLog={}", files.events.display()));
    }
    let mut command = Command::new(&experiment.program);
    match &experiment.subject {
        Subject::BuiltIn(options) => {
            command.args(["run", &cell.workload]).args(options).arg("--json").args(flags);
            command.env_remove(Options::ENVIRONMENT_VARIABLE)
        }
        Subject::Command(words) => {
            let flags = flags.iter().map(|flag| quoted(flag)).collect::<Result<Vec<_>, _>>()?;
            command.args(&words[1..]).env(Options::ENVIRONMENT_VARIABLE, flags.join(" "))
        }
    };
    let create = |path| File::create(path).with_context(|| format!("cannot write {}", Path::display(path)));
    command.stdin(Stdio::null()).stdout(create(&files.stdout)?).stderr(create(&files.stderr)?);
    Ok(command)
}

/// Quotes a flag only where it must be, so that a wrapper script can pass `$G1GC_OPTIONS` on as words.
fn quoted(flag: &str) -> Result<String, shlex::QuoteError> {
    let is_plain = !flag.contains(|letter: char| letter.is_whitespace() || "'\"\\#".contains(letter));
    if is_plain { Ok(flag.to_owned()) } else { shlex::try_quote(flag).map(Into::into) }
}

fn tail(path: &Path) -> std::io::Result<String> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    let mut bytes = Vec::new();
    file.take(TAIL_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The last line of a failed program's standard error, past the note that ends a Rust panic.
fn complaint(stderr: &str) -> Option<&str> {
    stderr.lines().map(str::trim).rfind(|line| !line.is_empty() && !line.starts_with("note: "))
}

fn from_printed_result(stdout: &str) -> anyhow::Result<Run> {
    let result: Map<String, Value> =
        serde_json::from_str(stdout.lines().last().unwrap_or_default()).context("it printed no result")?;
    let figures = FIGURES.iter().filter_map(|&name| Some((name.to_owned(), result.get(name)?.as_f64()?))).collect();
    Ok(Run { checksum: result.get("checksum").and_then(Value::as_str).map(str::to_owned), figures, ..Run::default() })
}

fn from_event_log(files: &Files, wall: Duration, cpu: Duration) -> anyhow::Result<Run> {
    let path = &files.events;
    let traces = if path.exists() { read_event_log(path).context("cannot read its event log")? } else { Vec::new() };
    ensure!(traces.len() <= 1 && !files.second_heap.exists(), "it made several heaps, and a sweep measures one");
    // Without a log the flags had no effect either, and the times would mislead.
    let trace = traces.first().context("it wrote no event log; the program must call Options::apply_environment")?;
    Ok(Run { figures: figures(trace, wall, cpu), ..Run::default() })
}

fn figures(trace: &Trace, wall: Duration, cpu: Duration) -> BTreeMap<String, f64> {
    let count = |kind| trace.kinds.get(kind_name(kind)).map_or(0.0, |totals| totals.count as f64);
    let figures = [
        ("wall_s", wall.as_secs_f64()),
        ("cpu_s", cpu.as_secs_f64()),
        ("pause_p99_ms", trace.p99_ms),
        ("pause_max_ms", trace.max_ms),
        ("pause_total_ms", trace.total_ms),
        ("pauses_over_target", trace.over_target as f64),
        ("young_pauses", count(PauseKind::Young) + count(PauseKind::ConcurrentStart)),
        ("mixed_pauses", count(PauseKind::Mixed)),
        ("full_pauses", count(PauseKind::Full)),
        ("marking_cycles", trace.marking_cycles as f64),
    ];
    figures.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}
