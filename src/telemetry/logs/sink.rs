//! Where a log's text goes.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use crate::config::{Bytes, ConfigError, Output, Rotation};
use crate::telemetry::warn;

const BATCH: Bytes = Bytes::kib(64);

pub(super) struct Sink {
    name: String,
    /// `None` after a failure.
    file: Option<File>,
    archives: Option<Archives>,
    pending: String,
    /// The file's length, `pending` included.
    length: Bytes,
}

impl Sink {
    pub fn open(output: &Output, rotation: Rotation) -> Result<Sink, ConfigError> {
        // A copy of the descriptor bypasses the lock of `io::stdout`, which the program may hold across a pause.
        let stream = |stream: &dyn AsFd| Ok((stream.as_fd().try_clone_to_owned()?.into(), None));
        let (name, opened) = match output {
            Output::Stdout => ("on standard output".to_owned(), stream(&io::stdout())),
            Output::Stderr => ("on standard error".to_owned(), stream(&io::stderr())),
            Output::File(pattern) => {
                let path = expand(pattern);
                (format!("{path:?}"), claim(&path, rotation))
            }
        };
        let (file, archives) =
            opened.map_err(|source| ConfigError::System { action: format!("open the log {name}"), source })?;
        Ok(Sink { name, file: Some(file), archives, pending: String::new(), length: Bytes::ZERO })
    }

    /// Files are rotated only between two of these.
    pub fn append(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        if self.archives.as_ref().and_then(|archives| archives.rotation.size).is_some_and(|size| self.length >= size) {
            self.flush();
            self.rotate();
        }
        self.pending += text;
        self.length += Bytes(text.len());
        if self.pending.len() >= BATCH.0 {
            self.flush();
        }
    }

    pub fn flush(&mut self) {
        if let Some(Err(error)) = self.file.as_mut().map(|file| file.write_all(self.pending.as_bytes())) {
            self.give_up(&error);
        }
        self.pending.clear();
    }

    fn rotate(&mut self) {
        self.length = Bytes::ZERO;
        match self.archives.as_mut().map(Archives::start_new_file) {
            Some(Ok(file)) => self.file = Some(file),
            Some(Err(error)) => self.give_up(&error),
            None => {}
        }
    }

    /// A full disk ends the log, not the program.
    fn give_up(&mut self, error: &io::Error) {
        warn(&format!("the log {} ends here: {error}", self.name));
        (self.file, self.archives) = (None, None);
    }
}

fn expand(pattern: &Path) -> PathBuf {
    let Some(text) = pattern.to_str() else { return pattern.to_owned() };
    let now = jiff::ZonedDateTime::now().strftime("%Y-%m-%d_%H-%M-%S").to_string();
    text.replace("%p", &std::process::id().to_string()).replace("%t", &now).into()
}

fn open(path: &Path) -> io::Result<File> {
    File::options().append(true).create(true).open(path)
}

/// Starts an empty log at `path`, or at `path.heap2` and so on while another heap is writing there.
fn claim(path: &Path, rotation: Rotation) -> io::Result<(File, Option<Archives>)> {
    let (mut claimed, mut file) = (path.to_owned(), open(path)?);
    if !file.metadata()?.is_file() {
        return Ok((file, None));
    }
    for heap in 2.. {
        // On a file system without locks, the name is taken to be free.
        if !matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
            break;
        }
        claimed = path.with_added_extension(format!("heap{heap}"));
        file = open(&claimed)?;
    }
    if claimed != path {
        warn(&format!("another heap is logging to {path:?}, so this one logs to {claimed:?}"));
    }
    let rotates = rotation.archives > 0 && !claimed.is_symlink();
    let mut archives = rotates.then(|| Archives::new(claimed, rotation));
    match &mut archives {
        Some(archives) if file.metadata()?.len() > 0 => file = archives.start_new_file()?,
        _ => file.set_len(0)?,
    }
    Ok((file, archives))
}

/// The earlier files of a log, `NAME.0` and so on, which are reused in a ring.
struct Archives {
    path: PathBuf,
    rotation: Rotation,
    next: usize,
}

impl Archives {
    fn new(path: PathBuf, rotation: Rotation) -> Archives {
        let modified = |number: &usize| fs::metadata(path.with_added_extension(number.to_string()))?.modified();
        let unused_or_oldest = (0..rotation.archives).min_by_key(|number| modified(number).ok());
        Archives { next: unused_or_oldest.unwrap_or(0), path, rotation }
    }

    fn start_new_file(&mut self) -> io::Result<File> {
        fs::rename(&self.path, self.path.with_added_extension(self.next.to_string()))?;
        self.next = (self.next + 1) % self.rotation.archives;
        let file = open(&self.path)?;
        _ = file.try_lock();
        Ok(file)
    }
}
