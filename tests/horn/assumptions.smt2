; expect: safe unsafe safe
; kind: assumptions hold for one check only
(set-logic HORN)
(declare-fun count (Int) Bool)
(assert (count 0))
(assert (forall ((n Int)) (=> (and (count n) (< n 5)) (count (+ n 1)))))
(declare-const overflow Bool)
(assert (=> (count 5) overflow))
(check-sat-assuming (overflow))
(check-sat-assuming ((not overflow)))
(check-sat)
