//! The core operators on bit-vectors and their SMT-LIB semantics. The reader expresses all other
//! operators by these.

use std::borrow::Cow;

use crate::{Number, Op, Sort, Term, Terms};

/// Each is unary or binary. The width of the result is in the sort of the term.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum BitVectorOp {
    Add,
    Sub,
    Neg,
    Mul,
    Udiv,
    Urem,
    Not,
    And,
    Or,
    Xor,
    Shl,
    Lshr,
    Ashr,
    Concat,
    /// Holds the index of the lowest extracted bit.
    Extract(u16),
    ZeroExtend,
    SignExtend,
    Ule,
    Sle,
    ToUnsigned,
    ToSigned,
    FromInt,
}

/// The operators without indices, by their SMT-LIB names.
const NAMES: [(&str, BitVectorOp); 18] = {
    use BitVectorOp::*;
    [
        ("bvadd", Add),
        ("bvsub", Sub),
        ("bvneg", Neg),
        ("bvmul", Mul),
        ("bvudiv", Udiv),
        ("bvurem", Urem),
        ("bvnot", Not),
        ("bvand", And),
        ("bvor", Or),
        ("bvxor", Xor),
        ("bvshl", Shl),
        ("bvlshr", Lshr),
        ("bvashr", Ashr),
        ("concat", Concat),
        ("bvule", Ule),
        ("bvsle", Sle),
        ("ubv_to_int", ToUnsigned),
        ("sbv_to_int", ToSigned),
    ]
};

impl BitVectorOp {
    /// Wider bit-vectors have a [`Sort::Foreign`].
    pub const MAX_WIDTH: u32 = 4096;

    pub fn from_name(name: &str) -> Option<BitVectorOp> {
        NAMES.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }

    /// The SMT-LIB name, for a first argument of `operand_width` bits and a result of `width` bits.
    pub(crate) fn format_name(self, operand_width: u32, width: u32) -> Cow<'static, str> {
        match self {
            Self::Extract(low) => format!("(_ extract {} {low})", u32::from(low) + width - 1),
            Self::ZeroExtend => format!("(_ zero_extend {})", width - operand_width),
            Self::SignExtend => format!("(_ sign_extend {})", width - operand_width),
            Self::FromInt => format!("(_ int_to_bv {width})"),
            _ => return NAMES.iter().find(|entry| entry.1 == self).expect("a name").0.into(),
        }
        .into()
    }

    /// The result, of sort `sort`, for the unsigned `operands`, of which the first has
    /// `operand_width` bits.
    pub(crate) fn evaluate(self, operands: &[Number], operand_width: u32, sort: Sort) -> Number {
        let (left, right) = (&operands[0], &operands[operands.len() - 1]);
        let get_signed = |value: &Number| value.to_signed(operand_width);
        let get_shift_factor = || {
            let distance = right.to_i64().map_or(operand_width.into(), i64::unsigned_abs);
            Number::power_of_two(distance.min(operand_width.into()) as u32)
        };
        let result = match self {
            Self::Add => left + right,
            Self::Sub => left - right,
            Self::Neg => -left,
            Self::Mul => left * right,
            Self::Udiv if right.is_zero() => Number::MINUS_ONE,
            Self::Udiv => left.div_euclid(right),
            Self::Urem if right.is_zero() => left.clone(),
            Self::Urem => left.rem_euclid(right),
            Self::Not => &Number::MINUS_ONE - left,
            Self::And => left.bitwise_and(right),
            Self::Or => &(left + right) - &left.bitwise_and(right),
            Self::Xor => &(left + right) - &(&Number::from(2) * &left.bitwise_and(right)),
            Self::Shl => left * &get_shift_factor(),
            Self::Lshr => left.div_euclid(&get_shift_factor()),
            Self::Ashr => get_signed(left).div_euclid(&get_shift_factor()),
            Self::Concat => &(left * &Number::power_of_two(sort.width() - operand_width)) + right,
            Self::Extract(low) => left.div_euclid(&Number::power_of_two(low.into())),
            Self::ZeroExtend | Self::ToUnsigned | Self::FromInt => left.clone(),
            Self::SignExtend | Self::ToSigned => get_signed(left),
            Self::Ule => (left <= right).into(),
            Self::Sle => (get_signed(left) <= get_signed(right)).into(),
        };
        match sort {
            Sort::BitVec(width) => result.rem_euclid(&Number::power_of_two(width)),
            _ => result,
        }
    }
}

impl Sort {
    /// The number of bits of a bit-vector sort, and 0 for any other sort.
    pub fn width(self) -> u32 {
        if let Sort::BitVec(width) = self { width } else { 0 }
    }
}

impl Terms {
    /// The bit-vector of `width` bits that is congruent to the integer `value`.
    pub fn create_bit_vector(&mut self, value: &Number, width: u32) -> Term {
        let id = self.intern_number(value.rem_euclid(&Number::power_of_two(width)));
        let sort = self.create_bit_vector_sort(width);
        self.intern(Op::BitVectorLiteral(id), sort, &[])
    }

    /// Applies an operator whose result sort follows from `args`: any but `Extract`, the two
    /// extensions and `FromInt`.
    pub fn apply_bit_vector_op(&mut self, op: BitVectorOp, args: &[Term]) -> Term {
        let sort = match op {
            BitVectorOp::Ule | BitVectorOp::Sle => Sort::Bool,
            BitVectorOp::ToUnsigned | BitVectorOp::ToSigned => Sort::Int,
            BitVectorOp::Concat => {
                self.create_bit_vector_sort(args.iter().map(|&arg| self.sort(arg).width()).sum())
            }
            _ => self.sort(args[0]),
        };
        self.fold_bit_vector_op(op, sort, args)
    }

    /// The `width` bits of `term` from bit `low` upwards.
    pub fn extract_bits(&mut self, term: Term, low: u32, width: u32) -> Term {
        let sort = self.create_bit_vector_sort(width);
        self.fold_bit_vector_op(BitVectorOp::Extract(low as u16), sort, &[term])
    }

    /// Truncates or extends `term` to `width` bits.
    pub fn resize_bit_vector(&mut self, term: Term, width: u32, is_signed: bool) -> Term {
        let op = match is_signed {
            _ if width <= self.sort(term).width() => BitVectorOp::Extract(0),
            true => BitVectorOp::SignExtend,
            false => BitVectorOp::ZeroExtend,
        };
        let sort = self.create_bit_vector_sort(width);
        self.fold_bit_vector_op(op, sort, &[term])
    }

    pub(crate) fn fold_bit_vector_op(
        &mut self,
        op: BitVectorOp,
        sort: Sort,
        args: &[Term],
    ) -> Term {
        use BitVectorOp::{Extract, SignExtend, ZeroExtend};
        let get_constant = |&arg: &Term| self.as_bit_vector(arg).or(self.as_number(arg)).cloned();
        match args.iter().map(get_constant).collect::<Option<Vec<_>>>() {
            Some(operands) => {
                self.constant(op.evaluate(&operands, self.sort(args[0]).width(), sort), sort)
            }
            None if matches!(op, Extract(_) | ZeroExtend | SignExtend)
                && self.sort(args[0]) == sort =>
            {
                args[0]
            }
            None => self.intern(Op::BitVector(op), sort, args),
        }
    }
}
