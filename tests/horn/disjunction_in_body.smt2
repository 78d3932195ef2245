; expect: unsafe
; kind: predicates under or and ite in a body, and under ite in a head
(set-logic HORN)
(declare-fun a (Int) Bool)
(declare-fun b (Int) Bool)
(declare-fun c (Int) Bool)
(assert (a 1))
(assert (forall ((x Int)) (=> (and (or (a x) (b x)) (< x 4)) (ite (= (mod x 2) 0) (a (+ x 1)) (b (+ x 1))))))
(assert (forall ((x Int)) (=> (ite (> x 3) (b x) (and (a x) (< x 0))) (c x))))
(assert (forall ((x Int)) (not (c x))))
(check-sat)
