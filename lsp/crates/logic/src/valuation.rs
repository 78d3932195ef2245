//! Values for variables, and the value of any term under them.

use crate::{ArrayValue, Linear, Number, Op, Term, TermMap, Terms, Value, deep};

/// Maps variables to values. Scalars are numbers, with 1 and 0 for true and false. An unset
/// variable, and a selector of another constructor, have the default value of their sort.
#[derive(Clone, Default, Debug)]
pub struct Valuation {
    /// Also holds the compound terms evaluated so far.
    values: TermMap<Number>,
    /// The same for arrays and datatypes.
    structured_values: TermMap<Value>,
    has_read_unspecified_field: bool,
}

impl FromIterator<(Term, Value)> for Valuation {
    fn from_iter<I: IntoIterator<Item = (Term, Value)>>(pairs: I) -> Valuation {
        let (pairs, mut valuation) = (pairs.into_iter(), Valuation::default());
        valuation.values.reserve(pairs.size_hint().0);
        pairs.for_each(|(variable, value)| valuation.assign(variable, value));
        valuation
    }
}

impl FromIterator<(Term, Number)> for Valuation {
    fn from_iter<I: IntoIterator<Item = (Term, Number)>>(pairs: I) -> Valuation {
        Valuation { values: pairs.into_iter().collect(), ..Valuation::default() }
    }
}

impl Valuation {
    /// Gives a value to a variable that no evaluated term contains.
    pub fn set(&mut self, variable: Term, value: Number) {
        self.values.insert(variable, value);
    }

    /// [`Valuation::set`] for a variable of any sort.
    pub fn assign(&mut self, variable: Term, value: Value) {
        match value {
            Value::Scalar(number) => drop(self.values.insert(variable, number)),
            value => drop(self.structured_values.insert(variable, value)),
        }
    }

    /// Whether a selector was evaluated on another constructor, which SMT-LIB leaves unspecified.
    pub fn has_read_unspecified_field(&self) -> bool {
        self.has_read_unspecified_field
    }

    /// The number of variables and evaluated terms.
    pub fn size(&self) -> usize {
        self.values.len() + self.structured_values.len()
    }

    pub fn holds(&mut self, terms: &Terms, formula: Term) -> bool {
        !self.value(terms, formula).is_zero()
    }

    pub fn values(&mut self, terms: &Terms, list: &[Term]) -> Vec<Number> {
        list.iter().map(|&term| self.value(terms, term)).collect()
    }

    pub fn sum(&mut self, terms: &Terms, sum: &Linear) -> Number {
        let mut total = sum.constant.clone();
        for (leaf, coefficient) in sum.monomials() {
            total.add_product(coefficient, &self.value(terms, *leaf));
        }
        total
    }

    /// The value of a term of any sort whose operators are all
    /// [built in](Terms::has_built_in_operator).
    pub fn evaluate(&mut self, terms: &Terms, term: Term) -> Value {
        if !terms.sort(term).is_structured() {
            return self.value(terms, term).into();
        }
        if let Some(value) = self.structured_values.get(&term) {
            return value.clone();
        }
        let value = deep(|| self.evaluate_theory_operator(terms, term));
        self.structured_values.insert(term, value.clone());
        value
    }

    pub fn evaluate_all(&mut self, terms: &Terms, list: &[Term]) -> Vec<Value> {
        list.iter().map(|&term| self.evaluate(terms, term)).collect()
    }

