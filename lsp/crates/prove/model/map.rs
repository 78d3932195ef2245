//! Hash maps and B-tree maps.

use crate::Map;
use crate::builtin::{self, cell, read, size};

pub enum Entry<'a, K, V> { Occupied(OccupiedEntry<'a, K, V>), Vacant(VacantEntry<'a, K, V>) }
pub struct OccupiedEntry<'a, K, V> { key: K, cell: &'a mut Option<V> }
pub struct VacantEntry<'a, K, V> { key: K, cell: &'a mut Option<V> }

pub struct Iter<'a, K, V> { map: &'a Map<K, V>, is_started: bool }
pub struct Keys<'a, K, V> { map: &'a Map<K, V>, is_started: bool }
pub struct Values<'a, K, V> { map: &'a Map<K, V>, is_started: bool }
pub struct IntoIter<K, V> { map: Map<K, V>, is_started: bool }

/// Returns the value at a key that is known to be present.
fn get_present<'a, K, V>(map: &Map<K, V>, key: &K) -> &'a mut V { builtin::payload(cell::<_, _, V>(map, key)) }

pub fn new<Collection>() -> Collection { builtin::zeroed() }
pub fn with_capacity<Collection>(capacity: usize) -> Collection { builtin::allocate(capacity); builtin::zeroed() }
pub fn reserve<K, V>(map: &Map<K, V>, additional: usize) { builtin::allocate(additional) }
pub fn shrink_to_fit<K, V>(map: &Map<K, V>) {}
pub fn len<K, V>(map: &Map<K, V>) -> usize { size(map) }
pub fn is_empty<K, V>(map: &Map<K, V>) -> bool { size(map) == 0 }
pub fn clear<Collection>(map: &mut Collection) { *map = builtin::zeroed() }
pub fn get<'a, K, V, Q>(map: &'a Map<K, V>, key: &Q) -> Option<&'a V> { cell(map, key).as_ref() }
pub fn get_mut<'a, K, V, Q>(map: &'a Map<K, V>, key: &Q) -> Option<&'a V> { get(map, key) }
pub fn contains_key<K, V, Q>(map: &Map<K, V>, key: &Q) -> bool { cell::<_, _, V>(map, key).is_some() }
pub fn insert<K, V>(map: &mut Map<K, V>, key: K, value: V) -> Option<V> { cell(map, &key).replace(value) }
pub fn remove<K, V, Q>(map: &mut Map<K, V>, key: &Q) -> Option<V> { cell(map, key).take() }
pub fn iter<K, V>(map: &Map<K, V>) -> Iter<'_, K, V> { Iter { map, is_started: false } }
pub fn iter_mut<K, V>(map: &Map<K, V>) -> Iter<'_, K, V> { iter(map) }
pub fn keys<K, V>(map: &Map<K, V>) -> Keys<'_, K, V> { Keys { map, is_started: false } }
pub fn values<K, V>(map: &Map<K, V>) -> Values<'_, K, V> { Values { map, is_started: false } }
pub fn values_mut<K, V>(map: &Map<K, V>) -> Values<'_, K, V> { values(map) }
pub fn retain<K, V, F: FnMut(&K, &mut V) -> bool>(map: &Map<K, V>, mut f: F) {
    for key in keys(map) {
        if !f(key, get_present(map, key)) { *cell::<_, _, V>(map, key) = None }
    }
}

