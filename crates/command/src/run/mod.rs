//! `g1gc run`: one of the nine workloads, measured as the program sees it.

mod clock;
mod results;
mod rng;
mod workloads;

use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use clock::Clock;
use g1gc::{Error, Heap};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use results::Results;
use rng::Rng;
use workloads::{Job, Workload};

use crate::failure::Failure;
use crate::heap_flags::HeapFlags;

const MOST_THREADS: i64 = 4096;

/// Run a workload, and report its time and its stalls
#[derive(clap::Args)]
#[command(after_help = g1gc::config::flag_help())]
pub struct Arguments {
    #[arg(ignore_case = true)]
    workload: Workload,
    /// How much data stays alive, in the workload's own unit [default: the standard case's]
    #[arg(long)]
    size: Option<NonZeroU32>,
    /// How much work to do [default: the standard case's]
    #[arg(long)]
    ops: Option<u64>,
    /// Thread k uses this seed plus k
    #[arg(long, default_value_t = 1, allow_negative_numbers = true)]
    seed: i64,
    /// Each runs the whole workload [default: the standard case's]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=MOST_THREADS))]
    threads: Option<u32>,
    /// Print one JSON object instead of a summary
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: HeapFlags,
}

pub fn execute(arguments: Arguments) -> Result<(), Failure> {
    let (workload, standard) = (arguments.workload, arguments.workload.standard_case());
    let size = arguments.size.map_or(standard.size, NonZeroU32::get);
    if size > workload.largest_size() {
        return Err(Failure::usage(anyhow!("--size {size} is above the largest, {}", workload.largest_size())));
    }
    let (ops, threads) = (arguments.ops.unwrap_or(standard.ops), arguments.threads.unwrap_or(standard.threads));
    let is_standard = size == standard.size && threads == standard.threads;
    let builder = arguments.flags.builder().configure(|options| {
        if is_standard && options.max_heap.is_none() && options.young_size.is_none() {
            options.max_heap = Some(standard.heap.max(options.effective_min_heap()));
        }
    });
    let heap = builder.build().map_err(Failure::usage)?;

    let (start, cpu_before) = (Instant::now(), cpu_time()?);
    let outcomes = run_threads(&heap, workload, Job { size, ops }, arguments.seed as u64, threads)?;
    let (wall, cpu) = (start.elapsed(), cpu_time()? - cpu_before);
    let results = Results::new(workload, &outcomes, wall, cpu, &heap);
    // Logs are complete, and come before the results, once the heap is gone.
    drop(heap);
    println!("{}", if arguments.json { serde_json::to_string(&results)? } else { results.to_string() });
    Ok(())
}

fn cpu_time() -> nix::Result<Duration> {
    let usage = getrusage(UsageWho::RUSAGE_SELF)?;
    Ok(Duration::from_micros((usage.user_time() + usage.system_time()).num_microseconds() as u64))
}

/// Each thread's sum and clock.
fn run_threads(
    heap: &Heap,
    workload: Workload,
    job: Job,
    seed: u64,
    threads: u32,
) -> anyhow::Result<Vec<(u64, Clock)>> {
    let out_of_memory = |error: Error| anyhow!("{error} (the heap is {}; -Xmx sets it)", heap.layout().max_heap);
    let program = workload.prepare(heap, job).map_err(out_of_memory)?;
    let run = |seed| {
        heap.attach(|mutator| {
            let mut clock = Clock::start();
            program(mutator, &mut Rng::new(seed), &mut clock).map(|sum| (sum, clock))
        })
    };
    std::thread::scope(|scope| {
        let spawn = |index: u32| {
            let builder = std::thread::Builder::new().name(format!("workload {index}"));
            builder.spawn_scoped(scope, move || run(seed.wrapping_add(index.into())))
        };
        let handles = (0..threads).map(spawn).collect::<Result<Vec<_>, _>>()?;
        let joined =
            handles.into_iter().map(|handle| handle.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        joined.collect::<Result<_, _>>().map_err(out_of_memory)
    })
}
