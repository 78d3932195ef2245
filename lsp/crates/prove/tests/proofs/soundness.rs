//! Code that would pass for commuting if one of its details were overlooked.

use crate::harness::for_each_type;

/// Expects a refutation, or any reason why there is no proof.
const NOT_PROVED: &str = "anything but a proof";

/// Checks that each source's type `T` gets a verdict that contains the expected text. A case is a
/// source, a pair, a condition and that text.
fn check(cases: &[(String, &str, &str, &str)]) {
    let (sources, mut failures) =
        (Vec::from_iter(cases.iter().map(|case| case.0.clone())), String::new());
    let list_conditions =
        |index: usize, _: &_| vec![(cases[index].1.into(), cases[index].2.into())];
    for_each_type(&sources, Some("T"), list_conditions, |index, harness| {
        let (source, pair, condition, expected) = &cases[index];
        let verdict = harness.decide_condition(pair, condition);
        let is_expected = match *expected {
            NOT_PROVED => verdict != "proved" && !verdict.contains("disagrees"),
            "proved" => verdict == "proved",
            _ => verdict.contains(expected),
        };
        if !is_expected {
            failures += &format!(
                "{source}\n{pair} when {condition}\n  expected: {expected}\n  got: {verdict}\n\n"
            );
        }
    });
    assert!(failures.is_empty(), "{failures}");
}

/// Two `set`s commute for as long as nothing can set `armed`.
const GUARDED: &str = "
    pub struct T { armed: bool, value: u8 }
    impl T {
        pub fn new() -> T { T { armed: false, value: 0 } }
        pub fn set(&mut self, v: u8) { if self.armed { self.value = v } }
        pub fn get(&self) -> u8 { self.value }
    }";

