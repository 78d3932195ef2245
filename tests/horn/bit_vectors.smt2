; expect: unsafe
; kind: bit-vector literals, indexed operators and wrapping
(set-logic HORN)
(declare-fun byte ((_ BitVec 8)) Bool)
(assert (byte (concat #xf #b1101)))
(assert (forall ((b (_ BitVec 8))) (=> (byte b) (byte (bvadd b (_ bv1 8))))))
(assert (forall ((b (_ BitVec 8))) (=> (byte b) (bvugt ((_ zero_extend 4) ((_ extract 7 4) b)) #x00))))
(check-sat)
