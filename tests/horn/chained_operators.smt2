; expect: safe
; kind: chained comparisons, n-ary operators, abs, rem, divisible and -1 as a numeral
(set-logic HORN)
(declare-fun walk (Int Int) Bool)
(assert (walk (- 10 4 6) (* 2 3 -1)))
(assert (forall ((x Int) (y Int)) (=> (and (walk x y) (<= 0 x 5 (abs y))) (walk (+ x 1 1) y))))
(assert (forall ((x Int) (y Int))
  (=> (walk x y)
      (and ((_ divisible 2) x) (distinct x y 7) (= (rem 7 -4) (div 12 -2 2) -3) (xor true true true)))))
(check-sat)
