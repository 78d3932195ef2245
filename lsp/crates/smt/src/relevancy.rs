//! Tracks which literals the query depends on, and what still lacks a justification.
//!
//! A check is satisfiable once every needed gate is explained by needed inputs. The rest of
//! the solver's variables stay unassigned, however many earlier queries left behind.

use crate::Lit;
use crate::arithmetic::{Arithmetic, BoundRef, Var};
use crate::sat::Sat;
use crate::theory::{Graph, Kind, NodeId, Scalar};

/// What a Boolean variable means.
pub(crate) enum Node {
    Input,
    Bound(BoundRef),
    And(Box<[Lit]>),
    Ite([Lit; 3]),
    /// Implies its clauses.
    Guard(Vec<Box<[Lit]>>),
    /// Marks a node of the term graph as relevant. It is assigned only if it is the node's value.
    Theory(NodeId),
}

/// The meaning of every variable.
#[derive(Default)]
pub(crate) struct Circuit {
    pub(crate) nodes: Vec<Node>,
    /// By arithmetic variable: what ties one that stands for `ite`, `div` or `mod` to its term.
    pub(crate) definitions: Vec<Option<Lit>>,
    pub(crate) graph: Graph,
    /// The theory lemmas that a candidate model of the current check has violated.
    pub(crate) lemmas: Vec<Box<[Lit]>>,
}

impl Circuit {
    /// Makes `definition` needed whenever a needed bound contains `var`.
    pub(crate) fn set_definition(&mut self, var: Var, definition: Lit) {
        self.definitions.resize(self.definitions.len().max(var.index() + 1), None);
        self.definitions[var.index()] = Some(definition);
    }
}

/// How far the relevancy tracker has got. Everything before these indices is justified.
#[derive(Clone, Copy, Default)]
pub(crate) struct Progress {
    needed: usize,
    gate: usize,
    guard: usize,
    clause: usize,
    lemma: usize,
}

#[derive(Default)]
pub(crate) struct RelevancyTracker {
    needed: Vec<usize>,
    is_needed: Vec<bool>,
    progress: Progress,
    pub(crate) tick_count: u64,
}

/// The parts of the solver that the relevancy tracker reads.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub(crate) circuit: &'a Circuit,
    pub(crate) sat: &'a Sat,
    pub(crate) arithmetic: &'a Arithmetic,
}

impl View<'_> {
    /// Whether `lit` is likely to hold at no cost: by the simplex's values, or else as last time.
    pub(crate) fn expects(&self, lit: Lit) -> bool {
        let meets = |lit: Lit| match self.circuit.nodes[lit.var()] {
            Node::Bound(bound) => Some(self.arithmetic.meets(bound.signed(lit.is_positive()))),
            _ => None,
        };
        let by_values = match &self.circuit.nodes[lit.var()] {
            Node::And(inputs) if let [low, high] = **inputs => {
                meets(low).zip(meets(high)).map(|(low, high)| (low && high) == lit.is_positive())
            }
            _ => meets(lit),
        };
        by_values.unwrap_or_else(|| self.sat.phase(lit))
    }
}

impl RelevancyTracker {
    pub(crate) fn grow(&mut self) {
        self.is_needed.push(false);
    }

    pub(crate) fn progress(&self) -> Progress {
        Progress { needed: self.needed.len(), ..self.progress }
    }

    pub(crate) fn rewind(&mut self, progress: Progress) {
        for var in self.needed.drain(progress.needed..) {
            self.is_needed[var] = false;
        }
        self.progress = progress;
    }

    pub(crate) fn needed(&self) -> &[usize] {
        &self.needed
    }

    #[inline]
    fn need(&mut self, lit: Lit) {
        if !std::mem::replace(&mut self.is_needed[lit.var()], true) {
            self.needed.push(lit.var());
        }
    }

    /// A literal to decide, unless `assumptions` and all asserted clauses are justified.
    pub(crate) fn next_decision(&mut self, view: View, assumptions: &[Lit]) -> Option<Lit> {
        if self.needed.is_empty() {
            self.need(Lit::TRUE);
            assumptions.iter().for_each(|&lit| self.need(lit));
        }
        self.justify_all(view).err()
    }

