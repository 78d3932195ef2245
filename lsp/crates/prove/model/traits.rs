// The traits of the standard library, other than those of iterators.

pub mod clone {
    pub fn clone<T>(value: &T) -> T { crate::builtin::clone(value) }
    pub fn clone_from<T>(target: &mut T, source: &T) { *target = crate::builtin::clone(source) }
}

pub mod borrow {
    pub fn to_owned<T: Clone>(value: &T) -> T { value.clone() }
    pub fn to_owned__text(text: &str) -> String { text.to_string() }
    pub fn to_owned__list<T, List>(list: &[T]) -> List { crate::list::to_vec(list) }
    pub fn borrow<T>(value: &T) -> &T { value }
    pub fn borrow__text(text: &String) -> &str { text }
}

pub mod cmp {
    use std::cmp::Ordering;

    use crate::builtin;

    pub fn eq<A, B>(a: &A, b: &B) -> bool { builtin::eq(a, b) }
    pub fn eq__reference<A: PartialEq<B>, B>(a: &&A, b: &&B) -> bool { **a == **b }
    pub fn ne<A: PartialEq<B>, B>(a: &A, b: &B) -> bool { !(*a == *b) }
    pub fn ne__reference<A: PartialEq<B>, B>(a: &&A, b: &&B) -> bool { **a != **b }
    pub fn cmp<T>(a: &T, b: &T) -> Ordering { builtin::cmp(a, b) }
    pub fn partial_cmp<A, B>(a: &A, b: &B) -> Option<Ordering> { builtin::partial_cmp(a, b) }
    pub fn lt<A, B>(a: &A, b: &B) -> bool { builtin::lt(a, b) }
    pub fn le<A, B>(a: &A, b: &B) -> bool { !builtin::lt(b, a) }
    pub fn gt<A, B>(a: &A, b: &B) -> bool { builtin::lt(b, a) }
    pub fn ge<A, B>(a: &A, b: &B) -> bool { !builtin::lt(a, b) }

    // Versions of the standard library differ in whether these call `cmp` or `lt`.
    fn is_less<T>(a: &T, b: &T) -> bool { builtin::cmp(a, b); builtin::lt(a, b) }
    pub fn max<T>(a: T, b: T) -> T { if is_less(&b, &a) { a } else { b } }
    pub fn min<T>(a: T, b: T) -> T { if is_less(&b, &a) { b } else { a } }
    pub fn clamp<T>(value: T, lower: T, upper: T) -> T { assert!(!is_less(&upper, &lower)); max(lower, min(value, upper)) }

    pub fn is_lt(ordering: Ordering) -> bool { matches!(ordering, Ordering::Less) }
    pub fn is_eq(ordering: Ordering) -> bool { matches!(ordering, Ordering::Equal) }
    pub fn is_gt(ordering: Ordering) -> bool { matches!(ordering, Ordering::Greater) }
    pub fn is_le(ordering: Ordering) -> bool { !is_gt(ordering) }
    pub fn is_ne(ordering: Ordering) -> bool { !is_eq(ordering) }
    pub fn is_ge(ordering: Ordering) -> bool { !is_lt(ordering) }
    pub fn then(first: Ordering, second: Ordering) -> Ordering { if is_eq(first) { second } else { first } }
    pub fn then_with<F: FnOnce() -> Ordering>(first: Ordering, f: F) -> Ordering { if is_eq(first) { f() } else { first } }
    pub fn reverse(ordering: Ordering) -> Ordering {
        match ordering { Ordering::Less => Ordering::Greater, Ordering::Equal => Ordering::Equal, Ordering::Greater => Ordering::Less }
    }
}

pub mod convert {
    use std::num::TryFromIntError;
    use std::rc::Rc;
    use std::sync::Arc;

    use crate::builtin::{self, exact, narrow, reinterpret};

