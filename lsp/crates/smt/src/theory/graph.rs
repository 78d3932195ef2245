//! The term graph of arrays and datatypes, and the encoding of terms into it.
//!
//! The solver has a graph of its own because lemmas introduce terms, such as the index at which two
//! arrays differ, while a check has no access to [`Terms`]. Applications are hash-consed.

use std::ops::Index;
use std::sync::Arc;

use logic::{Linear, Number, Op, Relation, Sort, SortTable, Term, TermMap, Terms, Value, deep};
use rustc_hash::FxHashMap;

use crate::arithmetic::Var;
use crate::{Lit, Solver, relevancy};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(crate) struct NodeId(u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Kind {
    /// A variable, or a Boolean or arithmetic term that is an argument of another node.
    Leaf,
    /// Holds the condition. The arguments are the two branches.
    Ite(Lit),
    Equality,
    Select,
    Store,
    ConstArray,
    Constructor(u16),
    Tester(u16),
    Selector(u16, u16),
}

/// What represents a node of a scalar sort in the SAT solver or the simplex.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Scalar {
    Boolean(Lit),
    Number(Linear<Var>),
}

pub(crate) struct Node {
    pub(crate) kind: Kind,
    pub(crate) sort: Sort,
    /// See [`SortTable::compute_rank`].
    pub(crate) rank: usize,
    pub(crate) args: Box<[NodeId]>,
    pub(crate) scalar: Option<Scalar>,
    /// Needed exactly if the node is relevant. It is also the value of a Boolean application.
    pub(crate) marker: Lit,
}

impl Node {
    /// The variable that represents a select or a selector of a numeric sort.
    pub(crate) fn get_arithmetic_var(&self) -> Var {
        let Some(Scalar::Number(sum)) = &self.scalar else { panic!("the node is not numeric") };
        sum.monomials()[0].0
    }
}

#[derive(Default)]
pub(crate) struct Graph {
    pub(super) sorts: Arc<SortTable>,
    nodes: Vec<Node>,
    by_term: TermMap<NodeId>,
    applications: FxHashMap<(Kind, Sort, Box<[NodeId]>), NodeId>,
    scalars: FxHashMap<(Sort, Scalar), NodeId>,
    ranks: FxHashMap<Sort, usize>,
    /// By equality of arrays: the index at which they differ if it is false.
    pub(super) difference_indices: FxHashMap<NodeId, NodeId>,
}

impl Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }
}

impl Graph {
    pub(crate) fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    pub(crate) fn find_term(&self, term: Term) -> Option<NodeId> {
        self.by_term.get(&term).copied()
    }
}

impl Solver {
    pub(crate) fn encode_node(&mut self, terms: &Terms, term: Term) -> NodeId {
        if let Some(id) = self.circuit.graph.find_term(term) {
            return id;
        }
        if !Arc::ptr_eq(&self.circuit.graph.sorts, terms.sorts()) {
            self.circuit.graph.sorts = terms.sorts().clone();
        }
        let id = deep(|| self.encode_new_node(terms, term));
        self.circuit.graph.by_term.insert(term, id);
        id
    }

    fn encode_new_node(&mut self, terms: &Terms, term: Term) -> NodeId {
        let (sort, mut args) = (terms.sort(term), terms.args(term));
        let kind = match terms.op(term) {
            Op::Select => Kind::Select,
            Op::Store => Kind::Store,
            Op::ConstArray => Kind::ConstArray,
            Op::Constructor(constructor, _) => Kind::Constructor(constructor),
            Op::Tester(constructor, _) => Kind::Tester(constructor),
            Op::Selector(constructor, field, _) => Kind::Selector(constructor, field),
            _ if sort == Sort::Bool => {
                let lit = self.encode(terms, term);
                return self.intern_scalar(sort, Scalar::Boolean(lit));
            }
            _ if sort.is_numeric() => {
                let sum = self.translate(terms, &Linear::from_term(terms, term));
                return self.intern_scalar(sort, Scalar::Number(sum));
            }
            Op::Ite => Kind::Ite(self.encode(terms, *args.split_off_first().expect("a condition"))),
            Op::Var(_) => return self.add_node(Kind::Leaf, sort, &[], None),
            op => panic!("{op:?} is not supported by the kernel"),
        };
        let args = Vec::from_iter(args.iter().map(|&arg| self.encode_node(terms, arg)));
        self.intern_application(kind, sort, &args)
    }

