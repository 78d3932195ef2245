//! Algebraic datatypes, by unification (Barrett, Shikanian and Tinelli, JSAT 2007).
//!
//! Each equivalence class is labelled with one of its constructor applications, if it has one. The
//! others, and the selectors and testers of the class, must agree with that label, and no label may
//! contain itself. A class without a constructor gets the default value, and is split into cases
//! only if it is observed or that value violates a disequality.

use logic::{Sort, Value, deep};
use rustc_hash::FxHashMap;

use super::equality::{EqualityGraph, Forest};
use super::{Candidate, Conclusion, Group, Kind, NodeId, Premise, Theory};
use crate::{Lit, Solver};

pub(super) struct Datatypes;

struct Unifier<'a, 'c> {
    classes: Forest<'a>,
    candidate: &'a mut Candidate<'c>,
    rank: usize,
}

impl Theory for Datatypes {
    fn build_model(&self, group: &Group, candidate: &mut Candidate) {
        let (graph, equalities) = (candidate.graph, EqualityGraph::new(group, candidate));
        candidate.tick_count += 10 * (group.members.len() + group.observers.len()) as u64;
        let rank = graph[group.members[0]].rank;
        let mut unifier = Unifier { classes: equalities.create_forest(), candidate, rank };
        let is_application = |id: &NodeId| matches!(graph[*id].kind, Kind::Constructor(_));
        let applications = Vec::from_iter(group.members.iter().copied().filter(is_application));
        for &member in applications.iter().chain(&group.members) {
            unifier.classes.find_or_grow(member, member, |_| true);
        }
        applications.iter().for_each(|&application| unifier.check_application(application));
        unifier.check_observers(group);
        if unifier.candidate.lemmas.is_empty()
            && group.members.iter().all(|&member| unifier.assign_value(member, &mut Vec::new()))
        {
            for equality in unifier.candidate.find_violated_disequalities(group) {
                unifier.refute_disequality(equality);
            }
        }
    }
}

impl Unifier<'_, '_> {
    fn get_label(&self, member: NodeId) -> NodeId {
        self.classes.get_label(member).expect("every member has a class")
    }

    /// The constructor of the class of `member`, if it has one.
    fn find_constructor(&self, member: NodeId) -> Option<u16> {
        match self.candidate.graph[self.get_label(member)].kind {
            Kind::Constructor(constructor) => Some(constructor),
            _ => None,
        }
    }

    fn explain_label(&self, member: NodeId) -> Vec<Premise> {
        self.classes.explain(member, self.get_label(member), None)
    }

    fn is_member(&self, id: NodeId) -> bool {
        let node = &self.candidate.graph[id];
        node.rank == self.rank && matches!(node.sort, Sort::Datatype(_))
    }

    /// Adds a lemma unless two fields, which the label of `member` makes equal, are equal already.
    fn require_equal(&mut self, member: NodeId, left: NodeId, right: NodeId) {
        let are_equal = match self.is_member(left) {
            true => self.get_label(left) == self.get_label(right),
            false => self.candidate.values[&left] == self.candidate.values[&right],
        };
        if !are_equal {
            self.candidate.add_lemma(self.explain_label(member), Conclusion::Equal(left, right));
        }
    }

    /// Constructors are disjoint and injective.
    fn check_application(&mut self, application: NodeId) {
        let graph = self.candidate.graph;
        let (node, label) = (&graph[application], &graph[self.get_label(application)]);
        if node.kind != label.kind {
            let premises = self.explain_label(application);
            return self.candidate.add_lemma(premises, Conclusion::Literal(Lit::FALSE));
        }
        for (&left, &right) in node.args.iter().zip(&label.args) {
            self.require_equal(application, left, right);
        }
    }

    fn check_observers(&mut self, group: &Group) {
        let graph = self.candidate.graph;
        // By label of an observed class without a constructor: the observer to split on.
        let mut splits: FxHashMap<NodeId, NodeId> = FxHashMap::default();
        for &id in &group.observers {
            let (node, member) = (&graph[id], graph[id].args[0]);
            let label = self.get_label(member);
            match (node.kind, self.find_constructor(member)) {
                (Kind::Equality, _) => {}
                (Kind::Tester(_), None) if self.candidate.is_true(id) => {
                    _ = splits.insert(label, id)
                }
                (_, None) => _ = splits.entry(label).or_insert(id),
                (Kind::Tester(expected), Some(actual)) => {
                    if self.candidate.is_true(id) != (expected == actual) {
                        let conclusion =
                            Conclusion::Literal(node.marker.signed(expected == actual));
                        self.candidate.add_lemma(self.explain_label(member), conclusion);
                    }
                }
                (Kind::Selector(expected, field), Some(actual)) if expected == actual => {
                    self.require_equal(member, id, graph[label].args[usize::from(field)]);
                }
                _ if self.has_value(id, &graph.sorts.get_default_value(node.sort)) => {}
                _ => self
                    .candidate
                    .add_lemma(self.explain_label(member), Conclusion::DefaultValue(id)),
            }
        }
        for id in splits.into_values() {
            let (node, member) = (&graph[id], graph[id].args[0]);
            match node.kind {
                Kind::Tester(constructor) if self.candidate.is_true(id) => {
                    let premises = vec![Premise::Literal(node.marker)];
                    self.candidate
                        .add_lemma(premises, Conclusion::Constructed(member, constructor));
                }
                _ => self.candidate.add_lemma(Vec::new(), Conclusion::AnyConstructor(member)),
            }
        }
    }

