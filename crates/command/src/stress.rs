//! `g1gc stress`: rounds of the torture test, each in a process of its own, so that even a crash is reported.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use g1gc_torture::{Coverage, Round};

use crate::failure::Failure;
use crate::heap_flags::HeapFlags;

/// Runs seeded random programs, and checks the heap against a shadow graph
///
/// Each seed chooses a program, a number of threads and the options of a small heap. Flags override its choices.
#[derive(clap::Args)]
pub struct Arguments {
    /// Start new rounds for this long. There is always at least one
    #[arg(long, default_value_t = 60)]
    seconds: u64,
    /// The seed of the first round. Each round takes the next [default: a random one]
    #[arg(long)]
    seed: Option<u64>,
    /// Give every round the same seed, to bring back a fault that depends on timing
    #[arg(long, requires = "seed")]
    repeat: bool,
    /// The program's threads, up to 64 [default: 1 to 8, by seed]
    #[arg(long, value_parser = clap::value_parser!(u8).range(1..=64))]
    threads: Option<u8>,
    /// Call it a hang when no thread takes a step for this many seconds
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    patience: u32,
    /// Run one round in this very process, as a debugger needs
    #[arg(long, requires = "seed", conflicts_with_all = ["seconds", "repeat"])]
    in_process: bool,
    #[command(flatten)]
    heap: HeapFlags,
}

impl Arguments {
    fn round(&self, seed: u64, flags: &[String]) -> Result<Round, Failure> {
        let round = Round::new(seed, flags).map_err(Failure::usage)?;
        Ok(match self.threads.and_then(|threads| NonZeroUsize::new(threads.into())) {
            Some(threads) => round.with_threads(threads),
            None => round,
        })
    }

    /// The arguments that name the round of `seed`.
    fn words_for(&self, seed: u64, flags: &[String]) -> Vec<String> {
        let threads = self.threads.into_iter().flat_map(|threads| ["--threads".to_owned(), threads.to_string()]);
        ["stress", "--seed", &seed.to_string()]
            .map(str::to_owned)
            .into_iter()
            .chain(threads)
            .chain(flags.to_vec())
            .collect()
    }

    fn run_in_child(&self, seed: u64, flags: &[String]) -> Result<Coverage, Failure> {
        let (words, counts) = (self.words_for(seed, flags), tempfile::NamedTempFile::new()?);
        let mut child = Command::new(std::env::current_exe()?);
        child.args(&words).arg("--in-process").arg(format!("--patience={}", self.patience));
        let status = child.env(COUNTS_VARIABLE, counts.path()).stdin(Stdio::null()).status();
        let status = status.context("cannot start a round")?;
        if !status.success() {
            let words = shlex::try_join(words.iter().map(String::as_str))?;
            return Err(anyhow!("seed {seed} failed ({status}); replay it with: g1gc {words} --repeat").into());
        }
        Ok(serde_json::from_reader(counts)?)
    }
}

/// Names the file in which a round leaves its counts. Standard output is for the heap's logs.
const COUNTS_VARIABLE: &str = "G1GC_STRESS_COUNTS";

fn print_counts(coverage: &Coverage) -> io::Result<()> {
    coverage.iter().try_for_each(|(what, times)| writeln!(io::stdout(), "{times:>12}  {what}"))
}

pub fn execute(arguments: Arguments) -> Result<(), Failure> {
    let flags: Vec<_> = arguments.heap.typed().collect();
    let mut seed = arguments.seed.unwrap_or_else(|| fastrand::u32(..).into());
    if arguments.in_process {
        let coverage = arguments.round(seed, &flags)?.run(Duration::from_secs(arguments.patience.into()))?;
        return Ok(match std::env::var_os(COUNTS_VARIABLE) {
            Some(path) => std::fs::write(path, serde_json::to_vec(&coverage)?),
            None => print_counts(&coverage),
        }?);
    }
    let (start, mut coverage, mut rounds) = (Instant::now(), Coverage::default(), 0);
    while rounds == 0 || start.elapsed() < Duration::from_secs(arguments.seconds) {
        writeln!(io::stdout(), "{}", arguments.round(seed, &flags)?)?;
        coverage.merge(&arguments.run_in_child(seed, &flags)?);
        (seed, rounds) = (seed.wrapping_add((!arguments.repeat).into()), rounds + 1);
    }
    print_counts(&coverage)?;
    Ok(writeln!(io::stdout(), "no failure; rounds: {rounds}, seconds: {}", start.elapsed().as_secs())?)
}
