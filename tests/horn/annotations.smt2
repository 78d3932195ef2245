; expect: safe
; kind: names, patterns and weights; a name stands for its term afterwards
(set-logic HORN)
(declare-fun count (Int) Bool)
(assert (! (count (! 0 :named start)) :named initial))
(assert (! (forall ((n Int))
  (! (=> (count n) (count (+ n 1))) :pattern ((count n)) :qid step :weight 0)) :named |next step|))
(assert (forall ((n Int)) (=> (and initial (count n)) (>= n start))))
(check-sat)
