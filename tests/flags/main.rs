//! Flags: how they are read, checked and described, and what each does.

mod manual;
mod old_generation;
mod parsing;
mod resources;
#[path = "../heap/support.rs"]
pub mod support;
mod validation;
mod young_generation;

use g1gc::config::{ConfigError, Options};

/// Default options with the space-separated `flags`, validated.
fn parse(flags: &str) -> Result<Options, ConfigError> {
    let mut options = Options::default();
    options.apply_flags(flags.split(' '))?;
    options.validate()?;
    Ok(options)
}

#[track_caller]
fn assert_refused(flags: &str, naming: &[&str]) {
    let message = parse(flags).expect_err(flags).to_string();
    assert!(!message.contains('\n'), "{message}");
    for words in naming {
        assert!(message.contains(words), "{flags} gave {message:?}, which lacks {words:?}");
    }
}
