//! The Scheme example, run as its users run it.

mod depth;
mod faults;
mod programs;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use escargot::CargoBuild;

/// Cargo does not build examples for a single test target, so this asks for it.
static SCHEME: LazyLock<PathBuf> = LazyLock::new(|| {
    CargoBuild::new().package("g1gc").example("scheme").current_release().run().unwrap().path().to_owned()
});

#[derive(Debug, PartialEq)]
struct Run {
    status: Option<i32>,
    output: String,
    errors: String,
}

impl Run {
    fn success(output: &str) -> Run {
        Run { status: Some(0), output: output.to_owned(), errors: String::new() }
    }

    #[track_caller]
    fn assert_fails_with(&self, message: &str) {
        assert!(self.status == Some(1) && self.errors.contains(message), "expected {message:?} in {self:?}");
    }
}

fn run_file(file: &Path, flags: &[&str]) -> Run {
    let run = Command::new(&*SCHEME).arg(file).args(flags).env_remove("G1GC_OPTIONS").output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { status: run.status.code(), output: text(run.stdout), errors: text(run.stderr) }
}

fn run(source: &str, flags: &[&str]) -> Run {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, source).unwrap();
    run_file(file.path(), flags)
}
