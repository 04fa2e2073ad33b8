//! Everything that decides what a sweep's runs measure. Runs of different experiments never mix.

use std::env::{self, VarError};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, bail, ensure};
use clap::Parser;
use g1gc::config::Options;
use serde::{Deserialize, Serialize};

use super::{Arguments, grid};
use crate::CommandLine;
use crate::report::results::Configuration;

/// What runs.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// `g1gc run`, with these options after the workload's name.
    BuiltIn(Vec<String>),
    /// The user's program, and its arguments.
    Command(Vec<String>),
}

/// A sweep, apart from how often it is repeated and how long a run may take.
#[derive(Serialize, Deserialize)]
pub struct Experiment {
    /// What runs.
    pub subject: Subject,
    /// The names of what is varied.
    pub axes: Vec<String>,
    /// The grid.
    pub cells: Vec<Configuration>,
    /// Whether runs write event logs, which takes them a little time.
    pub event_logs: bool,
    /// Tells builds of the program apart.
    program_crc32: u32,
    /// Where the program is today.
    #[serde(skip)]
    pub program: PathBuf,
}

impl Experiment {
    /// Checks the command line.
    pub fn new(arguments: &Arguments) -> anyhow::Result<Experiment> {
        let (subject, program, workloads) = match arguments.command.first() {
            Some(name) => {
                let program = which::which(name).with_context(|| format!("cannot run {name}"))?;
                let line = shlex::try_join(arguments.command.iter().map(String::as_str))?;
                (Subject::Command(arguments.command.clone()), program, vec![line])
            }
            None => (Subject::BuiltIn(run_options(arguments)), env::current_exe()?, workloads(arguments)?),
        };
        let mut common_flags = inherited_flags()?;
        common_flags.extend(arguments.flags.iter().map(|rest| format!("-X{rest}")));
        let axes = grid::axes(arguments)?;
        let event_logs = arguments.event_logs || matches!(subject, Subject::Command(_));
        if event_logs {
            check_log_folder(&arguments.out)?;
        }
        Ok(Experiment {
            cells: grid::cells(&workloads, &axes, &common_flags)?,
            axes: axes.into_iter().map(|axis| axis.name).collect(),
            event_logs,
            subject,
            program_crc32: fingerprint(&program)?,
            program,
        })
    }

    /// The first way in which `other` is another experiment.
    pub fn difference(&self, other: &Experiment) -> Option<&'static str> {
        let differences = [
            (self.subject != other.subject, "another command, or other options of the workload"),
            (self.axes != other.axes || self.cells != other.cells, "other workloads, axes or flags"),
            (self.event_logs != other.event_logs, "another choice of --event-logs"),
            (self.program_crc32 != other.program_crc32, "another build of the program"),
        ];
        differences.into_iter().find_map(|(differs, what)| differs.then_some(what))
    }

    /// A cell, for people.
    pub fn label(&self, cell: usize) -> String {
        let Configuration { workload, values, .. } = &self.cells[cell];
        self.axes.iter().zip(values).fold(workload.clone(), |label, (axis, value)| format!("{label} {axis}={value}"))
    }
}

fn workloads(arguments: &Arguments) -> anyhow::Result<Vec<String>> {
    ensure!(!arguments.workloads.is_empty(), "name a workload, such as cache, or give your own command after --");
    let names: Vec<_> = arguments.workloads.iter().map(|name| name.trim().to_ascii_lowercase()).collect();
    // A mistyped name is refused before it can claim the folder.
    for name in &names {
        let words = ["g1gc", "run", name].map(String::from).into_iter().chain(run_options(arguments));
        CommandLine::try_parse_from(words)?;
    }
    Ok(names)
}

/// The folder's whole path becomes part of a flag.
fn check_log_folder(folder: &Path) -> anyhow::Result<()> {
    let folder = path::absolute(folder)?;
    let is_usable = folder.to_str().is_some_and(|name| !name.contains("%p") && !name.contains("%t"));
    ensure!(is_usable, "--out {}: the path of a log must be UTF-8, without %p or %t", folder.display());
    Ok(())
}

fn run_options(arguments: &Arguments) -> Vec<String> {
    let Arguments { size, ops, seed, threads, .. } = *arguments;
    let options = [("--size", size), ("--ops", ops), ("--seed", seed), ("--threads", threads)];
    options.into_iter().filter_map(|(name, value)| Some([name.to_owned(), value?.to_string()])).flatten().collect()
}

/// Flags in the sweep's own environment apply to every run, so they are part of the experiment.
fn inherited_flags() -> anyhow::Result<Vec<String>> {
    let name = Options::ENVIRONMENT_VARIABLE;
    match env::var(name) {
        Ok(text) => shlex::split(&text).with_context(|| format!("{name} ends inside a quote or an escape")),
        Err(VarError::NotPresent) => Ok(Vec::new()),
        Err(VarError::NotUnicode(_)) => bail!("{name} is not UTF-8"),
    }
}

fn fingerprint(program: &Path) -> anyhow::Result<u32> {
    Ok(crc32fast::hash(&std::fs::read(program).with_context(|| format!("cannot read {}", program.display()))?))
}
