//! The methods of `Iterator`, and iterators over ranges.

use std::marker::Tuple;
use std::ops::Range;

use crate::builtin::{self, exact, narrow};
use crate::int::overflow;
use crate::list;
use crate::ops::RangeInclusive;

pub struct Map<I, F>(I, F);
pub struct Filter<I, F>(I, F);
pub struct FilterMap<I, F>(I, F);
pub struct Copied<I>(I);
pub struct Cloned<I>(I);
pub struct Enumerate<I>(I, usize);
pub struct Rev<I>(I);
pub struct Take<I>(I, usize);
pub struct Zip<A, B>(A, B);

pub fn into_iter<I>(iterator: I) -> I { iterator }
pub fn by_ref<I>(iterator: &I) -> &I { iterator }
pub fn next__reference<I: Iterator>(iterator: &mut &mut I) -> Option<I::Item> { (**iterator).next() }

pub fn next__range<Int: Copy>(range: &mut Range<Int>) -> Option<Int> {
    let start = range.start;
    if exact(start) < exact(range.end) { range.start = narrow(exact(start) + 1); Some(start) } else { None }
}
pub fn next_back__range<Int: Copy>(range: &mut Range<Int>) -> Option<Int> {
    if exact(range.start) < exact(range.end) { range.end = narrow(exact(range.end) - 1); Some(range.end) } else { None }
}
pub fn next__inclusive<Int: Copy>(range: &mut RangeInclusive<Int>) -> Option<Int> {
    let start = range.start;
    if range.is_exhausted | (exact(start) > exact(range.end)) { return None; }
    if exact(start) < exact(range.end) { range.start = narrow(exact(start) + 1) } else { range.is_exhausted = true }
    Some(start)
}
pub fn next_back__inclusive<Int: Copy>(range: &mut RangeInclusive<Int>) -> Option<Int> {
    let end = range.end;
    if range.is_exhausted | (exact(range.start) > exact(end)) { return None; }
    if exact(range.start) < exact(end) { range.end = narrow(exact(end) - 1) } else { range.is_exhausted = true }
    Some(end)
}

pub fn map<I, F>(iterator: I, f: F) -> Map<I, F> { Map(iterator, f) }
pub fn filter<I, F>(iterator: I, f: F) -> Filter<I, F> { Filter(iterator, f) }
pub fn filter_map<I, F>(iterator: I, f: F) -> FilterMap<I, F> { FilterMap(iterator, f) }
pub fn copied<I>(iterator: I) -> Copied<I> { Copied(iterator) }
pub fn cloned<I>(iterator: I) -> Cloned<I> { Cloned(iterator) }
pub fn enumerate<I>(iterator: I) -> Enumerate<I> { Enumerate(iterator, 0) }
pub fn rev<I>(iterator: I) -> Rev<I> { Rev(iterator) }
/// Between lists only: for other sources, the standard `zip` may skip or repeat their effects.
pub fn zip<'a, T, U>(a: list::Iter<'a, T>, b: list::Iter<'a, U>) -> Zip<list::Iter<'a, T>, list::Iter<'a, U>> { Zip(a, b) }
pub fn zip__list<'a, T, U>(a: list::Iter<'a, T>, b: &'a [U]) -> Zip<list::Iter<'a, T>, list::Iter<'a, U>> { Zip(a, list::iter(b)) }
pub fn take<T>(iterator: list::Iter<T>, count: usize) -> Take<list::Iter<T>> { Take(iterator, count) }