    /// Whether the labels determine that `id` has `value`.
    fn has_value(&self, id: NodeId, value: &Value) -> bool {
        if !self.is_member(id) {
            return self.candidate.values[&id] == *value;
        }
        let (constructor, fields) = value.as_constructor();
        let args = &self.candidate.graph[self.get_label(id)].args;
        self.find_constructor(id) == Some(constructor)
            && args.iter().zip(fields).all(|(&arg, field)| self.has_value(arg, field))
    }

    /// Computes the value of `member`, which is a field below each member of `path`. Returns
    /// `false`, after adding a lemma, if a label contains itself.
    fn assign_value(&mut self, member: NodeId, path: &mut Vec<NodeId>) -> bool {
        let (graph, label) = (self.candidate.graph, self.get_label(member));
        let value = match (self.candidate.values.get(&label), graph[label].kind) {
            (Some(value), _) => value.clone(),
            _ if let Some(start) = path.iter().position(|&id| self.get_label(id) == label) => {
                let cycle = path[start + 1..].iter().chain([&member]);
                let premises = cycle.flat_map(|&id| self.explain_label(id)).collect();
                self.candidate.add_lemma(premises, Conclusion::Literal(Lit::FALSE));
                return false;
            }
            (None, Kind::Constructor(constructor)) => {
                path.push(member);
                for &arg in &graph[label].args {
                    if self.is_member(arg) && !deep(|| self.assign_value(arg, path)) {
                        return false;
                    }
                }
                path.pop();
                let fields = graph[label].args.iter().map(|arg| self.candidate.values[arg].clone());
                Value::Constructor(constructor, fields.collect())
            }
            (None, _) => graph.sorts.get_default_value(graph[label].sort),
        };
        self.candidate.values.extend([(label, value.clone()), (member, value)]);
        true
    }

    /// Adds a lemma against the false `equality`, whose sides have one value.
    fn refute_disequality(&mut self, equality: NodeId) {
        let graph = self.candidate.graph;
        let sides = [0, 1].map(|side| graph[equality].args[side]);
        let [left, right] = sides.map(|side| self.get_label(side));
        let conclusion = Conclusion::Literal(graph[equality].marker);
        if left == right {
            self.candidate.add_lemma(self.classes.explain(sides[0], sides[1], None), conclusion);
        } else if let Some(&free) = sides.iter().find(|&&id| self.find_constructor(id).is_none()) {
            self.candidate.add_lemma(Vec::new(), Conclusion::AnyConstructor(free));
        } else {
            let fields = graph[left].args.iter().zip(&graph[right].args);
            let mut premises =
                Vec::from_iter(fields.map(|(&one, &other)| Premise::Equal(one, other)));
            premises.extend(sides.into_iter().flat_map(|side| self.explain_label(side)));
            self.candidate.add_lemma(premises, conclusion);
        }
    }
}

impl Solver {
    /// The testers of `node`, constructors with fewer fields first so that models stay small.
    pub(super) fn encode_testers(&mut self, node: NodeId) -> Vec<Lit> {
        let graph = &self.circuit.graph;
        let constructors = graph.sorts.get_constructors(graph[node].sort);
        let mut order = Vec::from_iter(constructors.iter().map(|c| c.fields.len()).zip(0..));
        order.sort_unstable();
        let encode = |(_, constructor)| {
            let tester = self.intern_application(Kind::Tester(constructor), Sort::Bool, &[node]);
            self.circuit.graph[tester].marker
        };
        order.into_iter().map(encode).collect()
    }

    /// The application of `constructor` to its own selectors of `node`.
    pub(super) fn encode_reconstruction(&mut self, node: NodeId, constructor: u16) -> NodeId {
        let (sort, sorts) = (self.circuit.graph[node].sort, self.circuit.graph.sorts.clone());
        let fields = &sorts.get_constructors(sort)[usize::from(constructor)].fields;
        let select = |(field, &(_, field_sort))| {
            self.intern_application(Kind::Selector(constructor, field), field_sort, &[node])
        };
        let args = Vec::from_iter((0..).zip(fields).map(select));
        self.intern_application(Kind::Constructor(constructor), sort, &args)
    }
}
