; expect: safe
; kind: exists in a body, forall in a head, and one name bound three times
(set-logic HORN)
(declare-fun count (Int) Bool)
(assert (count 0))
(assert (forall ((n Int))
  (=> (exists ((m Int)) (and (count m) (= n (+ m 2)) (exists ((m Int)) (= n (* 2 m)))))
      (count n))))
(assert (forall ((m Int)) (=> (count m) (forall ((n Int)) (=> (< n 0) (distinct m n))))))
(check-sat)
