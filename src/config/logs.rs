//! Which logs a heap writes, and where.

use std::path::PathBuf;

use super::UnifiedLog;

/// The logs of one heap. All are off by default. In a file's name, `%p` is the process id and `%t` the time.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Logs {
    /// `-Xlog`: HotSpot's unified format. Entries with the same output are merged.
    pub unified: Vec<UnifiedLog>,
    /// `-XX:+PrintGC` and its relatives: the format of JDK 8.
    pub classic: ClassicLog,
    /// `-XX:EventLog`: every event as a line of JSON.
    pub events: Option<PathBuf>,
    /// `-XX:+PrintCommandLineFlags`: print [`Options::to_flags`](super::Options::to_flags) at creation.
    pub print_flags: bool,
    /// `-XX:+PrintFlagsFinal`: print [`Options::final_flags`](super::Options::final_flags) at creation.
    pub print_final_flags: bool,
}

/// The log in the format of JDK 8.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ClassicLog {
    /// `-XX:+PrintGC`: a line for each pause.
    pub pauses: bool,
    /// `-XX:+PrintGCDetails`: each pause with its phases, generations and processor time.
    pub details: bool,
    /// `-XX:+PrintGCApplicationStoppedTime`: each pause with its wait for threads to stop.
    pub stopped_time: bool,
    /// `-XX:+PrintGCTimeStamps`: start entries with the seconds since the heap was created.
    pub time_stamps: bool,
    /// `-XX:+PrintGCDateStamps`: start entries with the date and time.
    pub date_stamps: bool,
    /// `-Xloggc`: write here and not to standard output. Implies `pauses` and `time_stamps`.
    pub file: Option<PathBuf>,
}

impl ClassicLog {
    pub(crate) fn has_pauses(&self) -> bool {
        self.pauses || self.details || self.file.is_some()
    }
}
