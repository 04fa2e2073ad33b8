//! The reading side of the counters.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::time::Duration;

use bytemuck::Zeroable;

use super::{FILE_NAME, MAGIC, Record, Total, VERSION, monotonic_now};
use crate::config::Bytes;
use crate::telemetry::Occupancy;

/// A heap's counters at one moment.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Counters {
    /// The time since the heap was created.
    pub uptime: Duration,
    /// The most that the heap grows to.
    pub max_heap: Bytes,
    /// Memory, as of the last pause or the last region taken.
    pub occupancy: Occupancy,
    /// Young and mixed pauses.
    pub young: PauseCount,
    /// Full collections.
    pub full: PauseCount,
    /// The other pauses of concurrent cycles. `None` for a collector that has no such cycles.
    pub concurrent: Option<PauseCount>,
    /// The age at which the next pause promotes.
    pub tenuring_threshold: u8,
    /// The upper limit of that age.
    pub max_tenuring_threshold: u8,
    /// The cause of the last young, mixed or full pause, as the unified log words it.
    pub last_cause: Option<String>,
}

/// Pauses of one kind.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PauseCount {
    /// How many there were.
    pub count: u64,
    /// Their lengths together.
    pub time: Duration,
}

/// Watches a heap in any process of the same user, without stopping it.
#[derive(Debug)]
pub struct CounterReader {
    file: File,
    descriptor: PathBuf,
}

impl CounterReader {
    /// The heaps of process `pid` that publish counters, oldest first.
    ///
    /// Fails with `NotFound` if there is no such process, and `PermissionDenied` if it is another user's.
    pub fn find(pid: u32) -> io::Result<Vec<CounterReader>> {
        let wanted = PathBuf::from(format!("/memfd:{FILE_NAME} (deleted)"));
        let mut heaps: Vec<(u64, CounterReader)> = Vec::new();
        for entry in fs::read_dir(format!("/proc/{pid}/fd"))? {
            let descriptor = entry?.path();
            let opened = fs::read_link(&descriptor).and_then(|target| {
                if target == wanted { File::open(&descriptor) } else { Err(ErrorKind::NotFound.into()) }
            });
            let reader = match opened {
                Ok(file) => CounterReader { file, descriptor },
                // Some other file, or one that was closed meanwhile.
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                Err(error) => return Err(error),
            };
            // A process that watches others holds their files too, but not for writing.
            if reader.is_publisher()
                && let Some(record) = reader.record()?
            {
                heaps.push((record.created_nanos, reader));
            }
        }
        heaps.sort_by_key(|&(created, _)| created);
        Ok(heaps.into_iter().map(|(_, reader)| reader).collect())
    }

    /// The counters now, or `None` once the heap is dropped or its process has ended.
    pub fn sample(&self) -> io::Result<Option<Counters>> {
        let ours = self.file.metadata()?;
        let is_ours = |theirs: fs::Metadata| (theirs.dev(), theirs.ino()) == (ours.dev(), ours.ino());
        let is_alive = fs::metadata(&self.descriptor).is_ok_and(is_ours) && self.is_publisher();
        let Some(record) = self.record()?.filter(|_| is_alive) else { return Ok(None) };

        let [eden, survivor, old, humongous, eden_capacity, survivor_capacity, capacity] =
            record.occupancy.map(|size| Bytes(size as usize));
        let count = |total: Total| PauseCount { count: total.count, time: Duration::from_nanos(total.nanos) };
        let cause = record.pauses.last_cause.into_iter().filter(|&byte| byte == b' ' || byte.is_ascii_graphic());
        Ok(Some(Counters {
            uptime: monotonic_now()?.saturating_sub(Duration::from_nanos(record.created_nanos)),
            max_heap: Bytes(record.max_heap as usize),
            occupancy: Occupancy { eden, survivor, old, humongous, eden_capacity, survivor_capacity, capacity },
            young: count(record.pauses.young),
            full: count(record.pauses.full),
            concurrent: (record.concurrent_threads > 0).then(|| count(record.pauses.concurrent)),
            tenuring_threshold: record.pauses.tenuring_threshold as u8,
            max_tenuring_threshold: record.max_tenuring_threshold as u8,
            last_cause: Some(cause.map(char::from).collect::<String>()).filter(|cause| !cause.is_empty()),
        }))
    }

    /// The link of a descriptor shows how it was opened.
    fn is_publisher(&self) -> bool {
        fs::symlink_metadata(&self.descriptor).is_ok_and(|link| !link.permissions().readonly())
    }

    /// `None` while the heap is being created.
    fn record(&self) -> io::Result<Option<Record>> {
        const ATTEMPTS: usize = 16;
        let (mut record, mut previous) = (Record::zeroed(), Record::zeroed());
        // The writer never waits for a reader, so read until two copies agree.
        for _ in 0..ATTEMPTS {
            match self.file.read_exact_at(bytemuck::bytes_of_mut(&mut record), 0) {
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(None),
                result => result?,
            }
            if std::mem::replace(&mut previous, record) == record {
                break;
            }
        }
        match (record.magic, record.version) {
            (MAGIC, VERSION) => Ok(Some(record)),
            (MAGIC, version) => {
                let problem = format!("the counters have version {version}, and this release reads version {VERSION}");
                Err(io::Error::new(ErrorKind::InvalidData, problem))
            }
            _ => Ok(None),
        }
    }
}
