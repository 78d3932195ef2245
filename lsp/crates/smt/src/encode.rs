//! Converts terms into gates and bounds.

use logic::{Linear, Number, Op, Relation, Sort, Term, TermMap, TermSet, Terms};
use rustc_hash::FxHashMap;

use crate::arithmetic::{Delta, Var};
use crate::relevancy::Node;
use crate::{Lit, Solver};

/// How many nested `ite`s become one case split; it also bounds the recursion.
const MAX_SPLIT_DEPTH: u32 = 48;

#[derive(Default)]
pub(crate) struct Encoding {
    pub(crate) lits: TermMap<Lit>,
    pub(crate) vars: TermMap<Var>,
    /// Terms that have a variable, but not yet the constraint that defines it.
    undefined: Vec<Term>,
    /// The `ite`s that were split in place. A second use gets a variable, to keep sizes linear.
    split: TermSet,
    /// Gates by their inputs, so that terms which differ only in how they are written share one.
    ands: FxHashMap<Box<[Lit]>, Lit>,
    ites: FxHashMap<[Lit; 3], Lit>,
    /// By dividend and divisor: the quotient and the remainder.
    divisions: FxHashMap<[Term; 2], (Var, Var)>,
}

impl Solver {
    /// The literal that is equivalent to `formula`.
    pub fn literal(&mut self, terms: &Terms, formula: Term) -> Lit {
        let lit = self.encode(terms, formula);
        while let Some(term) = self.encoding.undefined.pop() {
            self.define(terms, term);
        }
        lit
    }

    pub fn literals(&mut self, terms: &Terms, formulas: &[Term]) -> Vec<Lit> {
        formulas.iter().map(|&formula| self.literal(terms, formula)).collect()
    }

    pub(crate) fn encode(&mut self, terms: &Terms, formula: Term) -> Lit {
        if let Some(lit) = self.encoded(terms, formula) {
            return lit;
        }
        let (mut pending, mut inputs) = (vec![terms.polarity(formula).0], Vec::new());
        while let Some(&term) = pending.last() {
            if self.encoding.lits.contains_key(&term) {
                pending.pop();
                continue;
            }
            let waiting = pending.len();
            inputs.clear();
            for &arg in terms.args(term).iter().rev().filter(|&&a| terms.sort(a) == Sort::Bool) {
                match self.encoded(terms, arg) {
                    Some(lit) => inputs.push(lit),
                    None => pending.push(terms.polarity(arg).0),
                }
            }
            if pending.len() == waiting {
                inputs.reverse();
                let lit = self.gate(terms, term, &inputs);
                self.encoding.lits.insert(term, lit);
            }
        }
        self.encoded(terms, formula).expect("just encoded")
    }

    fn encoded(&self, terms: &Terms, formula: Term) -> Option<Lit> {
        let (inner, positive) = terms.polarity(formula);
        self.encoding.lits.get(&inner).map(|lit| lit.signed(positive))
    }

    fn gate(&mut self, terms: &Terms, term: Term, inputs: &[Lit]) -> Lit {
        match (terms.op(term), inputs) {
            (Op::True, _) => Lit::TRUE,
            (Op::False, _) => Lit::FALSE,
            (Op::Var(_), _) => self.new_node(Node::Input),
            (Op::And, _) => self.and(inputs.iter().copied()),
            (Op::Or, _) => !self.and(inputs.iter().map(|&input| !input)),
            (Op::Ite, &[condition, then, otherwise]) => self.ite(condition, then, otherwise),
            (Op::Eq, &[left, right]) => self.ite(left, right, !right),
            (Op::Eq, _) if terms.sort(terms.args(term)[0]).is_structured() => {
                let [left, right] =
                    [0, 1].map(|side| self.encode_node(terms, terms.args(term)[side]));
                self.equate(left, right)
            }
            (Op::Select | Op::Selector(..) | Op::Tester(..), _) => {
                let node = self.encode_node(terms, term);
                self.circuit.graph[node].marker
            }
            (Op::Eq | Op::Le, _) => {
                let (sum, relation) = Linear::from_literal(terms, term).expect("a comparison");
                let sum = self.translate(terms, &sum);
                self.compare(sum, relation)
            }
            (op, _) => panic!("{op:?} is not supported by the kernel"),
        }
    }

