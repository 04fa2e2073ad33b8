//! Compiles the programs in `refused/`, and compares their errors with their `//~` comments.
//!
//! A comment gives an error's code or words of our own message, with `|` between several. Errors about lifetimes have
//! no code, and go by that word. Nothing else of the compiler's wording is compared, since each release changes it.
//!
//! A comment is about the line that it ends. One with a line to itself is about an error in the library's constants.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use escargot::CargoBuild;
use escargot::format::Message;
use escargot::format::diagnostic::{Diagnostic, DiagnosticLevel};

/// The arguments with which the compiler finds the library, wherever Cargo has put it.
static LIBRARY: LazyLock<Vec<OsString>> = LazyLock::new(|| {
    let files = |message: escargot::Message| match message.decode().unwrap() {
        Message::CompilerArtifact(built) => built.filenames.into_iter().map(PathBuf::from).collect(),
        _ => Vec::new(),
    };
    let messages = CargoBuild::new().package("g1gc").arg("--lib").current_release().exec().unwrap();
    let argument = |file: PathBuf| {
        let is_library = file.file_name().unwrap().to_string_lossy().split(['-', '.']).next() == Some("libg1gc");
        let (flag, path) =
            if is_library { ("--extern=g1gc=", &*file) } else { ("-Ldependency=", file.parent().unwrap()) };
        OsString::from_iter([flag.as_ref(), path.as_os_str()])
    };
    messages.map(Result::unwrap).flat_map(files).map(argument).collect()
});

/// An error's line in the program, if it has one, and some text.
type Error = (Option<usize>, String);

/// The text is the code and the message.
fn errors_of(program: &Path) -> Vec<Error> {
    // A whole build, since a check does not evaluate every constant.
    let (mut compiler, scratch) = (Command::new("rustc"), tempfile::tempdir().unwrap());
    compiler.args(["--edition=2024", "--error-format=json", "--out-dir"]).arg(scratch.path());
    let output = String::from_utf8(compiler.args(&*LIBRARY).arg(program).output().unwrap().stderr).unwrap();
    let diagnostics = output.lines().map(|line| serde_json::from_str::<Diagnostic>(line).expect(line));
    let error = |Diagnostic { level, spans, code, message, .. }: Diagnostic| {
        let place = spans.iter().find(|span| span.is_primary && level == DiagnosticLevel::Error)?;
        let code = code.map(|code| code.code).unwrap_or_default();
        Some(((place.file_name == program).then_some(place.line_start), format!("{code} {message}")))
    };
    diagnostics.filter_map(error).collect()
}

fn expected_of(program: &Path) -> Vec<Error> {
    let text = std::fs::read_to_string(program).unwrap();
    let comments = text.lines().zip(1..).filter_map(|(line, number)| {
        let (code, comment) = line.split_once("//~")?;
        let line = (!code.trim().is_empty()).then_some(number);
        Some(comment.split('|').map(move |words| (line, words.trim().to_owned())))
    });
    comments.flatten().collect()
}

/// Each expected error that did not occur, and each error that was not expected.
fn differences(program: &Path) -> Vec<String> {
    let (expected, errors) = (expected_of(program), errors_of(program));
    assert!(!expected.is_empty(), "{program:?} expects no error");
    let agree = |(line, words): &Error, error: &Error| *line == error.0 && error.1.contains(words);
    let missing = expected.iter().filter(|wanted| !errors.iter().any(|error| agree(wanted, error)));
    let surplus = errors.iter().filter(|error| !expected.iter().any(|wanted| agree(wanted, error)));
    missing
        .map(|error| format!("missing {error:?}"))
        .chain(surplus.map(|error| format!("unexpected {error:?}")))
        .collect()
}

#[test]
fn unsound_programs_do_not_compile() {
    let programs = Vec::from_iter(Path::new("tests/holes/refused").read_dir().unwrap().map(|it| it.unwrap().path()));
    assert!(!programs.is_empty());
    for program in programs {
        assert_eq!(differences(&program), [""; 0], "{program:?}");
    }
}

#[test]
fn a_program_that_compiles_or_is_refused_for_another_reason_is_noticed() {
    let scratch = tempfile::tempdir().unwrap();
    let kinds_of_difference = |text: &str| {
        let program = scratch.path().join("program.rs");
        std::fs::write(&program, text).unwrap();
        Vec::from_iter(differences(&program).iter().map(|line| line.split(' ').next().unwrap().to_owned()))
    };
    assert_eq!(kinds_of_difference("fn main() { _ = g1gc::Heap::new(); } //~ E0502"), ["missing"]);
    assert_eq!(kinds_of_difference("fn main() { misspelt(); } //~ E0502"), ["missing", "unexpected"]);
    assert_eq!(kinds_of_difference("fn main() { misspelt(); }\nfn other() {} //~ E0425"), ["missing", "unexpected"]);
}
