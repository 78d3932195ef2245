//! Cells, locks and loops over whole collections. Each condition is proved, and each mutant of the
//! code is refuted on the compiled code.

use crate::harness::for_each_type;

/// The fields and the methods of a type `T`, a pair, a condition, and edits that make it unsound.
type Example = (
    &'static str,
    &'static str,
    &'static str,
    &'static str,
    &'static [(&'static str, &'static str)],
);

const EXAMPLES: [Example; 9] = [
    (
        "counts: BTreeMap<u8, u8>",
        "pub fn put(&mut self, k: u8, n: u8) { let c = self.counts.entry(k).or_insert(0); *c = (*c).max(n) }
        pub fn merge(&mut self, other: &Self) { for (&k, &n) in &other.counts { self.put(k, n); } }
        pub fn get(&self, k: u8) -> Option<u8> { self.counts.get(&k).copied() }",
        "merge/merge",
        "true",
        &[("self.put(k, n);", "self.counts.insert(k, n);")],
    ),
    (
        "items: HashMap<u8, u8>",
        "pub fn put(&mut self, k: u8, n: u8) { self.items.insert(k, n); }
        pub fn prune(&mut self, limit: u8) { self.items.retain(|_, n| *n > limit) }
        pub fn get(&self, k: u8) -> Option<u8> { self.items.get(&k).copied() }
        pub fn len(&self) -> usize { self.items.len() }",
        "put/prune",
        "n1 > limit2",
        &[("|_, n| *n > limit", "|k, n| *n > limit && *k != 77"), ("*n > limit", "{ *n /= 2; true }")],
    ),
    (
        "items: HashSet<u8>",
        "pub fn add(&mut self, k: u8) { self.items.insert(k); }
        pub fn exceeds(&self, limit: u8) -> bool { self.items.iter().any(|k| *k > limit) }",
        "add/exceeds",
        "k1 <= limit2",
        &[("*k > limit", "*k >= limit")],
    ),
    (
        "items: BTreeSet<u8>",
        "pub fn add(&mut self, k: u8) { self.items.insert(k); }
        pub fn merge(&mut self, other: &Self) { self.items.extend(other.items.iter().copied()) }
        pub fn has(&self, k: u8) -> bool { self.items.contains(&k) }",
        "add/merge",
        "true",
        &[("self.items.extend(other.items.iter().copied())", "self.items.retain(|k| other.items.contains(k))")],
    ),
    (
        "inner: Arc<Mutex<HashMap<String, u8>>>",
        "pub fn put(&self, k: &str, n: u8) { let mut map = self.inner.lock().unwrap(); map.insert(k.into(), n); }
        pub fn get(&self, k: &str) -> Option<u8> { self.inner.lock().unwrap().get(k).copied() }",
        "put/get",
        "k1 != k2",
        &[("map.insert", "if n == 77 { map.clear() } map.insert")],
    ),
    (
        "value: RefCell<u8>, other: Cell<u8>",
        "pub fn set(&self, n: u8) { self.other.set(n) }
        pub fn get(&self) -> u8 { let guard = self.value.borrow_mut(); drop(guard); if self.other.get() == 7 { *self.value.borrow() } else { 0 } }",
        "set/get",
        "r2 == 0 && self.get() == 0",
        &[("drop(guard);", "")],
    ),
    (
        "count: AtomicU8, boxed: Box<u8>",
        "pub fn add(&mut self, n: u8) { self.count.fetch_add(n, Ordering::SeqCst); *self.boxed ^= n }
        pub fn get(&self) -> (u8, u8) { (self.count.load(Ordering::SeqCst), *self.boxed) }",
        "add/add",
        "true",
        &[("fetch_add", "swap"), ("^= n", "= n")],
    ),
    (
        "low: u8, high: u8",
        "pub fn add(&mut self, n: u8) { Some(n).inspect(|n| { self.low = self.low.max(*n); self.high |= n }); }
        pub fn get(&self) -> (u8, u8) { (self.low, self.high) }",
        "add/add",
        "true",
        &[("self.high |= n", "self.high = *n")],
    ),
    (
        "balances: HashMap<u8, u64>, supply: u64",
        "pub fn mint(&mut self, k: u8, n: u64) -> Option<()> { self.supply = self.supply.checked_add(n)?; *self.balances.entry(k).or_default() += n; Some(()) }
        pub fn burn(&mut self, k: u8, n: u64) -> Option<()> { let b = self.balances.get_mut(&k)?; *b = b.checked_sub(n)?; self.supply -= n; Some(()) }
        pub fn supply(&self) -> u64 { self.supply }
        pub fn get(&self, k: u8) -> Option<u64> { self.balances.get(&k).copied() }",
        "burn/burn",
        "r1.is_some() && r2.is_some()",
        &[("self.supply -= n;", "self.supply = self.supply / 2 + n;")],
    ),
];

#[test]
fn examples_are_proved_and_their_mutants_refuted() {
    let (mut sources, mut goals, mut failures) = (Vec::new(), Vec::new(), String::new());
    for (fields, methods, pair, condition, edits) in EXAMPLES {
        for edit in [None].into_iter().chain(edits.iter().map(Some)) {
            assert!(edit.is_none_or(|(old, _)| methods.contains(old)), "{edit:?}");
            let methods = edit.map_or(methods.into(), |(old, new)| methods.replace(old, new));
            sources.push(format!(
                "use std::{{cell::*, collections::*, sync::{{Arc, Mutex, atomic::*}}}};
                #[derive(Default)] pub struct T {{ {fields} }}\nimpl T {{ {methods} }}"
            ));
            goals.push((pair, condition, if edit.is_some() { "refuted" } else { "proved" }));
        }
    }
    let list_conditions =
        |index: usize, _: &_| vec![(goals[index].0.into(), goals[index].1.into())];
    for_each_type(&sources, Some("T"), list_conditions, |index, harness| {
        let (pair, condition, expected) = goals[index];
        let verdict = harness.decide_condition(pair, condition);
        if verdict != expected {
            failures += &format!("{}\n expected: {expected}\n got: {verdict}\n\n", sources[index]);
        }
    });
    assert!(failures.is_empty(), "{failures}");
}
