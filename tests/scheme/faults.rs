//! A fault gives a message that names it, and status 1.

use crate::{Run, run, run_file};

#[test]
fn faults_in_a_program_are_named() {
    for (source, message) in [
        ("(define (f x) (car x)) (f 5)", "in f: car: expected a pair, but got 5"),
        ("(error \"too many:\" 3 \"cooks\")", "error: too many: 3 \"cooks\""),
        ("(nothing 1)", "nothing is not defined"),
        ("(set! nothing 1)", "nothing is not defined"),
        ("(letrec ((a b) (b 1)) a)", "used before its definition"),
        ("(5 5)", "expected a procedure, but got 5"),
        ("(define (f x) x) (f)", "in f: wrong number of arguments: expected 1, but got 0"),
        ("(map cons '(1))", "in cons: wrong number of arguments"),
        ("(vector-ref (vector 1) -1)", "expected an index below 1, but got -1"),
        ("(substring \"abc\" 2 9)", "2 to 9 is not within 0 to 3"),
        ("(+ 'a 1)", "expected a number, but got a"),
        ("(* 4611686018427387903 4611686018427387903)", "integer overflow"),
        ("99999999999999999999999", "line 1: integer overflow"),
        ("(modulo 1 0)", "division by zero"),
        ("(define l (list 1)) (set-cdr! l l) (length l)", "expected a list, but got #0=(1 . #0#)"),
        ("((call/cc (lambda (k) k)) 1)", "can only escape"),
        ("(if)", "bad syntax: (if)"),
        ("(let ((x)) x)", "bad syntax: (x)"),
        ("(lambda (x))", "a body must end in an expression"),
        ("1\n(define (f)\n  (g 1)", "line 2: the file ends before this datum does"),
        ("\n\n)", "line 3: unexpected closing parenthesis"),
        ("\"abc", "this string never ends"),
        ("'(1 . 2 3)", "exactly one datum must follow a dot"),
    ] {
        run(source, &["-Xmx16m"]).assert_fails_with(message);
    }
}

#[test]
fn output_before_a_fault_or_an_exit_is_kept() {
    assert_eq!(run("(display 1) (car 1)", &[]).output, "1");
    assert_eq!(run("(display 1) (exit 3) (display 2)", &[]), Run { status: Some(3), ..Run::success("1") });
}

#[test]
fn a_bad_command_line_is_named() {
    run_file("missing.scm".as_ref(), &[]).assert_fails_with("cannot read missing.scm");
    run("", &["-XX:+NoSuchFlag"]).assert_fails_with("NoSuchFlag");
    run("", &["second.scm"]).assert_fails_with("usage:");
}

#[test]
fn a_file_saved_on_windows_reads_like_any_other() {
    assert_eq!(run("\u{feff}; note\r\n(write \"a\r\nb\")\r\n", &[]), Run::success("\"a\\nb\""));
}
