; expect: safe unsafe
; kind: declarations that outlive their level
(set-option :global-declarations true)
(set-logic HORN)
(push)
(declare-fun count (Int) Bool)
(assert (count 0))
(pop)
(assert (not (count 0)))
(check-sat)
(assert (count 0))
(check-sat)
