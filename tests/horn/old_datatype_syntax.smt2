; expect: safe
; kind: declare-datatypes and testers as before SMT-LIB 2.6
(set-logic HORN)
(declare-datatypes () ((Light red green blue)))
(declare-fun shows (Light) Bool)
(assert (shows red))
(assert (forall ((l Light)) (=> (shows l) (shows (ite (is-red l) green red)))))
(assert (not (shows blue)))
(check-sat)
