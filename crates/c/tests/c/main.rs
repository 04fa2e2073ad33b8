//! Compiles the programs in `programs/` against the header and both libraries, and runs them.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use escargot::CargoBuild;
use escargot::format::Message;
use tempfile::TempDir;

const WARNINGS: [&str; 6] = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"];
const C: [&str; 2] = ["gcc", "-std=c99"];
const CXX: [&str; 3] = ["g++", "-std=c++11", "-xc++"];
const CHECKS: [&str; 4] = ["-Xmx16m", "-XX:+VerifyBeforeGC", "-XX:+VerifyAfterGC", "-XX:+PoisonFreedRegions"];

#[derive(Clone, Copy)]
enum Library {
    Static,
    Shared,
}

fn in_crate(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn source(name: &str) -> PathBuf {
    in_crate("tests/c/programs").join(name)
}

impl Library {
    /// Has Cargo build both, and say where they are.
    fn path(self) -> &'static Path {
        static BUILT: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
            let build = CargoBuild::new().manifest_path(in_crate("Cargo.toml")).arg("--lib").current_release();
            let files = |message: escargot::Message| match message.decode().unwrap() {
                Message::CompilerArtifact(built) => built.filenames.into_iter().map(PathBuf::from).collect(),
                _ => Vec::new(),
            };
            build.exec().unwrap().map(Result::unwrap).flat_map(files).collect()
        });
        let name = match self {
            Library::Static => "libg1gc_c.a",
            Library::Shared => "libg1gc_c.so",
        };
        BUILT.iter().find(|file| file.ends_with(name)).unwrap_or_else(|| panic!("Cargo did not build {name}"))
    }
}

#[track_caller]
fn succeed(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(status.success(), "{command:?}: {status}\n{}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

struct Program(TempDir);

impl Program {
    fn build(compiler: &[&str], source: &Path, library: Library) -> Program {
        Program::build_with_header(compiler, source, library, &header())
    }

    fn build_with_header(compiler: &[&str], source: &Path, library: Library, header: &str) -> Program {
        let directory = TempDir::new().unwrap();
        std::fs::write(directory.path().join("g1gc.h"), header).unwrap();
        let mut command = Command::new(compiler[0]);
        command.args(&compiler[1..]).args(WARNINGS).args(["-O2", "-pthread", "-I"]).arg(directory.path()).arg(source);
        command.args(["-xnone", "-o"]).arg(directory.path().join("program"));
        command.arg(library.path()).args(["-lm", "-ldl"]);
        succeed(&mut command);
        Program(directory)
    }

    fn command(&self) -> Command {
        Command::new(self.0.path().join("program"))
    }

    #[track_caller]
    fn failure(&self) -> String {
        let output = self.command().output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        String::from_utf8(output.stderr).unwrap()
    }
}

fn header() -> String {
    std::fs::read_to_string(in_crate("include/g1gc.h")).unwrap()
}

fn header_with(original: &str, planted: &str) -> String {
    assert!(header().contains(original));
    header().replace(original, planted)
}

fn threads_keep_their_data(library: Library) {
    let program = Program::build(&C, &source("threads.c"), library);
    let eager = ["-XX:InitiatingHeapOccupancyPercent=0", "-XX:-G1UseAdaptiveIHOP", "-XX:MaxTenuringThreshold=1"];
    let levers: [&[&str]; 4] = [
        &[],
        &["-XX:+UseConcMarkSweepGC", "-XX:CMSInitiatingOccupancyFraction=0", "-Xmn1m"],
        &[&eager[..], &["-Xmn1m", "-XX:EvacuationFailurePercent=20"]].concat(),
        &[&eager[..], &["-XX:CollectEveryNthPoll=500", "-XX:MaxGCPauseMillis=1"]].concat(),
    ];
    for levers in levers {
        assert_eq!(succeed(program.command().args(CHECKS).args(levers)), "marked\n");
    }
    for collector in ["-XX:+UseSerialGC", "-XX:+UseParallelGC"] {
        assert_eq!(succeed(program.command().args(CHECKS).arg(collector)), "never marked\n");
    }
}

#[test]
fn threads_keep_their_data_with_the_static_library() {
    threads_keep_their_data(Library::Static);
}

#[test]
fn threads_keep_their_data_with_the_shared_library() {
    threads_keep_their_data(Library::Shared);
}

#[test]
fn every_feature_works_from_c_and_from_cxx() {
    succeed(Program::build(&C, &source("features.c"), Library::Static).command().args(CHECKS));
    succeed(Program::build(&CXX, &source("features.c"), Library::Shared).command().args(CHECKS));
}

#[test]
fn threads_that_exit_lose_no_memory_and_a_process_that_exits_loses_no_event() {
    for library in [Library::Static, Library::Shared] {
        let program = Program::build(&C, &source("exits.c"), library);
        for collector in ["-XX:+UseG1GC", "-XX:+UseSerialGC", "-XX:+UseParallelGC", "-XX:+UseConcMarkSweepGC"] {
            let log = succeed(program.command().args(["-Xmx64m", "-Xlog:gc", collector]));
            assert_eq!(log.matches("Pause Full").count(), 20, "{log}");
        }
    }
}

#[test]
fn bad_input_gets_a_status_and_a_message() {
    for library in [Library::Static, Library::Shared] {
        succeed(&mut Program::build(&C, &source("bad_input.c"), library).command());
    }
}

#[test]
fn a_header_that_leaves_out_a_barrier_is_caught() {
    for (original, planted, symptom) in [
        ("thread->mode == G1GC_MODE_MARKING", "thread->mode == 99", "referent != G1GC_NULL"),
        ("reason != 0", "false", "g1gc_verify"),
        ("thread->mode == G1GC_MODE_IDLE", "true", "r[1] != G1GC_NULL"),
        ("!(g1gc_inline_header(key) & G1GC_EPHEMERON_KEY)", "false", "key != G1GC_NULL"),
    ] {
        let header = header_with(original, planted);
        let failure = Program::build_with_header(&C, &source("features.c"), Library::Shared, &header).failure();
        assert!(failure.contains(symptom), "{failure}");
    }
}

#[test]
fn a_header_with_another_layout_is_refused() {
    let header = header_with("uint8_t attention, mode;", "uint8_t mode, attention;");
    let failure = Program::build_with_header(&C, &source("features.c"), Library::Shared, &header).failure();
    assert!(failure.contains("gave 8: g1gc.h does not match the library: the offset of attention is"), "{failure}");
}

#[test]
fn the_library_exports_exactly_what_the_header_declares() {
    let symbols = succeed(Command::new("nm").args(["-Dj", "--defined-only"]).arg(Library::Shared.path()));
    let mut exported: Vec<_> = symbols.lines().collect();
    let header = header();
    let declarations = header.lines().filter_map(|line| {
        ["g1gc_status ", "void ", "const char *", "extern const uintptr_t "]
            .iter()
            .find_map(|result| line.strip_prefix(result)?.split(['(', ';']).next())
    });
    let mut declared: Vec<_> = declarations.collect();
    exported.sort_unstable();
    declared.sort_unstable();
    assert_eq!(exported, declared);
}

#[test]
fn the_program_in_the_manual_runs() {
    let manual = std::fs::read_to_string(in_crate("../../docs/c.md")).unwrap();
    let code = manual.split("```c\n").nth(1).unwrap().split("```").next().unwrap();
    let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    std::fs::write(file.path(), code).unwrap();
    assert_eq!(succeed(&mut Program::build(&C, file.path(), Library::Shared).command()), "500000500000\n");
}
