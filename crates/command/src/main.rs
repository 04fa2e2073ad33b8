//! The `g1gc` command.
#![forbid(unsafe_code)]

mod failure;
mod heap_flags;
mod report;
mod run;
mod stat;
mod stress;
mod sweep;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use failure::Failure;

/// Runs workloads on the g1gc garbage collector, and measures its pauses.
#[derive(Parser)]
#[command(name = "g1gc", version)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

// Each subcommand is a module with an `Arguments` and an `execute`.
#[derive(Subcommand)]
enum Command {
    Run(run::Arguments),
    Stress(stress::Arguments),
    Stat(stat::Arguments),
    Sweep(Box<sweep::Arguments>),
    Report(report::Arguments),
}

fn execute(command: Command) -> Result<(), Failure> {
    match command {
        Command::Run(arguments) => run::execute(arguments),
        Command::Stress(arguments) => stress::execute(arguments),
        Command::Stat(arguments) => stat::execute(arguments),
        Command::Sweep(arguments) => sweep::execute(*arguments),
        Command::Report(arguments) => report::execute(arguments),
    }
}

fn main() -> ExitCode {
    // As with other Unix tools, `g1gc ... | head` ends quietly.
    sigpipe::reset();
    let outcome = CommandLine::try_parse().map_err(Failure::from_arguments).and_then(|line| execute(line.command));
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
