; expect: safe
; kind: a predicate defined by =, and atoms compared with true and false
(set-logic HORN)
(declare-fun small (Int) Bool)
(declare-fun copy (Int) Bool)
(assert (forall ((x Int)) (= (small x) (<= 0 x 9))))
(assert (forall ((x Int)) (= (copy x) (small x))))
(assert (forall ((x Int)) (=> (= (copy x) true) (= (small (+ x 10)) false))))
(check-sat)
