//! From runs to means and confidence intervals.

use std::collections::{BTreeMap, HashMap};

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

use super::experiment::Experiment;
use crate::report::results::{Cell, Configuration, Estimate, RESULTS_FORMAT, Results, Run, Stamp};

/// The results of `runs`, which may be only the start of `rounds` rounds.
pub fn summarise(experiment: &Experiment, rounds: usize, runs: &[Run]) -> Results {
    let mut runs_of_cell = vec![Vec::new(); experiment.cells.len()];
    runs.iter().for_each(|run| runs_of_cell[run.cell].push(run));
    Results {
        stamp: Stamp::new(RESULTS_FORMAT),
        axes: experiment.axes.clone(),
        planned_runs: rounds * experiment.cells.len(),
        cells: experiment
            .cells
            .iter()
            .zip(runs_of_cell)
            .map(|(configuration, runs)| cell(configuration, &runs))
            .collect(),
        runs: runs.to_vec(),
    }
}

fn cell(configuration: &Configuration, runs: &[&Run]) -> Cell {
    let mut values: BTreeMap<&String, Vec<f64>> = BTreeMap::new();
    for (name, &value) in runs.iter().flat_map(|run| &run.figures) {
        values.entry(name).or_default().push(value);
    }
    let failures = || runs.iter().filter_map(|run| run.failure.clone());
    Cell {
        configuration: configuration.clone(),
        runs: runs.len(),
        failed: failures().count(),
        failure: failures().next(),
        figures: values.into_iter().map(|(name, values)| (name.clone(), estimate(&values))).collect(),
    }
}

/// Student's interval. One value leaves it no degree of freedom.
fn estimate(values: &[f64]) -> Estimate {
    let count = values.len() as f64;
    let quantile = StudentsT::new(0.0, 1.0, count - 1.0).ok().map(|student| student.inverse_cdf(0.975));
    let ci95 = quantile.map(|quantile| quantile * values.std_dev() / count.sqrt());
    Estimate { mean: values.mean(), ci95, min: Statistics::min(values), max: Statistics::max(values) }
}

/// No flag may change what a workload computes.
pub fn workload_with_differing_checksums(results: &Results) -> Option<&str> {
    let mut first_checksums = HashMap::new();
    results.runs.iter().find_map(|run| {
        let workload = results.cells[run.cell].configuration.workload.as_str();
        let checksum = run.checksum.as_ref()?;
        (*first_checksums.entry(workload).or_insert(checksum) != checksum).then_some(workload)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_follow_students_table() {
        let three = estimate(&[1.0, 2.0, 3.0]);
        assert_eq!((three.mean, three.min, three.max), (2.0, 1.0, 3.0));
        assert!((three.ci95.unwrap() - 4.3027 / 3f64.sqrt()).abs() < 1e-3);
        assert!((estimate(&[1.0, 3.0]).ci95.unwrap() - 12.706).abs() < 1e-3);
        assert_eq!(estimate(&[5.0]).ci95, None);
    }

    #[test]
    fn a_checksum_may_differ_only_between_workloads() {
        let cells = ["ring", "cache", "cache"]
            .map(|name| cell(&Configuration { workload: name.to_owned(), values: vec![], flags: vec![] }, &[]));
        let run = |cell, checksum: &str| Run { cell, checksum: Some(checksum.to_owned()), ..Run::default() };
        let (stamp, runs) = (Stamp::new(RESULTS_FORMAT), vec![run(0, "a"), run(1, "b"), run(2, "b")]);
        let mut results = Results { stamp, axes: vec![], planned_runs: 4, cells: cells.into(), runs };
        assert_eq!(workload_with_differing_checksums(&results), None);
        results.runs.push(run(2, "c"));
        assert_eq!(workload_with_differing_checksums(&results), Some("cache"));
    }
}
