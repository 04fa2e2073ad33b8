//! The format of a sweep's `results.json`.

use std::collections::BTreeMap;

use anyhow::ensure;
use serde::{Deserialize, Serialize};

/// The name of the file in a sweep's folder.
pub const RESULTS_FILE: &str = "results.json";
/// What the file's `format` says.
pub const RESULTS_FORMAT: &str = "g1gc-sweep";

/// Opens every stored format.
#[derive(Debug, Serialize, Deserialize)]
pub struct Stamp {
    format: String,
    version: u32,
}

impl Stamp {
    /// Every format is still at its first version.
    const VERSION: u32 = 1;

    /// The stamp that this release writes.
    pub fn new(format: &str) -> Stamp {
        Stamp { format: format.to_owned(), version: Self::VERSION }
    }

    /// Whether the file says it is in `format`. Fails if it does, in a version that this release cannot read.
    pub fn is(&self, format: &str) -> anyhow::Result<bool> {
        let Stamp { format: found, version } = self;
        ensure!(
            found != format || *version == Self::VERSION,
            "it is {format} version {version}, and this g1gc reads version {}; use a newer g1gc",
            Self::VERSION
        );
        Ok(found == format)
    }
}

/// Everything that a sweep measured.
#[derive(Debug, Serialize, Deserialize)]
pub struct Results {
    /// The format and its version.
    #[serde(flatten)]
    pub stamp: Stamp,
    /// The names of what was varied.
    pub axes: Vec<String>,
    /// How many runs were asked for, over all cells.
    pub planned_runs: usize,
    /// One for each point of the grid.
    pub cells: Vec<Cell>,
    /// Every run, in the order they ran.
    pub runs: Vec<Run>,
}

/// One point of the grid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Configuration {
    /// A built-in workload's name, or the user's command.
    pub workload: String,
    /// A value for each axis.
    pub values: Vec<String>,
    /// The collector's flags.
    pub flags: Vec<String>,
}

/// A configuration, and what its runs say together.
#[derive(Debug, Serialize, Deserialize)]
pub struct Cell {
    /// What was run.
    #[serde(flatten)]
    pub configuration: Configuration,
    /// Runs that ended, well or not.
    pub runs: usize,
    /// Those of them that failed.
    pub failed: usize,
    /// Why the first of those did.
    pub failure: Option<String>,
    /// Each figure, over the runs that succeeded.
    pub figures: BTreeMap<String, Estimate>,
}

/// A figure over repeated runs.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Estimate {
    /// The arithmetic mean.
    pub mean: f64,
    /// Half the width of the mean's 95% confidence interval. One run gives none.
    pub ci95: Option<f64>,
    /// The least value.
    pub min: f64,
    /// The greatest value.
    pub max: f64,
}

/// One process.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Run {
    /// The index of its cell.
    pub cell: usize,
    /// Which repetition it was, from 1.
    pub round: usize,
    /// Why it failed, if it did.
    pub failure: Option<String>,
    /// The result of a built-in workload.
    pub checksum: Option<String>,
    /// What it measured. Each name ends in its unit, or is a count.
    pub figures: BTreeMap<String, f64>,
}
