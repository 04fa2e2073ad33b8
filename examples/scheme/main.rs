//! A small Scheme, as a model of how to embed the collector: `cargo run --release --example scheme -- FILE [flags]`.
//!
//! Read `value.rs` for how values sit on the heap, and then `machine.rs` for roots, polls and running out of memory.
//! The rest is ordinary code that allocates with a `&Mutator` and never has to think about collection.

#![forbid(unsafe_code)]

mod code;
mod compiler;
mod forms;
mod machine;
mod number;
mod primitives;
mod printer;
mod reader;
mod syntax;
mod value;

use std::io::Write;
use std::process::ExitCode;

use g1gc::{Heap, Mutator};

use crate::machine::Machine;
use crate::value::{Fault, Runtime};

const USAGE: &str = "usage: scheme FILE [heap flags, such as -Xmx16m or -Xlog:gc]";
/// Only the compiler recurses, and no deeper than [`compiler::DEEPEST_NESTING`].
const COMPILER_STACK_BYTES: usize = 256 << 20;

fn interpret(mutator: &mut Mutator, source: &str) -> Result<(), Fault> {
    let mut runtime = Runtime::new(mutator)?;
    let outcome = mutator
        .retry_with(|mutator| compiler::compile(mutator, &runtime, source))
        .and_then(|program| Machine::new(mutator, &program).run(mutator, &mut runtime));
    runtime.output.flush()?;
    outcome
}

fn run() -> Result<(), Fault> {
    let (flags, files): (Vec<_>, Vec<_>) =
        std::env::args_os().skip(1).partition(|argument| argument.as_encoded_bytes().starts_with(b"-"));
    let ([file], false) = (&files[..], flags.iter().any(|flag| flag == "--help" || flag == "-h")) else {
        return Err(USAGE.into());
    };
    let source = std::fs::read_to_string(file).map_err(|error| format!("cannot read {}: {error}", file.display()))?;
    let heap = Heap::builder().flags_from_environment().flags(flags.iter().map(|flag| flag.to_string_lossy())).build();
    heap.map_err(|error| error.to_string())?.attach(|mutator| interpret(mutator, &source))
}

fn main() -> std::io::Result<ExitCode> {
    let thread = std::thread::Builder::new().name("scheme".into()).stack_size(COMPILER_STACK_BYTES).spawn(run)?;
    Ok(match thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Fault::Exit(status)) => ExitCode::from(status),
        Err(fault) => {
            eprintln!("scheme: {fault}");
            ExitCode::FAILURE
        }
    })
}
