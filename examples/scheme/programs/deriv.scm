;;; Symbolic differentiation: many short-lived pairs.
(define (derive e)
  (cond ((number? e) 0)
        ((symbol? e) (if (eq? e 'x) 1 0))
        (else (case (car e)
                ((+) `(+ ,@(map derive (cdr e))))
                ((*) (let ((a (cadr e)) (b (caddr e)))
                       `(+ (* ,(derive a) ,b) (* ,a ,(derive b)))))
                (else (error "cannot derive" e))))))

(define (evaluate e x)
  (cond ((number? e) e)
        ((symbol? e) x)
        (else (apply (cdr (assq (car e) `((+ . ,+) (* . ,*))))
                     (map (lambda (operand) (evaluate operand x)) (cdr e))))))

(define (power n) (if (= n 0) 1 (list '* 'x (power (- n 1)))))

(write (derive '(+ (* 3 x) 5)))
(newline)
;; The derivatives of x^6 at 2.
(do ((order 0 (+ order 1)) (e (power 6) (derive e))) ((> order 4))
  (display (evaluate e 2))
  (newline))
