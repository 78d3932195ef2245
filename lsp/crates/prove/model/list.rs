//! Vectors, deques, arrays and slices.

use crate::builtin::{self, item, read, size};

pub struct Iter<'a, T> { list: &'a [T], start: usize, end: usize }
pub struct IntoIter<T> { list: Vec<T>, start: usize, end: usize }

pub fn get_checked<'a, T>(list: &[T], index: usize) -> &'a mut T { assert!(index < size(list)); item(list, index) }
/// The lengths and indices of a list never overflow.
fn offset(index: usize, distance: i128) -> usize { builtin::narrow(builtin::exact(index) + distance) }

pub fn new<List>() -> List { builtin::zeroed() }
pub fn with_capacity<List>(capacity: usize) -> List { builtin::allocate(capacity); builtin::zeroed() }
pub fn reserve<T>(list: &[T], additional: usize) { builtin::allocate(additional) }
pub fn shrink_to_fit<T>(list: &[T]) {}
pub fn len<T>(list: &[T]) -> usize { size(list) }
pub fn is_empty<T>(list: &[T]) -> bool { size(list) == 0 }
pub fn as_slice<T>(list: &[T]) -> &[T] { list }
pub fn as_mut_slice<T>(list: &[T]) -> &[T] { list }
pub fn to_vec<T, List>(list: &[T]) -> List { builtin::convert_list(builtin::clone::<Vec<T>>(builtin::reinterpret(list))) }
pub fn get<T>(list: &[T], index: usize) -> Option<&T> { if index < size(list) { Some(item(list, index)) } else { None } }
pub fn get_mut<T>(list: &[T], index: usize) -> Option<&T> { get(list, index) }
pub fn first<T>(list: &[T]) -> Option<&T> { get(list, 0) }
pub fn first_mut<T>(list: &[T]) -> Option<&T> { first(list) }
pub fn front<T>(list: &[T]) -> Option<&T> { first(list) }
pub fn front_mut<T>(list: &[T]) -> Option<&T> { first(list) }
pub fn last<T>(list: &[T]) -> Option<&T> { if 0 < size(list) { Some(item(list, offset(size(list), -1))) } else { None } }
pub fn last_mut<T>(list: &[T]) -> Option<&T> { last(list) }
pub fn back<T>(list: &[T]) -> Option<&T> { last(list) }
pub fn back_mut<T>(list: &[T]) -> Option<&T> { last(list) }
pub fn swap<T>(list: &mut [T], a: usize, b: usize) { std::mem::swap(get_checked(list, a), get_checked(list, b)) }
pub fn clear<T>(list: &mut [T]) { builtin::resize(list, 0) }
pub fn truncate<T>(list: &mut [T], length: usize) { if length < size(list) { builtin::resize(list, length) } }
pub fn fill<T>(list: &mut [T], value: T) { builtin::fill(list, builtin::clone(&value)) }
pub fn contains<T: PartialEq>(list: &[T], value: &T) -> bool { iter(list).any(|own| *own == *value) }
pub fn iter<T>(list: &[T]) -> Iter<'_, T> { Iter { list, start: 0, end: size(list) } }
pub fn iter_mut<T>(list: &[T]) -> Iter<'_, T> { iter(list) }

pub fn push<T>(list: &mut [T], value: T) {
    let index = size(list);
    builtin::resize(list, offset(index, 1));
    *item(list, index) = value;
}
pub fn push_back<T>(list: &mut [T], value: T) { push(list, value) }
pub fn push_front<T>(list: &mut [T], value: T) { insert(list, 0, value) }
pub fn insert<T>(list: &mut [T], index: usize, value: T) {
    assert!(index <= size(list));
    builtin::shift(list, index, -1);
    builtin::resize(list, offset(size(list), 1));
    *item(list, index) = value;
}
pub fn pop<T>(list: &mut [T]) -> Option<T> {
    let value = read(last(list)?);
    builtin::resize(list, offset(size(list), -1));
    Some(value)
}
pub fn pop_back<T>(list: &mut [T]) -> Option<T> { pop(list) }
pub fn pop_front<T>(list: &mut [T]) -> Option<T> { remove__deque(list, 0) }
pub fn remove<T>(list: &mut [T], index: usize) -> T { remove__deque(list, index).unwrap() }
pub fn remove__deque<T>(list: &mut [T], index: usize) -> Option<T> {
    let value = read(get(list, index)?);
    builtin::shift(list, index, 1);
    builtin::resize(list, offset(size(list), -1));
    Some(value)
}
pub fn swap_remove<T>(list: &mut [T], index: usize) -> T {
    let value = read(get_checked(list, index));
    let last_index = offset(size(list), -1);
    *item(list, index) = read(item(list, last_index));
    builtin::resize(list, last_index);
    value
}
pub fn retain<T, F: FnMut(&T) -> bool>(list: &mut [T], mut f: F) {
    let mut index = 0;
    while index < size(list) {
        if f(item(list, index)) { index = offset(index, 1) } else { remove__deque(list, index); }
    }
}
pub fn extend_from_slice<T: Clone>(list: &mut [T], other: &[T]) { for value in iter(other) { push(list, value.clone()) } }

mod iter {
    use super::*;

    pub fn into_iter<T>(list: &[T]) -> Iter<'_, T> { super::iter(list) }
    pub fn into_iter__owned<T>(list: Vec<T>) -> IntoIter<T> { IntoIter { end: size(&list), list, start: 0 } }
    pub fn extend<T, I: IntoIterator>(list: &mut [T], items: I) {
        for value in items { push(list, builtin::require_type(value)) }
    }
    pub fn len<T>(iterator: &Iter<T>) -> usize { builtin::narrow(builtin::exact(iterator.end) - builtin::exact(iterator.start)) }

    macro_rules! implement_iterator {
        ($iterator:ty, $item:ty, |$this:ident, $index:ident| $get_item:expr) => {
            impl<'a, T> Iterator for $iterator {
                type Item = $item;
                fn next(&mut self) -> Option<$item> {
                    if self.start >= self.end { return None; }
                    let ($index, $this) = (self.start, self);
                    $this.start = offset($index, 1);
                    Some($get_item)
                }
            }
            impl<'a, T> DoubleEndedIterator for $iterator {
                fn next_back(&mut self) -> Option<$item> {
                    if self.start >= self.end { return None; }
                    let ($index, $this) = (offset(self.end, -1), self);
                    $this.end = $index;
                    Some($get_item)
                }
            }
        };
    }
    implement_iterator!(Iter<'a, T>, &'a T, |iterator, index| item(iterator.list, index));
    implement_iterator!(IntoIter<T>, T, |iterator, index| read(item(&iterator.list, index)));
}
