//! `g1gc sweep`: runs a grid of configurations, each run a fresh process, and writes what they measured.
//!
//! Each run goes into the [`journal`] as it ends. Every other file is made from the journal, so a sweep can resume.

mod arguments;
mod experiment;
mod grid;
mod journal;
mod measure;
mod output;
mod process;
mod summary;

use std::collections::HashSet;

use anyhow::{anyhow, ensure};
use indicatif::{ProgressBar, ProgressStyle};

use crate::failure::Failure;
use crate::report::results::{Results, Run};
pub use arguments::Arguments;
use experiment::Experiment;
use journal::Journal;
use process::Supervisor;

/// Runs what the journal in the folder lacks, then writes the results.
pub fn execute(arguments: Arguments) -> Result<(), Failure> {
    let experiment = Experiment::new(&arguments)
        .map_err(|error| error.downcast().map_or_else(Failure::usage, Failure::from_arguments))?;
    let folder = arguments.out.as_path();
    let mut journal = Journal::open(folder, &experiment).map_err(Failure::usage)?;
    // Asking for fewer runs than are already made discards none.
    let rounds = journal.runs().iter().map(|run| run.round).fold(arguments.runs.into(), usize::max);
    let progress = run_missing(&experiment, rounds, &arguments, &mut journal);
    let results = summary::summarise(&experiment, rounds, journal.runs());
    let verdict = progress.and_then(|()| check(&results));
    output::write(results, folder)?;
    Ok(verdict?)
}

fn run_missing(
    experiment: &Experiment,
    rounds: usize,
    arguments: &Arguments,
    journal: &mut Journal,
) -> anyhow::Result<()> {
    let stands = |run: &&Run| run.failure.is_none() || !arguments.retry_failed;
    let done: HashSet<_> = journal.runs().iter().filter(stands).map(|run| (run.cell, run.round)).collect();
    let planned = rounds * experiment.cells.len();
    if !done.is_empty() {
        eprintln!("Resuming: {} of {planned} runs are done.", done.len());
    }
    let supervisor = Supervisor::new(arguments.timeout)?;
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len}, {eta} left  {wide_msg}")?;
    let bar = ProgressBar::new(planned as u64).with_style(style).with_position(done.len() as u64);
    bar.reset_eta();
    for (cell, round) in schedule(experiment.cells.len(), rounds).filter(|run| !done.contains(run)) {
        let label = experiment.label(cell);
        bar.set_message(label.clone());
        let Some(run) = measure::run(experiment, cell, round, &arguments.out, &supervisor)? else {
            let made = bar.position();
            return Err(anyhow!("interrupted after {made} of {planned} runs; the same command resumes the sweep"));
        };
        let outcome = run.failure.as_ref().map_or("done".to_owned(), |failure| format!("failed: {failure}"));
        let is_news = run.failure.is_some() || bar.is_hidden();
        journal.append(run)?;
        bar.inc(1);
        if is_news {
            let made = bar.position();
            bar.suspend(|| eprintln!("[{made}/{planned}] {label}: {outcome}"));
        }
    }
    Ok(())
}

/// Each round runs every cell once, in a new order, so that a drift in the machine's speed hits all cells alike.
fn schedule(cells: usize, rounds: usize) -> impl Iterator<Item = (usize, usize)> {
    (1..=rounds).flat_map(move |round| {
        let mut order: Vec<_> = (0..cells).collect();
        fastrand::Rng::with_seed(round as u64).shuffle(&mut order);
        order.into_iter().map(move |cell| (cell, round))
    })
}

/// Failed runs are results too, unless there is nothing else. A wrong answer never is.
fn check(results: &Results) -> anyhow::Result<()> {
    if let Some(workload) = summary::workload_with_differing_checksums(results) {
        return Err(anyhow!("runs of {workload} gave different checksums, which is a bug in g1gc; see runs.csv"));
    }
    let first_failure = results.runs.iter().find_map(|run| run.failure.as_deref()).unwrap_or_default();
    ensure!(results.runs.iter().any(|run| run.failure.is_none()), "every run failed; the first: {first_failure}");
    Ok(())
}
