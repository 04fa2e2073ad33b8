;;; The number of ways to place n queens, for n from 1 to 7.
(define (queens size)
  (define (safe? column distance placed)
    (or (null? placed)
        (and (not (memv (car placed) (list column (+ column distance) (- column distance))))
             (safe? column (+ distance 1) (cdr placed)))))
  (let place ((placed '()))
    (if (= (length placed) size)
        1
        (do ((column 0 (+ column 1))
             (total 0 (if (safe? column 1 placed) (+ total (place (cons column placed))) total)))
            ((= column size) total)))))

(display (map queens '(1 2 3 4 5 6 7)))
(newline)
