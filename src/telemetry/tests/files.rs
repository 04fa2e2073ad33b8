use std::collections::BTreeMap;
use std::fs;

use super::*;

struct Directory(tempfile::TempDir);

impl Directory {
    fn new() -> Directory {
        Directory(tempfile::tempdir().unwrap())
    }

    fn heap(&self, flags: &str) -> Telemetry {
        telemetry(&flags.replace("DIR", self.0.path().to_str().unwrap())).unwrap()
    }

    /// The numbers of the collections in each file.
    fn collections(&self) -> BTreeMap<String, Vec<u64>> {
        let number = |line: &str| line.split_once("GC(")?.1.split_once(')')?.0.parse().ok();
        let files = fs::read_dir(self.0.path()).unwrap().map(Result::unwrap);
        let numbers =
            |file: &fs::DirEntry| fs::read_to_string(file.path()).unwrap().lines().filter_map(number).collect();
        files.map(|file| (file.file_name().into_string().unwrap(), numbers(&file))).collect()
    }

    #[track_caller]
    fn assert_holds(&self, files: &[(&str, &[u64])]) {
        assert_eq!(self.collections(), files.iter().map(|&(name, ids)| (name.to_owned(), ids.to_vec())).collect());
    }
}

fn numbered(id: u64) -> Event {
    pause(|pause| pause.id = id)
}

#[test]
fn an_earlier_log_is_set_aside_unless_the_file_count_is_zero() {
    let directory = Directory::new();
    directory.heap("-Xlog:gc:DIR/gc.log").emit(&numbered(1));
    directory.heap("-Xlog:gc:DIR/gc.log").emit(&numbered(2));
    directory.heap("-Xlog:gc:DIR/gc.log::filecount=0").emit(&numbered(3));
    directory.assert_holds(&[("gc.log", &[3]), ("gc.log.0", &[1])]);
}

#[test]
fn rotation_keeps_the_newest_files() {
    let directory = Directory::new();
    let heap = directory.heap("-Xlog:gc:DIR/gc.log:none:filecount=2,filesize=100");
    (0..7).for_each(|id| heap.emit(&numbered(id)));
    drop(heap);
    directory.assert_holds(&[("gc.log", &[6]), ("gc.log.0", &[4, 5]), ("gc.log.1", &[2, 3])]);
}

#[test]
fn two_heaps_never_share_a_file() {
    let directory = Directory::new();
    let heaps = [1, 2].map(|id| (id, directory.heap("-Xlog:gc:file=\"DIR/a:%p\"")));
    heaps.into_iter().for_each(|(id, heap)| heap.emit(&numbered(id)));
    let name = format!("a:{}", std::process::id());
    directory.assert_holds(&[(&name, &[1]), (&format!("{name}.heap2"), &[2])]);
}

#[test]
fn events_reach_the_file_while_the_heap_lives() {
    let directory = Directory::new();
    let heap = directory.heap("-Xlog:gc:DIR/gc.log");
    heap.emit(&numbered(1));
    let has_arrived = |_| {
        std::thread::sleep(micros(5000));
        directory.collections()["gc.log"] == [1]
    };
    assert!((0..10_000).any(has_arrived));
}

#[test]
fn a_file_that_cannot_be_opened_is_named() {
    let directory = Directory::new();
    let error = telemetry(&format!("-Xloggc:{}/missing/gc.log", directory.0.path().display())).err().unwrap();
    assert!(error.to_string().contains("missing/gc.log"), "{error}");
}

#[test]
fn a_full_disk_ends_only_its_own_log() {
    let log = log_of("-XX:EventLog=/dev/full -Xlog:gc:FILE", (0..500).map(numbered));
    assert_eq!(log.matches("Pause Young").count(), 500);
}
