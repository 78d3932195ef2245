//! Supplies one solving run with generalizers, and collects what they found out.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use horn::Generalizer;

use crate::examples::Examples;
use crate::model::Model;
use crate::xdrop::XDrop;

/// A model that is fetched when it is first needed.
pub(crate) type LazyModel = Arc<LazyLock<Model, Box<dyn FnOnce() -> Model + Send>>>;

pub struct Guide {
    model: LazyModel,
    role: Role,
    seed: u64,
    findings: Arc<Mutex<Findings>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Advisor,
    Observer,
}

#[derive(Default)]
pub struct Findings {
    pub tally: Tally,
    /// The latest queries that ITERDROP answered.
    pub examples: Examples,
    /// The model after online training, if the run was long enough for any.
    pub trained: Option<Model>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub struct Tally {
    /// Cubes that the model tagged.
    pub predictions: u64,
    /// Predictions that no check contradicted.
    pub hits: u64,
    /// An estimate, from what ITERDROP spent on other cubes of the run.
    pub checks_saved: i64,
    pub training_steps: u64,
}

impl Guide {
    /// Consults a model while that pays, and trains it further in a long run. A short run never
    /// calls `fetch`.
    pub fn new(fetch: impl FnOnce() -> Model + Send + 'static, seed: u64) -> Guide {
        let model: LazyModel = Arc::new(LazyLock::new(Box::new(fetch)));
        Guide { model, role: Role::Advisor, seed, findings: Arc::default() }
    }

    /// Only watches ITERDROP, for its examples.
    pub fn observer() -> Guide {
        Guide { role: Role::Observer, ..Guide::new(|| Model::SHIPPED, 0) }
    }

    /// For [`horn::Options::generalizer`].
    pub fn generalizer(&self) -> Box<dyn Generalizer> {
        Box::new(XDrop::new(self.model.clone(), self.role, self.seed, self.findings.clone()))
    }

    /// Takes what the generalizers that have ended found out.
    pub fn findings(&self) -> Findings {
        std::mem::take(&mut self.findings.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Findings {
    pub(crate) fn absorb(&mut self, other: Findings) {
        self.tally.predictions += other.tally.predictions;
        self.tally.hits += other.tally.hits;
        self.tally.checks_saved += other.tally.checks_saved;
        self.tally.training_steps += other.tally.training_steps;
        if other.examples.len() > self.examples.len() {
            self.examples = other.examples;
        }
        self.trained = other.trained.or(self.trained.take());
    }
}
