//! Term constructors. Each folds constants and looks at most one level into its arguments.

use crate::{Number, Op, Sort, Term, Terms};

/// Larger conjunctions are not copied into their parents, or long chains would cost n².
const MAX_FLATTENED: usize = 16;

impl Terms {
    /// `op` applied to `args`, by the constructor for that operator.
    pub fn apply(&mut self, op: Op, sort: Sort, args: &[Term]) -> Term {
        match op {
            Op::True => Term::TRUE,
            Op::False => Term::FALSE,
            Op::Not => self.not(args[0]),
            Op::And | Op::Or => self.junction(op, args.iter().copied()),
            Op::Ite => self.ite(args[0], args[1], args[2]),
            Op::Eq => self.eq(args[0], args[1]),
            Op::Le => self.le(args[0], args[1]),
            Op::Add => self.add(args),
            Op::Mul => self.mul(args[0], args[1]),
            Op::Div => self.div(args[0], args[1]),
            Op::Mod => self.modulo(args[0], args[1]),
            Op::ToReal => self.as_real(args[0]),
            Op::ToInt => self.floor(args[0]),
            Op::Var(_) => panic!("variables come from `Terms::variable`"),
            Op::Select => self.select(args[0], args[1]),
            Op::Tester(..) | Op::Selector(..) => self.apply_observer(op, sort, args[0]),
            Op::BitVector(op) => self.fold_bit_vector_op(op, sort, args),
            Op::Number(_)
            | Op::BitVectorLiteral(_)
            | Op::Store
            | Op::ConstArray
            | Op::Constructor(..)
            | Op::Forall
            | Op::Exists
            | Op::Apply(_) => self.intern(op, sort, args),
        }
    }

    /// The constant of that sort; a Boolean is true unless `value` is zero.
    pub fn constant(&mut self, value: Number, sort: Sort) -> Term {
        match sort {
            Sort::Bool => Term::from(!value.is_zero()),
            Sort::BitVec(width) => self.create_bit_vector(&value, width),
            _ => self.number(value, sort),
        }
    }

    pub fn int(&mut self, value: impl Into<Number>) -> Term {
        self.number(value.into(), Sort::Int)
    }

    pub fn not(&mut self, formula: Term) -> Term {
        match self.op(formula) {
            Op::True => Term::FALSE,
            Op::False => Term::TRUE,
            Op::Not => self.args(formula)[0],
            _ => self.intern(Op::Not, Sort::Bool, &[formula]),
        }
    }

    /// `formula` if `positive`, else its negation.
    pub fn signed(&mut self, formula: Term, positive: bool) -> Term {
        if positive { formula } else { self.not(formula) }
    }

    pub fn and(&mut self, parts: impl IntoIterator<Item = Term>) -> Term {
        self.junction(Op::And, parts)
    }

    pub fn or(&mut self, parts: impl IntoIterator<Item = Term>) -> Term {
        self.junction(Op::Or, parts)
    }

    pub fn implies(&mut self, premise: Term, conclusion: Term) -> Term {
        let negated_premise = self.not(premise);
        self.or([negated_premise, conclusion])
    }

    fn junction(&mut self, op: Op, parts: impl IntoIterator<Item = Term>) -> Term {
        let (neutral, absorbing) = (Term::from(op == Op::And), Term::from(op != Op::And));
        let mut args = Vec::new();
        for part in parts {
            if part == absorbing {
                return absorbing;
            } else if self.op(part) == op && self.args(part).len() <= MAX_FLATTENED {
                args.extend_from_slice(self.args(part));
            } else if part != neutral {
                args.push(part);
            }
        }
        args.sort_unstable();
        args.dedup();
        let opposed = |&arg| match self.polarity(arg) {
            (inner, false) => args.binary_search(&inner).is_ok(),
            _ => false,
        };
        match args[..] {
            [] => neutral,
            [only] => only,
            _ if args.iter().any(opposed) => absorbing,
            _ => self.intern(op, Sort::Bool, &args),
        }
    }

    pub fn ite(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        let (condition, positive) = self.polarity(condition);
        let (then, otherwise) = if positive { (then, otherwise) } else { (otherwise, then) };
        let taken = |branch: Term, side: usize| match self.args(branch) {
            args if self.op(branch) == Op::Ite && args[0] == condition => args[side],
            _ if branch == condition => Term::from(side == 1),
            _ => branch,
        };
        match (condition, taken(then, 1), taken(otherwise, 2)) {
            (Term::TRUE, ..) => then,
            (Term::FALSE, ..) => otherwise,
            (_, then, otherwise) if then == otherwise => then,
            (_, Term::TRUE, otherwise) => self.or([condition, otherwise]),
            (_, then, Term::FALSE) => self.and([condition, then]),
            (_, then, Term::TRUE) => self.implies(condition, then),
            (_, Term::FALSE, otherwise) => {
                let unless = self.not(condition);
                self.and([unless, otherwise])
            }
            (_, then, otherwise) => {
                self.intern(Op::Ite, self.sort(then), &[condition, then, otherwise])
            }
        }
    }

