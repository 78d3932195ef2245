//! Union-finds that differ in which representative survives and in what `unite` returns.
//! `union_find.rs` has a sixth: the first argument's representative, and whether anything changed.

use std::collections::BTreeMap;

#[derive(Default)]
struct Forest {
    parent: BTreeMap<u32, u32>,
}

fn root(forest: &Forest, mut a: u32) -> u32 {
    while let Some(&up) = forest.parent.get(&a) {
        a = up;
    }
    a
}

/// Joins the classes under the root that `choose` picks. Returns it, and whether they were apart.
fn join(forest: &mut Forest, a: u32, b: u32, choose: fn(u32, u32) -> u32) -> (u32, bool) {
    let (a, b) = (root(forest, a), root(forest, b));
    let survivor = choose(a, b);
    if a != b {
        forest.parent.insert(if survivor == a { b } else { a }, survivor);
    }
    (survivor, a != b)
}

/// The least element stands for its class.
#[derive(Default)]
pub struct Least(Forest);

impl Least {
    pub fn find(&self, a: u32) -> u32 {
        root(&self.0, a)
    }
    pub fn unite(&mut self, a: u32, b: u32) {
        join(&mut self.0, a, b, u32::min);
    }
}

/// `unite` also tells whether the classes were apart.
#[derive(Default)]
pub struct LeastWithFlag(Forest);

impl LeastWithFlag {
    pub fn find(&self, a: u32) -> u32 {
        root(&self.0, a)
    }
    pub fn unite(&mut self, a: u32, b: u32) -> bool {
        join(&mut self.0, a, b, u32::min).1
    }
}

/// `unite` also returns the new representative.
#[derive(Default)]
pub struct LeastWithRoot(Forest);

impl LeastWithRoot {
    pub fn find(&self, a: u32) -> u32 {
        root(&self.0, a)
    }
    pub fn unite(&mut self, a: u32, b: u32) -> u32 {
        join(&mut self.0, a, b, u32::min).0
    }
}

/// The representative of the first argument stands for the joined class.
#[derive(Default)]
pub struct First(Forest);

impl First {
    pub fn find(&self, a: u32) -> u32 {
        root(&self.0, a)
    }
    pub fn unite(&mut self, a: u32, b: u32) {
        join(&mut self.0, a, b, |a, _| a);
    }
}

/// `unite` also returns that representative.
#[derive(Default)]
pub struct FirstWithRoot(Forest);

impl FirstWithRoot {
    pub fn find(&self, a: u32) -> u32 {
        root(&self.0, a)
    }
    pub fn unite(&mut self, a: u32, b: u32) -> u32 {
        join(&mut self.0, a, b, |a, _| a).0
    }
}