pub fn entry<K, V>(map: &mut Map<K, V>, key: K) -> Entry<'_, K, V> {
    let cell = cell(map, &key);
    if cell.is_some() { Entry::Occupied(OccupiedEntry { key, cell }) } else { Entry::Vacant(VacantEntry { key, cell }) }
}
fn get_entry_cell<'a, K, V>(entry: Entry<'a, K, V>) -> &'a mut Option<V> {
    match entry { Entry::Occupied(entry) => entry.cell, Entry::Vacant(entry) => entry.cell }
}
pub fn or_insert<'a, K, V>(entry: Entry<'a, K, V>, value: V) -> &'a mut V { get_entry_cell(entry).get_or_insert(value) }
pub fn or_insert_with<'a, K, V, F: FnOnce() -> V>(entry: Entry<'a, K, V>, f: F) -> &'a mut V { get_entry_cell(entry).get_or_insert_with(f) }
pub fn or_default<'a, K, V: Default>(entry: Entry<'a, K, V>) -> &'a mut V { get_entry_cell(entry).get_or_insert_default() }
pub fn and_modify<'a, K, V, F: FnOnce(&mut V)>(entry: Entry<'a, K, V>, f: F) -> Entry<'a, K, V> {
    if let Some(value) = get_entry_cell(read(&entry)) { f(value) }
    entry
}
pub fn key<'a, K, V>(entry: &'a OccupiedEntry<K, V>) -> &'a K { &entry.key }
pub fn key__vacant<'a, K, V>(entry: &'a VacantEntry<K, V>) -> &'a K { &entry.key }
pub fn get__occupied<'a, K, V>(entry: &OccupiedEntry<'a, K, V>) -> &'a mut V { builtin::payload(entry.cell) }
pub fn get_mut__occupied<'a, K, V>(entry: &OccupiedEntry<'a, K, V>) -> &'a mut V { builtin::payload(entry.cell) }
pub fn into_mut<'a, K, V>(entry: OccupiedEntry<'a, K, V>) -> &'a mut V { builtin::payload(entry.cell) }
pub fn insert__occupied<K, V>(entry: &mut OccupiedEntry<K, V>, value: V) -> V { std::mem::replace(builtin::payload(entry.cell), value) }
pub fn insert__vacant<'a, K, V>(entry: VacantEntry<'a, K, V>, value: V) -> &'a mut V { entry.cell.insert(value) }
pub fn remove__occupied<K, V>(entry: OccupiedEntry<K, V>) -> V { let value = read(builtin::payload(entry.cell)); *entry.cell = None; value }

mod iter {
    use std::iter::{Cloned, Copied};

    use super::*;
    use crate::builtin::{exact, next_key, reinterpret};

    pub fn into_iter<K, V>(map: &Map<K, V>) -> Iter<'_, K, V> { super::iter(map) }
    pub fn into_iter__owned<K, V>(map: Map<K, V>) -> IntoIter<K, V> { IntoIter { map, is_started: false } }
    pub fn extend<K, V, I: IntoIterator>(map: &mut Map<K, V>, entries: I) {
        for entry in entries {
            let (key, value) = builtin::require_type::<I::Item, (K, V)>(entry);
            insert(map, key, value);
        }
    }

    impl<'a, K, V> Iterator for Iter<'a, K, V> {
        type Item = (&'a K, &'a V);
        fn next(&mut self) -> Option<(&'a K, &'a V)> { let key = next_key(self.map, &mut self.is_started)?; Some((key, get_present(self.map, key))) }
    }
    impl<'a, K, V> Iterator for Keys<'a, K, V> {
        type Item = &'a K;
        fn next(&mut self) -> Option<&'a K> { next_key(self.map, &mut self.is_started) }
    }
    impl<'a, K, V> Iterator for Values<'a, K, V> {
        type Item = &'a V;
        fn next(&mut self) -> Option<&'a V> { Some(get_present(self.map, next_key(self.map, &mut self.is_started)?)) }
    }
    impl<K, V> Iterator for IntoIter<K, V> {
        type Item = (K, V);
        fn next(&mut self) -> Option<(K, V)> {
            let key = next_key(&self.map, &mut self.is_started)?;
            Some((read(key), read(get_present(&self.map, key))))
        }
    }

    pub fn count<K, V>(values: Values<K, V>) -> usize { builtin::require_unstarted(values.is_started); size(values.map) }
    pub fn count__keys<K, V>(keys: Keys<K, V>) -> usize { builtin::require_unstarted(keys.is_started); size(keys.map) }
    pub fn sum<K, Int>(values: Values<K, Int>) -> Int {
        builtin::require_unstarted(values.is_started);
        // A partial sum of signed values can overflow in some orders only.
        let is_signed = exact(builtin::min_value::<Int>()) < 0;
        if builtin::has_overflow_checks() && is_signed && size(values.map) > 2 { assert!(builtin::choose()) }
        crate::int::overflow(builtin::sum(values.map))
    }
    pub fn sum__copied<K, Int>(values: Copied<Values<K, Int>>) -> Int { sum(reinterpret::<_, (Values<K, Int>,)>(values).0) }
    pub fn sum__cloned<K, Int>(values: Cloned<Values<K, Int>>) -> Int { sum(reinterpret::<_, (Values<K, Int>,)>(values).0) }
}