    /// The node that denotes `value`.
    pub(super) fn encode_value(&mut self, value: &Value, sort: Sort) -> NodeId {
        let sorts = self.circuit.graph.sorts.clone();
        match value {
            Value::Scalar(number) if sort == Sort::Bool => {
                self.intern_scalar(sort, Scalar::Boolean(Lit::TRUE.signed(!number.is_zero())))
            }
            Value::Scalar(number) => {
                self.intern_scalar(sort, Scalar::Number(number.clone().into()))
            }
            Value::Array(array) => {
                debug_assert!(array.entries().is_empty(), "only default values are encoded");
                let element = self.encode_value(array.default(), sorts.get_array_sorts(sort).1);
                self.intern_application(Kind::ConstArray, sort, &[element])
            }
            Value::Constructor(constructor, values) => {
                let fields = &sorts.get_constructors(sort)[usize::from(*constructor)].fields;
                let args =
                    values.iter().zip(fields).map(|(v, field)| self.encode_value(v, field.1));
                let args = Vec::from_iter(args);
                self.intern_application(Kind::Constructor(*constructor), sort, &args)
            }
        }
    }

    /// The literal for `left = right`.
    pub(crate) fn equate(&mut self, left: NodeId, right: NodeId) -> Lit {
        let graph = &self.circuit.graph;
        match (&graph[left].scalar, &graph[right].scalar) {
            _ if left == right => Lit::TRUE,
            (&Some(Scalar::Boolean(left)), &Some(Scalar::Boolean(right))) => {
                self.ite(left, right, !right)
            }
            (Some(Scalar::Number(left)), Some(Scalar::Number(right))) => {
                let mut difference = left.clone();
                difference.add_scaled(&Number::MINUS_ONE, right);
                self.compare(difference, Relation::Eq)
            }
            _ => {
                let args = [left.min(right), left.max(right)];
                let equality = self.intern_application(Kind::Equality, Sort::Bool, &args);
                self.circuit.graph[equality].marker
            }
        }
    }

    pub(super) fn intern_application(&mut self, kind: Kind, sort: Sort, args: &[NodeId]) -> NodeId {
        let key = (kind, sort, args.into());
        if let Some(&id) = self.circuit.graph.applications.get(&key) {
            return id;
        }
        let id = self.add_node(kind, sort, args, None);
        self.circuit.graph.applications.insert(key, id);
        id
    }

    fn intern_scalar(&mut self, sort: Sort, scalar: Scalar) -> NodeId {
        let key = (sort, scalar);
        if let Some(&id) = self.circuit.graph.scalars.get(&key) {
            return id;
        }
        let id = self.add_node(Kind::Leaf, sort, &[], Some(key.1.clone()));
        self.circuit.graph.scalars.insert(key, id);
        id
    }

    /// Without `scalar`, a node of a scalar sort gets a new Boolean or arithmetic variable.
    pub(super) fn add_node(
        &mut self,
        kind: Kind,
        sort: Sort,
        args: &[NodeId],
        scalar: Option<Scalar>,
    ) -> NodeId {
        let id = NodeId(self.circuit.graph.nodes.len() as u32);
        let marker = self.new_node(relevancy::Node::Theory(id));
        let scalar = scalar.or_else(|| match sort {
            Sort::Bool => Some(Scalar::Boolean(marker)),
            Sort::Int | Sort::Real => {
                let var = self.arithmetic.new_var(sort == Sort::Int);
                self.circuit.set_definition(var, marker);
                Some(Scalar::Number(Linear::leaf(var)))
            }
            _ => None,
        });
        let graph = &mut self.circuit.graph;
        let rank = *graph.ranks.entry(sort).or_insert_with(|| graph.sorts.compute_rank(sort));
        graph.nodes.push(Node { kind, sort, rank, args: args.into(), scalar, marker });
        id
    }
}
