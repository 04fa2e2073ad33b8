;;; Surgery on lists: Josephus's circle, and a merge sort that relinks its pairs.
(define (numbers count make)
  (do ((i count (- i 1)) (made '() (cons (make i) made))) ((= i 0) made)))

(define (survivor count step)
  (let* ((circle (numbers count values)) (last (last-pair circle)))
    (set-cdr! last circle)
    (let next ((before last))
      (if (eq? before (cdr before))
          (car before)
          (let ((before (list-tail before (- step 1))))
            (set-cdr! before (cddr before))
            (next before))))))

(define (merge! a b)
  (cond ((null? a) b)
        ((null? b) a)
        ((< (car b) (car a)) (set-cdr! b (merge! a (cdr b))) b)
        (else (set-cdr! a (merge! (cdr a) b)) a)))

(define (sort! items count)
  (if (= count 1)
      items
      (let* ((half (quotient count 2)) (middle (list-tail items (- half 1))) (back (cdr middle)))
        (set-cdr! middle '())
        (merge! (sort! items half) (sort! back (- count half))))))

(display (survivor 41 3))
(newline)
;; 401 is prime, so this shuffles 1 to 400.
(display (equal? (sort! (numbers 400 (lambda (i) (modulo (* i 173) 401))) 400) (numbers 400 values)))
(newline)
