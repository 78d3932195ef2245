//! Extensional arrays, by weak equivalence (Christ and Hoenicke, FroCoS 2015).
//!
//! Two arrays agree at an index if a path of equalities, and of stores at other indices, connects
//! them. So for each index value, all reads in one component of that graph must have one value,
//! which becomes the element of every array in it. Index sorts are infinite, so all constant arrays
//! that any path connects have the same element.

use std::collections::BTreeMap;

use logic::{ArrayValue, Value};

use super::equality::{Edge, EqualityGraph};
use super::{Candidate, Conclusion, Group, Kind, NodeId, Premise, Theory};
use crate::{Lit, Solver};

pub(super) struct Arrays;

/// The array, the index and the element of a select, or of the read that a store implies.
fn get_read(candidate: &Candidate, id: NodeId) -> [NodeId; 3] {
    match *candidate.graph[id].args {
        [array, index] => [array, index, id],
        [_, index, element] => [id, index, element],
        _ => panic!("expected a select or a store"),
    }
}

impl Theory for Arrays {
    fn build_model(&self, group: &Group, candidate: &mut Candidate) {
        let (graph, equalities) = (candidate.graph, EqualityGraph::new(group, candidate));
        let filter_kind = |nodes: &[NodeId], kind| {
            Vec::from_iter(nodes.iter().copied().filter(|&id| graph[id].kind == kind))
        };
        let constants = filter_kind(&group.members, Kind::ConstArray);
        let defaults = find_defaults(group, &constants, &equalities, candidate);

        let mut reads_by_index: BTreeMap<Value, Vec<NodeId>> = BTreeMap::new();
        let stores = filter_kind(&group.members, Kind::Store);
        for read in stores.into_iter().chain(filter_kind(&group.observers, Kind::Select)) {
            let index = candidate.values[&graph[read].args[1]].clone();
            reads_by_index.entry(index).or_default().push(read);
        }
        let mut entries = vec![Vec::new(); group.members.len()];
        for (index_value, reads) in reads_by_index {
            candidate.tick_count += 10 + 2 * group.members.len() as u64;
            let mut forest = equalities.create_forest();
            for read in reads {
                let [array, index, element] = get_read(candidate, read);
                let first_read = forest.find_or_grow(array, read, |edge| match edge {
                    Edge::Equality(_) => true,
                    Edge::Store(stored) => candidate.values[&stored] != index_value,
                });
                let [first_array, first_index, first_element] = get_read(candidate, first_read);
                if candidate.values[&element] != candidate.values[&first_element] {
                    let mut premises = vec![Premise::Equal(index, first_index)];
                    premises.extend(forest.explain(array, first_array, Some(index)));
                    candidate.add_lemma(premises, Conclusion::Equal(element, first_element));
                }
            }
            for &constant in &constants {
                let Some(read) = forest.get_label(constant) else { continue };
                let ([array, index, element], default) =
                    (get_read(candidate, read), graph[constant].args[0]);
                if candidate.values[&element] != candidate.values[&default] {
                    let premises = forest.explain(array, constant, Some(index));
                    candidate.add_lemma(premises, Conclusion::Equal(element, default));
                }
            }
            if candidate.lemmas.is_empty() {
                for (&member, entries) in group.members.iter().zip(&mut entries) {
                    let Some(read) = forest.get_label(member) else { continue };
                    let element = candidate.values[&get_read(candidate, read)[2]].clone();
                    entries.push((index_value.clone(), element));
                }
            }
        }
        if !candidate.lemmas.is_empty() {
            return;
        }
        for ((&member, default), entries) in group.members.iter().zip(defaults).zip(entries) {
            candidate.tick_count += 5 + 3 * entries.len() as u64;
            candidate.values.insert(member, ArrayValue::new(default, entries).into());
        }
        check_disequalities(group, &equalities, candidate);
    }
}

/// By member: its element at the indices that no node reads.
fn find_defaults(
    group: &Group,
    constants: &[NodeId],
    equalities: &EqualityGraph,
    candidate: &mut Candidate,
) -> Vec<Value> {
    let (graph, mut forest) = (candidate.graph, equalities.create_forest());
    for &constant in constants {
        let first = forest.find_or_grow(constant, constant, |_| true);
        let [element, first_element] = [constant, first].map(|id| graph[id].args[0]);
        if candidate.values[&element] != candidate.values[&first_element] {
            let premises = forest.explain(constant, first, None);
            candidate.add_lemma(premises, Conclusion::Equal(element, first_element));
        }
    }
    let get_default = |&member: &NodeId| match forest.get_label(member) {
        Some(constant) => candidate.values[&graph[constant].args[0]].clone(),
        None => graph.sorts.get_default_value(graph.sorts.get_array_sorts(graph[member].sort).1),
    };
    group.members.iter().map(get_default).collect()
}

fn check_disequalities(group: &Group, equalities: &EqualityGraph, candidate: &mut Candidate) {
    let mut classes = equalities.create_forest();
    for equality in candidate.find_violated_disequalities(group) {
        let node = &candidate.graph[equality];
        let (left, right) = (node.args[0], node.args[1]);
        let class = classes.find_or_grow(left, left, |edge| matches!(edge, Edge::Equality(_)));
        if classes.get_label(right) == Some(class) {
            candidate
                .add_lemma(classes.explain(left, right, None), Conclusion::Literal(node.marker));
        } else {
            let premises = vec![Premise::Literal(!node.marker)];
            candidate.add_lemma(premises, Conclusion::Extensionality(equality));
        }
    }
}

impl Solver {
    /// The literal for "the two arrays of `equality` differ at its Skolem index".
    pub(super) fn encode_difference(&mut self, equality: NodeId) -> Lit {
        let graph = &self.circuit.graph;
        let arrays = [0, 1].map(|side| graph[equality].args[side]);
        let (index_sort, element_sort) = graph.sorts.get_array_sorts(graph[arrays[0]].sort);
        let index = graph.difference_indices.get(&equality).copied();
        let index = index.unwrap_or_else(|| self.add_node(Kind::Leaf, index_sort, &[], None));
        self.circuit.graph.difference_indices.insert(equality, index);
        let [left, right] = arrays
            .map(|array| self.intern_application(Kind::Select, element_sort, &[array, index]));
        !self.equate(left, right)
    }
}
