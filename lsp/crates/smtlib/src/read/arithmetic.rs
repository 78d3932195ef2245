//! The operators of the core theory and of arithmetic, rewritten to the few that terms have.

use super::Result;
use super::call::Call;
use super::term::Elaborator;
use crate::syntax::Node;
use logic::{Number, Op, Sort, Term, Terms};

/// A longer `distinct` stays one term, for z3, since its pairs grow with the square.
const MAX_DISTINCT: usize = 256;
/// Arithmetic on a numeral takes time quadratic in its length.
pub(super) const MAX_DIGITS: usize = 100_000;
const MAX_EXPONENT: i64 = 4096;

pub(crate) const OPERATORS: [&str; 29] = [
    "true", "false", "not", "and", "or", "=>", "implies", "xor", "=", "iff", "distinct", "ite",
    "if", "<=", "<", ">=", ">", "+", "-", "*", "/", "div", "mod", "rem", "abs", "to_real",
    "to_int", "is_int", "^",
];

impl Elaborator<'_, '_> {
    /// Applies the operator of any theory that `call` names, if there is one.
    pub(super) fn builtin(&mut self, call: &mut Call) -> Result<Option<Term>> {
        Ok(Some(match call.name {
            "true" | "false" => call.arity(0).map(|()| Term::from(call.name == "true"))?,
            "not" | "and" | "or" | "=>" | "implies" | "xor" | "iff" => self.connective(call)?,
            "=" | "distinct" => self.equality(call)?,
            "ite" | "if" => {
                call.arity(3)?;
                let node = call.node;
                self.coerce(call.args[0], Sort::Bool, || Call::argument_span(node, 0))?;
                self.make_alike(&mut call.args[1..], &|position| {
                    Call::argument_span(node, position + 1)
                })?;
                self.terms.ite(call.args[0], call.args[1], call.args[2])
            }
            "<=" | "<" | ">=" | ">" => self.comparison(call)?,
            "+" | "-" | "*" | "/" | "div" | "mod" | "rem" | "^" => self.operation(call)?,
            "abs" | "to_real" | "to_int" | "is_int" => self.unary(call)?,
            _ => return self.foreign(call),
        }))
    }

    pub(super) fn all_of_sort(&mut self, call: &mut Call, sort: Sort) -> Result<()> {
        for (position, arg) in call.args.iter_mut().enumerate() {
            *arg = self.coerce(*arg, sort, || Call::argument_span(call.node, position))?;
        }
        Ok(())
    }

    fn all_numeric(&mut self, call: &mut Call) -> Result<()> {
        let real = call.args.iter().any(|&arg| self.terms.sort(arg) == Sort::Real);
        self.all_of_sort(call, if real { Sort::Real } else { Sort::Int })
    }

    fn connective(&mut self, call: &mut Call) -> Result<Term> {
        self.all_of_sort(call, Sort::Bool)?;
        let (terms, args) = (&mut *self.terms, &call.args);
        Ok(match call.name {
            "and" => terms.and(args.iter().copied()),
            "or" => terms.or(args.iter().copied()),
            "not" => call.arity(1).map(|()| terms.not(args[0]))?,
            "iff" => call.at_least(2).map(|()| chain(terms, args, Terms::eq))?,
            "xor" => call.at_least(1).map(|()| fold(terms, args, differ))?,
            _ => {
                call.at_least(2)?;
                let last = args.len() - 1;
                let parts: Vec<Term> =
                    (0..=last).map(|i| terms.signed(args[i], i == last)).collect();
                terms.or(parts)
            }
        })
    }

    fn equality(&mut self, call: &mut Call) -> Result<Term> {
        call.at_least(if call.name == "=" { 2 } else { 1 })?;
        let node = call.node;
        self.make_alike(&mut call.args, &|position| Call::argument_span(node, position))?;
        let (terms, args) = (&mut *self.terms, &call.args);
        Ok(if call.name == "=" {
            chain(terms, args, Terms::eq)
        } else if args.len() > MAX_DISTINCT {
            let distinct = terms.symbol("distinct");
            terms.apply(Op::Apply(distinct), Sort::Bool, args)
        } else {
            let pairs = (1..args.len()).flat_map(|j| (0..j).map(move |i| (args[i], args[j])));
            let parts: Vec<Term> = pairs.map(|(a, b)| differ(terms, a, b)).collect();
            terms.and(parts)
        })
    }