    pub fn eq(&mut self, left: Term, right: Term) -> Term {
        debug_assert_eq!(self.sort(left), self.sort(right));
        let ((left, left_sign), (right, right_sign)) = (self.polarity(left), self.polarity(right));
        let equation = match (left.min(right), left.max(right)) {
            (a, b) if a == b => Term::TRUE,
            (Term::TRUE, other) => other,
            (Term::FALSE, other) => self.not(other),
            (a, b) => match (self.op(a), self.op(b)) {
                (Op::Number(_), Op::Number(_))
                | (Op::BitVectorLiteral(_), Op::BitVectorLiteral(_)) => Term::FALSE,
                (Op::Constructor(one, _), Op::Constructor(other, _)) if one != other => Term::FALSE,
                (Op::Number(_) | Op::BitVectorLiteral(_), _) => {
                    self.intern(Op::Eq, Sort::Bool, &[b, a])
                }
                _ => self.intern(Op::Eq, Sort::Bool, &[a, b]),
            },
        };
        self.signed(equation, left_sign == right_sign)
    }

    pub fn le(&mut self, left: Term, right: Term) -> Term {
        match (self.as_number(left), self.as_number(right)) {
            (Some(a), Some(b)) => Term::from(a <= b),
            _ if left == right => Term::TRUE,
            _ => self.intern(Op::Le, Sort::Bool, &[left, right]),
        }
    }

    pub fn lt(&mut self, left: Term, right: Term) -> Term {
        let opposite = self.le(right, left);
        self.not(opposite)
    }

    /// The sum of one or more terms of one sort.
    pub fn add(&mut self, parts: &[Term]) -> Term {
        let sort = self.sort(parts[0]);
        let mut constant = Number::ZERO;
        let mut args = Vec::with_capacity(parts.len());
        for &part in parts {
            match self.as_number(part) {
                Some(value) => constant += value,
                None => args.push(part),
            }
        }
        if args.is_empty() || !constant.is_zero() {
            args.push(self.number(constant, sort));
        }
        match args[..] {
            [only] => only,
            _ => self.intern(Op::Add, sort, &args),
        }
    }

    pub fn sub(&mut self, left: Term, right: Term) -> Term {
        let negated = self.scale(&Number::MINUS_ONE, right);
        self.add(&[left, negated])
    }

    pub fn scale(&mut self, factor: &Number, term: Term) -> Term {
        let sort = self.sort(term);
        let (inner, rest) = match (self.as_number(term), self.op(term), self.args(term)) {
            (Some(value), ..) => return self.number(factor * value, sort),
            (_, Op::Mul, &[inner, rest]) if self.as_number(inner).is_some() => (Some(inner), rest),
            _ => (None, term),
        };
        let factor = factor * inner.and_then(|inner| self.as_number(inner)).unwrap_or(&Number::ONE);
        if factor.is_one() {
            return rest;
        }
        let vanishes = factor.is_zero();
        let factor = self.number(factor, sort);
        if vanishes { factor } else { self.intern(Op::Mul, sort, &[factor, rest]) }
    }

    pub fn mul(&mut self, left: Term, right: Term) -> Term {
        match (self.as_number(left).cloned(), self.as_number(right).cloned()) {
            (Some(factor), _) => self.scale(&factor, right),
            (_, Some(factor)) => self.scale(&factor, left),
            _ => self.intern(Op::Mul, self.sort(left), &[left, right]),
        }
    }

    /// `div` on integers and `/` on reals. SMT-LIB leaves division by zero open, so it stays.
    pub fn div(&mut self, dividend: Term, divisor: Term) -> Term {
        let sort = self.sort(dividend);
        match (self.as_number(dividend), self.as_number(divisor).filter(|d| !d.is_zero())) {
            (_, Some(d)) if sort == Sort::Real || d.abs().is_one() => {
                self.scale(&(&Number::ONE / d), dividend)
            }
            (Some(n), Some(d)) => self.int(n.div_euclid(d)),
            _ => self.intern(Op::Div, sort, &[dividend, divisor]),
        }
    }

    pub fn modulo(&mut self, dividend: Term, divisor: Term) -> Term {
        match (self.as_number(dividend), self.as_number(divisor).filter(|d| !d.is_zero())) {
            (_, Some(d)) if d.abs().is_one() => self.int(0),
            (Some(n), Some(d)) => self.int(n.rem_euclid(d)),
            _ => self.intern(Op::Mod, Sort::Int, &[dividend, divisor]),
        }
    }

    /// `to_real` of an integer; a real stays as it is.
    pub fn as_real(&mut self, term: Term) -> Term {
        match self.as_number(term) {
            _ if self.sort(term) == Sort::Real => term,
            Some(value) => self.number(value.clone(), Sort::Real),
            None => self.intern(Op::ToReal, Sort::Real, &[term]),
        }
    }

    /// `to_int` of a real; an integer stays as it is.
    pub fn floor(&mut self, term: Term) -> Term {
        match self.as_number(term) {
            _ if self.sort(term) == Sort::Int => term,
            Some(value) => self.int(value.floor()),
            None if self.op(term) == Op::ToReal => self.args(term)[0],
            None => self.intern(Op::ToInt, Sort::Int, &[term]),
        }
    }
}
