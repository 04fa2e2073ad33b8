//! `trees`, `splay` and `cache` on the other ways in which a Rust program can manage its objects.

// The command's clock and generator are compiled in as they are, so that all sides are measured by the same code.
// The clock names `g1gc::{Error, Mutator}`, which this crate supplies below.
extern crate self as g1gc;

#[path = "../../../crates/command/src/run/clock.rs"]
mod clock;
mod heap;
mod on_box;
mod on_gc_arena;
mod on_mmtk;
mod on_rc;
#[path = "../../../crates/command/src/run/rng.rs"]
mod rng;
mod workloads;

use std::time::{Duration, Instant};

use clap::{CommandFactory, Parser, ValueEnum, error::ErrorKind, value_parser};
use clock::Clock;
use heap::{Entries, Heap, Nodes};
use mmtk::util::options::PlanSelector;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use on_gc_arena::{ArenaHeap, Schedule};
use on_mmtk::MmtkHeap;
use rng::Rng;
use workloads::{Job, Program, cache, splay, trees};

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Why a run could not finish.
pub type Error = Box<dyn std::error::Error>;

/// What the clock polls. It does nothing, since the workloads poll their own heap just before each tick.
pub struct Mutator;

impl Mutator {
    #[inline]
    fn poll(&mut self) -> Result<(), Error> {
        Ok(())
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Workload {
    Trees,
    Splay,
    Cache,
}

#[derive(Clone, Copy, ValueEnum)]
enum System {
    GenImmix,
    StickyImmix,
    GenCopy,
    Immix,
    SemiSpace,
    ConcurrentImmix,
    /// gc-arena, incremental, with its default pacing
    GcArena,
    /// gc-arena, with one whole collection each time that the heap is full
    GcArenaFull,
    Box,
    Rc,
}

/// Run one workload on one system, and print its figures as JSON
#[derive(Parser)]
struct Arguments {
    #[arg(ignore_case = true)]
    system: System,
    #[arg(ignore_case = true)]
    workload: Workload,
    /// How much data stays alive, in the workload's own unit
    #[arg(long, value_parser = value_parser!(u32).range(1..1 << 28))]
    size: u32,
    /// How much work to do
    #[arg(long)]
    ops: u64,
    #[arg(long, default_value_t = 1, allow_negative_numbers = true)]
    seed: i64,
    /// The heap of MMTk and of gc-arena-full, in MiB; the others take what they need
    #[arg(long, value_parser = value_parser!(u32).range(1..))]
    heap_mb: u32,
    /// What stalls are judged against; none of these systems takes a target
    #[arg(long, default_value = "200", value_parser = parse_target)]
    target_ms: Duration,
    /// An option for MMTk, such as nursery=Fixed:33554432 or threads=1; may be repeated
    #[arg(long, value_name = "NAME=VALUE")]
    mmtk: Vec<String>,
}

const DEEPEST_TREE: u32 = 34;

fn parse_target(text: &str) -> Result<Duration, &'static str> {
    let millis = text.parse().ok().filter(|millis| (0.001..=86_400_000.0).contains(millis));
    millis.map(|millis: f64| Duration::from_secs_f64(millis / 1e3)).ok_or("expected a number from 0.001 to 86400000")
}

fn main() {
    // A panic on one of MMTk's workers would otherwise leave the program waiting for the end of a pause.
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report_panic(panic);
        std::process::exit(101);
    }));
    let arguments = Arguments::parse();
    if matches!(arguments.workload, Workload::Trees) && arguments.size > DEEPEST_TREE {
        let message = format!("--size {} is above the largest, {DEEPEST_TREE}", arguments.size);
        Arguments::command().error(ErrorKind::ValueValidation, message).exit();
    }
    if let Err(error) = run(&arguments) {
        eprintln!("error: {error}");
        std::process::exit(1);
    }
}

fn run(arguments: &Arguments) -> Result<(), Error> {
    let heap_bytes = (arguments.heap_mb as usize) << 20;
    let with_barrier = |plan| run_on(MmtkHeap::<true>::new(plan, heap_bytes, &arguments.mmtk)?, arguments);
    let without_barrier = |plan| run_on(MmtkHeap::<false>::new(plan, heap_bytes, &arguments.mmtk)?, arguments);
    match arguments.system {
        System::GenImmix => with_barrier(PlanSelector::GenImmix),
        System::StickyImmix => with_barrier(PlanSelector::StickyImmix),
        System::GenCopy => with_barrier(PlanSelector::GenCopy),
        System::ConcurrentImmix => with_barrier(PlanSelector::ConcurrentImmix),
        System::Immix => without_barrier(PlanSelector::Immix),
        System::SemiSpace => without_barrier(PlanSelector::SemiSpace),
        System::GcArena => run_on(ArenaHeap::new(Schedule::Incremental), arguments),
        System::GcArenaFull => run_on(ArenaHeap::new(Schedule::WhenFull { heap_bytes }), arguments),
        System::Rc => run_on(on_rc::RcHeap::default(), arguments),
        System::Box => measure(on_box::BoxHeap::default(), on_box::splay, arguments),
    }
}

fn run_on<H: Heap>(heap: H, arguments: &Arguments) -> Result<(), Error>
where
    for<'m> H::Objects<'m>: Nodes + Entries,
{
    measure(heap, splay::run, arguments)
}

fn measure<H: Heap>(heap: H, splay: Program<H>, arguments: &Arguments) -> Result<(), Error>
where
    for<'m> H::Objects<'m>: Entries,
{
    let (name, program): (_, Program<H>) = match arguments.workload {
        Workload::Trees => ("trees", trees::run),
        Workload::Splay => ("splay", splay),
        Workload::Cache => ("cache", cache::run),
    };
    // What is alive at the end is left to the operating system, as it is by every collector.
    let mut heap = std::mem::ManuallyDrop::new(heap);
    let job = Job { size: arguments.size as usize, ops: arguments.ops };

    let (start, cpu_before, mut clock) = (Instant::now(), cpu_time()?, Clock::start());
    let checksum = program(&mut heap, job, &mut Rng::new(arguments.seed as u64), &mut clock)?;
    let (wall, cpu) = (start.elapsed(), cpu_time()? - cpu_before);

    let (target, millis) = (arguments.target_ms, |time: Duration| time.as_secs_f64() * 1e3);
    let figures = serde_json::json!({
        "workload": name,
        "checksum": format!("{checksum:016x}"),
        "wall_s": wall.as_secs_f64(),
        "cpu_s": cpu.as_secs_f64(),
        "stalls": clock.stalls().count(),
        "stall_total_ms": millis(clock.stalls().sum()),
        "stall_max_ms": millis(clock.stalls().max().unwrap_or_default()),
        "stalls_over_target": clock.stalls().filter(|&stall| stall > target).count(),
        "mmu": clock.minimum_utilisation(target * 10),
        "collections": heap.collections(),
    });
    println!("{figures}");
    Ok(())
}

fn cpu_time() -> nix::Result<Duration> {
    let usage = getrusage(UsageWho::RUSAGE_SELF)?;
    Ok(Duration::from_micros((usage.user_time() + usage.system_time()).num_microseconds() as u64))
}
