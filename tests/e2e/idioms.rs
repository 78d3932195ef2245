//! Ways of writing a type that published crates have, and that a simpler reading gets wrong.

mod method_table;

use serde_json::Value;

use crate::client::{Workspace, string};
use crate::learning::{check_generated_code, learn, pair};

/// Returns the report on `T`, once its formulas have compiled and its witnesses have passed.
fn learn_type(source: &str) -> Value {
    let workspace = Workspace::new();
    let mut reports = learn(&workspace, &workspace.write("idiom.rs", source), &["--type", "T"]);
    check_generated_code(&workspace, source, &reports);
    reports.remove(0)
}

fn get_condition(report: &Value, first: &str, second: &str) -> String {
    string(&pair(report, first, second)["condition"])
}

#[test]
fn every_constructor_builds_states_or_is_named_as_a_gap() {
    let bounded = learn_type(
        "use std::{collections::BTreeSet, num::NonZeroUsize};
         pub struct T(usize, BTreeSet<u32>);
         impl T {
             pub fn new(limit: NonZeroUsize) -> T { T(limit.get(), BTreeSet::new()) }
             pub fn unbounded() -> T { T(usize::MAX, BTreeSet::new()) }
             pub fn open(_: std::fs::File) -> T { T::unbounded() }
             pub fn add(&mut self, x: u32) { if self.1.len() < self.0 { self.1.insert(x); } }
             pub fn has(&self, x: u32) -> bool { self.1.contains(&x) }
         }",
    );
    assert_eq!(get_condition(&bounded, "add", "add"), "x1 == x2");
    assert!(string(&bounded["gaps"][0]).starts_with("the constructor `open` takes"), "{bounded}");

    // From the default alone, no call with a negative time would ever have an effect.
    let open = learn_type(
        "#[derive(Default)] pub struct T { pub value: u8, pub time: i64 }
         impl T {
             pub fn set(&mut self, v: u8, t: i64) { if self.time < t { *self = T { value: v, time: t } } }
         }",
    );
    assert_eq!(get_condition(&open, "set", "set"), "t1 != t2 || v1 == v2");
}

#[test]
fn methods_that_macros_generate_are_called() {
    let forwarded = learn_type(
        "#[derive(Default)] pub struct T(Vec<u8>);
         macro_rules! forward { ($(pub fn $f:ident(&mut self $(, $a:ident: $t:ty)*) $(-> $r:ty)?;)*) =>
             { $(pub fn $f(&mut self $(, $a: $t)*) $(-> $r)? { self.0.$f($($a),*) })* } }
         impl T { forward! { pub fn push(&mut self, x: u8); pub fn pop(&mut self) -> Option<u8>; } }",
    );
    assert_eq!(get_condition(&forwarded, "push", "push"), "x1 == x2");
    assert_eq!(get_condition(&forwarded, "pop", "pop"), "r1 == r2");

    let iterated = learn_type(
        "#[derive(Default)] pub struct T(Vec<u8>);
         pub struct Iter<'a>(std::slice::Iter<'a, u8>);
         macro_rules! iterator { ($n:ident) => { impl Iterator for $n<'_> {
             type Item = u8; fn next(&mut self) -> Option<u8> { self.0.next().copied() } } } }
         iterator!(Iter);
         impl T {
             pub fn push(&mut self, x: u8) { self.0.push(x) }
             pub fn len(&self) -> usize { self.0.len() }
             pub fn iter(&self) -> Iter<'_> { Iter(self.0.iter()) }
         }",
    );
    assert_eq!(get_condition(&iterated, "push", "push"), "x1 == x2");

    let hidden = learn_type(
        "#[derive(Debug, Default)] pub struct T(u8);
         macro_rules! getter { ($n:ident) => { pub fn $n(&self) -> u8 { self.0 } } }
         impl T {
             getter!(get);
             pub fn set(&mut self, x: u8) { self.0 = x }
             pub fn is_ready(&self) -> bool { true }
         }",
    );
    assert_eq!(get_condition(&hidden, "set", "set"), "x1 == x2");
}

