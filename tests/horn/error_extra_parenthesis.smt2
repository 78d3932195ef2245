; expect: error 6
; kind: one parenthesis too many
(set-logic HORN)
(declare-fun count (Int) Bool)
(assert (count 0))
(assert (count 1)))
(check-sat)
