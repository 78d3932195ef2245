//! Inference that embeds each tree once, and remembers its predictions.

use burn::tensor::Device;
use burn::tensor::activation::sigmoid;
use rustc_hash::FxHashMap;

use crate::examples::{Examples, Input};
use crate::forest::{Forest, Tree};
use crate::history::{QuantizedTrends, quantize_trends};
use crate::model::Model;
use crate::network::{Network, Plan, STATE_WIDTH, matrix, values};

/// Measured between checks, when the processor's caches are cold; in the solver's units.
const TICKS_PER_CUBE: u64 = 2500;
const TICKS_PER_LITERAL: u64 = 500;
const TICKS_PER_LEVEL: u64 = 2000;

/// Serves the trees of one [`Forest`].
pub(crate) struct Tagger {
    network: Network,
    device: Device,
    states: FxHashMap<Tree, [f32; STATE_WIDTH]>,
    /// A moving average of the predictions for literals with this kind of history.
    remembered: FxHashMap<QuantizedTrends, f32>,
}

impl Tagger {
    pub(crate) fn new(model: &Model) -> Tagger {
        Tagger {
            network: model.network(),
            device: Device::flex(),
            states: FxHashMap::default(),
            remembered: FxHashMap::default(),
        }
    }

    /// For each literal the probability that it is kept, and the ticks that this took.
    pub(crate) fn predict(&mut self, forest: &Forest, cube: &[Input]) -> (Vec<f32>, u64) {
        let tick_count = self.embed(forest, cube) + TICKS_PER_CUBE;
        let states = cube.iter().flat_map(|input| self.states[&input.tree]);
        let states = matrix(states, STATE_WIDTH, &self.device);
        let odds = self.network.tag(states, cube.iter().map(|input| &input.history), cube.len());
        let prediction = values(sigmoid(odds));
        for (input, &kept) in cube.iter().zip(&prediction) {
            let average = self.remembered.entry(quantize_trends(&input.history)).or_insert(kept);
            *average += (kept - *average) / 4.0;
        }
        (prediction, tick_count + TICKS_PER_LITERAL * cube.len() as u64)
    }

    /// What the network has said of literals with much the same history, at next to no cost.
    pub(crate) fn recall(&self, input: &Input) -> Option<f32> {
        self.remembered.get(&quantize_trends(&input.history)).copied()
    }

    fn embed(&mut self, forest: &Forest, cube: &[Input]) -> u64 {
        let is_known = |tree| self.states.contains_key(&tree);
        let roots = cube.iter().map(|input| input.tree).filter(|&tree| !is_known(tree));
        let plan = Plan::new(forest, roots, is_known);
        if !plan.levels.is_empty() {
            let known = plan.known.iter().flat_map(|tree| self.states[tree]);
            let states = values(self.network.embed(forest, &plan, known, &self.device));
            let states = states.as_chunks().0;
            self.states.extend(plan.rows.iter().map(|(&tree, &row)| (tree, states[row])));
        }
        TICKS_PER_LEVEL * plan.levels.len() as u64
    }
}

/// How well a predictor matches ITERDROP.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub struct Score {
    pub queries: usize,
    /// Queries with every literal right.
    pub perfect: usize,
    pub literals: usize,
    pub right: usize,
}

impl Score {
    /// Scores `tags`, which say by query and literal whether to keep it.
    pub fn from_tags(examples: &Examples, tags: impl IntoIterator<Item = Vec<bool>>) -> Score {
        let mut score = Score::default();
        for (outcomes, tags) in examples.outcomes().zip(tags) {
            let right = outcomes.iter().zip(tags).filter(|(o, tag)| o.is_kept == *tag).count();
            score.queries += 1;
            score.perfect += usize::from(right == outcomes.len());
            score.literals += outcomes.len();
            score.right += right;
        }
        score
    }

    pub fn from_keeping_everything(examples: &Examples) -> Score {
        Score::from_tags(examples, examples.outcomes().map(|outcomes| vec![true; outcomes.len()]))
    }

    pub fn perfect_ratio(&self) -> f64 {
        self.perfect as f64 / self.queries.max(1) as f64
    }

    pub fn accuracy(&self) -> f64 {
        self.right as f64 / self.literals.max(1) as f64
    }
}

impl Model {
    pub fn score(&self, examples: &Examples) -> Score {
        let mut tagger = Tagger::new(self);
        let tags = examples.queries.iter().map(|query| {
            let (prediction, _) = tagger.predict(&examples.forest, &query.cube);
            prediction.into_iter().map(|kept| kept >= 0.5).collect()
        });
        Score::from_tags(examples, tags)
    }
}
