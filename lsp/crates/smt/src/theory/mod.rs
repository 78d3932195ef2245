//! Arrays and datatypes, by lemmas on demand with model-based theory combination.
//!
//! Once the SAT solver and the simplex agree, every relevant scalar node has a value. The other
//! nodes are grouped by the rank of their sort, and each group gets its values from its [`Theory`],
//! lowest rank first. A theory sees nodes of lower rank only through their values, and treats a
//! select or selector of a higher rank's node as a variable. If it finds no consistent values, it
//! reports lemmas that the candidate model violates, and the search continues. Congruence is one
//! kind of lemma, so equalities between theories are created only where the values conflict.

mod array;
mod datatype;
mod equality;
mod graph;

use std::collections::BTreeMap;

use logic::{Sort, SortTable, Value};
use rustc_hash::FxHashMap;

use crate::sat::Sat;
use crate::{Interrupted, Lit, Solver, relevancy};
use array::Arrays;
use datatype::Datatypes;
pub(crate) use graph::{Graph, Kind, NodeId, Scalar};

/// Whether the kernel decides terms of `sort`. It must be composed of Booleans, numbers,
/// well-founded datatypes, and arrays that have an infinite index sort and are not recursive.
pub fn is_supported_sort(sorts: &SortTable, sort: Sort) -> bool {
    let mut nested = sorts.list_nested_sorts(sort);
    nested.push(sort);
    if nested.iter().any(|&sort| matches!(sort, Sort::Array(_)) && sorts.is_recursive(sort)) {
        return false;
    }
    nested.into_iter().all(|sort| match sort {
        Sort::Bool | Sort::Int | Sort::Real => true,
        Sort::Array(_) => sorts.is_infinite(sorts.get_array_sorts(sort).0),
        Sort::Datatype(_) => sorts.find_default_value(sort).is_some(),
        Sort::BitVec(_) | Sort::Foreign(_) => false,
    })
}

trait Theory {
    /// Gives each member of `group` a value in `candidate`, or adds at least one lemma to it.
    fn build_model(&self, group: &Group, candidate: &mut Candidate);
}

/// The relevant nodes of one theory and rank.
#[derive(Default)]
struct Group {
    members: Vec<NodeId>,
    /// The equalities, selects, selectors and testers whose first argument is a member.
    observers: Vec<NodeId>,
}

/// A model under construction.
struct Candidate<'a> {
    graph: &'a Graph,
    sat: &'a Sat,
    values: FxHashMap<NodeId, Value>,
    lemmas: Vec<Lemma>,
    tick_count: u64,
}

/// A premise of a lemma, which holds in the candidate model.
#[derive(Clone, Copy)]
enum Premise {
    Literal(Lit),
    Equal(NodeId, NodeId),
    Distinct(NodeId, NodeId),
}

enum Conclusion {
    Literal(Lit),
    Equal(NodeId, NodeId),
    /// The arrays of this equality differ at some index.
    Extensionality(NodeId),
    /// This node satisfies one of the testers of its datatype.
    AnyConstructor(NodeId),
    /// This node is the application of this constructor to its selectors.
    Constructed(NodeId, u16),
    /// This node has the default value of its sort.
    DefaultValue(NodeId),
}

/// An implication that is valid in the theories.
struct Lemma {
    premises: Vec<Premise>,
    conclusion: Conclusion,
}

impl Candidate<'_> {
    fn is_true(&self, boolean: NodeId) -> bool {
        !self.values[&boolean].as_scalar().is_zero()
    }

    fn add_lemma(&mut self, premises: Vec<Premise>, conclusion: Conclusion) {
        self.lemmas.push(Lemma { premises, conclusion });
    }

    /// The equalities of `group` that are false although both sides have one value.
    fn find_violated_disequalities(&self, group: &Group) -> Vec<NodeId> {
        let is_violated = |&id: &NodeId| {
            let node = &self.graph[id];
            node.kind == Kind::Equality
                && !self.is_true(id)
                && self.values[&node.args[0]] == self.values[&node.args[1]]
        };
        group.observers.iter().copied().filter(is_violated).collect()
    }
}

