; expect: safe
; kind: a macro with a quantifier is its own argument, in a formula large enough to need a hidden predicate
(declare-fun p (Int) Bool)
(declare-fun r (Int) Bool)
(define-fun pick ((a Int) (b Bool) (c Bool)) Bool
  (exists ((y Int)) (and (= y a) (or (and (> y 0) b) c))))
(assert (p 0))
(assert (not (pick 0 (p 0) (or (and (r 0) (not (pick 1 true false)))
  (r 1) (r 2) (r 3) (r 4) (r 5) (r 6) (r 7) (r 8) (r 9) (r 10) (r 11)
  (r 12) (r 13) (r 14) (r 15) (r 16) (r 17) (r 18) (r 19) (r 20) (r 21) (r 22)
  (r 23) (r 24) (r 25) (r 26) (r 27) (r 28) (r 29) (r 30) (r 31) (r 32) (r 33)))))
(check-sat)