impl<I: Iterator, F: FnMut<(I::Item,)>> Iterator for Map<I, F> where (I::Item,): Tuple {
    type Item = F::Output;
    fn next(&mut self) -> Option<F::Output> { match self.0.next() { Some(item) => Some(self.1(item)), None => None } }
}
impl<I: Iterator, F: FnMut(&I::Item) -> bool> Iterator for Filter<I, F> {
    type Item = I::Item;
    fn next(&mut self) -> Option<I::Item> { self.0.find(&mut self.1) }
}
impl<I: Iterator, T, F: FnMut(I::Item) -> Option<T>> Iterator for FilterMap<I, F> {
    type Item = T;
    fn next(&mut self) -> Option<T> { self.0.find_map(&mut self.1) }
}
impl<I: Iterator<Item: std::ops::Deref<Target: Copy>>> Iterator for Copied<I> {
    type Item = <I::Item as std::ops::Deref>::Target;
    fn next(&mut self) -> Option<Self::Item> { match self.0.next() { Some(item) => Some(*item), None => None } }
}
impl<I: DoubleEndedIterator<Item: std::ops::Deref<Target: Copy>>> DoubleEndedIterator for Copied<I> {
    fn next_back(&mut self) -> Option<Self::Item> { match self.0.next_back() { Some(item) => Some(*item), None => None } }
}
impl<I: Iterator<Item: std::ops::Deref<Target: Sized>>> Iterator for Cloned<I> {
    type Item = <I::Item as std::ops::Deref>::Target;
    fn next(&mut self) -> Option<Self::Item> { match self.0.next() { Some(item) => Some(builtin::clone(&*item)), None => None } }
}
impl<I: Iterator> Iterator for Enumerate<I> {
    type Item = (usize, I::Item);
    fn next(&mut self) -> Option<(usize, I::Item)> {
        let (item, index) = (self.0.next()?, self.1);
        self.1 += 1;
        Some((index, item))
    }
}
impl<I: DoubleEndedIterator> Iterator for Rev<I> {
    type Item = I::Item;
    fn next(&mut self) -> Option<I::Item> { self.0.next_back() }
}
impl<I: Iterator> Iterator for Take<I> {
    type Item = I::Item;
    fn next(&mut self) -> Option<I::Item> { self.1 = self.1.checked_sub(1)?; self.0.next() }
}
impl<A: Iterator, B: Iterator> Iterator for Zip<A, B> {
    type Item = (A::Item, B::Item);
    fn next(&mut self) -> Option<(A::Item, B::Item)> { Some((self.0.next()?, self.1.next()?)) }
}

pub fn for_each<I: Iterator, F: FnMut(I::Item)>(iterator: I, mut f: F) { for item in iterator { f(item) } }
pub fn fold<I: Iterator, A, F: FnMut(A, I::Item) -> A>(iterator: I, mut result: A, mut f: F) -> A {
    for item in iterator { result = f(result, item) }
    result
}
pub fn count<I: Iterator>(iterator: I) -> usize { fold(iterator, 0, |count, _| count + 1) }
pub fn sum<I: Iterator, Int>(iterator: I) -> Int { fold(iterator, narrow(0), |sum, item| overflow(exact(sum) + exact(item))) }
pub fn max<I: Iterator<Item: Ord>>(mut iterator: I) -> Option<I::Item> { let first = iterator.next()?; Some(fold(iterator, first, crate::cmp::max)) }
pub fn min<I: Iterator<Item: Ord>>(mut iterator: I) -> Option<I::Item> { let first = iterator.next()?; Some(fold(iterator, first, crate::cmp::min)) }
pub fn any<I: Iterator, F: FnMut(I::Item) -> bool>(iterator: &mut I, mut f: F) -> bool {
    while let Some(item) = iterator.next() { if f(item) { return true; } }
    false
}
pub fn all<I: Iterator, F: FnMut(I::Item) -> bool>(iterator: &mut I, mut f: F) -> bool { !any(iterator, |item| !f(item)) }
pub fn find<I: Iterator, F: FnMut(&I::Item) -> bool>(iterator: &mut I, mut f: F) -> Option<I::Item> {
    while let Some(item) = iterator.next() { if f(&item) { return Some(item); } }
    None
}
pub fn find_map<I: Iterator, T, F: FnMut(I::Item) -> Option<T>>(iterator: &mut I, mut f: F) -> Option<T> {
    while let Some(item) = iterator.next() { if let Some(found) = f(item) { return Some(found); } }
    None
}
pub fn position<I: Iterator, F: FnMut(I::Item) -> bool>(iterator: &mut I, mut f: F) -> Option<usize> {
    let mut index = 0;
    while !f(iterator.next()?) { index += 1 }
    Some(index)
}
pub fn collect<I: Iterator, Collection: Extend<I::Item>>(iterator: I) -> Collection { from_iter(iterator) }
pub fn from_iter<I: IntoIterator, Collection: Extend<I::Item>>(items: I) -> Collection {
    let mut collection: Collection = builtin::zeroed();
    collection.extend(items);
    collection
}
