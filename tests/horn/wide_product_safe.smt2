; expect: safe
; kind: a model leaves out the predicates that name parts of a wide body
(set-logic HORN)
(declare-fun a (Int) Bool)
(declare-fun b (Int) Bool)
(assert (a 1))
(assert (b 2))
(define-fun digit ((x Int)) Bool (or (a x) (b x) (= x 0)))
(assert (forall ((x0 Int) (x1 Int) (x2 Int) (x3 Int) (x4 Int) (x5 Int))
  (=> (and (digit x0) (digit x1) (digit x2) (digit x3) (digit x4) (digit x5))
      (<= (+ x0 x1 x2 x3 x4 x5) 12))))
(check-sat)
