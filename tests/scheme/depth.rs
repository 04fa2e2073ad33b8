//! Only the heap limits recursion and data.

use crate::{Run, run};

#[test]
fn tail_calls_take_no_room() {
    let source = "
        (define (a n) (cond ((= n 0) 'done) ((- n 1) => b)))
        (define (b n) (and #t (or #f (when #t (case 1 ((1) (c n)))))))
        (define (c n) (let* ((m n)) (letrec ((k m)) (do () (#t (apply a (list k)))))))
        (display (a 1000000))";
    assert_eq!(run(source, &["-Xmx4m"]), Run::success("done"));
}

#[test]
fn recursion_goes_a_million_deep() {
    let source = "
        (define (build n) (if (= n 0) '() (let ((box (list n))) (cons box (build (- n 1))))))
        (display (apply + (map car (build 1000000))))";
    assert_eq!(run(source, &["-Xmx256m"]), Run::success("500000500000"));
}

#[test]
fn running_out_of_heap_is_a_message() {
    for source in [
        "(define (f n) (+ 1 (f n))) (f 0)",
        "(do ((l '() (cons l l))) (#f))",
        "(let f ((l '(1))) (f (append l l)))",
        "(let f ((s \"x\")) (f (string-append s s)))",
        "(make-vector 4000000000000000000)",
    ] {
        run(source, &["-Xmx16m"]).assert_fails_with("out of memory");
    }
}

#[test]
fn large_allocations_wait_for_a_collection() {
    let source = "
        (define items (make-list 150000 1))
        (do ((i 0 (+ i 1))) ((= i 20)) (list i (make-vector 800000 i)) (length (reverse items)))
        (display (length items))";
    assert_eq!(run(source, &["-Xmx16m"]), Run::success("150000"));
}

#[test]
fn deep_data_is_read_compared_and_printed() {
    let deep = "(#(".repeat(100_000) + &"))".repeat(100_000);
    let source = format!("(define a '{deep}) (if (equal? a '{deep}) (write a))");
    assert!(run(&source, &["-Xmx64m"]) == Run::success(&deep));
}

#[test]
fn code_past_the_limits_is_refused() {
    let nested = |depth| format!("(display {}0{})", "(let () (+ 1 ".repeat(depth), "))".repeat(depth));
    assert_eq!(run(&nested(2000), &[]), Run::success("2000"));
    run(&nested(20_000), &[]).assert_fails_with("nested too deeply");
    run(&format!("(list {})", "1 ".repeat(70_000)), &[]).assert_fails_with("more than 65000");
}