    /// A literal for the conjunction of `inputs`.
    pub fn and(&mut self, inputs: impl IntoIterator<Item = Lit>) -> Lit {
        let mut inputs: Box<[Lit]> =
            inputs.into_iter().filter(|&input| input != Lit::TRUE).collect();
        inputs.sort_unstable();
        match *inputs {
            [] => Lit::TRUE,
            [only] => only,
            [Lit::FALSE, ..] => Lit::FALSE,
            _ if inputs.windows(2).any(|pair| pair[0] == !pair[1]) => Lit::FALSE,
            _ if let Some(&gate) = self.encoding.ands.get(&inputs) => gate,
            _ => {
                let gate = self.new_node(Node::Input);
                inputs.iter().for_each(|&input| self.constrain([!gate, input]));
                self.constrain(inputs.iter().map(|&input| !input).chain([gate]));
                self.encoding.ands.insert(inputs.clone(), gate);
                self.circuit.nodes[gate.var()] = Node::And(inputs);
                gate
            }
        }
    }

    pub(crate) fn ite(&mut self, condition: Lit, then: Lit, otherwise: Lit) -> Lit {
        match condition {
            Lit::FALSE => otherwise,
            _ if condition == Lit::TRUE || then == otherwise => then,
            _ if !condition.is_positive() => self.ite(!condition, otherwise, then),
            _ if let Some(&gate) = self.encoding.ites.get(&[condition, then, otherwise]) => gate,
            _ => {
                let gate = self.new_node(Node::Ite([condition, then, otherwise]));
                self.encoding.ites.insert([condition, then, otherwise], gate);
                for sign in [true, false] {
                    let [gate, then, otherwise] =
                        [gate, then, otherwise].map(|lit| lit.signed(sign));
                    self.constrain([!gate, !condition, then]);
                    self.constrain([!gate, condition, otherwise]);
                    self.constrain([!gate, then, otherwise]);
                }
                gate
            }
        }
    }

    pub(crate) fn translate(&mut self, terms: &Terms, sum: &Linear) -> Linear<Var> {
        let mut translated: Linear<Var> =
            sum.monomials().iter().map(|(leaf, a)| (self.var(terms, *leaf), a.clone())).collect();
        translated.constant = sum.constant.clone();
        translated
    }

    fn var(&mut self, terms: &Terms, leaf: Term) -> Var {
        if let Some(&var) = self.encoding.vars.get(&leaf) {
            return var;
        }
        let var = match (terms.op(leaf), terms.args(leaf)) {
            (op @ (Op::Div | Op::Mod), &[dividend, divisor]) => {
                let (quotient, remainder) = self.division(dividend, divisor);
                if op == Op::Div { quotient } else { remainder }
            }
            (Op::Select | Op::Selector(..), _) => {
                let node = self.encode_node(terms, leaf);
                self.circuit.graph[node].get_arithmetic_var()
            }
            _ => self.arithmetic.new_var(terms.sort(leaf) == Sort::Int),
        };
        if !matches!(terms.op(leaf), Op::Var(_) | Op::Select | Op::Selector(..)) {
            self.encoding.undefined.push(leaf);
        }
        self.encoding.vars.insert(leaf, var);
        var
    }

    fn division(&mut self, dividend: Term, divisor: Term) -> (Var, Var) {
        let arithmetic = &mut self.arithmetic;
        let fresh = || (arithmetic.new_var(true), arithmetic.new_var(true));
        *self.encoding.divisions.entry([dividend, divisor]).or_insert_with(fresh)
    }