    /// Gates go before guarded clauses, which are mostly lemmas that hold anyway.
    fn justify_all(&mut self, view: View) -> Result<(), Lit> {
        loop {
            while let Some(&var) = self.needed.get(self.progress.gate) {
                self.justify_gate(view, var)?;
                self.progress.gate += 1;
            }
            let Some(&var) = self.needed.get(self.progress.guard) else {
                let Some(lemma) = view.circuit.lemmas.get(self.progress.lemma) else {
                    return Ok(());
                };
                self.justify_any(view, lemma, true)?;
                self.progress.lemma += 1;
                continue;
            };
            if let Node::Guard(clauses) = &view.circuit.nodes[var]
                && let Some(clause) = clauses.get(self.progress.clause)
                && view.sat.value(Lit::positive(var)) == Some(true)
            {
                self.justify_any(view, clause, true)?;
                self.progress.clause += 1;
            } else {
                self.progress.guard += 1;
                self.progress.clause = 0;
            }
        }
    }

    fn justify_gate(&mut self, view: View, var: usize) -> Result<(), Lit> {
        self.tick_count += 1;
        let value = |lit: Lit| view.sat.value(lit).ok_or_else(|| lit.signed(view.expects(lit)));
        match &view.circuit.nodes[var] {
            Node::Input | Node::Guard(_) => {}
            Node::Bound(bound) => self.need_definitions(view, view.arithmetic.leaves(*bound)),
            &Node::Theory(id) => {
                let node = &view.circuit.graph[id];
                let mut args = &node.args[..];
                if let Kind::Ite(condition) = node.kind {
                    args = if value(condition)? { &args[..1] } else { &args[1..] };
                    self.need(condition);
                }
                match &node.scalar {
                    Some(Scalar::Boolean(lit)) => {
                        value(*lit)?;
                        self.need(*lit);
                    }
                    Some(Scalar::Number(sum)) => self.need_definitions(view, sum.leaves()),
                    None => {}
                }
                args.iter().for_each(|&arg| self.need(view.circuit.graph[arg].marker));
            }
            Node::And(inputs) if value(Lit::positive(var))? => {
                inputs.iter().for_each(|&input| self.need(input));
            }
            Node::And(inputs) => self.justify_any(view, inputs, false)?,
            &Node::Ite([condition, then, otherwise]) => {
                let branch = if value(condition)? { then } else { otherwise };
                self.need(condition);
                self.need(branch);
            }
        }
        Ok(())
    }

    #[inline]
    fn need_definitions(&mut self, view: View, leaves: impl Iterator<Item = Var>) {
        for leaf in leaves {
            if let Some(&Some(definition)) = view.circuit.definitions.get(leaf.index()) {
                self.need(definition);
            }
        }
    }

    /// Makes one of `lits` needed that has the value `required_value`.
    fn justify_any(&mut self, view: View, lits: &[Lit], required_value: bool) -> Result<(), Lit> {
        self.tick_count += 1;
        let lits = lits.iter().map(|lit| lit.signed(required_value));
        let mut earliest = None;
        for lit in lits.clone().filter(|&lit| view.sat.value(lit) == Some(true)) {
            if self.is_needed[lit.var()] {
                return Ok(());
            }
            if earliest.is_none_or(|other| view.sat.level_of(lit) < view.sat.level_of(other)) {
                earliest = Some(lit);
            }
        }
        if let Some(lit) = earliest {
            self.need(lit);
            return Ok(());
        }
        let priority = |lit: Lit| (view.expects(lit), view.sat.order.activity(lit.var()));
        let open =
            lits.filter(|&lit| view.sat.value(lit).is_none()).map(|lit| (priority(lit), lit));
        let best = open.reduce(|best, next| if next.0 > best.0 { next } else { best });
        Err(best.expect("propagation leaves no false clause").1)
    }
}
