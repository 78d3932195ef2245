//! The equality graph of one group of nodes. An edge is a true equality, the taken branch of an
//! `ite`, or a store. A spanning forest of it yields equivalence classes with explanations.

use rustc_hash::FxHashMap;

use super::{Candidate, Group, Kind, NodeId, Premise};
use crate::Lit;

#[derive(Clone, Copy)]
pub(super) enum Edge {
    /// Both ends are equal because this literal is true.
    Equality(Lit),
    /// Both ends are equal except at this index.
    Store(NodeId),
}

pub(super) struct EqualityGraph {
    member_indices: FxHashMap<NodeId, usize>,
    /// By member index.
    neighbors: Vec<Vec<(usize, Edge)>>,
}

/// Breadth-first trees in an [`EqualityGraph`].
pub(super) struct Forest<'a> {
    graph: &'a EqualityGraph,
    /// By member index; `None` outside all trees.
    visits: Vec<Option<Visit>>,
}

#[derive(Clone, Copy)]
struct Visit {
    label: NodeId,
    depth: usize,
    parent: Option<(usize, Edge)>,
}

impl EqualityGraph {
    pub(super) fn new(group: &Group, candidate: &Candidate) -> EqualityGraph {
        let member_indices: FxHashMap<_, _> = group.members.iter().copied().zip(0..).collect();
        let mut neighbors = vec![Vec::new(); group.members.len()];
        let mut connect = |one: NodeId, other: NodeId, edge: Edge| {
            let (one, other) = (member_indices[&one], member_indices[&other]);
            neighbors[one].push((other, edge));
            neighbors[other].push((one, edge));
        };
        for &id in &group.members {
            let node = &candidate.graph[id];
            match node.kind {
                Kind::Store => connect(id, node.args[0], Edge::Store(node.args[1])),
                Kind::Ite(condition) => {
                    let is_true = candidate.sat.phase(condition);
                    let branch = node.args[usize::from(!is_true)];
                    connect(id, branch, Edge::Equality(condition.signed(is_true)));
                }
                _ => {}
            }
        }
        for &id in &group.observers {
            let node = &candidate.graph[id];
            if node.kind == Kind::Equality && candidate.is_true(id) {
                connect(node.args[0], node.args[1], Edge::Equality(node.marker));
            }
        }
        EqualityGraph { member_indices, neighbors }
    }

    pub(super) fn create_forest(&self) -> Forest<'_> {
        Forest { graph: self, visits: vec![None; self.neighbors.len()] }
    }
}

impl Forest<'_> {
    /// Returns the label of the tree that contains `member`. If there is none, grows one from
    /// `member` along the edges that satisfy `is_allowed`, and labels it `label`.
    pub(super) fn find_or_grow(
        &mut self,
        member: NodeId,
        label: NodeId,
        is_allowed: impl Fn(Edge) -> bool,
    ) -> NodeId {
        let root = self.graph.member_indices[&member];
        if let Some(visit) = self.visits[root] {
            return visit.label;
        }
        self.visits[root] = Some(Visit { label, depth: 0, parent: None });
        let mut queue = std::collections::VecDeque::from([(root, 1)]);
        while let Some((current, depth)) = queue.pop_front() {
            for &(next, edge) in &self.graph.neighbors[current] {
                if self.visits[next].is_none() && is_allowed(edge) {
                    self.visits[next] = Some(Visit { label, depth, parent: Some((current, edge)) });
                    queue.push_back((next, depth + 1));
                }
            }
        }
        label
    }

    pub(super) fn get_label(&self, member: NodeId) -> Option<NodeId> {
        self.visits[self.graph.member_indices[&member]].map(|visit| visit.label)
    }

    /// Why two members of one tree are equal, at `index` if the path between them has stores.
    /// Without `index`, they are equal at all but finitely many indices.
    pub(super) fn explain(
        &self,
        one: NodeId,
        other: NodeId,
        index: Option<NodeId>,
    ) -> Vec<Premise> {
        let get_visit = |member: usize| self.visits[member].expect("a member of a tree");
        let mut ends = [one, other].map(|member| self.graph.member_indices[&member]);
        let mut premises = Vec::new();
        while ends[0] != ends[1] {
            let deeper = usize::from(get_visit(ends[1]).depth > get_visit(ends[0]).depth);
            let (parent, edge) = get_visit(ends[deeper]).parent.expect("members of one tree");
            ends[deeper] = parent;
            premises.extend(match edge {
                Edge::Equality(lit) => Some(Premise::Literal(lit)),
                Edge::Store(stored) => index.map(|index| Premise::Distinct(index, stored)),
            });
        }
        premises
    }
}
