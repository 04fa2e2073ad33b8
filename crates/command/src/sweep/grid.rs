//! From the axes on a command line to every combination of their values.

use std::collections::HashMap;

use anyhow::{Context, anyhow, bail, ensure};
use g1gc::config::Options;

use super::Arguments;
use crate::report::results::Configuration;

const MOST_CELLS: usize = 2000;

/// Something that is varied.
pub struct Axis {
    /// Its column's name.
    pub name: String,
    /// Each value, and the flags that set it.
    settings: Vec<(String, Vec<String>)>,
}

impl Axis {
    fn new(name: &str, values: &[impl AsRef<str>], flags: impl Fn(&str) -> Vec<String>) -> Axis {
        let values = values.iter().map(|value| value.as_ref().trim()).filter(|value| !value.is_empty());
        Axis { name: name.to_owned(), settings: values.map(|value| (value.to_owned(), flags(value))).collect() }
    }

    /// From `NAME=LIST`, where the name may be written as a flag is.
    fn of_any_flag(text: &str) -> anyhow::Result<Axis> {
        let (name, list) =
            text.split_once('=').with_context(|| format!("--vary {text}: write FLAG=LIST, as in SurvivorRatio=4,8"))?;
        let name = name.trim().trim_start_matches('-').trim_start_matches("XX:").trim_start_matches(['+', '-']);
        let values: Vec<_> = list.split(',').collect();
        Ok(Axis::new(name, &values, |value| {
            vec![match value.to_ascii_lowercase().as_str() {
                _ if name.starts_with(['X', 'x']) => format!("-{name}{value}"),
                "on" | "true" | "+" => format!("-XX:+{name}"),
                "off" | "false" | "-" => format!("-XX:-{name}"),
                _ => format!("-XX:{name}={value}"),
            }]
        }))
    }
}

/// The axes that `arguments` give values for.
pub fn axes(arguments: &Arguments) -> anyhow::Result<Vec<Axis>> {
    let mut axes = Vec::new();
    if !arguments.collector.is_empty() {
        let choices = arguments.collector.iter().map(|collector| collector.name_and_flag());
        let settings = choices.map(|(name, flag)| (name.to_owned(), vec![flag.to_owned()])).collect();
        axes.push(Axis { name: "collector".to_owned(), settings });
    }
    if !arguments.heap.is_empty() {
        axes.push(Axis::new("heap", &arguments.heap, |size| vec![format!("-Xms{size}"), format!("-Xmx{size}")]));
    }
    if !arguments.pause_ms.is_empty() {
        axes.push(Axis::new("pause_ms", &arguments.pause_ms, |target| vec![format!("-XX:MaxGCPauseMillis={target}")]));
    }
    for text in &arguments.vary {
        axes.push(Axis::of_any_flag(text)?);
    }
    match axes.iter().find(|axis| axis.settings.is_empty()) {
        Some(axis) => Err(anyhow!("the list of values for {} is empty", axis.name)),
        None => Ok(axes),
    }
}

/// Every combination of a workload and a value of each axis, whose flags follow `common_flags` and so override them.
pub fn cells(workloads: &[String], axes: &[Axis], common_flags: &[String]) -> anyhow::Result<Vec<Configuration>> {
    let count = axes.iter().fold(workloads.len(), |count, axis| count.saturating_mul(axis.settings.len()));
    ensure!(count <= MOST_CELLS, "the grid has {count} configurations, and a sweep takes at most {MOST_CELLS}");
    let plain = |name: &String| Configuration { workload: name.clone(), values: vec![], flags: common_flags.to_vec() };
    let mut cells: Vec<_> = workloads.iter().map(plain).collect();
    for axis in axes {
        let extend = |cell: Configuration| {
            axis.settings.iter().map(move |(value, flags)| {
                let mut cell = cell.clone();
                cell.values.push(value.clone());
                cell.flags.extend_from_slice(flags);
                cell
            })
        };
        cells = cells.into_iter().flat_map(extend).collect();
    }
    check(&cells)?;
    Ok(cells)
}

/// Finds mistyped flags before the first run. Options that only contradict each other make a failed row instead.
fn check(cells: &[Configuration]) -> anyhow::Result<()> {
    let mut seen = HashMap::new();
    for cell in cells {
        if let Some(flag) = cell.flags.iter().find(|flag| flag.to_ascii_lowercase().starts_with("-xx:eventlog=")) {
            bail!("{flag}: every run would overwrite this log; --event-logs keeps one for each");
        }
        let mut options = Options::default();
        options.apply_flags(&cell.flags)?;
        if let Some(twin) = seen.insert((&cell.workload, format!("{options:?}")), cell) {
            let [first, second] = [twin, cell].map(|cell| format!("{} {}", cell.workload, cell.values.join(" ")));
            bail!(
                "'{}' and '{}' are the same configuration; give each value and axis once",
                first.trim(),
                second.trim()
            );
        }
    }
    Ok(())
}
