; expect: error 6
; kind: a Boolean where an integer is wanted
(set-logic HORN)
(declare-fun count (Int) Bool)
(assert (count 0))
(assert (forall ((n Int)) (=> (count n) (count (> n 0)))))
(check-sat)