    pub fn identity<T>(value: T) -> T { value }
    pub fn into<T, U: From<T>>(value: T) -> U { U::from(value) }
    pub fn try_into<T, U: TryFrom<T, Error = E>, E>(value: T) -> Result<U, E> { U::try_from(value) }
    pub fn from<T>(value: T) -> T { value }
    pub fn from__int<Int, Int2>(value: Int) -> Int2 { narrow(exact(value)) }
    pub fn from__bool<Int>(value: bool) -> Int { narrow(exact(value)) }
    pub fn from__char<Int>(value: char) -> Int { narrow(exact(value)) }
    pub fn from__text(text: &str) -> String { text.to_string() }
    pub fn from__text_to_box(text: &str) -> Box<str> { reinterpret(text.to_string()) }
    pub fn from__text_to_rc(text: &str) -> Rc<str> { reinterpret(text.to_string()) }
    pub fn from__text_to_arc(text: &str) -> Arc<str> { reinterpret(text.to_string()) }
    pub fn from__option<T>(value: T) -> Option<T> { Some(value) }
    pub fn from__box<T>(value: T) -> Box<T> { reinterpret(value) }
    pub fn from__rc<T>(value: T) -> Rc<T> { reinterpret(value) }
    pub fn from__arc<T>(value: T) -> Arc<T> { reinterpret(value) }
    pub fn from__list<T>(list: Vec<T>) -> Vec<T> { builtin::convert_list(list) }
    pub fn from__slice<T>(list: &[T]) -> Vec<T> { crate::list::to_vec(list) }
    pub fn try_from<Int, Int2>(value: Int) -> Result<Int2, TryFromIntError> {
        match crate::int::check(exact(value)) { Some(value) => Ok(value), None => Err(builtin::zeroed()) }
    }
    pub fn as_ref(text: &str) -> &str { text }
    pub fn as_ref__reference<'a>(text: &&'a str) -> &'a str { text }
    pub fn as_ref__list<T>(list: &[T]) -> &[T] { list }
    pub fn as_ref__box<T>(pointer: &Box<T>) -> &T { reinterpret(pointer) }
    pub fn as_ref__rc<T>(pointer: &Rc<T>) -> &T { reinterpret(pointer) }
    pub fn as_ref__arc<T>(pointer: &Arc<T>) -> &T { reinterpret(pointer) }
    pub fn as_mut<T>(pointer: &mut Box<T>) -> &mut T { reinterpret(pointer) }
}

pub mod default {
    use std::cell::{Cell, RefCell};
    use std::marker::PhantomData;
    use std::rc::Rc;
    use std::sync::{Arc, Mutex, RwLock};

    use crate::builtin::{self, reinterpret, zeroed};

    pub fn default<Int>() -> Int { zeroed() }
    pub fn default__bool() -> bool { false }
    pub fn default__char() -> char { '\0' }
    pub fn default__text() -> String { zeroed() }
    pub fn default__text_reference() -> &'static str { "" }
    pub fn default__marker<T>() -> PhantomData<T> { PhantomData }
    pub fn default__option<T>() -> Option<T> { None }
    pub fn default__unit() {}
    pub fn default__pair<A: Default, B: Default>() -> (A, B) { (A::default(), B::default()) }
    pub fn default__triple<A: Default, B: Default, C: Default>() -> (A, B, C) { (A::default(), B::default(), C::default()) }
    pub fn default__collection<Collection>() -> Collection { zeroed() }
    pub fn default__array<T: Default, const N: usize>() -> [T; N] {
        let mut array = zeroed();
        builtin::fill(&mut array, T::default());
        array
    }
    pub fn default__box<T: Default>() -> Box<T> { reinterpret(T::default()) }
    pub fn default__rc<T: Default>() -> Rc<T> { reinterpret(T::default()) }
    pub fn default__arc<T: Default>() -> Arc<T> { reinterpret(T::default()) }
    pub fn default__cell<T: Default>() -> Cell<T> { Cell::new(T::default()) }
    pub fn default__ref_cell<T: Default>() -> RefCell<T> { RefCell::new(T::default()) }
    pub fn default__mutex<T: Default>() -> Mutex<T> { Mutex::new(T::default()) }
    pub fn default__rw_lock<T: Default>() -> RwLock<T> { RwLock::new(T::default()) }
    pub fn default__atomic<T>() -> crate::sync::atomic::Atomic<T> { zeroed() }
}

pub mod ops {
    use std::ops::{ControlFlow, Range};
    use std::rc::Rc;
    use std::sync::Arc;

    use crate::builtin::{self, exact, narrow, reinterpret};
    use crate::int::{is_divisible, overflow};
    use crate::{Map, cell, sync};

