; expect: error 7
; kind: an error after a check takes the verdict from that check too
(set-logic HORN)
(declare-fun count (Int) Bool)
(assert (count 0))
(check-sat)
(asert (not (count 0)))
(check-sat)
