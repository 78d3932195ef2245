; expect: safe
; kind: nothing but a check
(set-logic HORN)
(check-sat)
