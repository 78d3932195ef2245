; expect: safe
; kind: predicates and variables named like commands, operators and each other
(set-logic HORN)
(declare-fun rule (Int Int) Bool)
(declare-fun query (Int) Bool)
(declare-fun |a b| () Bool)
(assert (rule 0 0))
(assert (forall ((mod Int) (query Int)) (=> (rule mod query) (rule (+ mod 2) (+ query 1)))))
(assert (forall ((|let| Int) (|1| Int)) (=> (rule |let| |1|) (and (query (- |let| |1| 1)) |a b|))))
(assert (forall ((t!1 Int)) (=> (and |a b| (query t!1)) (>= t!1 (- 1)))))
(check-sat)
