;;; The look-and-say sequence, and its lengths up to the 20th term.
(define (say text)
  (let next ((start 0) (end 1) (pieces '()))
    (cond ((= start (string-length text)) (apply string-append (reverse pieces)))
          ((and (< end (string-length text)) (char=? (string-ref text start) (string-ref text end)))
           (next start (+ end 1) pieces))
          (else (next end (+ end 1)
                      (cons (substring text start (+ start 1)) (cons (number->string (- end start)) pieces)))))))

(do ((term 1 (+ term 1)) (text "1" (say text))) ((> term 20) (newline))
  (display (if (< term 7) (string->symbol text) (string-length text)))
  (display #\;))
