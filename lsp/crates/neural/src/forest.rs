//! Literals as trees of tokens, with equal subtrees shared.

use std::hash::{BuildHasher, Hash, Hasher};

use logic::{Op, Sort, Term, Terms};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};
use serde::{Deserialize, Serialize};

use crate::token::{Kind, Token};

/// The rest of a larger literal is cut off.
const MAX_TOKENS: usize = 64;

/// An index into a [`Forest`]. Children come before their parents.
pub(crate) type Tree = u32;

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Node {
    pub(crate) token: Token,
    pub(crate) children: Vec<Tree>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Node>", into = "Vec<Node>")]
pub(crate) struct Forest {
    nodes: Vec<Node>,
    trees: FxHashMap<Node, Tree>,
}

/// A literal, apart from the names of its variables.
#[derive(Clone, Copy)]
pub(crate) struct Literal {
    pub(crate) tree: Tree,
    /// A hash of all of it, with exact constants.
    pub(crate) identity: u64,
    /// The same, but for the limit of a bound.
    pub(crate) pattern: u64,
}

impl Forest {
    pub(crate) fn node(&self, tree: Tree) -> &Node {
        &self.nodes[tree as usize]
    }

    fn intern_node(&mut self, node: Node) -> Tree {
        *self.trees.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            self.nodes.len() as Tree - 1
        })
    }

    /// Copies in the trees of `other`, with `change` applied, and returns where each went.
    pub(crate) fn import_trees(
        &mut self,
        other: &Forest,
        change: impl Fn(Token) -> Token,
    ) -> Vec<Tree> {
        let mut indices = Vec::with_capacity(other.nodes.len());
        for node in &other.nodes {
            let children = node.children.iter().map(|&child| indices[child as usize]).collect();
            indices.push(self.intern_node(Node { token: change(node.token), children }));
        }
        indices
    }

    pub(crate) fn read(&mut self, terms: &Terms, parameters: &[Term], literal: Term) -> Literal {
        let hasher = FxHasher::default();
        let mut reader = Reader { forest: self, terms, parameters, hasher, tokens: 0 };
        let Some((kind, sum, limit)) = as_bound(terms, literal) else {
            let tree = reader.tree(literal);
            let identity = reader.hasher.finish();
            return Literal { tree, identity, pattern: identity };
        };
        let sum = reader.tree(sum);
        let pattern = FxBuildHasher.hash_one((reader.hasher.finish(), kind));
        let children = vec![sum, reader.tree(limit)];
        let identity = FxBuildHasher.hash_one((reader.hasher.finish(), kind));
        Literal { tree: self.intern_node(Node { token: kind.into(), children }), identity, pattern }
    }
}

/// The TreeLSTM does not see the order of children, so the side of the limit goes in the kind.
fn as_bound(terms: &Terms, literal: Term) -> Option<(Kind, Term, Term)> {
    let (atom, positive) = terms.polarity(literal);
    let (Op::Le, &[left, right]) = (terms.op(atom), terms.args(atom)) else { return None };
    Some(match terms.as_number(left) {
        Some(_) => (if positive { Kind::AtLeast } else { Kind::Below }, right, left),
        None => (if positive { Kind::AtMost } else { Kind::Above }, left, right),
    })
}

struct Reader<'a> {
    forest: &'a mut Forest,
    terms: &'a Terms,
    parameters: &'a [Term],
    hasher: FxHasher,
    tokens: usize,
}

impl Reader<'_> {
    fn tree(&mut self, term: Term) -> Tree {
        let terms = self.terms;
        let kind = match (terms.op(term), terms.sort(term)) {
            (Op::Var(_), Sort::Bool) => Kind::BoolVariable,
            (Op::Var(_), Sort::Int) => Kind::IntVariable,
            (Op::Var(_), _) => Kind::RealVariable,
            (Op::Number(_), _) => Kind::Constant,
            (Op::Not, _) => Kind::Not,
            (Op::Eq, _) => Kind::Equal,
            (Op::Le, _) => Kind::AtMost,
            (Op::Add, _) => Kind::Add,
            (Op::Mul, _) => Kind::Mul,
            (Op::Div, _) => Kind::Div,
            (Op::Mod, _) => Kind::Mod,
            _ => Kind::Other,
        };
        let position = terms.is_var(term).then(|| self.parameters.iter().position(|&p| p == term));
        let token = Token {
            kind,
            position: position.flatten().map(|position| position as u32),
            constant: terms.as_number(term).map(Into::into),
        };
        (token, terms.as_number(term), terms.args(term).len()).hash(&mut self.hasher);
        self.tokens += 1;
        let args = terms.args(term).iter();
        let children = args.map_while(|&arg| (self.tokens < MAX_TOKENS).then(|| self.tree(arg)));
        let children = children.collect();
        self.forest.intern_node(Node { token, children })
    }
}

impl From<Vec<Node>> for Forest {
    fn from(nodes: Vec<Node>) -> Forest {
        Forest { trees: nodes.iter().cloned().zip(0..).collect(), nodes }
    }
}

impl From<Forest> for Vec<Node> {
    fn from(forest: Forest) -> Vec<Node> {
        forest.nodes
    }
}
