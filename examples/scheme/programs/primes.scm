;;; The count and sum of the primes below 1000, by filtering lists and by crossing out in a vector.
(define (range from to) (if (= from to) '() (cons from (range (+ from 1) to))))

(define (by-lists numbers)
  (if (or (null? numbers) (> (square (car numbers)) 1000))
      numbers
      (cons (car numbers)
            (by-lists (filter (lambda (n) (positive? (remainder n (car numbers)))) (cdr numbers))))))

(define (by-vector limit)
  (let ((prime? (make-vector limit #t)))
    (let next ((n 2) (found '()))
      (cond ((= n limit) (reverse found))
            ((vector-ref prime? n)
             (do ((multiple (* n n) (+ multiple n))) ((>= multiple limit))
               (vector-set! prime? multiple #f))
             (next (+ n 1) (cons n found)))
            (else (next (+ n 1) found))))))

(let ((primes (by-vector 1000)))
  (display (list (length primes) (apply + primes) (equal? primes (by-lists (range 2 1000)))))
  (newline))
