//! The model of the standard library. `build.rs` compiles it to MIR, which the symbolic executor
//! runs in place of the real functions. It is never linked.
//!
//! A call of `std::option::Option::map` goes to `option::map`, and a call of a trait's method goes
//! to the trait's module, so `Iterator::map` is `iter::map`. Overloads are told apart by a
//! `__suffix`, and the most specific signature is chosen; bounds are ignored. In a signature,
//!
//! - `&` also matches `&mut`, and `str` also matches `String`;
//! - `[T]` and `Vec<T>` match every list, `[T; N]` only arrays, `Map` both maps, and `Set` both sets;
//! - a parameter named `Int…`, `List…` or `Collection…` matches only such types.
//!
//! A struct stands for the type of the same name in the standard library. A `Box`, an `Rc` and an
//! `Arc` are represented by their contents. Arithmetic on `i128` is unbounded, and no such value
//! may be live from one iteration of a loop to the next. A call of a real method from here is
//! resolved to the model again.

#![feature(unboxed_closures, tuple_trait)]
#![allow(non_snake_case, dead_code, unused_variables, private_interfaces, private_bounds)]

pub mod builtin;
pub mod cell;
pub mod int;
pub mod iter;
pub mod list;
pub mod map;
pub mod option;
pub mod result;
pub mod set;
pub mod sync;

include!("traits.rs");

type Map<K, V> = std::collections::BTreeMap<K, V>;
type Set<K> = std::collections::BTreeSet<K>;

pub mod bool {
    pub fn then<T, F: FnOnce() -> T>(condition: bool, f: F) -> Option<T> { if condition { Some(f()) } else { None } }
    pub fn then_some<T>(condition: bool, value: T) -> Option<T> { if condition { Some(value) } else { None } }
}

pub mod mem {
    pub fn drop<T>(value: T) {}
    pub fn replace<T: Copy>(place: &mut T, value: T) -> T { let old = *place; *place = value; old }
    pub fn swap<T: Copy>(a: &mut T, b: &mut T) { *a = replace(b, *a) }
    pub fn take<T: Default>(place: &mut T) -> T { std::mem::replace(place, T::default()) }
}

/// A text is only copied and compared.
pub mod string {
    use crate::builtin;

    pub fn new() -> String { builtin::zeroed() }
    pub fn as_str(text: &str) -> &str { text }
    pub fn to_string(text: &str) -> String { builtin::clone(builtin::reinterpret(text)) }
    pub fn to_string__reference(text: &&str) -> String { to_string(text) }
    pub fn into_boxed_str(text: String) -> Box<str> { builtin::reinterpret(text) }
    pub fn is_empty(text: &str) -> bool { builtin::eq(text, "") }
    pub fn clear(text: &mut String) { *text = new() }
}

pub mod boxed {
    use std::mem::MaybeUninit;

    use crate::builtin;

    pub fn new<T>(value: T) -> Box<T> { builtin::reinterpret(value) }
    // `vec![a, b]` writes an array into an uninitialized box.
    pub fn new_uninit<T>() -> Box<MaybeUninit<T>> { builtin::uninitialized() }
    pub fn box_assume_init_into_vec_unsafe<T, A>(array: A) -> Vec<T> { builtin::convert_list(array) }
}

pub mod rc {
    pub fn new<T>(value: T) -> std::rc::Rc<T> { crate::builtin::reinterpret(value) }
}

pub mod vec {
    use crate::builtin;

    pub fn from_elem<T: Clone>(item: T, length: usize) -> Vec<T> {
        let mut list = builtin::zeroed();
        builtin::allocate(length);
        builtin::fill(&mut list, builtin::clone(&item));
        builtin::resize(&mut list, length);
        list
    }
}

pub mod intrinsics {
    pub fn unreachable() -> ! { panic!() }
}

pub mod hint {
    pub fn black_box<T>(value: T) -> T { value }
    pub fn must_use<T>(value: T) -> T { value }
}