    fn comparison(&mut self, call: &mut Call) -> Result<Term> {
        call.at_least(2)?;
        self.all_numeric(call)?;
        let compare: Binary = match call.name {
            "<=" => Terms::le,
            "<" => Terms::lt,
            ">=" => |terms, a, b| terms.le(b, a),
            _ => |terms, a, b| terms.lt(b, a),
        };
        Ok(chain(self.terms, &call.args, compare))
    }

    fn operation(&mut self, call: &mut Call) -> Result<Term> {
        match call.name {
            "+" | "-" | "*" => call.at_least(1)?,
            "/" | "div" => call.at_least(2)?,
            _ => call.arity(2)?,
        }
        match call.name {
            "/" => self.all_of_sort(call, Sort::Real)?,
            // Z3 rounds real operands down, and published files rely on it.
            "div" | "mod" | "rem" => {
                self.all_numeric(call)?;
                call.args.iter_mut().for_each(|arg| *arg = self.terms.floor(*arg));
            }
            _ => self.all_numeric(call)?,
        }
        let (terms, args) = (&mut *self.terms, &mut call.args);
        Ok(match call.name {
            "+" => terms.add(args),
            "-" => {
                let kept = usize::from(args.len() > 1);
                for arg in &mut args[kept..] {
                    *arg = terms.scale(&Number::MINUS_ONE, *arg);
                }
                terms.add(args)
            }
            "*" | "/" | "div" => {
                let combine: Binary = if call.name == "*" { Terms::mul } else { Terms::div };
                args[1..].iter().try_fold(args[0], |left, &right| {
                    let result = combine(terms, left, right);
                    bounded(terms, result, call.node)
                })?
            }
            "mod" => terms.modulo(args[0], args[1]),
            "rem" => {
                let remainder = terms.modulo(args[0], args[1]);
                with_sign_of(terms, args[1], remainder)
            }
            _ => power(terms, args[0], args[1]),
        })
    }

    fn unary(&mut self, call: &mut Call) -> Result<Term> {
        call.arity(1)?;
        self.all_numeric(call)?;
        let (terms, arg) = (&mut *self.terms, call.args[0]);
        Ok(match call.name {
            "abs" => with_sign_of(terms, arg, arg),
            "to_real" => terms.as_real(arg),
            "to_int" => terms.floor(arg),
            _ => {
                let (real, floor) = (terms.as_real(arg), terms.floor(arg));
                let floor = terms.as_real(floor);
                terms.eq(real, floor)
            }
        })
    }
}

/// Refuses a product whose constant has grown too long: each `let` could square it.
pub(super) fn bounded(terms: &Terms, term: Term, node: Node) -> Result<Term> {
    const DIGITS_IN_A_WORD: usize = 19;
    let factor = if terms.op(term) == Op::Mul { terms.args(term)[0] } else { term };
    if terms.as_number(factor).is_some_and(|value| value.words() > MAX_DIGITS / DIGITS_IN_A_WORD) {
        return Err(node.error(format!("this constant is over the limit of {MAX_DIGITS} digits")));
    }
    Ok(term)
}

type Binary = fn(&mut Terms, Term, Term) -> Term;

fn differ(terms: &mut Terms, left: Term, right: Term) -> Term {
    let equal = terms.eq(left, right);
    terms.not(equal)
}

fn fold(terms: &mut Terms, args: &[Term], combine: Binary) -> Term {
    args[1..].iter().fold(args[0], |left, &right| combine(terms, left, right))
}

fn chain(terms: &mut Terms, args: &[Term], relate: Binary) -> Term {
    if let [left, right] = *args {
        return relate(terms, left, right);
    }
    let links: Vec<Term> = args.windows(2).map(|pair| relate(terms, pair[0], pair[1])).collect();
    terms.and(links)
}

/// `value`, negated if `sign` is negative.
fn with_sign_of(terms: &mut Terms, sign: Term, value: Term) -> Term {
    let zero = terms.number(Number::ZERO, terms.sort(sign));
    let (non_negative, negated) = (terms.le(zero, sign), terms.scale(&Number::MINUS_ONE, value));
    terms.ite(non_negative, value, negated)
}

/// Z3's `^`. Bounds such as `(^ 2 32)` are computed, so that they stay linear arithmetic.
fn power(terms: &mut Terms, base: Term, exponent: Term) -> Term {
    let small = |term| terms.as_number(term).and_then(Number::to_i64);
    if let (Some(_), Some(times @ 1..=MAX_EXPONENT)) = (small(base), small(exponent)) {
        return fold(terms, &vec![base; times as usize], Terms::mul);
    }
    let symbol = terms.symbol("^");
    terms.apply(Op::Apply(symbol), terms.sort(base), &[base, exponent])
}
