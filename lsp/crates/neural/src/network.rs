//! The network, for training and inference alike: a child-sum TreeLSTM (Tai, Socher and Manning,
//! ACL 2015) turns each literal into a vector, and a BiLSTM tags the literals of a cube.
//!
//! At these sizes the number of tensor operations decides the cost. So all gates share one
//! product, trees go a level at a time, and the two directions run as one batch.

use burn::module::{Module, Param};
use burn::tensor::activation::{relu, sigmoid, tanh};
use burn::tensor::{Device, IndexingUpdateOp, Int, Tensor, TensorData};
use rustc_hash::FxHashMap;

use crate::forest::{Forest, Tree};
use crate::history::{HISTORY_WIDTH, HistoryFeatures};
use crate::token::TOKEN_WIDTH;

/// The width of a tree's vector. Its state is that vector, then a memory cell of the same width.
const TREE: usize = 12;
pub(crate) const STATE_WIDTH: usize = 2 * TREE;
/// The width of a literal's vector once its history is mixed in.
const MIXED: usize = 24;
/// The width of each direction of the BiLSTM.
const HIDDEN: usize = 12;

#[derive(Module, Debug)]
pub(crate) struct Network {
    /// Tokens to the input, output, update and forget gates. The one-hot kind acts as a bias.
    token: Param<Tensor<2>>,
    /// A child's vector to the same gates.
    child: Param<Tensor<2>>,
    mix: Param<Tensor<2>>,
    /// These are by direction.
    input: Param<Tensor<3>>,
    bias: Param<Tensor<3>>,
    recurrent: Param<Tensor<3>>,
    output: Param<Tensor<3>>,
}

/// An order in which to embed some trees, given the states of others.
pub(crate) struct Plan {
    /// Where each tree's state goes. Row 0 is all zeros, and stands in as the child of leaves.
    pub(crate) rows: FxHashMap<Tree, usize>,
    /// The trees on rows 1 and up, whose states are given.
    pub(crate) known: Vec<Tree>,
    /// The others, in the order of their rows. No tree is on the same level as a child.
    pub(crate) levels: Vec<Vec<Tree>>,
}

impl Plan {
    pub(crate) fn new(
        forest: &Forest,
        roots: impl IntoIterator<Item = Tree>,
        is_known: impl Fn(Tree) -> bool,
    ) -> Plan {
        let mut plan = Plan { rows: FxHashMap::default(), known: Vec::new(), levels: Vec::new() };
        let mut heights = FxHashMap::default();
        for root in roots {
            plan.schedule(forest, root, &is_known, &mut heights);
        }
        plan.rows =
            plan.known.iter().chain(plan.levels.iter().flatten()).copied().zip(1..).collect();
        plan
    }

    /// Returns how many levels it takes to have the state of `tree`.
    fn schedule(
        &mut self,
        forest: &Forest,
        tree: Tree,
        is_known: &impl Fn(Tree) -> bool,
        heights: &mut FxHashMap<Tree, usize>,
    ) -> usize {
        if let Some(&height) = heights.get(&tree) {
            return height;
        }
        let height = if is_known(tree) {
            self.known.push(tree);
            0
        } else {
            let children = forest.node(tree).children.iter();
            let below = children.map(|&child| self.schedule(forest, child, is_known, heights));
            let level = below.max().unwrap_or(0);
            self.levels.resize(self.levels.len().max(level + 1), Vec::new());
            self.levels[level].push(tree);
            level + 1
        };
        heights.insert(tree, height);
        height
    }
}

impl Network {
    pub(crate) fn random(seed: u64) -> Network {
        let mut random = fastrand::Rng::with_seed(seed);
        Network {
            token: weights(&mut random, [TOKEN_WIDTH, 4 * TREE], 8),
            child: weights(&mut random, [TREE, 4 * TREE], TREE / 2),
            mix: weights(&mut random, [TREE + HISTORY_WIDTH + 1, MIXED], TREE),
            input: weights(&mut random, [2, MIXED, 4 * HIDDEN], MIXED),
            bias: weights(&mut random, [2, 1, 4 * HIDDEN], MIXED),
            recurrent: weights(&mut random, [2, HIDDEN, 4 * HIDDEN], MIXED),
            output: weights(&mut random, [2, HIDDEN, 1], HIDDEN),
        }
    }

