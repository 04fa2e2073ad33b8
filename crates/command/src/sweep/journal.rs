//! The record that a sweep resumes from: a line for the experiment, then a line for each run that ended.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};

use super::arguments::MOST_ROUNDS;
use super::experiment::Experiment;
use super::output;
use crate::report::results::{Run, Stamp};

const FILE: &str = "journal.jsonl";
const FORMAT: &str = "g1gc-sweep-journal";

#[derive(Serialize, Deserialize)]
struct Heading<E> {
    #[serde(flatten)]
    stamp: Stamp,
    experiment: E,
}

/// The open journal. It stays locked, so that two sweeps cannot share a folder.
pub struct Journal {
    file: File,
    runs: Runs,
}

/// The latest attempt at each run, in the order of their first attempts.
#[derive(Default)]
struct Runs {
    latest: Vec<Run>,
    places: HashMap<(usize, usize), usize>,
}

impl Runs {
    fn insert(&mut self, run: Run) {
        let place = *self.places.entry((run.cell, run.round)).or_insert(self.latest.len());
        match self.latest.get_mut(place) {
            Some(earlier) => *earlier = run,
            None => self.latest.push(run),
        }
    }
}

impl Journal {
    /// Starts a journal in `folder`, or reads the one that is there if it is of the same experiment.
    pub fn open(folder: &Path, experiment: &Experiment) -> anyhow::Result<Journal> {
        Self::open_in(folder, experiment).with_context(|| format!("cannot sweep into {}", folder.display()))
    }

    fn open_in(folder: &Path, experiment: &Experiment) -> anyhow::Result<Journal> {
        fs::create_dir_all(folder)?;
        let path = folder.join(FILE);
        if !path.exists()
            && let Some(name) = output::NAMES.iter().find(|name| folder.join(name).exists())
        {
            bail!("it has {name} but no {FILE}, so that is not this sweep's to overwrite; choose another --out");
        }
        let mut file = File::options().read(true).append(true).create(true).open(path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => bail!("another sweep is running there"),
            outcome => outcome?,
        }
        let mut content = Vec::new();
        file.read_to_end(&mut content)?;
        // A sweep that was killed while writing leaves a line without its end. That run is made again.
        let whole = content.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        let runs = read(&String::from_utf8_lossy(&content[..whole]), experiment)?;
        file.set_len(whole as u64)?;
        let is_new = runs.is_none();
        let mut journal = Journal { file, runs: runs.unwrap_or_default() };
        if is_new {
            journal.write_line(&Heading { stamp: Stamp::new(FORMAT), experiment })?;
        }
        Ok(journal)
    }

    /// The runs so far.
    pub fn runs(&self) -> &[Run] {
        &self.runs.latest
    }

    /// Adds a run, durably. It replaces an earlier attempt.
    pub fn append(&mut self, run: Run) -> anyhow::Result<()> {
        self.write_line(&run)?;
        self.runs.insert(run);
        Ok(())
    }

    fn write_line(&mut self, value: &impl Serialize) -> anyhow::Result<()> {
        let line = serde_json::to_string(value)? + "\n";
        self.file
            .write_all(line.as_bytes())
            .and_then(|()| self.file.sync_data())
            .context(format!("cannot write {FILE}"))
    }
}

/// `None` if the journal is empty.
fn read(text: &str, experiment: &Experiment) -> anyhow::Result<Option<Runs>> {
    let damaged = |number: usize| format!("line {number} of {FILE} is damaged");
    let mut lines = (1..).zip(text.trim_start_matches('\u{feff}').lines()).filter(|(_, line)| !line.trim().is_empty());
    let Some((number, line)) = lines.next() else { return Ok(None) };
    let stamp: Stamp = serde_json::from_str(line).with_context(|| damaged(number))?;
    ensure!(stamp.is(FORMAT)?, "{FILE} is not a sweep's journal");
    let heading: Heading<Experiment> = serde_json::from_str(line).with_context(|| damaged(number))?;
    if let Some(difference) = heading.experiment.difference(experiment) {
        bail!("it holds a different experiment, with {difference}; choose another --out, or delete the folder");
    }
    let mut runs = Runs::default();
    for (number, line) in lines {
        let run: Run = serde_json::from_str(line).with_context(|| damaged(number))?;
        let is_planned = run.cell < experiment.cells.len() && (1..=MOST_ROUNDS.into()).contains(&run.round);
        ensure!(is_planned, damaged(number));
        runs.insert(run);
    }
    Ok(Some(runs))
}
