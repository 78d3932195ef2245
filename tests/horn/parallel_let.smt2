; expect: safe
; kind: let binds in parallel, shadows, and may hold atoms and whole clauses
(set-logic HORN)
(declare-fun pair (Int Int) Bool)
(assert (let ((fact (pair 0 7))) fact))
(assert (forall ((x Int) (y Int))
  (let ((before (pair x y)))
    (let ((x y) (y x))
      (let ((clause (=> before (pair x y)))) clause)))))
(assert (forall ((x Int) (y Int)) (let ((pair (pair x y))) (=> pair (= (+ x y) 7)))))
(check-sat)
