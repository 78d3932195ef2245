; expect: unsafe
; kind: each use of a macro has its own existential variable
(set-logic HORN)
(declare-fun count (Int) Bool)
(assert (count 0))
(assert (forall ((n Int)) (=> (and (count n) (< n 5)) (count (+ n 1)))))
(define-fun even ((x Int)) Bool (exists ((half Int)) (= x (* 2 half))))
(assert (forall ((n Int)) (=> (and (count n) (> n 0) (even n) (even (+ n 2))) false)))
(check-sat)
