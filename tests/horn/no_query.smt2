; expect: safe
; kind: no clause can be violated
(set-logic HORN)
(declare-fun count (Int) Bool)
(assert (count 0))
(assert (forall ((n Int)) (=> (and (count n) (< n 5)) (count (+ n 1)))))
(check-sat)
