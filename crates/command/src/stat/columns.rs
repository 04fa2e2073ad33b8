//! jstat's views, and what each column means for this heap.

use std::time::Duration;

use g1gc::config::Bytes;
use g1gc::telemetry::Counters;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum View {
    /// How full each space is, and the pauses so far
    #[value(name = "-gcutil")]
    Utilisation,
    /// The same, and the cause of the last collection
    #[value(name = "-gccause")]
    Cause,
    /// The size and use of each space, and the pauses so far
    #[value(name = "-gc")]
    Sizes,
    /// The least, greatest and current size of each generation
    #[value(name = "-gccapacity")]
    Capacity,
    /// The young generation and its tenuring threshold
    #[value(name = "-gcnew")]
    Young,
    /// The limits of the young generation
    #[value(name = "-gcnewcapacity")]
    YoungCapacity,
    /// The old generation
    #[value(name = "-gcold")]
    Old,
    /// The limits of the old generation
    #[value(name = "-gcoldcapacity")]
    OldCapacity,
}

impl View {
    fn titles(self) -> &'static str {
        match self {
            View::Utilisation => "S0 S1 E O M CCS YGC YGCT FGC FGCT CGC CGCT GCT",
            View::Cause => "S0 S1 E O M CCS YGC YGCT FGC FGCT CGC CGCT GCT LGCC GCC",
            View::Sizes => "S0C S1C S0U S1U EC EU OC OU MC MU CCSC CCSU YGC YGCT FGC FGCT CGC CGCT GCT",
            View::Capacity => "NGCMN NGCMX NGC S0C S1C EC OGCMN OGCMX OGC OC MCMN MCMX MC CCSMN CCSMX CCSC YGC FGC CGC",
            View::Young => "S0C S1C S0U S1U TT MTT DSS EC EU YGC YGCT",
            View::YoungCapacity => "NGCMN NGCMX NGC S0CMX S0C S1CMX S1C ECMX EC YGC FGC CGC",
            View::Old => "MC MU CCSC CCSU OC OU YGC FGC FGCT CGC CGCT GCT",
            View::OldCapacity => "OGCMN OGCMX OGC OC YGC FGC FGCT CGC CGCT GCT",
        }
    }
}

enum Cell {
    Size(Bytes),
    /// What is used, and of how much.
    Share(Bytes, Bytes),
    Count(Option<u64>),
    Time(Option<Duration>),
    Uptime(Duration),
    Text(Option<String>),
    Meaningless,
}

fn cell(title: &str, counters: &Counters) -> Cell {
    let memory = &counters.occupancy;
    let eden_capacity = memory.eden_capacity.min(memory.young_capacity() - memory.survivor).max(memory.eden);
    let survivor_capacity = memory.young_capacity() - eden_capacity;
    let concurrent_time = counters.concurrent.map(|pauses| pauses.time);
    match title {
        "Timestamp" => Cell::Uptime(counters.uptime),
        // Survivors are regions and not two halves, so they all count as S1, as in HotSpot's G1.
        "S0C" | "S0U" | "S0CMX" => Cell::Size(Bytes::ZERO),
        "S1" => Cell::Share(memory.survivor, survivor_capacity),
        "S1C" => Cell::Size(survivor_capacity),
        "S1U" => Cell::Size(memory.survivor),
        "DSS" => Cell::Size(memory.survivor_capacity),
        "E" => Cell::Share(memory.eden, eden_capacity),
        "EC" => Cell::Size(eden_capacity),
        "EU" => Cell::Size(memory.eden),
        "NGC" => Cell::Size(memory.young_capacity()),
        "O" => Cell::Share(memory.old_used(), memory.old_capacity()),
        "OC" | "OGC" => Cell::Size(memory.old_capacity()),
        "OU" => Cell::Size(memory.old_used()),
        // Any region can join any space.
        "NGCMN" | "OGCMN" => Cell::Size(Bytes::ZERO),
        "NGCMX" | "OGCMX" | "ECMX" | "S1CMX" => Cell::Size(counters.max_heap),
        "TT" => Cell::Count(Some(counters.tenuring_threshold.into())),
        "MTT" => Cell::Count(Some(counters.max_tenuring_threshold.into())),
        "YGC" => Cell::Count(Some(counters.young.count)),
        "FGC" => Cell::Count(Some(counters.full.count)),
        "CGC" => Cell::Count(counters.concurrent.map(|pauses| pauses.count)),
        "YGCT" => Cell::Time(Some(counters.young.time)),
        "FGCT" => Cell::Time(Some(counters.full.time)),
        "CGCT" => Cell::Time(concurrent_time),
        "GCT" => Cell::Time(Some(counters.young.time + counters.full.time + concurrent_time.unwrap_or_default())),
        "LGCC" => Cell::Text(Some(counters.last_cause.clone().unwrap_or_else(|| "No GC".to_owned()))),
        // Counters are updated after a pause, so the cause of one in progress is not known.
        "GCC" => Cell::Text(None),
        _ => Cell::Meaningless,
    }
}

