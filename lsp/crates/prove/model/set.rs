//! Hash sets and B-tree sets, which are maps to `()`.

use crate::Set;
use crate::builtin::{self, read, size};

pub struct Iter<'a, K> { set: &'a Set<K>, is_started: bool }
pub struct IntoIter<K> { set: Set<K>, is_started: bool }

fn get_cell<'a, K, Q>(set: &Set<K>, key: &Q) -> &'a mut Option<()> { builtin::cell(set, key) }

pub fn new<Collection>() -> Collection { builtin::zeroed() }
pub fn with_capacity<Collection>(capacity: usize) -> Collection { builtin::allocate(capacity); builtin::zeroed() }
pub fn reserve<K>(set: &Set<K>, additional: usize) { builtin::allocate(additional) }
pub fn shrink_to_fit<K>(set: &Set<K>) {}
pub fn len<K>(set: &Set<K>) -> usize { size(set) }
pub fn is_empty<K>(set: &Set<K>) -> bool { size(set) == 0 }
pub fn clear<Collection>(set: &mut Collection) { *set = builtin::zeroed() }
pub fn contains<K, Q>(set: &Set<K>, key: &Q) -> bool { get_cell(set, key).is_some() }
pub fn insert<K>(set: &mut Set<K>, key: K) -> bool { get_cell(set, &key).replace(()).is_none() }
pub fn remove<K, Q>(set: &Set<K>, key: &Q) -> bool { get_cell(set, key).take().is_some() }
pub fn take<K>(set: &mut Set<K>, key: &K) -> Option<K> { remove(set, key).then_some(read(key)) }
pub fn iter<K>(set: &Set<K>) -> Iter<'_, K> { Iter { set, is_started: false } }
pub fn retain<K, F: FnMut(&K) -> bool>(set: &Set<K>, mut f: F) { for key in iter(set) { if !f(key) { remove(set, key); } } }
pub fn is_subset<K>(set: &Set<K>, other: &Set<K>) -> bool { iter(set).all(|key| contains(other, key)) }
pub fn is_superset<K>(set: &Set<K>, other: &Set<K>) -> bool { is_subset(other, set) }
pub fn is_disjoint<K>(set: &Set<K>, other: &Set<K>) -> bool { !iter(set).any(|key| contains(other, key)) }

mod iter {
    use super::*;
    use crate::builtin::next_key;

    pub fn into_iter<K>(set: &Set<K>) -> Iter<'_, K> { super::iter(set) }
    pub fn into_iter__owned<K>(set: Set<K>) -> IntoIter<K> { IntoIter { set, is_started: false } }
    /// The items are keys or references to keys.
    pub fn extend<K, I: IntoIterator>(set: &mut Set<K>, keys: I) { for key in keys { *get_cell(set, &key) = Some(()) } }

    impl<'a, K> Iterator for Iter<'a, K> {
        type Item = &'a K;
        fn next(&mut self) -> Option<&'a K> { next_key(self.set, &mut self.is_started) }
    }
    impl<K> Iterator for IntoIter<K> {
        type Item = K;
        fn next(&mut self) -> Option<K> { Some(read(next_key(&self.set, &mut self.is_started)?)) }
    }
}