#[test]
fn only_the_chosen_branch_of_a_cfg_if_has_methods() {
    let report = learn_type(
        "#[derive(Default)] pub struct T(u8);
         macro_rules! cfg_if { (if #[$a:meta] { $($x:item)* } else if #[$b:meta] { $($y:item)* } else { $($z:item)* }) => { $($y)* } }
         impl T { cfg_if! {
             if #[cfg(feature = \"raw\")] { pub fn raw(&self) -> u8 { 1 } }
             else if #[cfg(not(test))] { pub fn get(&self) -> u8 { self.0 } pub fn set(&mut self, x: u8) { self.0 = x } }
             else { pub fn other(&self) -> u8 { 2 } }
         } }",
    );
    assert_eq!(report["methods"], serde_json::json!(["get", "set"]));
    assert_eq!(report["skipped"], serde_json::json!([]));
}

#[test]
fn a_handle_is_extracted_from_a_struct_and_passed_to_its_own_object() {
    let arena = learn_type(
        "use std::sync::atomic::{AtomicU32, Ordering};
         static ARENAS: AtomicU32 = AtomicU32::new(0);
         #[derive(Clone, Copy)] pub struct Id(usize, u32);
         impl std::fmt::Debug for Id {
             fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result { self.0.fmt(f) }
         }
         #[derive(Debug)] pub struct Made { pub id: Id }
         pub struct T(Vec<u8>, u32);
         impl T {
             pub fn new() -> T { T(vec![], ARENAS.fetch_add(1, Ordering::SeqCst)) }
             pub fn add(&mut self) -> Made { self.0.push(0); Made { id: Id(self.0.len() - 1, self.1) } }
             pub fn set(&mut self, id: Id, v: u8) { assert_eq!(id.1, self.1); self.0[id.0] = v }
             pub fn get(&self, id: Id) -> Option<u8> { (id.1 == self.1).then(|| self.0[id.0]) }
         }",
    );
    assert_eq!(get_condition(&arena, "get", "get"), "true");
    assert_eq!(get_condition(&arena, "set", "set"), "v1 == v2");
}

#[test]
fn an_entry_is_observed_through_its_readers_and_a_lone_variant_through_a_pattern() {
    let map = learn_type(
        "pub struct T([u8; 256]);
         #[derive(Clone, Debug, PartialEq)] pub enum Op { Put { k: u8, v: u8 } }
         pub struct Entry<'a>(&'a mut u8);
         impl Entry<'_> { pub fn get(&self) -> &u8 { self.0 } }
         impl T {
             pub fn new() -> T { T([0; 256]) }
             pub fn apply(&mut self, Op::Put { k, v }: Op) { self.0[usize::from(k)] = v }
             pub fn entry(&mut self, k: u8) -> Entry<'_> { Entry(&mut self.0[usize::from(k)]) }
         }",
    );
    assert_eq!(
        get_condition(&map, "apply", "entry"),
        "!matches!(arg1, Op::Put { k: x, v: _ } if x == k2)"
    );
}

#[test]
fn keys_collide_and_generic_values_are_only_compared_as_their_bounds_allow() {
    let table = learn_type(
        "#[derive(Default)] pub struct T([Vec<u32>; 16]);
         impl T {
             pub fn add(&mut self, k: u32) { self.remove(k); self.0[(k & 15) as usize].push(k) }
             pub fn remove(&mut self, k: u32) {
                 let bucket = &mut self.0[(k & 15) as usize];
                 bucket.iter().position(|&other| other == k).map(|index| bucket.swap_remove(index));
             }
             pub fn keys(&self) -> Vec<u32> { self.0.concat() }
         }",
    );
    assert!(!get_condition(&table, "remove", "remove").contains("k1 != k2"), "{table}");

    let slots = learn_type(
        "pub struct T<V>([Option<V>; 2]);
         impl<V> T<V> {
             pub fn new() -> Self { T([None, None]) }
             pub fn push(&mut self, v: V) -> Option<V> { self.0.swap(0, 1); self.0[0].replace(v) }
             pub fn take(&mut self) -> Option<V> { self.0[1].take() }
         }",
    );
    let formulas =
        ["condition", "precondition"].map(|it| string(&pair(&slots, "push", "take")[it]));
    assert!(!formulas.concat().contains(['<', '>', '0']), "{formulas:?}");

    let counted = learn_type(
        "type Count = u32;
         #[derive(Default)] pub struct T<V>(Count, Option<V>);
         impl<V> T<V> {
             pub fn add(&mut self, n: Count) { self.0 = self.0.wrapping_add(n) }
             pub fn get(&self) -> Count { self.0 }
         }",
    );
    assert_eq!(get_condition(&counted, "add", "get"), "n1 == 0");
}

#[test]
fn a_precondition_can_name_the_last_item() {
    let slots = learn_type(
        "#[derive(Default)] pub struct T(Vec<bool>);
         impl T {
             pub fn insert(&mut self) -> usize { self.0.push(true); self.len() }
             pub fn remove(&mut self, key: usize) { assert!(std::mem::take(&mut self.0[key])) }
             pub fn len(&self) -> usize { self.0.iter().filter(|used| **used).count() }
             pub fn is_empty(&self) -> bool { self.len() == 0 }
         }",
    );
    assert_eq!(pair(&slots, "remove", "is_empty")["precondition"], "self.len() != 1");
}

#[test]
fn a_second_object_is_sometimes_similar_to_the_first() {
    let log = learn_type(
        "#[derive(Default)] pub struct T(Vec<u32>);
         impl T {
             pub fn push(&mut self, x: u32) { self.0.push(x) }
             pub fn mirrors(&self, other: &T) -> bool {
                 self.0.iter().collect::<std::collections::BTreeSet<_>>().len() > 3 && self.0 == other.0
             }
         }",
    );
    assert_eq!(get_condition(&log, "push", "mirrors"), "false");
}
