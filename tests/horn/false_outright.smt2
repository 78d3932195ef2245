; expect: unsafe
; kind: a query without a predicate
(set-logic HORN)
(declare-fun count (Int) Bool)
(assert (count 0))
(assert (forall ((x Int) (y Int)) (=> (< x y) (< (+ x 1) y))))
(check-sat)