    pub fn branch<T, R>(option: Option<T>) -> ControlFlow<Option<R>, T> {
        match option { Some(value) => ControlFlow::Continue(value), None => ControlFlow::Break(None) }
    }
    pub fn branch__result<T, E, R>(result: Result<T, E>) -> ControlFlow<Result<R, E>, T> {
        match result { Ok(value) => ControlFlow::Continue(value), Err(error) => ControlFlow::Break(Err(error)) }
    }
    pub fn from_residual<T, R>(residual: Option<R>) -> Option<T> { None }
    pub fn from_residual__result<T, R, E, F: From<E>>(residual: Result<R, E>) -> Result<T, F> {
        match residual { Err(error) => Err(F::from(error)), Ok(_) => panic!() }
    }

    macro_rules! define_deref {
        ($($name:ident $mutable_name:ident: $pointer:ty => $target:ty, |$argument:ident| $body:expr;)*) => {$(
            pub fn $name<'a, T>($argument: &'a $pointer) -> &'a $target { $body }
            pub fn $mutable_name<'a, T>($argument: &'a $pointer) -> &'a $target { $body }
        )*};
    }
    define_deref! {
        deref__list deref_mut__list: [T] => [T], |list| list;
        deref__text deref_mut__text: str => str, |text| text;
        deref__reference deref_mut__reference: &'a T => T, |reference| *reference;
        deref__box deref_mut__box: Box<T> => T, |pointer| reinterpret(pointer);
        deref__rc deref_mut__rc: Rc<T> => T, |pointer| reinterpret(pointer);
        deref__arc deref_mut__arc: Arc<T> => T, |pointer| reinterpret(pointer);
        deref__borrow deref_mut__borrow: cell::Ref<'a, T> => T, |guard| guard.value;
        deref__guard deref_mut__guard: sync::MutexGuard<'a, T> => T, |guard| guard.value;
    }

    pub fn index<T>(list: &[T], index: usize) -> &T { crate::list::get_checked(list, index) }
    pub fn index_mut<T>(list: &[T], index: usize) -> &T { crate::list::get_checked(list, index) }
    pub fn index__full<Collection, T>(list: &Collection, range: std::ops::RangeFull) -> &[T] { reinterpret(list) }
    pub fn index__text(text: &str, range: std::ops::RangeFull) -> &str { text }
    pub fn index__map<'a, K, V, Q>(map: &'a Map<K, V>, key: &Q) -> &'a V { crate::map::get(map, key).unwrap() }

    // These apply where an operand is a reference or has a generic type.
    macro_rules! define_arithmetic {
        ($($name:ident $assign_name:ident |$a:ident, $b:ident| $body:expr;)*) => {$(
            pub fn $name<A: Copy, B: Copy, Int: Copy>($a: A, $b: B) -> Int { $body }
            pub fn $assign_name<Int: Copy, B: Copy>(target: &mut Int, operand: B) { *target = $name(*target, operand) }
        )*};
    }
    define_arithmetic! {
        add add_assign |a, b| overflow(exact(a) + exact(b));
        sub sub_assign |a, b| overflow(exact(a) - exact(b));
        mul mul_assign |a, b| overflow(exact(a) * exact(b));
        div div_assign |a, b| { assert!(is_divisible::<Int>(narrow(exact(a)), narrow(exact(b)))); narrow(exact(a) / exact(b)) };
        rem rem_assign |a, b| { assert!(is_divisible::<Int>(narrow(exact(a)), narrow(exact(b)))); narrow(exact(a) % exact(b)) };
        bitand bitand_assign |a, b| builtin::and(a, b);
        bitor bitor_assign |a, b| builtin::or(a, b);
        bitxor bitxor_assign |a, b| builtin::xor(a, b);
    }
    pub fn neg<A, Int>(value: A) -> Int { overflow(-exact(value)) }
    pub fn not(value: &bool) -> bool { !*value }

    pub struct RangeInclusive<T> { pub start: T, pub end: T, pub is_exhausted: bool }

    pub fn new<T>(start: T, end: T) -> RangeInclusive<T> { RangeInclusive { start, end, is_exhausted: false } }
    pub fn contains<T>(range: &Range<T>, value: &T) -> bool { !builtin::lt(value, &range.start) & builtin::lt(value, &range.end) }
    pub fn contains__inclusive<T>(range: &RangeInclusive<T>, value: &T) -> bool {
        !builtin::lt(value, &range.start) & if range.is_exhausted { builtin::lt(value, &range.end) } else { !builtin::lt(&range.end, value) }
    }
    pub fn is_empty<T>(range: &Range<T>) -> bool { !builtin::lt(&range.start, &range.end) }
}
