; An account approves a withdrawal of 60 if the balance covers it, and books it later.
; Can the balance go below zero?
(set-logic HORN)

(declare-fun account (Int Int) Bool)

; Open with 100.
(assert (forall ((balance Int) (approved Int))
  (=> (and (= balance 100) (= approved 0))
      (account balance approved))))

; Approve, forgetting what is approved already.
(assert (forall ((balance Int) (approved Int))
  (=> (and (account balance approved) (>= balance 60))
      (account balance (+ approved 1)))))

; Book.
(assert (forall ((balance Int) (approved Int))
  (=> (and (account balance approved) (> approved 0))
      (account (- balance 60) (- approved 1)))))

(assert (forall ((balance Int) (approved Int))
  (=> (account balance approved)
      (>= balance 0))))

(check-sat)
