//! The writing side of the counters.

use std::fs::{File, Permissions};
use std::io;
use std::mem::offset_of;
use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::{Mutex, PoisonError};

use bytemuck::Zeroable;
use memmap2::MmapRaw;
use nix::fcntl::{FcntlArg, SealFlag, fcntl};
use nix::sys::memfd::{MFdFlags, memfd_create};

use super::{FILE_NAME, MAGIC, Pauses, Record, VERSION, monotonic_now};
use crate::config::{Collector, ConfigError};
use crate::telemetry::{HeapLayout, Occupancy, Pause, PauseKind, names};

const WORD: usize = size_of::<u64>();

pub(in crate::telemetry) struct Publisher {
    memory: MmapRaw,
    /// Readers find the counters by this descriptor.
    _file: File,
    pauses: Mutex<Pauses>,
    collector: Collector,
}

impl Publisher {
    pub fn new(layout: &HeapLayout) -> Result<Publisher, ConfigError> {
        let action = "publish counters, which -XX:-UsePerfData turns off";
        Publisher::create(layout).map_err(|source| ConfigError::System { action: action.to_owned(), source })
    }

    fn create(layout: &HeapLayout) -> io::Result<Publisher> {
        let file = File::from(memfd_create(FILE_NAME, MFdFlags::MFD_CLOEXEC | MFdFlags::MFD_ALLOW_SEALING)?);
        file.set_permissions(Permissions::from_mode(0o400))?;
        file.set_len(size_of::<Record>() as u64)?;
        fcntl(&file, FcntlArg::F_ADD_SEALS(SealFlag::F_SEAL_SHRINK))?;
        let pauses = Pauses { tenuring_threshold: layout.max_tenuring_threshold.into(), ..Pauses::zeroed() };
        let record = Record {
            version: VERSION,
            created_nanos: monotonic_now()?.as_nanos() as u64,
            max_heap: layout.max_heap.0 as u64,
            max_tenuring_threshold: layout.max_tenuring_threshold.into(),
            concurrent_threads: layout.concurrent_threads as u64,
            pauses,
            ..Record::zeroed()
        };
        let memory = MmapRaw::map_raw(&file)?;
        let publisher = Publisher { memory, _file: file, pauses: Mutex::new(pauses), collector: layout.collector };
        publisher.store(0, bytemuck::cast_slice(&[record]));
        publisher.set_occupancy(Occupancy { capacity: layout.min_heap, ..Occupancy::default() });
        // Release: a reader that sees the magic sees the rest.
        publisher.words()[offset_of!(Record, magic) / WORD].store(MAGIC, Release);
        Ok(publisher)
    }

    /// Takes no lock. Racing callers hold nearly the same figures, and the next call mends any mix of them.
    pub fn set_occupancy(&self, memory: Occupancy) {
        let Occupancy { eden, survivor, old, humongous, eden_capacity, survivor_capacity, capacity } = memory;
        let sizes = [eden, survivor, old, humongous, eden_capacity, survivor_capacity, capacity];
        self.store(offset_of!(Record, occupancy), &sizes.map(|size| size.0 as u64));
    }

    pub fn record(&self, pause: &Pause) {
        let mut pauses = self.pauses.lock().unwrap_or_else(PoisonError::into_inner);
        let (total, collects) = match pause.kind {
            PauseKind::Young | PauseKind::ConcurrentStart | PauseKind::Mixed => (&mut pauses.young, true),
            PauseKind::Full => (&mut pauses.full, true),
            PauseKind::InitialMark | PauseKind::Remark | PauseKind::Cleanup => (&mut pauses.concurrent, false),
        };
        total.count += 1;
        total.nanos += pause.duration.as_nanos() as u64;
        if collects {
            let mut cause = names::cause(self.collector, pause).bytes();
            pauses.last_cause.fill_with(|| cause.next().unwrap_or(0));
            pauses.tenuring_threshold = pause.tenuring_threshold.into();
        }
        self.store(offset_of!(Record, pauses), bytemuck::cast_slice(&[*pauses]));
        self.set_occupancy(pause.after);
    }

    fn store(&self, offset: usize, values: &[u64]) {
        for (word, &value) in self.words()[offset / WORD..].iter().zip(values) {
            word.store(value, Relaxed);
        }
    }

    fn words(&self) -> &[AtomicU64; size_of::<Record>() / WORD] {
        // SAFETY: the mapping is page-aligned, as long as a `Record`, and lives as long as `self`. The seal keeps its
        // file from shrinking. This process reaches it through atomics alone, for which any bits are valid.
        unsafe { &*self.memory.as_mut_ptr().cast() }
    }
}
