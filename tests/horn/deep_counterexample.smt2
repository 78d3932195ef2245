; expect: unsafe
; kind: a loop that fails after 1,000 steps
(set-logic HORN)
(declare-fun count (Int) Bool)
(assert (count 0))
(assert (forall ((n Int)) (=> (and (count n) (< n 1000)) (count (+ n 1)))))
(assert (not (count 1000)))
(check-sat)