impl Cell {
    fn text(&self) -> Option<String> {
        match self {
            Cell::Size(size) => Some(format!("{:.1}", size.0 as f64 / 1024.0)),
            Cell::Share(used, whole) => (*whole > Bytes::ZERO).then(|| format!("{:.2}", 100.0 * used.share_of(*whole))),
            Cell::Count(count) => count.map(|count| count.to_string()),
            Cell::Time(time) => time.map(|time| format!("{:.3}", time.as_secs_f64())),
            Cell::Uptime(time) => Some(format!("{:.1}", time.as_secs_f64())),
            Cell::Text(text) => text.clone(),
            Cell::Meaningless => None,
        }
    }

    /// Widths are fixed, since rows are printed before the later ones are known.
    fn pad(&self, text: &str) -> String {
        match self {
            Cell::Size(_) => format!("{text:>11}"),
            Cell::Time(_) | Cell::Uptime(_) => format!("{text:>9}"),
            Cell::Share(..) | Cell::Count(_) | Cell::Meaningless => format!("{text:>6}"),
            Cell::Text(_) => format!("{text:<24}"),
        }
    }
}

pub struct Table {
    titles: Vec<&'static str>,
}

impl Table {
    pub fn new(view: View, timestamps: bool) -> Table {
        Table { titles: timestamps.then_some("Timestamp").into_iter().chain(view.titles().split(' ')).collect() }
    }

    pub fn header(&self) -> String {
        self.line(&Counters::default(), |title, _| title.to_owned())
    }

    pub fn row(&self, counters: &Counters) -> String {
        self.line(counters, |_, cell| cell.text().unwrap_or_else(|| "-".to_owned()))
    }

    fn line(&self, counters: &Counters, text: impl Fn(&str, &Cell) -> String) -> String {
        let cells = self.titles.iter().map(|title| (title, cell(title, counters)));
        let padded: Vec<_> = cells.map(|(title, cell)| cell.pad(&text(title, &cell))).collect();
        padded.join(" ").trim_end().to_owned()
    }
}

#[cfg(test)]
mod tests {
    use g1gc::telemetry::{Occupancy, PauseCount};

    use super::*;

    #[test]
    fn each_view_shows_the_right_figures() {
        let pauses = |count, millis| PauseCount { count, time: Duration::from_millis(millis) };
        let [eden, survivor, old, humongous, eden_capacity, survivor_capacity, capacity] =
            [2, 1, 20, 5, 10, 4, 64].map(Bytes::kib);
        let mut counters = Counters::default();
        counters.occupancy = Occupancy { eden, survivor, old, humongous, eden_capacity, survivor_capacity, capacity };
        (counters.young, counters.full, counters.concurrent) = (pauses(9, 120), pauses(1, 30), Some(pauses(4, 2)));
        (counters.tenuring_threshold, counters.max_tenuring_threshold, counters.max_heap) = (3, 15, Bytes::kib(128));
        counters.last_cause = Some("System.gc()".to_owned());
        for (view, expected) in [
            (View::Utilisation, "- 25.00 20.00 50.00 - - 9 0.120 1 0.030 4 0.002 0.152"),
            (View::Cause, "- 25.00 20.00 50.00 - - 9 0.120 1 0.030 4 0.002 0.152 System.gc() -"),
            (View::Sizes, "0.0 4.0 0.0 1.0 10.0 2.0 50.0 25.0 - - - - 9 0.120 1 0.030 4 0.002 0.152"),
            (View::Capacity, "0.0 128.0 14.0 0.0 4.0 10.0 0.0 128.0 50.0 50.0 - - - - - - 9 1 4"),
            (View::Young, "0.0 4.0 0.0 1.0 3 15 4.0 10.0 2.0 9 0.120"),
            (View::YoungCapacity, "0.0 128.0 14.0 0.0 0.0 128.0 4.0 128.0 10.0 9 1 4"),
            (View::Old, "- - - - 50.0 25.0 9 1 0.030 4 0.002 0.152"),
            (View::OldCapacity, "0.0 128.0 50.0 50.0 9 1 0.030 4 0.002 0.152"),
        ] {
            let row = Table::new(view, false).row(&counters);
            assert_eq!(row.split_whitespace().collect::<Vec<_>>().join(" "), expected);
        }
    }
}
