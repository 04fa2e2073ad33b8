;;; Binary trees of records, built from the top and from the bottom beside long-lived data.
(define-record-type node (make-node left right) node? (left left set-left!) (right right set-right!))

(define (bottom-up depth)
  (if (= depth 0) (make-node #f #f) (make-node (bottom-up (- depth 1)) (bottom-up (- depth 1)))))

(define (top-down! tree depth)
  (unless (= depth 0)
    (set-left! tree (make-node #f #f))
    (set-right! tree (make-node #f #f))
    (top-down! (left tree) (- depth 1))
    (top-down! (right tree) (- depth 1)))
  tree)

(define (size tree) (if (node? tree) (+ 1 (size (left tree)) (size (right tree))) 0))

(define lasting (top-down! (make-node #f #f) 7))
(define halves (make-vector 100000 0.0))
(do ((i 0 (+ i 1000))) ((= i 100000)) (vector-set! halves i (/ i 2.0)))

(do ((depth 2 (+ depth 2))) ((> depth 8))
  ;; 80 MB of garbage in all.
  (do ((i 0 (+ i 1))) ((= i 250)) (make-vector 10000 lasting))
  (display (list depth (size (bottom-up depth)) (size (top-down! (make-node #f #f) depth))))
  (newline))
(display (list (size lasting) (apply + (vector->list halves))))
(newline)
