; expect: unsafe
; kind: a quantifier that stays inside a constraint
(set-logic HORN)
(declare-fun count (Int) Bool)
(assert (count 0))
(assert (forall ((n Int)) (=> (and (count n) (< n 5)) (count (+ n 1)))))
(assert (forall ((n Int)) (=> (and (count n) (forall ((m Int)) (=> (< m 3) (< m n)))) false)))
(check-sat)
