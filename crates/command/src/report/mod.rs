//! `g1gc report`: logs and sweep results become one page that works offline.
//!
//! [`read`] streams each log into a [`trace::Trace`] of bounded size, and [`page`] hands those to the browser.

pub mod page;
pub mod read;
pub mod results;
pub mod trace;

use std::path::{Path, PathBuf};

use anyhow::{anyhow, ensure};

use crate::failure::Failure;
use read::Findings;

/// Draw GC logs and sweep results on one page that works offline
#[derive(clap::Args)]
pub struct Arguments {
    /// Event logs (-XX:EventLog), unified logs (-Xlog:gc*) from g1gc or HotSpot, or folders of sweeps
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The page to write
    #[arg(short, long, default_value = "report.html")]
    out: PathBuf,
    /// The pause target of logs that do not state theirs, such as HotSpot's
    #[arg(long, value_name = "MS", value_parser = parse_target)]
    target_ms: Option<f64>,
}

/// Reads every file, then writes the page.
pub fn execute(arguments: Arguments) -> Result<(), Failure> {
    check_destination(&arguments.out, &arguments.files).map_err(Failure::usage)?;
    let mut findings = Findings::default();
    for file in &arguments.files {
        findings.read(file, arguments.target_ms).map_err(Failure::usage)?;
    }
    page::write(&findings, &arguments.out)?;
    for trace in &findings.traces {
        println!("{trace}");
    }
    for sweep in &findings.sweeps {
        println!("{}: {} configurations, {} runs", sweep.name, sweep.results.cells.len(), sweep.results.runs.len());
    }
    println!("Wrote {}", arguments.out.display());
    Ok(())
}

fn parse_target(text: &str) -> anyhow::Result<f64> {
    let mut options = g1gc::config::Options::default();
    options.apply_flags([format!("-XX:MaxGCPauseMillis={text}")])?;
    Ok(trace::milliseconds(options.pause_target))
}

/// A slip such as `--out *.log` must not cost a log.
fn check_destination(out: &Path, inputs: &[PathBuf]) -> anyhow::Result<()> {
    let name = out.display();
    let folder = out.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    ensure!(folder.is_dir(), "--out {name}: there is no folder {}", folder.display());
    ensure!(!out.is_dir(), "--out {name} is a folder; name a file, such as report.html");
    let is_page =
        out.extension().is_some_and(|end| end.eq_ignore_ascii_case("html") || end.eq_ignore_ascii_case("htm"));
    let is_input = inputs.iter().any(|input| input.canonicalize().ok() == out.canonicalize().ok());
    match out.metadata() {
        Ok(file) if file.is_file() && file.len() > 0 && (is_input || !is_page) => {
            Err(anyhow!("--out {name} would overwrite a file that is not a report; choose another name"))
        }
        _ => Ok(()),
    }
}