    /// The states on all rows of `plan`. `known` has those of [`Plan::known`], end to end.
    pub(crate) fn embed(
        &self,
        forest: &Forest,
        plan: &Plan,
        known: impl IntoIterator<Item = f32>,
        device: &Device,
    ) -> Tensor<2> {
        let mut states = matrix([0.0; STATE_WIDTH].into_iter().chain(known), STATE_WIDTH, device);
        for level in &plan.levels {
            let (mut parents, mut children) = (Vec::new(), Vec::new());
            for (parent, &tree) in level.iter().enumerate() {
                let own = &forest.node(tree).children;
                children.extend(own.iter().map(|child| plan.rows[child]));
                children.extend(own.is_empty().then_some(0));
                parents.resize(children.len(), parent);
            }
            let tokens = level.iter().flat_map(|&tree| forest.node(tree).token.features());
            let level = self.tree_cell(
                matrix(tokens, TOKEN_WIDTH, device),
                states.clone().select(0, indices(children, device)),
                indices(parents, device),
            );
            states = Tensor::cat(vec![states, level], 0);
        }
        states
    }

    /// The states of nodes, from their tokens and from the states of their children, each of
    /// which belongs to the node that `parents` gives.
    fn tree_cell(
        &self,
        tokens: Tensor<2>,
        children: Tensor<2>,
        parents: Tensor<1, Int>,
    ) -> Tensor<2> {
        let part = |tensor: &Tensor<2>, index: usize| tensor.clone().narrow(1, index * TREE, TREE);
        let add =
            |to: Tensor<2>, from| to.select_assign(0, parents.clone(), from, IndexingUpdateOp::Add);
        let own = tokens.matmul(self.token.val());
        let from_children = part(&children, 0).matmul(self.child.val());
        let forget = sigmoid(part(&own, 3).select(0, parents.clone()) + part(&from_children, 3));
        let gates = add(own, from_children);
        let news = sigmoid(part(&gates, 0)) * tanh(part(&gates, 2));
        let cell = add(news, forget * part(&children, 1));
        Tensor::cat(vec![sigmoid(part(&gates, 1)) * tanh(cell.clone()), cell], 1)
    }

    /// The log-odds that each literal is kept, for cubes of `length` literals. `states` and
    /// `histories` have the first literal of every cube, then the second of every cube, and so on.
    pub(crate) fn tag<'p>(
        &self,
        states: Tensor<2>,
        histories: impl Iterator<Item = &'p HistoryFeatures>,
        length: usize,
    ) -> Tensor<1> {
        let [literals, _] = states.dims();
        let cubes = literals / length;
        let histories =
            histories.flat_map(|history| history.iter().map(|&p| f32::from(p) / 4.0).chain([1.0]));
        let histories = matrix(histories, HISTORY_WIDTH + 1, &states.device());
        let mixed =
            Tensor::cat(vec![states.narrow(1, 0, TREE), histories], 1).matmul(self.mix.val());
        let forwards = relu(mixed).reshape([1, literals, MIXED]);
        let both = Tensor::cat(vec![forwards.clone(), forwards.flip([1])], 0);
        let inputs = both.matmul(self.input.val()) + self.bias.val();

        let (mut vectors, mut cell) = (Vec::<Tensor<3>>::new(), None);
        for step in 0..length {
            let mut gates = inputs.clone().narrow(1, step * cubes, cubes);
            if let Some(previous) = vectors.last() {
                gates = gates + previous.clone().matmul(self.recurrent.val());
            }
            let update = tanh(gates.clone().narrow(2, 3 * HIDDEN, HIDDEN));
            let gates = sigmoid(gates.narrow(2, 0, 3 * HIDDEN));
            let gate = |index: usize| gates.clone().narrow(2, index * HIDDEN, HIDDEN);
            let news = gate(0) * update;
            let next = match cell.take() {
                Some(old) => news + gate(1) * old,
                None => news,
            };
            vectors.push(gate(2) * tanh(next.clone()));
            cell = Some(next);
        }
        let scores = Tensor::cat(vectors, 1).matmul(self.output.val());
        (scores.clone().narrow(0, 0, 1) + scores.narrow(0, 1, 1).flip([1])).reshape([literals])
    }
}

/// Uniform, with a variance of one over `inputs`.
fn weights<const D: usize>(
    random: &mut fastrand::Rng,
    shape: [usize; D],
    inputs: usize,
) -> Param<Tensor<D>> {
    let range = (3.0 / inputs as f32).sqrt();
    let values = (0..shape.iter().product()).map(|_: usize| range * (2.0 * random.f32() - 1.0));
    Param::from_data(TensorData::new(values.collect(), shape), &Device::flex())
}

pub(crate) fn matrix(
    values: impl Iterator<Item = f32>,
    width: usize,
    device: &Device,
) -> Tensor<2> {
    let values: Vec<f32> = values.collect();
    let shape = [values.len() / width, width];
    Tensor::from_data(TensorData::new(values, shape), device)
}

pub(crate) fn indices(rows: impl IntoIterator<Item = usize>, device: &Device) -> Tensor<1, Int> {
    let rows: Vec<i32> = rows.into_iter().map(|row| row as i32).collect();
    let shape = [rows.len()];
    Tensor::from_data(TensorData::new(rows, shape), device)
}

pub(crate) fn values<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.try_into_vec_as().expect("floats in this process")
}
