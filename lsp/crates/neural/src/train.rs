//! Fits a model to examples, by Adam on the cross-entropy of each literal's tag.

use std::convert::Infallible;

use burn::module::Module;
use burn::optim::{AdamConfig, GradientsParams};
use burn::tensor::activation::log_sigmoid;
use burn::tensor::{Device, Tensor};
use rustc_hash::FxHashMap;

use crate::examples::{Examples, Input, Query};
use crate::forest::Forest;
use crate::model::Model;
use crate::network::{Network, Plan, indices, matrix};

/// A batch has cubes of one length, and about this many literals.
const BATCH: usize = 128;
/// About a third of a second.
const ADAPTATION_STEPS: usize = 200;

#[derive(Clone, Copy, Debug)]
pub struct Training {
    pub steps: usize,
    /// The learning rate at its peak. It falls to zero at the last step.
    pub rate: f64,
    /// The share of literals that are shown with another one's tree. This keeps a model from
    /// relying on variables and constants that mean something else in the next problem.
    pub noise: f32,
    pub seed: u64,
}

impl Training {
    /// For an untrained model.
    pub fn from_scratch(steps: usize, seed: u64) -> Training {
        Training { steps, rate: 0.01, noise: 0.75, seed }
    }

    /// For adapting a trained model to one problem.
    pub fn fine_tuning(steps: usize, seed: u64) -> Training {
        Training { steps, rate: 0.006, noise: 0.0, seed }
    }
}

impl Model {
    /// This model, fitted to one problem's queries for its next version. `None` if that does
    /// worse on the queries that were held back.
    pub fn adapted(&self, examples: Examples, seed: u64) -> Option<Model> {
        let (mut seen, mut unseen) = (examples.clone(), examples);
        let mut position = 0;
        unseen.queries = Vec::from_iter(seen.queries.extract_if(.., |_| {
            position += 1;
            position % 5 == 0
        }));
        let training = Training::fine_tuning(ADAPTATION_STEPS, seed);
        let Ok(adapted) = self.trained(&seen, training, |_| Ok::<_, Infallible>(()));
        (adapted.score(&unseen).right >= self.score(&unseen).right).then_some(adapted)
    }

    /// Goes on from this model. `progress` gets the loss after each step, and may stop the
    /// training with an error.
    pub fn trained<E>(
        &self,
        examples: &Examples,
        training: Training,
        mut progress: impl FnMut(f32) -> Result<(), E>,
    ) -> Result<Model, E> {
        if examples.is_empty() {
            return Ok(self.clone());
        }
        let mut by_length: FxHashMap<usize, Vec<&Query>> = FxHashMap::default();
        for query in &examples.queries {
            by_length.entry(query.cube.len()).or_default().push(query);
        }
        let mut random = fastrand::Rng::with_seed(training.seed);
        let (mut network, mut optimizer) = (self.network().train(), AdamConfig::new().init());
        for step in 0..training.steps {
            let length = examples.queries[random.usize(..examples.len())].cube.len();
            let alike = &by_length[&length];
            let batch: Vec<&Query> =
                (0..BATCH.div_ceil(length)).map(|_| alike[random.usize(..alike.len())]).collect();
            let mut literals: Vec<(Input, bool)> = (0..length)
                .flat_map(|index| {
                    batch
                        .iter()
                        .map(move |query| (query.cube[index], query.outcomes[index].is_kept))
                })
                .collect();
            for (input, _) in &mut literals {
                if random.f32() < training.noise {
                    let other = &examples.queries[random.usize(..examples.len())].cube;
                    input.tree = other[random.usize(..other.len())].tree;
                }
            }
            let loss = loss(&network, &examples.forest, &literals, length);
            let gradients = GradientsParams::from_grads(loss.backward(), &network);
            // Adam's first steps are blind, and would undo what the model knows.
            let warm_up_factor = ((step + 1) as f64 / 4.0).min(1.0);
            let rate = training.rate * warm_up_factor * (1.0 - step as f64 / training.steps as f64);
            network = optimizer.step(rate, network, gradients);
            progress(loss.into_scalar())?;
        }
        Ok(Model::from_network(network.valid()))
    }
}

/// `literals` are in the order that [`Network::tag`] takes, each with whether it was kept.
fn loss(
    network: &Network,
    forest: &Forest,
    literals: &[(Input, bool)],
    length: usize,
) -> Tensor<1> {
    let device = Device::flex().autodiff();
    let trees = literals.iter().map(|(input, _)| input.tree);
    let plan = Plan::new(forest, trees.clone(), |_| false);
    let rows = indices(trees.map(|tree| plan.rows[&tree]), &device);
    let states = network.embed(forest, &plan, [], &device).select(0, rows);
    let odds = network.tag(states, literals.iter().map(|(input, _)| &input.history), length);
    let signs = literals.iter().map(|&(_, is_kept)| if is_kept { 1.0 } else { -1.0 });
    -log_sigmoid(odds * matrix(signs, 1, &device).flatten(0, 1)).mean()
}
