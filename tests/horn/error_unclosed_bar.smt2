; expect: error 6
; kind: a quoted symbol that swallows what follows
(set-logic HORN)
(declare-fun count (Int) Bool)
(assert (count 0))
(declare-fun |lost (Int) Bool)
(assert (|count| 1))
(check-sat)
