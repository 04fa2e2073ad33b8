//! The files that a sweep leaves, and the table that it prints.

use std::fs;
use std::path::Path;

use anyhow::Context;
use comfy_table::{Table, presets};

use super::measure::{FIGURES, file_stem};
use crate::report::page;
use crate::report::read::{Findings, Sweep};
use crate::report::results::{Configuration, Estimate, RESULTS_FILE, Results};

const CELLS_FILE: &str = "results.csv";
const RUNS_FILE: &str = "runs.csv";
const PAGE_FILE: &str = "report.html";
/// Holds each run's output and event log.
pub const LOGS_FOLDER: &str = "logs";
/// All that a sweep writes beside its journal.
pub const NAMES: [&str; 5] = [RESULTS_FILE, CELLS_FILE, RUNS_FILE, PAGE_FILE, LOGS_FOLDER];

const PRINTED_FIGURES: [&str; 4] = ["wall_s", "cpu_s", "pause_p99_ms", "pause_max_ms"];

/// Writes every file, then prints the main figures.
pub fn write(results: Results, folder: &Path) -> anyhow::Result<()> {
    let is_measured = |name: &&str| results.cells.iter().any(|cell| cell.figures.contains_key(*name));
    let figures: Vec<_> = FIGURES.into_iter().filter(is_measured).collect();
    let files = [
        (RESULTS_FILE, (serde_json::to_string_pretty(&results)? + "\n").into_bytes()),
        (CELLS_FILE, cells_csv(&results, &figures)?),
        (RUNS_FILE, runs_csv(&results, &figures)?),
    ];
    for (name, content) in files {
        let path = folder.join(name);
        fs::write(&path, content).with_context(|| format!("cannot write {}", path.display()))?;
    }
    let table = table(&results);
    let sweeps = vec![Sweep { name: folder.display().to_string(), results }];
    page::write(&Findings { traces: Vec::new(), sweeps }, &folder.join(PAGE_FILE))?;
    println!("{table}\nWrote {CELLS_FILE}, {RUNS_FILE}, {RESULTS_FILE} and {PAGE_FILE} in {}", folder.display());
    Ok(())
}

fn cells_csv(results: &Results, figures: &[&str]) -> anyhow::Result<Vec<u8>> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    let figure_titles = figures.iter().flat_map(|&name| [name.to_owned(), format!("{name}_ci95")]);
    let titles = key_titles(results).chain(["runs", "failed"].map(String::from)).chain(figure_titles);
    csv.write_record(titles.chain(["failure".to_owned()]).map(inert))?;
    for cell in &results.cells {
        let estimates = figures.iter().map(|&name| cell.figures.get(name));
        let numbers = estimates.flat_map(|found| [found.map(|found| found.mean), found.and_then(|found| found.ci95)]);
        let fields = key(&cell.configuration).chain([cell.runs, cell.failed].map(|count| count.to_string()));
        csv.write_record(
            fields.chain(numbers.map(number)).chain([cell.failure.clone().unwrap_or_default()]).map(inert),
        )?;
    }
    Ok(csv.into_inner()?)
}

fn runs_csv(results: &Results, figures: &[&str]) -> anyhow::Result<Vec<u8>> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    let titles = ["round"].iter().chain(figures).chain(&["checksum", "logs", "failure"]).map(|&title| title.to_owned());
    csv.write_record(key_titles(results).chain(titles).map(inert))?;
    for run in &results.runs {
        let numbers = figures.iter().map(|&name| number(run.figures.get(name).copied()));
        let logs = format!("{LOGS_FOLDER}/{}", file_stem(run.cell, run.round));
        let texts = [run.checksum.clone(), Some(logs), run.failure.clone()].map(Option::unwrap_or_default);
        let fields = key(&results.cells[run.cell].configuration).chain([run.round.to_string()]);
        csv.write_record(fields.chain(numbers).chain(texts).map(inert))?;
    }
    Ok(csv.into_inner()?)
}

fn table(results: &Results) -> String {
    let mut table = Table::new();
    let titles = ["succeeded"].into_iter().chain(PRINTED_FIGURES).map(String::from);
    table.load_style(presets::NOTHING).set_header(key_titles(results).chain(titles));
    for cell in &results.cells {
        let figures = PRINTED_FIGURES.map(|name| match cell.figures.get(name) {
            Some(Estimate { mean, ci95: Some(ci95), .. }) => format!("{mean:.3} ± {ci95:.3}"),
            Some(Estimate { mean, .. }) => format!("{mean:.3}"),
            None => "-".to_owned(),
        });
        let succeeded = format!("{} of {}", cell.runs - cell.failed, cell.runs);
        table.add_row(key(&cell.configuration).chain([succeeded]).chain(figures));
    }
    table.trim_fmt()
}

fn key_titles(results: &Results) -> impl Iterator<Item = String> {
    ["workload".to_owned()].into_iter().chain(results.axes.iter().cloned())
}

fn key(configuration: &Configuration) -> impl Iterator<Item = String> {
    [configuration.workload.clone()].into_iter().chain(configuration.values.iter().cloned())
}

/// To six places, which is a nanosecond of a figure in milliseconds.
fn number(value: Option<f64>) -> String {
    value.map_or(String::new(), |value| ((value * 1e6).round() / 1e6).to_string())
}

/// Keeps a spreadsheet from reading text as a formula. No figure is negative.
fn inert(field: String) -> String {
    if field.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{field}") } else { field }
}
