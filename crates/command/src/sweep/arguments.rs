//! The command line of a sweep.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ValueEnum, value_parser};

/// The most that `--runs` may be.
pub const MOST_ROUNDS: u16 = 1000;

/// Run a grid of pause targets, heaps, collectors or flags, and compare the results
#[derive(clap::Args)]
#[command(after_help = "Examples:
  g1gc sweep cache --pause-ms 2,5,20 --runs 3 --out targets
  g1gc sweep splay graph --collector g1,parallel --heap 384m,1g -XX:+AlwaysPreTouch --out collectors
  g1gc sweep --vary MaxTenuringThreshold=1,15 --out tenuring -- ./my-runtime program.scm")]
pub struct Arguments {
    /// Workloads of `g1gc run`
    #[arg(value_name = "WORKLOAD", value_delimiter = ',', conflicts_with = "command")]
    pub workloads: Vec<String>,
    /// Your own command instead, which gets its flags through G1GC_OPTIONS
    #[arg(last = true)]
    pub command: Vec<String>,
    /// The folder for the results. A sweep that was interrupted there resumes
    #[arg(short, long, value_name = "DIR")]
    pub out: PathBuf,
    /// How often each configuration runs
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = value_parser!(u16).range(1..=i64::from(MOST_ROUNDS)))]
    pub runs: u16,
    /// A run that takes longer is killed, and counts as failed
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = parse_timeout)]
    pub timeout: Duration,
    /// On resuming, make the runs that failed again
    #[arg(long)]
    pub retry_failed: bool,
    /// Keep an event log of each run of a built-in workload, for `g1gc report`
    #[arg(long)]
    pub event_logs: bool,
    /// A flag for every run, such as -Xmx1g or -XX:+AlwaysPreTouch
    #[arg(short = 'X', value_name = "FLAG")]
    pub flags: Vec<String>,

    /// Pause targets, such as 0.5,2,20
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = "Axes")]
    pub pause_ms: Vec<String>,
    /// Heap sizes, such as 256m,1g. Each sets -Xms and -Xmx
    #[arg(long, alias = "heaps", value_name = "LIST", value_delimiter = ',', help_heading = "Axes")]
    pub heap: Vec<String>,
    /// Collectors: g1, serial, parallel or cms
    #[arg(long, alias = "collectors", value_name = "LIST", value_delimiter = ',', help_heading = "Axes")]
    #[arg(value_parser = |name: &str| CollectorName::from_str(name.trim(), true).map_err(|_| CollectorName::CHOICES))]
    pub collector: Vec<CollectorName>,
    /// Any flag, such as SurvivorRatio=4,8 or G1PauseDeadline=on,off or Xmn=8m,32m. May be repeated
    #[arg(long, value_name = "FLAG=LIST", allow_hyphen_values = true, help_heading = "Axes")]
    pub vary: Vec<String>,

    /// The workload's size, as for `g1gc run`
    #[arg(long, value_name = "N", conflicts_with = "command", help_heading = "Built-in workloads")]
    pub size: Option<u64>,
    /// How many operations it does
    #[arg(long, value_name = "N", conflicts_with = "command", help_heading = "Built-in workloads")]
    pub ops: Option<u64>,
    /// Its random seed, the same in every run
    #[arg(long, value_name = "N", conflicts_with = "command", help_heading = "Built-in workloads")]
    pub seed: Option<u64>,
    /// How many threads run it
    #[arg(long, value_name = "N", conflicts_with = "command", help_heading = "Built-in workloads")]
    pub threads: Option<u64>,
}

/// A value of `--collector`.
#[derive(Clone, Copy, ValueEnum)]
pub enum CollectorName {
    G1,
    Serial,
    Parallel,
    Cms,
}

impl CollectorName {
    const CHOICES: &str = "expected g1, serial, parallel or cms";

    /// Its name, and the flag that chooses it.
    pub fn name_and_flag(self) -> (&'static str, &'static str) {
        match self {
            CollectorName::G1 => ("g1", "-XX:+UseG1GC"),
            CollectorName::Serial => ("serial", "-XX:+UseSerialGC"),
            CollectorName::Parallel => ("parallel", "-XX:+UseParallelGC"),
            CollectorName::Cms => ("cms", "-XX:+UseConcMarkSweepGC"),
        }
    }
}

fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.trim_end_matches('s').parse().ok().filter(|&seconds: &f64| seconds > 0.0);
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or("expected seconds, such as 90 or 0.5")
}