    fn evaluate_theory_operator(&mut self, terms: &Terms, term: Term) -> Value {
        let (op, sort, args) = (terms.op(term), terms.sort(term), terms.args(term));
        if op == Op::Ite {
            let branch = if self.holds(terms, args[0]) { args[1] } else { args[2] };
            return self.evaluate(terms, branch);
        }
        match (op, &self.evaluate_all(terms, args)[..]) {
            (Op::Var(_), _) => terms.sorts().get_default_value(sort),
            (Op::Eq, [left, right]) => (left == right).into(),
            (Op::Select, [array, index]) => array.as_array().get(index).clone(),
            (Op::Store, [array, index, element]) => {
                let mut array = array.as_array().clone();
                array.insert(index.clone(), element.clone());
                array.into()
            }
            (Op::ConstArray, [element]) => ArrayValue::new(element.clone(), []).into(),
            (Op::Constructor(constructor, _), fields) => {
                Value::Constructor(constructor, fields.into())
            }
            (Op::Tester(constructor, _), [value]) => {
                (value.as_constructor().0 == constructor).into()
            }
            (Op::Selector(constructor, field, _), [value]) => match value.as_constructor() {
                (actual, fields) if actual == constructor => fields[usize::from(field)].clone(),
                _ => {
                    self.has_read_unspecified_field = true;
                    terms.sorts().get_default_value(sort)
                }
            },
            (Op::BitVectorLiteral(_), _) => {
                terms.as_bit_vector(term).expect("a literal").clone().into()
            }
            (Op::BitVector(op), operands) => {
                let operands =
                    Vec::from_iter(operands.iter().map(|value| value.as_scalar().clone()));
                op.evaluate(&operands, terms.sort(args[0]).width(), sort).into()
            }
            _ => panic!("{op:?} has no built-in meaning"),
        }
    }

    /// [`Valuation::evaluate`] for a term of a scalar sort.
    pub fn value(&mut self, terms: &Terms, root: Term) -> Number {
        if let Some(value) = self.known(terms, root) {
            return value.clone();
        }
        // Each entry is a term, and how many of its arguments are known not to decide it.
        let mut pending = vec![(root, 0)];
        while let Some((term, settled)) = pending.last_mut() {
            match self.advance(terms, *term, settled) {
                Ok(value) => {
                    self.values.insert(*term, value);
                    pending.pop();
                }
                Err(needed) if needed == *term => {
                    let value = deep(|| self.evaluate_theory_operator(terms, needed));
                    self.assign(needed, value);
                    pending.pop();
                }
                Err(needed) => pending.push((needed, 0)),
            }
        }
        self.values[&root].clone()
    }

    #[inline]
    fn known<'a>(&'a self, terms: &'a Terms, term: Term) -> Option<&'a Number> {
        match terms.op(term) {
            Op::True => Some(&Number::ONE),
            Op::False => Some(&Number::ZERO),
            Op::Number(_) => terms.as_number(term),
            Op::Var(_) => self.values.get(&term).or(Some(&Number::ZERO)),
            _ => self.values.get(&term),
        }
    }

    /// The value of `term`, or else the argument to evaluate next. For an operator of another
    /// theory the error is `term` itself.
    fn advance(&self, terms: &Terms, term: Term, settled: &mut usize) -> Result<Number, Term> {
        let args = terms.args(term);
        let arg = |position: usize| self.known(terms, args[position]).ok_or(args[position]);
        Ok(match terms.op(term) {
            Op::Not => arg(0)?.is_zero().into(),
            op @ (Op::And | Op::Or) => {
                while *settled < args.len() && arg(*settled)?.is_zero() == (op == Op::Or) {
                    *settled += 1;
                }
                ((*settled == args.len()) == (op == Op::And)).into()
            }
            Op::Ite => arg(if arg(0)?.is_zero() { 2 } else { 1 })?.clone(),
            Op::Eq if !terms.sort(args[0]).is_structured() => (arg(0)? == arg(1)?).into(),
            Op::Le => (arg(0)? <= arg(1)?).into(),
            Op::Add => {
                while *settled < args.len() {
                    arg(*settled)?;
                    *settled += 1;
                }
                (0..args.len()).try_fold(Number::ZERO, |sum, i| arg(i).map(|next| &sum + next))?
            }
            Op::Mul => arg(0)? * arg(1)?,
            Op::Div => arg(0)?.div_euclid(arg(1)?),
            Op::Mod => arg(0)?.rem_euclid(arg(1)?),
            Op::ToReal => arg(0)?.clone(),
            Op::ToInt => arg(0)?.floor(),
            _ => return Err(term),
        })
    }
}
