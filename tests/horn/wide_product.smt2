; expect: unsafe
; kind: a body that has 3^12 cases when multiplied out
(set-logic HORN)
(declare-fun a (Int) Bool)
(declare-fun b (Int) Bool)
(assert (a 1))
(assert (b 2))
(define-fun digit ((x Int)) Bool (or (a x) (b x) (= x 0)))
(assert (forall ((x0 Int) (x1 Int) (x2 Int) (x3 Int) (x4 Int) (x5 Int) (x6 Int) (x7 Int) (x8 Int) (x9 Int) (x10 Int) (x11 Int))
  (=> (and (digit x0) (digit x1) (digit x2) (digit x3) (digit x4) (digit x5) (digit x6) (digit x7) (digit x8) (digit x9) (digit x10) (digit x11))
      (< (+ x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11) 24))))
(check-sat)