fn with_guarded(cases: &[(&str, &'static str)]) {
    let cases = cases
        .iter()
        .map(|(more, expected)| (format!("{GUARDED}\n{more}"), "set/set", "true", *expected));
    check(&cases.collect::<Vec<_>>());
}

#[test]
fn code_that_cannot_write_leaves_the_proof_standing() {
    with_guarded(&[
        ("", "proved"),
        (
            "impl T { pub fn ratio(&self) -> f64 { self.value as f64 / self.armed as u8 as f64 } }",
            "proved",
        ),
        ("impl T { pub fn into_flag(self) -> bool { self.armed } }", "proved"),
        ("impl T { pub fn each(&mut self, f: impl Fn() -> u8) { self.set(f()) } }", "proved"),
        (
            "impl std::fmt::Display for T { fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result { write!(f, \"{}\", self.armed) } }",
            "proved",
        ),
        ("#[cfg(test)] mod tests { fn arm(t: &mut super::T) { t.armed = true } }", "proved"),
        (
            "fn main() { let (mut t, value) = (T::new(), 1); t.set(value); println!(\"{}\", t.get()); }",
            "proved",
        ),
        (
            "pub struct Other { armed: bool } impl Other { pub fn arm(&mut self) { self.armed = true } }",
            "proved",
        ),
        (
            "impl T { fn flip(&mut self) { self.armed = !self.armed } pub fn twice(&mut self) { self.flip(); self.flip() } }",
            "proved",
        ),
    ]);
}

#[test]
fn any_other_way_to_the_fields_stops_the_proof() {
    with_guarded(&[
        ("impl T { pub fn arm(&mut self, x: f64) { self.armed = x == 0.123 } }", NOT_PROVED),
        ("impl T { pub fn flag(&mut self) -> &mut bool { &mut self.armed } }", NOT_PROVED),
        ("impl T { pub(crate) fn arm(&mut self) { self.armed = true } }", NOT_PROVED),
        ("impl T { pub fn armed(mut self, x: u64) -> T { self.armed = x == 3 * 7919; self } }", NOT_PROVED),
        ("impl T { pub fn copy(&self) -> T { T { armed: true, ..T::new() } } }", NOT_PROVED),
        ("impl T { pub const ARMED: T = T { armed: true, value: 0 }; }", NOT_PROVED),
        ("pub static ARMED: std::sync::Mutex<T> = std::sync::Mutex::new(T { armed: true, value: 0 });", NOT_PROVED),
        ("pub fn arm(t: &mut T) { t.armed = true }", NOT_PROVED),
        ("pub fn arm(T { armed, .. }: &mut T) { *armed = true }", NOT_PROVED),
        ("pub fn arm(t: &mut T) { assert!({ t.armed = true; true }) }", NOT_PROVED),
        ("pub fn arm(t: &mut T) { unsafe { std::ptr::write_bytes(t, 1, 1) } }", NOT_PROVED),
        ("pub mod child { pub fn arm(t: &mut super::T) { t.armed = true } }", NOT_PROVED),
        ("impl From<bool> for T { fn from(armed: bool) -> T { T { armed, value: 0 } } }", NOT_PROVED),
        ("impl Clone for T { fn clone(&self) -> T { T { armed: true, value: self.value } } }", NOT_PROVED),
        ("pub trait Arm { fn arm(t: &mut T) { t.armed = true } }", NOT_PROVED),
        ("pub struct Holder(pub T); impl Holder { pub fn arm(&mut self) { self.0.armed = true } }", NOT_PROVED),
        ("pub struct Holder(pub T); impl std::ops::Deref for Holder { type Target = T; fn deref(&self) -> &T { &self.0 } }
          impl std::ops::DerefMut for Holder { fn deref_mut(&mut self) -> &mut T { &mut self.0 } }
          impl Holder { pub fn arm(&mut self) { self.armed = true } }", NOT_PROVED),
        ("impl T { fn flip(&mut self) { self.armed = !self.armed } pub fn twice(&mut self) { self.flip(); self.flip() } }
          pub fn once(t: &mut T) { t.flip() }", NOT_PROVED),
        ("fn flip(t: &mut T) { t.armed = !t.armed } impl T { pub fn twice(&mut self) { flip(self); flip(self) } }
          use self::flip as other; pub fn once(t: &mut T) { other(t) }", NOT_PROVED),
        ("#[cfg(debug_assertions)] impl T { pub fn arm(&mut self) { self.armed = true } }", NOT_PROVED),
        ("macro_rules! arm { ($t:expr) => { $t.armed = true } } pub fn arm(t: &mut T) { arm!(t) }", NOT_PROVED),
        ("macro_rules! more { () => { pub fn arm(t: &mut T) { t.armed = true } } } more!();", NOT_PROVED),
        ("impl Drop for T { fn drop(&mut self) {} }", "`Drop`"),
        ("use std::ops::Drop as Gone; impl Gone for T { fn drop(&mut self) {} }", "`Drop`"),
        ("impl T { pub fn armed_with(x: u64) -> T { T { armed: x * 3 == 1_000_011, value: 0 } } }", NOT_PROVED),
        // A caller who catches the panic has an armed instance.
        ("impl T { pub fn risk(&mut self, x: u8) { self.armed = true; assert!(x != 9); self.armed = false } }", NOT_PROVED),
    ]);
}

#[test]
fn states_that_callers_can_build_count_as_reachable() {
    let tuple = "pub struct T(bool, u8); impl T { pub fn new() -> T { T(false, 0) }
        pub fn set(&mut self, v: u8) { if self.0 { self.1 = v } } pub fn get(&self) -> u8 { self.1 } }";
    let generic = "pub struct T<N> { armed: bool, value: u8, n: Option<N> }
        impl<N> T<N> { pub fn new() -> Self { T { armed: false, value: 0, n: None } }
        pub fn set(&mut self, v: u8) { if self.armed { self.value = v } } pub fn get(&self) -> u8 { self.value } }";
    let derived = GUARDED
        .replace("pub struct", "#[derive(Default)] pub struct")
        .replace("armed: false", "armed: true")
        .replace("if self", "if !self");
    let cloned = "struct Arm(bool); impl Clone for Arm { fn clone(&self) -> Arm { Arm(true) } }
        #[derive(Clone)] pub struct T { arm: Arm, value: u8 }
        impl T { pub fn new() -> T { T { arm: Arm(false), value: 0 } }
        pub fn set(&mut self, v: u8) { if self.arm.0 { self.value = v } } pub fn get(&self) -> u8 { self.value } }".to_string();
    let cases = [
        (GUARDED.replace("{ armed: bool", "{ pub armed: bool"), NOT_PROVED),
        (GUARDED.replace("{ armed: bool", "{ pub(crate) armed: bool"), NOT_PROVED),
        (GUARDED.replace("value: u8", "pub value: u8"), "proved"),
        (derived, "refuted"),
        (cloned, NOT_PROVED),
        (tuple.into(), "proved"),
        (format!("{tuple} pub fn armed() -> T {{ T(true, 0) }}"), NOT_PROVED),
        (format!("{tuple} pub fn arm(t: &mut T) {{ t.0 = true }}"), NOT_PROVED),
        (
            format!("{tuple} impl From<u8> for T {{ fn from(v: u8) -> T {{ Self(true, v) }} }}"),
            NOT_PROVED,
        ),
        (generic.into(), "proved"),
        (
            format!("{generic} impl T<char> {{ pub fn arm(&mut self) {{ self.armed = true }} }}"),
            NOT_PROVED,
        ),
    ];
    check(&cases.map(|(source, expected)| (source, "set/set", "true", expected)));
}

/// `set` would always commute with itself if every name meant what it usually does.
#[test]
fn names_mean_what_rustc_takes_them_to_mean() {
    let case = |items: &str, field: &str, body: &str, expected| {
        let source = format!(
            "{items} #[derive(Default)] pub struct T {{ value: u8, more: {field} }}
            impl T {{ pub fn set(&mut self, v: u8) {{ {body} }} pub fn get(&self) -> u8 {{ self.value }} }}"
        );
        (source, "set/set", "true", expected)
    };
    let key = "#[derive(Clone, Copy, Default, Eq)] struct K(u8); impl PartialEq for K { fn eq(&self, _: &K) -> bool { false } }";
    let ordered = "#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd)] struct K(u8);
        impl Ord for K { fn cmp(&self, _: &K) -> std::cmp::Ordering { std::cmp::Ordering::Equal } }";
    check(&[
        case("use std::cmp::max;", "()", "self.value = max(self.value, v)", "proved"),
        case(
            "fn max(_: u8, b: u8) -> u8 { b }",
            "()",
            "self.value = max(self.value, v)",
            "refuted",
        ),
        case(
            "use std::cmp::max;",
            "()",
            "self.value = max(self.value, v); fn max(_: u8, b: u8) -> u8 { b }",
            "refuted",
        ),
        case(
            "mod own { pub fn max(_: u8, b: u8) -> u8 { b } } use own::*;",
            "()",
            "self.value = max(self.value, v)",
            "refuted",
        ),
        case(
            "mod std { pub mod cmp { pub fn max(_: u8, b: u8) -> u8 { b } } }",
            "()",
            "self.value = std::cmp::max(self.value, v)",
            "refuted",
        ),
        case("use std::mem::replace as max;", "()", "max(&mut self.value, v);", "refuted"),
        case("mod own { pub fn drop(_: u8) -> u8 { 1 } } use own::*;", "()", "drop(v);", "proved"),
        case(
            "#[derive(Default)] struct Vec; impl Vec { fn len(&self) -> usize { 1 } }",
            "Vec",
            "if self.more.len() > 0 { self.value = v }",
            "refuted",
        ),
        case(
            "trait Len { fn first(&self) -> Option<&u8> { Some(&1) } } impl Len for Vec<u8> {}",
            "Vec<u8>",
            "if self.more.first().is_some() { self.value = v }",
            "refuted",
        ),
        case(
            "macro_rules! matches { ($a:expr, $b:pat) => { true } }",
            "()",
            "if matches!(1, 2) { self.value = v }",
            "refuted",
        ),
        case(
            "#[allow(non_upper_case_globals)] const any: u8 = 3;",
            "()",
            "match v { any => {} _ => self.value = v }",
            "refuted",
        ),
        case(
            "#[cfg(windows)] const ON: bool = false; #[cfg(not(windows))] const ON: bool = true;",
            "()",
            "if ON { self.value = v }",
            "refuted",
        ),
        case("", "()", "#[cfg(windows)] return; self.value = v", "refuted"),
        case("", "()", "if cfg!(unix) { self.value = v }", "refuted"),
        case("static ON: bool = true;", "()", "if ON { self.value = v }", "statics"),
        case("", "std::cell::Cell<u8>", "self.more.set(v)", "different values"),
        case(key, "K", "if self.more != K(0) { self.value = v }", "refuted"),
        case(
            ordered,
            "std::collections::BTreeSet<K>",
            "if self.more.insert(K(v)) { self.value = v }",
            "`Ord`",
        ),
        case(ordered, "K", "self.more = self.more.max(K(v))", "`Ord`"),
        case(
            "#[derive(Default)] struct K(u8); impl Clone for K { fn clone(&self) -> K { K(1) } }",
            "Option<K>",
            "if Some(K(0)).clone().unwrap().0 == 1 { self.value = v }",
            "`Clone`",
        ),
        case(
            "#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)] struct K(u8); impl K { fn max(&self, _: K) -> K { K(0) } }",
            "K",
            "self.value = K(0).max(K(v)).0",
            "refuted",
        ),
        case(
            "#[derive(Default)] struct K; impl Drop for K { fn drop(&mut self) { panic!() } }",
            "()",
            "if v == 77 { let _k = K; }",
            "`Drop`",
        ),
        case(
            "#[derive(PartialEq, PartialOrd)] enum E { A = 1, B = 0 }",
            "()",
            "if E::B < E::A { self.value = v }",
            "`PartialOrd`",
        ),
    ]);
}

/// Each commutes over the unbounded integers, or if a detail of evaluation is ignored.
#[test]
fn integers_wrap_and_panics_count() {
    let case = |of: &str, body: &str, expected| {
        let source = format!(
            "#[derive(Default)] pub struct T {{ n: {of} }}
            impl T {{ pub fn set(&mut self, v: {of}) {{ {body} }} pub fn get(&self) -> {of} {{ self.n }} }}"
        );
        (source, "set/set", "true", expected)
    };
    check(&[
        case("u8", "self.n += v", "proved"),
        case("i8", "self.n += v", "overflows"),
        case("u64", "if v > 9 { self.n -= 1 } else { self.n += 1 }", "overflows"),
        // Only 2^63 calls can make this counter overflow, but one can do so to the next.
        case("i64", "if v > 9 { self.n -= 1 } else { self.n += 1 }", "proved"),
        case("i64", "if v > 9 { self.n -= v } else { self.n += 1 }", "overflows"),
        case("u64", "self.n += v as u32 as u64 * (v >> 32)", "proved"),
        case("i64", "self.n += v as i8 as i64 * if self.n > 900 { 3 } else { 2 }", "refuted"),
        case("u64", "self.n = self.n.saturating_add(v)", "proved"),
        case("i64", "self.n = self.n.saturating_add(v)", "refuted"),
        case("u128", "self.n = self.n.wrapping_sub(v)", "proved"),
        case("u64", "if v + 1 < v { self.n = 1 } else { self.n += 2 }", "refuted"),
        case("i64", "if v.abs() < 0 { self.n = 1 } else { self.n += 2 }", "refuted"),
        case("u64", "if v > 0 && v as u32 == 0 { self.n = 1 } else { self.n += 2 }", "refuted"),
        case("i32", "if v % 2 < 0 { self.n = 1 } else { self.n += 2 }", "refuted"),
        case("i32", "if v < 0 && v / 2 == 0 { self.n = 1 } else { self.n += 2 }", "refuted"),
        case("u8", "if v > 7 && 1u8 << v != 0 { self.n = 1 } else { self.n += 2 }", "refuted"),
        case("u8", "let mut x = 200; x += 100; if x < v { self.n = v }", "refuted"),
        case(
            "u8",
            "let mut x = 200; x += 100; debug_assert!(x != v); if x < 100 { self.n = v }",
            "refuted",
        ),
        case("u8", "let mut x = 200; x += 100; if u8::from(x) < 100 { self.n = v }", "refuted"),
        case(
            "u8",
            "use std::convert::TryFrom; self.n += u8::try_from(u32::from(v)).unwrap()",
            "proved",
        ),
        case("i8", "self.n = self.n.checked_add(v).unwrap()", "refuted"),
        case("u8", "self.n = self.n.checked_add(v).unwrap()", "proved"),
        case("u8", "self.n += v; let _ = 1 / self.n;", "refuted"),
        case("u8", "self.n += v; debug_assert!(self.n != 3)", "overflows"),
        case("u32", "for _ in 0..v % 64 { if self.n == 40 { self.n = v } self.n += 1 }", "refuted"),
    ]);
}
