; expect: unsafe
; kind: integers where reals are wanted, to_int and is_int
(set-logic HORN)
(declare-fun clock (Real Int) Bool)
(assert (clock 0 0))
(assert (forall ((t Real) (n Int)) (=> (clock t n) (clock (+ t (/ 1 4)) (+ n 1)))))
(assert (forall ((t Real) (n Int)) (=> (and (clock t n) (is_int t) (= (to_int t) 2)) (> n (* 4 t)))))
(check-sat)
