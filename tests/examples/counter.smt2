; x counts up to n, while y grows twice as fast. Does y end at 2n?
(set-logic HORN)

(declare-fun loop (Int Int Int) Bool)

(assert (forall ((x Int) (y Int) (n Int))
  (=> (and (= x 0) (= y 0) (>= n 0))
      (loop x y n))))

(assert (forall ((x Int) (y Int) (n Int))
  (=> (and (loop x y n) (< x n))
      (loop (+ x 1) (+ y 2) n))))

(assert (forall ((x Int) (y Int) (n Int))
  (=> (and (loop x y n) (>= x n))
      (= y (* 2 n)))))

(check-sat)
