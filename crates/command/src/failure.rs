//! Why a command ended early: one line on standard error, and an exit status that says whose fault it was.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::error::ErrorKind;

/// The end of a command that did not do its job. `?` turns any error into a failure at run time.
#[derive(Debug)]
pub struct Failure {
    status: u8,
    cause: anyhow::Error,
}

impl Failure {
    /// The options or the input are wrong: exit status 2. Takes an error, or a message from `anyhow!`.
    pub fn usage(cause: impl Into<anyhow::Error>) -> Failure {
        Failure { status: 2, cause: cause.into() }
    }

    /// Something went wrong at run time, such as running out of memory: exit status 1.
    pub fn runtime(cause: impl Into<anyhow::Error>) -> Failure {
        Failure { status: 1, cause: cause.into() }
    }

    /// Keeps the cause and the suggestion of a parser's error. Help and the version print in full and exit.
    pub fn from_arguments(error: clap::Error) -> Failure {
        if !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
            error.exit();
        }
        let text = error.to_string();
        let is_boilerplate = |paragraph: &&str| paragraph.starts_with("Usage:") || paragraph.starts_with("For more");
        let paragraphs = text.trim_start_matches("error: ").split("\n\n").filter(|text| !is_boilerplate(text));
        Failure::usage(anyhow::Error::msg(paragraphs.map(one_line).collect::<Vec<_>>().join("; ")))
    }

    /// Prints the cause and returns the exit status.
    pub fn report(self) -> ExitCode {
        // With standard error closed, the status is all that can be said.
        let _ = writeln!(io::stderr(), "g1gc: {}", one_line(&format!("{:#}", self.cause)));
        ExitCode::from(self.status)
    }
}

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(cause: E) -> Failure {
        Failure::runtime(cause)
    }
}

fn one_line(text: &str) -> String {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}
