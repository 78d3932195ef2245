//! Picks the literals that make formulas true in the model, and the branch of each `ite`.

use logic::{Linear, Number, Op, Relation, Sort, Term, TermMap, TermSet, Terms, Valuation};

use super::{Kind, Projection};

/// Traverses the Boolean structure of formulas, and yields the atoms that determine their values.
#[derive(Default)]
pub(super) struct Walk {
    pending: Vec<Term>,
    seen: TermSet,
    /// Conjunctions and disjunctions that one argument decides, with the value of that argument.
    choices: Vec<(Term, bool)>,
}

impl Walk {
    pub(super) fn visit(&mut self, formula: Term) {
        if self.seen.insert(formula) {
            self.pending.push(formula);
        }
    }

    /// Choices wait until all that is forced is known, so that they can reuse it.
    pub(super) fn next_atom(
        &mut self,
        terms: &Terms,
        model: &mut Valuation,
        kept: &TermMap<Term>,
    ) -> Option<Term> {
        loop {
            let Some(term) = self.pending.pop() else {
                let (junction, value) = self.choices.pop()?;
                let mut best = None;
                for &arg in
                    terms.args(junction).iter().filter(|&&arg| model.holds(terms, arg) == value)
                {
                    let atom = terms.polarity(arg).0;
                    if terms.is_var(atom) && !kept.contains_key(&atom) || self.seen.contains(&atom)
                    {
                        best = Some(arg);
                        break;
                    }
                    best = best.or(Some(arg));
                }
                self.visit(best.expect("an argument decides the junction"));
                continue;
            };
            match (terms.op(term), terms.args(term)) {
                (op @ (Op::And | Op::Or), _) if model.holds(terms, term) == (op == Op::Or) => {
                    self.choices.push((term, op == Op::Or));
                }
                (Op::Ite, &[condition, then, otherwise]) => {
                    self.visit(condition);
                    self.visit(if model.holds(terms, condition) { then } else { otherwise });
                }
                (Op::Eq, &[left, _]) if terms.sort(left) != Sort::Bool => return Some(term),
                (Op::True | Op::False | Op::Not | Op::And | Op::Or | Op::Eq, args) => {
                    args.iter().for_each(|&arg| self.visit(arg));
                }
                _ => return Some(term),
            }
        }
    }
}

impl Projection<'_> {
    pub(super) fn collect(&mut self, formulas: &[Term]) {
        let mut walk = Walk::default();
        for &formula in formulas {
            debug_assert!(self.model.holds(self.terms, formula));
            walk.visit(formula);
        }
        while let Some(atom) = walk.next_atom(self.terms, self.model, self.kept) {
            self.add_atom(atom, &mut walk);
        }
    }

    fn add_atom(&mut self, term: Term, walk: &mut Walk) {
        match (self.terms.op(term), self.terms.args(term)) {
            (op @ (Op::Eq | Op::Le), &[left, right]) if self.terms.sort(left).is_numeric() => {
                let sum = self.resolve(Linear::difference(self.terms, left, right), walk);
                let value = self.model.sum(self.terms, &sum);
                let (sum, relation) = match op {
                    _ if value.is_positive() => (sum.scaled(&Number::MINUS_ONE), Relation::Lt),
                    Op::Le => (sum, Relation::Le),
                    _ if value.is_zero() => (sum, Relation::Eq),
                    _ => (sum, Relation::Lt),
                };
                self.require(sum, Kind::Compared(relation));
            }
            (Op::Div | Op::ToInt, _) => self.bound_quotient(term, walk),
            _ => {
                let value = self.model.holds(self.terms, term);
                self.booleans.extend(self.kept.get(&term).map(|&name| (name, value)));
            }
        }
    }

    /// Leaves only variables, leaves that stay, and quotients, which are eliminated like variables.
    fn resolve(&mut self, mut sum: Linear, walk: &mut Walk) -> Linear {
        loop {
            let is_open = |&leaf: &Term| {
                matches!(self.terms.op(leaf), Op::Ite | Op::Mod) && !self.stays(leaf)
            };
            let Some(leaf) = sum.leaves().filter(is_open).last() else { break };
            let value = match *self.terms.args(leaf) {
                [condition, then, otherwise] => {
                    walk.visit(condition);
                    let taken =
                        if self.model.holds(self.terms, condition) { then } else { otherwise };
                    Linear::from_term(self.terms, taken)
                }
                [dividend, divisor] => {
                    let quotient = self.terms.div(dividend, divisor);
                    let multiple = self.terms.mul(divisor, quotient);
                    Linear::difference(self.terms, dividend, multiple)
                }
                _ => unreachable!("`ite` or `mod`"),
            };
            sum.replace(leaf, &value);
        }
        let quotients = sum.leaves().filter(|&leaf| !self.terms.is_var(leaf) && !self.stays(leaf));
        quotients.for_each(|quotient| walk.visit(quotient));
        sum
    }

    /// Requires `0 <= dividend - divisor * quotient < |divisor|`.
    fn bound_quotient(&mut self, quotient: Term, walk: &mut Walk) {
        let args = self.terms.args(quotient);
        let divisor =
            args.get(1).and_then(|&d| self.terms.as_number(d)).cloned().unwrap_or(Number::ONE);
        let mut remainder = self.resolve(Linear::from_term(self.terms, args[0]), walk);
        remainder.add_scaled(&-&divisor, &Linear::leaf(quotient));
        self.require(remainder.clone().scaled(&Number::MINUS_ONE), Kind::Compared(Relation::Le));
        remainder.constant += &-&divisor.abs();
        self.require(remainder, Kind::Compared(Relation::Lt));
    }
}
