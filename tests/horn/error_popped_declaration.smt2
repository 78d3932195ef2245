; expect: error 8
; kind: a predicate used after its level is popped
(set-logic HORN)
(push)
(declare-fun count (Int) Bool)
(assert (count 0))
(pop)
(assert (count 1))
(check-sat)
