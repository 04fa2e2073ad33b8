//! What one message of a unified log says. A message that is cut off says nothing.

use g1gc::telemetry::PauseKind;

use super::decorators::number;
use crate::report::trace::{Memory, kind_name};

/// The steps of the parallel collector's full collection, which carry no number.
const PARALLEL_STEPS: [&str; 9] = [
    "Marking Phase",
    "Summary Phase",
    "Forward",
    "Adjust Roots",
    "Adjust Pointers",
    "Compaction Phase",
    "Move",
    "Post Compact",
    "Pre Compact",
];

/// A part of the heap.
#[derive(Clone, Copy)]
pub enum Space {
    Eden,
    Survivor,
    Old,
    Humongous,
}

/// A message that follows `GC(n)`. Pairs are before and after the pause.
pub enum Message<'a> {
    /// The last line of a pause.
    Pause { kind: &'a str, detail: &'a str, memory: Option<Memory>, length_ms: f64 },
    /// A step of a full collection. A debug log gives its parts first, under the same number.
    Step { number: Option<u8>, name: &'a str, length_ms: f64 },
    /// A part of an evacuation; or, in a debug log, of a step.
    Part(&'a str, f64),
    /// G1's count of regions.
    Regions(Space, [f64; 2]),
    /// The young generation of the other collectors, in MiB.
    Young { eden: [f64; 2], survivor: [f64; 2] },
    /// Their old generation, in MiB.
    Old([f64; 2]),
}

/// Splits a line into its decorators, the collection's number and the message.
///
/// Takes the last message, since what comes before it on the line was cut off.
pub fn split_collection(line: &str) -> Option<(&str, u64, &str)> {
    line.rmatch_indices("GC(").find_map(|(start, opening)| {
        let (id, message) = line[start + opening.len()..].split_once(") ")?;
        Some((&line[..start], id.parse().ok()?, message))
    })
}

impl Message<'_> {
    /// `None` for the many messages that the page has no use for.
    pub fn parse(text: &str) -> Option<Message<'_>> {
        let Some(timed) = text.strip_suffix("ms") else { return occupancy(text) };
        let (name, length) = timed.trim_end().rsplit_once(' ')?;
        let length_ms = number(length)?;
        // ZGC names the generation first.
        let name = ["Y: ", "y: ", "O: "].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
        if let Some(title) = name.strip_prefix("Pause ") {
            Some(pause(title, length_ms))
        } else if let Some(part) = name.strip_prefix("  ").filter(|part| !part.starts_with(' ')) {
            Some(Message::Part(part.trim_end().strip_suffix(':')?, length_ms))
        } else if let Some(numbered) = name.strip_prefix("Phase ") {
            let (number, name) = numbered.split_once(": ")?;
            Some(Message::Step { number: number.parse().ok(), name, length_ms })
        } else {
            PARALLEL_STEPS.contains(&name).then_some(Message::Step { number: None, name, length_ms })
        }
    }
}

/// From `Young (Mixed) (G1 Evacuation Pause) 26M->25M(48M)`.
fn pause(title: &str, length_ms: f64) -> Message<'_> {
    let with_memory = title.rsplit_once(' ').and_then(|(title, last)| Some((title, Some(memory(last)?))));
    let (title, memory) = with_memory.unwrap_or((title, None));
    let (kind, detail) = title.split_at(title.find(" (").unwrap_or(title.len()));
    let kind = match kind {
        "Young" if detail.starts_with(" (Mixed)") => kind_name(PauseKind::Mixed),
        "Young" if detail.starts_with(" (Concurrent Start)") => kind_name(PauseKind::ConcurrentStart),
        _ => kind,
    };
    Message::Pause { kind, detail: detail.trim(), memory, length_ms }
}

fn memory(text: &str) -> Option<Memory> {
    let capacity = mib(text.strip_suffix(')')?.rsplit_once('(')?.1)?;
    Some(Memory { used: change(text, mib)?, capacity, generations: None })
}

fn occupancy(text: &str) -> Option<Message<'_>> {
    let (name, amounts) = text.split_once(": ")?;
    let regions = |space| Some(Message::Regions(space, change(amounts, number)?));
    match name {
        "Eden regions" => regions(Space::Eden),
        "Survivor regions" => regions(Space::Survivor),
        "Old regions" | "Archive regions" => regions(Space::Old),
        "Humongous regions" => regions(Space::Humongous),
        "Tenured" | "ParOldGen" | "PSOldGen" | "CMS" => Some(Message::Old(change(amounts, mib)?)),
        "DefNew" | "PSYoungGen" | "ParNew" => {
            let [before, after] = change(amounts, mib)?;
            // Where the spaces are not listed, eden is what a pause empties.
            let eden = amounts.split_once("Eden: ").map_or(Some([before, 0.0]), |(_, eden)| change(eden, mib))?;
            Some(Message::Young { eden, survivor: [before - eden[0], after - eden[1]] })
        }
        _ => None,
    }
}

/// From the start of `3K(9K)->1K(9K)` or `3->1`.
fn change(text: &str, amount: fn(&str) -> Option<f64>) -> Option<[f64; 2]> {
    let (before, after) = text.split_once("->")?;
    let leading = |text: &str| amount(text.split(['(', ' ']).next()?);
    Some([leading(before)?, leading(after)?])
}

/// From `512K` or `3M`.
pub fn mib(text: &str) -> Option<f64> {
    let units = [('B', 1.0 / 1048576.0), ('K', 1.0 / 1024.0), ('M', 1.0), ('G', 1024.0)];
    units.into_iter().find_map(|(unit, factor)| Some(number(text.strip_suffix(unit)?)? * factor))
}
