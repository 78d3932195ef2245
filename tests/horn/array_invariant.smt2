; expect: safe
; kind: a model over arrays, through a predicate that z3 inlines
(set-logic HORN)
(declare-fun entry ((Array Int Int)) Bool)
(declare-fun loop ((Array Int Int) Int) Bool)
(assert (forall ((a (Array Int Int))) (entry (store a 0 7))))
(assert (forall ((a (Array Int Int))) (=> (entry a) (loop a 1))))
(assert (forall ((a (Array Int Int)) (i Int)) (=> (loop a i) (loop (store a i 0) (+ i 1)))))
(assert (forall ((a (Array Int Int)) (i Int)) (=> (loop a i) (= (select a 0) 7))))
(check-sat)
