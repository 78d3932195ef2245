; expect: unsafe
; kind: clauses as negated existentials and as disjunctions
(set-logic HORN)
(declare-fun count (Int) Bool)
(assert (count 0))
(assert (forall ((n Int)) (or (not (count n)) (>= n 5) (count (+ n 1)))))
(assert (not (exists ((n Int)) (and (count n) (= n 5)))))
(check-sat)
