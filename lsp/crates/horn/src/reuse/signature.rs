//! Finds what became of predicates and their parameters in an edit.

use std::collections::VecDeque;
use std::hash::Hash;

use logic::{Predicate, Terms};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Signature {
    name: String,
    /// Names and sorts.
    parameters: Vec<(String, String)>,
}

impl Signature {
    pub(super) fn new(terms: &Terms, predicate: &Predicate) -> Signature {
        let parameter = |&p| (terms.name(p).into(), terms.sort_text(terms.sort(p)).into());
        let parameters = predicate.parameters.iter().map(parameter).collect();
        Signature { name: predicate.name.clone(), parameters }
    }

    fn sorts(&self) -> Vec<&str> {
        self.parameters.iter().map(|parameter| &parameter.1[..]).collect()
    }

    /// By old position: the new one, where the sort is the same.
    pub(super) fn match_parameters(&self, new: &Signature) -> Vec<Option<usize>> {
        let mut matching = Matching::new(&self.parameters, &new.parameters);
        matching.pair_by(|parameter| parameter);
        // Generators number their variables, so one new name can shift all the others.
        if matching.partners.contains(&None) && self.sorts() == new.sorts() {
            return (0..self.parameters.len()).map(Some).collect();
        }
        matching.pair_by(|parameter| &parameter.1);
        matching.partners
    }
}

/// By old predicate: the new one of that name, or else the next new name with the same sorts.
pub(super) fn match_predicates(old: &[Signature], new: &[Signature]) -> Vec<Option<usize>> {
    let mut matching = Matching::new(old, new);
    matching.pair_by(|signature| &signature.name);
    matching.pair_by(Signature::sorts);
    matching.partners
}

struct Matching<'a, T> {
    old: &'a [T],
    new: &'a [T],
    /// By old item.
    partners: Vec<Option<usize>>,
}

impl<'a, T> Matching<'a, T> {
    fn new(old: &'a [T], new: &'a [T]) -> Self {
        Matching { old, new, partners: vec![None; old.len()] }
    }

    /// Pairs up, in order, items that are still single and have the same key.
    fn pair_by<K: Hash + Eq>(&mut self, key: impl Fn(&'a T) -> K) {
        let mut is_single = vec![true; self.new.len()];
        self.partners.iter().flatten().for_each(|&taken| is_single[taken] = false);
        let mut singles: FxHashMap<K, VecDeque<usize>> = FxHashMap::default();
        for (index, item) in self.new.iter().enumerate().filter(|&(index, _)| is_single[index]) {
            singles.entry(key(item)).or_default().push_back(index);
        }
        for (item, partner) in self.old.iter().zip(&mut self.partners) {
            *partner = partner.or_else(|| singles.get_mut(&key(item))?.pop_front());
        }
    }
}
