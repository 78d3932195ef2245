; expect: safe
; kind: z3's model reads an array parameter, and nothing else in it names that sort
(set-logic HORN)
(declare-fun loop ((Array Int Int) Int) Bool)
(assert (forall ((a (Array Int Int))) (=> (= (select a 0) 7) (loop a 1))))
(assert (forall ((a (Array Int Int)) (i Int)) (=> (loop a i) (loop (store a i 0) (+ i 1)))))
(assert (forall ((a (Array Int Int)) (i Int)) (=> (loop a i) (= (select a 0) 7))))
(check-sat)
