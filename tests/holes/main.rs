//! Programs that would be unsound, and the errors that refuse them. Those that only a run can refuse are in
//! `tests/heap/misuse.rs`.
//!
//! The errors are those of a toolchain without the `rust-src` component. After a change of compiler:
//! `TRYBUILD=overwrite cargo test --test holes`, and read the difference.

#[test]
fn unsound_programs_do_not_compile() {
    let cases = trybuild::TestCases::new();
    // With a case that passes, all are built and not just checked, which errors in constants need.
    cases.pass("tests/holes/accepted/*.rs");
    cases.compile_fail("tests/holes/refused/*.rs");
}
