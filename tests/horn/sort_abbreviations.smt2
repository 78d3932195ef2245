; expect: safe
; kind: define-sort with and without parameters, define-const, and a predicate by declare-const
(set-logic HORN)
(define-sort Same (T) T)
(define-sort Count () (Same Int))
(define-const limit Count 5)
(declare-const started Bool)
(declare-fun count (Count) Bool)
(assert started)
(assert (=> started (count (as limit Count))))
(assert (forall ((n (Same Count))) (=> (and (count n) (> n 0)) (count (- n 1)))))
(assert (forall ((n Int)) (=> (count n) (<= 0 n limit))))
(check-sat)
