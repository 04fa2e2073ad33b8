//! The Scheme example on each of its programs, from the start of the process to its end.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use divan::Bencher;
use escargot::{CargoBuild, CargoRun};

static SCHEME: LazyLock<CargoRun> = LazyLock::new(|| {
    CargoBuild::new().manifest_path(in_project("Cargo.toml")).example("scheme").current_release().run().unwrap()
});

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn programs() -> impl Iterator<Item = String> {
    let entries = in_project("examples/scheme/programs").read_dir().unwrap();
    entries.filter_map(|entry| entry.unwrap().file_name().into_string().ok()).filter(|name| name.ends_with(".scm"))
}

#[divan::bench(args = programs(), sample_count = 3, sample_size = 1)]
fn program(bencher: Bencher, name: &str) {
    let mut command = SCHEME.command();
    command.arg(in_project("examples/scheme/programs").join(name));
    bencher.bench_local(|| assert!(command.output().unwrap().status.success()));
}
