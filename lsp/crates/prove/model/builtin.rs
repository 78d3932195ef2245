//! The functions that the symbolic executor implements itself.

/// Releases a lock when it is dropped.
pub struct Token(Box<()>);

macro_rules! declare {
    ($($(#[$attribute:meta])* fn $name:ident[$($generics:tt)*]($($parameters:tt)*) -> $result:ty;)*) => {
        $($(#[$attribute])* pub fn $name<$($generics)*>($($parameters)*) -> $result { loop {} })*
    };
}

declare! {
    /// Converts between two types that have the same representation.
    fn reinterpret[A, B](value: A) -> B;
    /// Fails unless `A` is `B`, or the same with references in place of its `Copy` parts.
    fn require_type[A, B](value: A) -> B;
    /// Copies a value of any type.
    fn read[T](source: &T) -> T;
    /// `option` must be `Some`.
    fn payload['a, T](option: &Option<T>) -> &'a mut T;
    /// Returns zero, `false`, or an empty text or collection.
    fn zeroed[T]() -> T;
    fn uninitialized[T]() -> T;
    fn has_overflow_checks[]() -> bool;
    /// Returns an arbitrary value, which may differ from call to call.
    fn choose[]() -> bool;

    /// The structural operations. They fail unless the types' own implementations are structural.
    fn clone[T](value: &T) -> T;
    fn eq[A: ?Sized, B: ?Sized](a: &A, b: &B) -> bool;
    fn lt[A: ?Sized, B: ?Sized](a: &A, b: &B) -> bool;
    fn cmp[T](a: &T, b: &T) -> std::cmp::Ordering;
    fn partial_cmp[A, B](a: &A, b: &B) -> Option<std::cmp::Ordering>;

    /// Returns the value of an integer, a character or a `bool`, which may be behind references.
    fn exact[T](value: T) -> i128;
    fn wrap[Int](exact: i128) -> Int;
    /// `exact` must be in the range of `Int`.
    fn narrow[Int](exact: i128) -> Int;
    fn min_value[Int]() -> Int;
    fn max_value[Int]() -> Int;
    fn bit_count[Int](value: Int) -> u32;
    fn count_ones[Int](value: Int) -> u32;
    /// Returns the quotient and the remainder. `divisor` must not be zero.
    fn divide_euclid[](dividend: i128, divisor: i128) -> (i128, i128);
    fn and[A, B, T](a: A, b: B) -> T;
    fn or[A, B, T](a: A, b: B) -> T;
    fn xor[A, B, T](a: A, b: B) -> T;

    /// Returns whether a lock that is held on `target` conflicts with a new one.
    fn is_locked[T](target: &T, is_exclusive: bool) -> bool;
    fn lock[T](target: &T, is_exclusive: bool) -> Token;
    /// Takes an exclusive lock. A panic sets `is_poisoned` while it is held.
    fn lock_with_poisoning[T](target: &T, is_poisoned: &bool) -> Token;

    /// Excludes the runs in which `length` items do not fit in memory.
    fn allocate[](length: usize) -> ();
    fn size[C: ?Sized](collection: &C) -> usize;
    /// Does not check `index`.
    fn item['a, T](list: &[T], index: usize) -> &'a mut T;
    /// Changes only the length.
    fn resize[C: ?Sized](list: &mut C, length: usize) -> ();
    /// From `start` on, each cell takes the value of the cell `offset` further.
    fn shift[T](list: &mut [T], start: usize, offset: isize) -> ();
    fn fill[C: ?Sized, T](list: &mut C, item: T) -> ();
    /// Converts an array, a slice or a list to a list of variable length.
    fn convert_list[A, B](list: A) -> B;
    /// Returns the value that `map` has for `key`. A write to it updates the size and the sums.
    fn cell['a, C, Q: ?Sized, V](map: &C, key: &Q) -> &'a mut Option<V>;
    fn sum[C](map: &C) -> i128;
    /// Fails if an iterator over keys may be partly consumed.
    fn require_unstarted[](is_started: bool) -> ();
    /// Returns each key once. It can be called only once in each iteration of a loop.
    fn next_key['a, C, K](map: &C, is_started: &mut bool) -> Option<&'a K>;
}
