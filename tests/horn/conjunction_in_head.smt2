; expect: unsafe
; kind: several clauses in one assertion, and several atoms in one head
(set-logic HORN)
(declare-fun left (Int) Bool)
(declare-fun right (Int) Bool)
(assert (and (left 0)
             (forall ((x Int)) (=> (left x) (< x 3) (and (left (+ x 1)) (right (- x)) (>= x 0))))))
(assert (forall ((x Int)) (not (and (right x) (= x (- 2))))))
(check-sat)
