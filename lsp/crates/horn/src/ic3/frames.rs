//! The lemmas of every predicate, by level.

use logic::{Term, Terms, Value};

use crate::cube::SubsumptionKey;

/// The level of a lemma that holds at any depth.
pub(super) const INFINITE_LEVEL: usize = usize::MAX;

/// No derivation of height `level` or less ends in a state in `cube`.
pub(super) struct Lemma {
    pub(super) predicate: usize,
    pub(super) cube: Vec<Term>,
    pub(super) level: usize,
    pub(super) is_subsumed: bool,
    /// Why it could not be pushed from this level.
    pub(super) ctp: Option<CounterexampleToPropagation>,
    subsumption_key: SubsumptionKey,
}

/// Premises from which a rule derives a state in a lemma's cube.
pub(super) struct CounterexampleToPropagation {
    pub(super) rule: usize,
    /// For each call: its arguments, and how much of its predicate's history they satisfy.
    pub(super) premises: Vec<(Vec<Value>, usize)>,
}

pub(super) struct Frames {
    pub(super) lemmas: Vec<Lemma>,
    /// By predicate: its lemmas that are not subsumed.
    live: Vec<Vec<usize>>,
    /// By predicate: each lemma, every time that it reached a level, with that level.
    history: Vec<Vec<(usize, usize)>>,
    /// By finite level: the live lemmas on it.
    levels: Vec<Vec<usize>>,
}

impl Frames {
    pub(super) fn new(predicates: usize) -> Frames {
        let (live, history) = (vec![Vec::new(); predicates], vec![Vec::new(); predicates]);
        Frames { lemmas: Vec::new(), live, history, levels: Vec::new() }
    }

    pub(super) fn get_lemmas(&self, predicate: usize) -> impl DoubleEndedIterator<Item = &Lemma> {
        self.live[predicate].iter().map(|&id| &self.lemmas[id])
    }

    pub(super) fn on(&self, level: usize) -> &[usize] {
        self.levels.get(level).map_or(&[], Vec::as_slice)
    }

    pub(super) fn history_length(&self, predicate: usize) -> usize {
        self.history[predicate].len()
    }

    /// The lemmas that came or rose after the history had this length.
    pub(super) fn since(&self, predicate: usize, length: usize) -> impl Iterator<Item = &Lemma> {
        let events = self.history[predicate][length..].iter();
        events.filter_map(|&(id, level)| {
            Some(&self.lemmas[id]).filter(|l| l.level == level && !l.is_subsumed)
        })
    }

    /// The highest level on which one lemma excludes all of `cube`.
    pub(super) fn blocked_until(
        &self,
        terms: &Terms,
        predicate: usize,
        cube: &[Term],
    ) -> Option<usize> {
        let cube = SubsumptionKey::new(terms, cube);
        // Late lemmas tend to be high, and then most of the others need no look.
        self.get_lemmas(predicate).rev().fold(None, |highest, lemma| {
            if highest < Some(lemma.level) && cube.implies(&lemma.subsumption_key) {
                Some(lemma.level)
            } else {
                highest
            }
        })
    }

    /// The latest lemma that is the normalized `cube` with tighter bounds.
    pub(super) fn find_tighter_lemma(
        &self,
        terms: &Terms,
        predicate: usize,
        cube: &[Term],
    ) -> Option<&Lemma> {
        let own = SubsumptionKey::new(terms, cube);
        self.get_lemmas(predicate).rev().find(|lemma| {
            lemma.cube.len() == cube.len()
                && lemma.subsumption_key.implies(&own)
                && lemma.cube != cube
        })
    }

    pub(super) fn add(&mut self, terms: &Terms, predicate: usize, cube: Vec<Term>, level: usize) {
        if self.blocked_until(terms, predicate, &cube).is_some_and(|known| known >= level) {
            return;
        }
        let subsumption_key = SubsumptionKey::new(terms, &cube);
        self.lemmas.push(Lemma {
            predicate,
            cube,
            level,
            is_subsumed: false,
            ctp: None,
            subsumption_key,
        });
        self.set_level(self.lemmas.len() - 1, level);
        self.live[predicate].push(self.lemmas.len() - 1);
    }

    pub(super) fn raise(&mut self, id: usize, level: usize) {
        self.unlist(id);
        self.set_level(id, level);
    }

    fn unlist(&mut self, id: usize) {
        self.lemmas[id].ctp = None;
        if let Some(listed) = self.levels.get_mut(self.lemmas[id].level) {
            listed.retain(|&other| other != id);
        }
    }

    fn set_level(&mut self, id: usize, level: usize) {
        self.lemmas[id].level = level;
        let (lemmas, lemma) = (&self.lemmas, &self.lemmas[id]);
        self.history[lemma.predicate].push((id, level));
        if level != INFINITE_LEVEL {
            self.levels.resize(self.levels.len().max(level + 1), Vec::new());
            self.levels[level].push(id);
        }
        let is_weaker = |other: &Lemma| {
            other.level <= level && other.subsumption_key.implies(&lemma.subsumption_key)
        };
        let weaker = self.live[lemma.predicate]
            .extract_if(.., |&mut other| other != id && is_weaker(&lemmas[other]));
        for other in weaker.collect::<Vec<_>>() {
            self.unlist(other);
            self.lemmas[other].is_subsumed = true;
        }
    }

    /// With no lemma on `empty`, those above it are inductive together.
    pub(super) fn close_above(&mut self, empty: usize) {
        for level in (empty..self.levels.len()).rev() {
            while let Some(&id) = self.on(level).last() {
                self.raise(id, INFINITE_LEVEL);
            }
        }
    }
}
