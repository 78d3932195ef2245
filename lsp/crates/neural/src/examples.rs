//! Training data: the cubes that ITERDROP was given, and the literals that it kept.

use serde::{Deserialize, Serialize};

use crate::forest::{Forest, Tree};
use crate::history::HistoryFeatures;
use crate::token::Token;

/// Generalization queries with their outcomes, oldest first.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Examples {
    pub(crate) forest: Forest,
    pub(crate) queries: Vec<Query>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Query {
    pub(crate) cube: Vec<Input>,
    pub(crate) outcomes: Vec<Outcome>,
}

/// All that the network is told of one literal.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Input {
    pub(crate) tree: Tree,
    pub(crate) history: HistoryFeatures,
}

/// What ITERDROP did with one literal.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Outcome {
    /// Equal for literals that differ at most in the names of their variables.
    pub literal: u64,
    pub is_kept: bool,
}

/// A part of the network's input, for measuring what it adds.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Feature {
    Positions,
    Constants,
    History,
}

impl Examples {
    pub fn len(&self) -> usize {
        self.queries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.queries.is_empty()
    }

    /// By query and literal.
    pub fn outcomes(&self) -> impl Iterator<Item = &[Outcome]> {
        self.queries.iter().map(|query| &query.outcomes[..])
    }

    /// Takes out the queries from `first` on.
    pub fn split_off(&mut self, first: usize) -> Examples {
        Examples { forest: self.forest.clone(), queries: self.queries.split_off(first) }
    }

    /// Keeps at most `max_count` queries, evenly spread.
    pub fn thin(&mut self, max_count: usize) {
        let (total, mut position) = (self.len(), 0);
        self.queries.retain(|_| {
            position += 1;
            position * max_count % total < max_count
        });
    }

    pub fn append(&mut self, other: &Examples) {
        self.append_without(other, &[]);
    }

    pub fn without(&self, hidden: &[Feature]) -> Examples {
        let mut copy = Examples::default();
        copy.append_without(self, hidden);
        copy
    }

    fn append_without(&mut self, other: &Examples, hidden: &[Feature]) {
        let shows = |feature| !hidden.contains(&feature);
        let indices = self.forest.import_trees(&other.forest, |token| Token {
            position: token.position.filter(|_| shows(Feature::Positions)),
            constant: token.constant.filter(|_| shows(Feature::Constants)),
            ..token
        });
        for mut query in other.queries.iter().cloned() {
            for input in &mut query.cube {
                input.tree = indices[input.tree as usize];
                input.history = if shows(Feature::History) {
                    input.history
                } else {
                    HistoryFeatures::default()
                };
            }
            self.queries.push(query);
        }
    }
}