impl Solver {
    /// Extends the assignment to arrays and datatypes. Returns `true` if it added lemmas instead.
    pub(crate) fn refine_model(&mut self) -> Result<bool, Interrupted> {
        if self.circuit.graph.is_empty() {
            return Ok(false);
        }
        self.delta.take();
        let Candidate { values, lemmas, tick_count, .. } = self.build_candidate();
        self.node_values = values;
        self.budget.spend(tick_count + 50 * lemmas.len() as u64)?;
        let has_lemmas = !lemmas.is_empty();
        lemmas.into_iter().for_each(|lemma| self.assert_lemma(lemma));
        Ok(has_lemmas)
    }

    fn build_candidate(&self) -> Candidate<'_> {
        let graph = &self.circuit.graph;
        let (values, lemmas) = (FxHashMap::default(), Vec::new());
        let tick_count = 20 + self.relevancy.needed().len() as u64 / 4;
        let mut candidate = Candidate { graph, sat: &self.sat, values, lemmas, tick_count };
        let mut groups: BTreeMap<(usize, bool), Group> = BTreeMap::new();
        let get_key = |id: NodeId| (graph[id].rank, matches!(graph[id].sort, Sort::Array(_)));
        for &var in self.relevancy.needed() {
            let relevancy::Node::Theory(id) = self.circuit.nodes[var] else { continue };
            let node = &graph[id];
            candidate.tick_count += 10;
            match &node.scalar {
                Some(scalar) => drop(candidate.values.insert(id, self.evaluate_scalar(scalar))),
                None => groups.entry(get_key(id)).or_default().members.push(id),
            }
            if let Kind::Equality | Kind::Select | Kind::Selector(..) | Kind::Tester(_) = node.kind
            {
                groups.entry(get_key(node.args[0])).or_default().observers.push(id);
            }
        }
        for ((_, is_array), group) in groups {
            let theory: &dyn Theory = if is_array { &Arrays } else { &Datatypes };
            theory.build_model(&group, &mut candidate);
            if !candidate.lemmas.is_empty() {
                break;
            }
        }
        candidate
    }

    fn evaluate_scalar(&self, scalar: &Scalar) -> Value {
        match scalar {
            Scalar::Boolean(lit) => self.sat.phase(*lit).into(),
            Scalar::Number(sum) => {
                let mut total = sum.constant.clone();
                for (var, coefficient) in sum.monomials() {
                    total.add_product(coefficient, &self.get_arithmetic_value(*var));
                }
                total.into()
            }
        }
    }

    /// Adds `lemma` as a permanent clause, which the current check must also justify.
    fn assert_lemma(&mut self, lemma: Lemma) {
        let negate = |premise| match premise {
            Premise::Literal(lit) => !lit,
            Premise::Equal(left, right) => !self.equate(left, right),
            Premise::Distinct(left, right) => self.equate(left, right),
        };
        let mut clause: Vec<Lit> = lemma.premises.into_iter().map(negate).collect();
        match lemma.conclusion {
            Conclusion::Literal(lit) => clause.push(lit),
            Conclusion::Equal(left, right) => clause.push(self.equate(left, right)),
            Conclusion::Extensionality(equality) => clause.push(self.encode_difference(equality)),
            Conclusion::AnyConstructor(node) => clause.extend(self.encode_testers(node)),
            Conclusion::Constructed(node, constructor) => {
                let application = self.encode_reconstruction(node, constructor);
                clause.push(self.equate(node, application));
            }
            Conclusion::DefaultValue(node) => {
                let sort = self.circuit.graph[node].sort;
                let default = self.circuit.graph.sorts.get_default_value(sort);
                let default = self.encode_value(&default, sort);
                clause.push(self.equate(node, default));
            }
        }
        let mut sorted: Box<[Lit]> = clause.as_slice().into();
        sorted.sort_unstable();
        if self.known_lemmas.insert(sorted) {
            self.constrain(clause.iter().copied());
        }
        self.circuit.lemmas.push(clause.into());
    }
}
