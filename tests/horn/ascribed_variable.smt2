; expect: unsafe
; kind: a bound variable under `as` hides the constant of the same name
(define-fun n () Int 5)
(declare-fun p (Int) Bool)
(assert (p 0))
(assert (forall ((n Int)) (=> (p n) (= (as n Int) 5))))
(check-sat)