    /// `sum - term`.
    fn less(&mut self, terms: &Terms, mut sum: Linear<Var>, term: Term) -> Linear<Var> {
        sum.add_scaled(&Number::MINUS_ONE, &self.translate(terms, &Linear::from_term(terms, term)));
        sum
    }

    /// Ties the variable of a compound leaf to its meaning.
    fn define(&mut self, terms: &Terms, leaf: Term) {
        let var = self.encoding.vars[&leaf];
        let definition = match (terms.op(leaf), terms.args(leaf)) {
            (Op::Ite, _) => self.split(terms, var, leaf, 0),
            (Op::Div | Op::Mod, &[dividend, divisor]) => {
                let (quotient, remainder) = self.division(dividend, divisor);
                let modulus = terms.as_number(divisor).expect("a constant divisor");
                let rebuilt = [(quotient, modulus.clone()), (remainder, Number::ONE)];
                let error = self.less(terms, rebuilt.into_iter().collect(), dividend);
                let exact = self.compare(error, Relation::Eq);
                let negative = self.at_most(remainder, Number::MINUS_ONE.into());
                let small = self.at_most(remainder, (&modulus.abs() - &Number::ONE).into());
                self.and([exact, !negative, small])
            }
            (Op::ToInt, &[real]) => {
                let mut excess = self.less(terms, Linear::leaf(var), real);
                let below = self.compare(excess.clone(), Relation::Le);
                excess.constant += &Number::ONE;
                let far_below = self.compare(excess, Relation::Le);
                self.and([below, !far_below])
            }
            (op, _) => panic!("{op:?} is not supported by the kernel"),
        };
        self.constrain([definition]);
        self.circuit.set_definition(var, definition);
    }

    /// `var = value`, as a case split that needs no variables for the inner `ite`s.
    fn split(&mut self, terms: &Terms, var: Var, value: Term, depth: u32) -> Lit {
        if let (Op::Ite, &[condition, then, otherwise]) = (terms.op(value), terms.args(value))
            && (depth == 0
                || depth < MAX_SPLIT_DEPTH
                    && !self.encoding.vars.contains_key(&value)
                    && self.encoding.split.insert(value))
        {
            let condition = self.encode(terms, condition);
            let [then, otherwise] = [then, otherwise].map(|t| self.split(terms, var, t, depth + 1));
            return self.ite(condition, then, otherwise);
        }
        let error = self.less(terms, Linear::leaf(var), value);
        self.compare(error, Relation::Eq)
    }

    /// The literal for `sum relation 0`.
    pub(crate) fn compare(&mut self, mut sum: Linear<Var>, relation: Relation) -> Lit {
        if sum.is_constant() {
            return Lit::TRUE.signed(relation.holds(&sum.constant));
        }
        let flipped = sum.make_primitive().is_negative();
        let real = -&std::mem::take(&mut sum.constant);
        let var = self.arithmetic.var_for(sum);
        let mut up_to = |strictly: bool| {
            self.at_most(var, Delta { real: real.clone(), tiny: -&Number::from(strictly) })
        };
        if relation != Relation::Eq {
            return up_to((relation == Relation::Lt) != flipped).signed(!flipped);
        }
        let sides = [up_to(false), !up_to(true)];
        self.and(sides)
    }

    pub(crate) fn at_most(&mut self, var: Var, limit: Delta) -> Lit {
        let limit = if self.arithmetic.is_integer(var) { limit.floor().into() } else { limit };
        self.arithmetic.find_bound(var, &limit).unwrap_or_else(|bound_index| {
            let lit = self.new_node(Node::Input);
            let (bound, [tighter, looser]) =
                self.arithmetic.add_bound(var, limit, bound_index, lit);
            self.circuit.nodes[lit.var()] = Node::Bound(bound);
            self.constrain([!tighter.unwrap_or(Lit::FALSE), lit]);
            self.constrain([!lit, looser.unwrap_or(Lit::TRUE)]);
            lit
        })
    }
}
