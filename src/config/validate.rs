//! The checks that options pass before a heap is made from them.

use super::flags::{check_ranges, millis_text, size_text};
use super::{Bytes, Collector, ConfigError, Options, Output};

impl Options {
    /// Checks each option's range, and that none contradicts another.
    pub fn validate(&self) -> Result<(), ConfigError> {
        check_ranges(self)?;
        self.check_heap_sizes()?;
        self.check_region_size()?;
        self.check_log_files()?;
        if self.pause_interval.is_some_and(|interval| interval <= self.pause_target) {
            let problem = format!("must be above -XX:MaxGCPauseMillis={}", millis_text(self.pause_target));
            return Err(ConfigError::invalid("-XX:GCPauseIntervalMillis", problem));
        }
        if self.incremental && self.collector != Collector::Cms {
            return Err(ConfigError::invalid("-Xincgc", "is a mode of CMS, and another collector is chosen"));
        }
        Ok(())
    }

    fn check_heap_sizes(&self) -> Result<(), ConfigError> {
        let max_heap = size_text(self.effective_max_heap());
        if self.effective_min_heap() > self.effective_max_heap() {
            let problem = format!("{} is above -Xmx{max_heap}", size_text(self.effective_min_heap()));
            return Err(ConfigError::invalid("-Xms", problem));
        }
        if let Some(young) = self.young_size.filter(|&young| young >= self.effective_max_heap()) {
            return Err(ConfigError::invalid("-Xmn", format!("{} must be below -Xmx{max_heap}", size_text(young))));
        }
        if self.min_young > self.max_young {
            let problem = format!("{} is above -XX:G1MaxNewSizePercent={}", self.min_young.0, self.max_young.0);
            return Err(ConfigError::invalid("-XX:G1NewSizePercent", problem));
        }
        Ok(())
    }

    fn check_log_files(&self) -> Result<(), ConfigError> {
        let unified = self.logs.unified.iter().filter_map(|log| match &log.output {
            Output::File(file) => Some(("-Xlog", file)),
            Output::Stdout | Output::Stderr => None,
        });
        let classic = self.logs.classic.file.iter().map(|file| ("-Xloggc", file));
        let events = self.logs.events.iter().map(|file| ("-XX:EventLog", file));
        let files: Vec<_> = unified.chain(classic).chain(events).collect();
        for (flag, file) in &files {
            if let Some((other, _)) = files.iter().find(|(other, same)| other != flag && same == file) {
                let problem = format!("{other} writes to {} too; give each format a file", file.display());
                return Err(ConfigError::invalid(flag, problem));
            }
        }
        Ok(())
    }

    fn check_region_size(&self) -> Result<(), ConfigError> {
        let (region, heap) = (self.effective_region_size(), self.effective_max_heap());
        let divides = format!("divides -Xmx{} into", size_text(heap));
        let problem = if !region.0.is_power_of_two() {
            format!("is not a power of two; try {}", size_text(Bytes(region.0.isolate_highest_one())))
        } else if heap.0 / region.0 < Self::FEWEST_REGIONS {
            format!("{divides} fewer than {} regions; use a smaller size", Self::FEWEST_REGIONS)
        } else if heap.0.div_ceil(region.0) > Self::MOST_REGIONS {
            format!("{divides} more than {} regions; use a larger size", Self::MOST_REGIONS)
        } else {
            return Ok(());
        };
        Err(ConfigError::invalid("-XX:G1HeapRegionSize", format!("{} {problem}", size_text(region))))
    }
}
