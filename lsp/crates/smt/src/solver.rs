//! The solver's state and its interface.

use std::cell::OnceCell;

use logic::{Number, Op, Sort, Term, Terms, Valuation, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::arithmetic::{Arithmetic, Var};
use crate::encode::Encoding;
use crate::relevancy::{Circuit, Node, Progress, RelevancyTracker};
use crate::sat::Sat;
use crate::theory::NodeId;
use crate::{Budget, Farkas, Lit};

/// Retiring a guard means going back to level 0, so it is done for this many at once.
const RETIREMENT_BATCH: usize = 64;
/// In variables, beyond twice the size at the first check.
const MAX_STALE_VARIABLE_COUNT: usize = 1500;

/// Decides quantifier-free formulas under assumptions. Their operators must be
/// [built in](Terms::has_built_in_operator) and their sorts [supported](crate::is_supported_sort).
/// A selector of another constructor yields the default value of its sort. Checks whose assumptions start alike share the work on that prefix.
pub struct Solver {
    pub(crate) budget: Budget,
    pub(crate) encoding: Encoding,
    pub(crate) circuit: Circuit,
    pub(crate) sat: Sat,
    pub(crate) arithmetic: Arithmetic,
    pub(crate) relevancy: RelevancyTracker,
    /// For each decision, the number of asserted bounds and the relevancy tracker's progress before it.
    pub(crate) checkpoints: Vec<(usize, Progress)>,
    /// How much of the trail the arithmetic has seen.
    pub(crate) forwarded: usize,
    /// Of the last check; they are its first decisions.
    pub(crate) assumptions: Vec<Lit>,
    pub(crate) is_contradictory: bool,
    pub(crate) core: Vec<Lit>,
    /// `Some` while a check is asked to keep them.
    pub(crate) certificates: Option<Vec<Farkas>>,
    /// The value of δ in the current model.
    pub(crate) delta: OnceCell<Number>,
    pub(crate) first_size: Option<usize>,
    /// The values of the relevant nodes in the current model.
    pub(crate) node_values: FxHashMap<NodeId, Value>,
    /// The theory lemmas that `sat` has, as sorted clauses.
    pub(crate) known_lemmas: FxHashSet<Box<[Lit]>>,
    retired: Vec<Lit>,
    clause: Vec<Lit>,
}

impl Solver {
    pub fn new(budget: &Budget) -> Solver {
        let mut solver = Solver {
            budget: budget.clone(),
            encoding: Encoding::default(),
            circuit: Circuit::default(),
            sat: Sat::default(),
            arithmetic: Arithmetic::default(),
            relevancy: RelevancyTracker::default(),
            checkpoints: Vec::new(),
            forwarded: 0,
            assumptions: Vec::new(),
            is_contradictory: false,
            core: Vec::new(),
            certificates: None,
            delta: OnceCell::new(),
            first_size: None,
            node_values: FxHashMap::default(),
            known_lemmas: FxHashSet::default(),
            retired: Vec::new(),
            clause: Vec::new(),
        };
        let always = solver.guard();
        solver.sat.attach(&[always], None);
        solver
    }

    /// The number of Boolean variables.
    pub fn size(&self) -> usize {
        self.circuit.nodes.len()
    }

    /// Whether old queries have left so much behind that a fresh solver would pay off.
    pub fn needs_rebuild(&self) -> bool {
        self.first_size.is_some_and(|size| self.size() > 2 * size + MAX_STALE_VARIABLE_COUNT)
    }

    pub fn assert(&mut self, terms: &Terms, formula: Term) {
        self.assert_under(terms, Lit::TRUE, formula);
    }

    /// Requires `formula` whenever `guard` is assumed.
    pub fn assert_under(&mut self, terms: &Terms, guard: Lit, formula: Term) {
        let (inner, positive) = terms.polarity(formula);
        let clause = match (terms.op(inner), positive) {
            (Op::Or, true) | (Op::And, false) => {
                terms.args(inner).iter().map(|&t| self.literal(terms, t).signed(positive)).collect()
            }
            _ => vec![self.literal(terms, formula)],
        };
        self.add_clause(guard, &clause);
    }

    /// A new activation literal: the clauses added under it hold whenever it is assumed.
    pub fn guard(&mut self) -> Lit {
        self.new_node(Node::Guard(Vec::new()))
    }

    /// Requires one of `lits` under `guard`, which is [`Lit::TRUE`] or from [`Solver::guard`].
    pub fn add_clause(&mut self, guard: Lit, lits: &[Lit]) {
        match &mut self.circuit.nodes[guard.var()] {
            Node::Guard(clauses) => clauses.push(lits.into()),
            _ => panic!("{guard:?} is not a guard"),
        }
        self.constrain(lits.iter().copied().chain([!guard]));
    }

    /// Frees a guard that will not be assumed again.
    pub fn retire(&mut self, guard: Lit) {
        self.retired.push(guard);
    }

    pub(crate) fn flush_retired(&mut self) {
        if self.retired.len() >= RETIREMENT_BATCH {
            for guard in std::mem::take(&mut self.retired) {
                self.circuit.nodes[guard.var()] = Node::Input;
                self.constrain([!guard]);
            }
        }
    }

    /// After an unsatisfiable check: assumptions that cannot hold together.
    pub fn core(&self) -> &[Lit] {
        &self.core
    }

    /// After a satisfiable check, and before any other change: the value of a scalar variable.
    pub fn value(&self, terms: &Terms, variable: Term) -> Number {
        if terms.sort(variable) == Sort::Bool {
            return self.encoding.lits.get(&variable).is_some_and(|&l| self.sat.phase(l)).into();
        }
        let Some(&var) = self.encoding.vars.get(&variable) else { return Number::ZERO };
        self.get_arithmetic_value(var)
    }

    pub(crate) fn get_arithmetic_value(&self, var: Var) -> Number {
        self.arithmetic.value(var, self.delta.get_or_init(|| self.arithmetic.small_enough()))
    }

    /// [`Solver::value`] for a variable of any sort.
    pub fn get_value(&self, terms: &Terms, variable: Term) -> Value {
        let sort = terms.sort(variable);
        if !sort.is_structured() {
            return self.value(terms, variable).into();
        }
        let value = self.circuit.graph.find_term(variable).and_then(|id| self.node_values.get(&id));
        value.cloned().unwrap_or_else(|| terms.sorts().get_default_value(sort))
    }

    /// [`Solver::get_value`] for each of `variables`.
    pub fn valuation(&self, terms: &Terms, variables: &[Term]) -> Valuation {
        variables.iter().map(|&variable| (variable, self.get_value(terms, variable))).collect()
    }

    pub(crate) fn new_node(&mut self, node: Node) -> Lit {
        self.circuit.nodes.push(node);
        self.relevancy.grow();
        self.sat.tick_count += 20;
        self.sat.new_var()
    }

    /// Adds a clause for propagation alone: no check is obliged to justify it.
    pub(crate) fn constrain(&mut self, lits: impl IntoIterator<Item = Lit>) {
        let mut clause = std::mem::take(&mut self.clause);
        clause.clear();
        clause.extend(lits.into_iter().filter(|&lit| self.sat.fixed_value(lit) != Some(false)));
        clause.sort_unstable();
        clause.dedup();
        let is_trivial = clause.windows(2).any(|pair| pair[0] == !pair[1])
            || clause.iter().any(|&lit| self.sat.fixed_value(lit).is_some());
        if clause.is_empty() {
            self.is_contradictory = true;
        } else if !is_trivial {
            self.attach(&mut clause, None);
        }
        self.clause = clause;
    }

    pub(crate) fn attach(&mut self, clause: &mut [Lit], glue: Option<u32>) {
        self.backtrack(self.sat.prepare(clause));
        self.sat.attach(clause, glue);
    }
}
