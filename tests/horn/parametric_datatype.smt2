; expect: unsafe
; kind: a datatype with a parameter, as, and match
(set-logic HORN)
(declare-datatypes ((Stack 1)) ((par (T) ((empty) (on (top T) (rest (Stack T)))))))
(declare-fun stack ((Stack Int)) Bool)
(assert (stack (as empty (Stack Int))))
(assert (forall ((s (Stack Int)))
  (=> (stack s) (stack (on (match s ((empty 1) ((on n below) (* 2 n)))) s)))))
(assert (forall ((s (Stack Int))) (not (stack (on 4 s)))))
(check-sat)
