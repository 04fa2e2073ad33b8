//! Tells the formats apart by their content, and streams each file line by line.

mod decorators;
mod event_log;
mod unified_line;
mod unified_log;

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Serialize;

use super::results::{RESULTS_FILE, RESULTS_FORMAT, Results, Stamp};
use super::trace::Trace;
use event_log::EventLog;
use unified_log::UnifiedLog;

/// Room for a map of the most regions that a heap can have. A longer line is read in pieces.
const LONGEST_LINE: u64 = 4 << 20;
const LARGEST_RESULTS: u64 = 256 << 20;
const MOST_TRACES: usize = 64;

/// All that a page shows.
#[derive(Default, Serialize)]
pub struct Findings {
    /// One for each run in each log.
    pub traces: Vec<Trace>,
    /// One for each sweep.
    pub sweeps: Vec<Sweep>,
}

/// A sweep's results, and where they are from.
#[derive(Serialize)]
pub struct Sweep {
    /// The file or folder.
    pub name: String,
    /// What it holds.
    pub results: Results,
}

impl Findings {
    /// Adds a log, a sweep's results or a sweep's folder. `target_ms` stands in where a log states no target.
    pub fn read(&mut self, path: &Path, target_ms: Option<f64>) -> anyhow::Result<()> {
        let name = path.display().to_string();
        let file = if path.is_dir() { path.join(RESULTS_FILE) } else { path.to_owned() };
        self.read_file(&file, &name, target_ms).with_context(|| format!("cannot read {}", file.display()))
    }

    fn read_file(&mut self, path: &Path, name: &str, target_ms: Option<f64>) -> anyhow::Result<()> {
        let Some(traces) = read_log(path, target_ms, MOST_TRACES - self.traces.len())? else {
            self.sweeps.push(Sweep { name: name.to_owned(), results: read_results(path)? });
            return Ok(());
        };
        ensure!(
            !traces.is_empty(),
            "it holds no GC events; expected an event log (-XX:EventLog=FILE) with its first line, a unified log \
             (-Xlog:gc*, not the format of -XX:+PrintGCDetails), or a sweep's {RESULTS_FILE}"
        );
        let several = traces.len() > 1;
        for (number, trace) in (1..).zip(traces) {
            let name = if several { format!("{name} (run {number})") } else { name.to_owned() };
            self.traces.push(Trace { name, ..trace });
        }
        Ok(())
    }
}

/// Every run in an event log, even one that never paused.
pub fn read_event_log(path: &Path) -> anyhow::Result<Vec<Trace>> {
    let mut lines = Lines::open(path)?;
    let mut log = EventLog::default();
    while let Some(line) = lines.next()? {
        log.read(&line)?;
        ensure!(log.runs() <= MOST_TRACES, "it holds more than {MOST_TRACES} heaps");
    }
    Ok(log.finish())
}

/// The runs that paused, or `None` if the file turns out to be a sweep's results.
fn read_log(path: &Path, target_ms: Option<f64>, most_runs: usize) -> anyhow::Result<Option<Vec<Trace>>> {
    let mut lines = Lines::open(path)?;
    let (mut events, mut unified) = (EventLog::default(), UnifiedLog::new(target_ms));
    let results_mark = format!("\"{RESULTS_FORMAT}\"");
    while let Some(line) = lines.next()? {
        if !events.read(&line)? {
            if unified.runs() == 0 && line.contains(&results_mark) {
                return Ok(None);
            }
            unified.read(&line);
        }
        ensure!(events.runs().max(unified.runs()) <= most_runs, "one page takes at most {MOST_TRACES} runs");
    }
    // Where both logs went to one file they describe the same pauses, and the event log says more.
    let mut traces = if events.runs() > 0 { events.finish() } else { unified.finish() };
    if !traces.is_empty() && traces.iter().all(|trace| trace.pauses == 0) {
        bail!(
            "it holds no GC events: the collector started, but no pause was logged (ZGC logs them only with -Xlog:gc*)"
        );
    }
    traces.retain(|trace| trace.pauses > 0);
    Ok(Some(traces))
}

fn read_results(path: &Path) -> anyhow::Result<Results> {
    ensure!(path.metadata()?.len() <= LARGEST_RESULTS, "a sweep's results take at most {} MiB", LARGEST_RESULTS >> 20);
    let damaged = "the sweep's results are damaged, and running the sweep again rewrites them";
    let stamp: Stamp = serde_json::from_reader(open_text(path)?).context(damaged)?;
    ensure!(stamp.is(RESULTS_FORMAT)?, "its format is not {RESULTS_FORMAT}");
    serde_json::from_reader(open_text(path)?).context(damaged)
}

fn open_text(path: &Path) -> std::io::Result<BufReader<Box<dyn Read>>> {
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(File::open(path)?);
    Ok(BufReader::with_capacity(1 << 16, Box::new(text)))
}

/// Lines of bounded length, which need not be valid text.
struct Lines {
    reader: BufReader<Box<dyn Read>>,
    /// Up to a line feed. Carriage returns split it further.
    text: Vec<u8>,
    given: usize,
}

impl Lines {
    fn open(path: &Path) -> std::io::Result<Lines> {
        Ok(Lines { reader: open_text(path)?, text: Vec::new(), given: 0 })
    }

    fn next(&mut self) -> std::io::Result<Option<std::borrow::Cow<'_, str>>> {
        if self.given >= self.text.len() {
            self.text.clear();
            self.given = 0;
            if self.reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut self.text)? == 0 {
                return Ok(None);
            }
        }
        let rest = &self.text[self.given..];
        let line = rest.split_inclusive(|&byte| byte == b'\r').next().unwrap_or(rest);
        self.given += line.len();
        Ok(Some(String::from_utf8_lossy(line.trim_ascii())))
    }
}
