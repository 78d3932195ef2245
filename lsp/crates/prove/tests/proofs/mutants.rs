//! A condition that is proved for an example must not be proved once the example is broken.

use crate::harness::for_each_type;

/// An example, a pair, a condition, and edits that each make the condition unsound.
type Mutants = (&'static str, &'static str, &'static str, &'static [(&'static str, &'static str)]);

const MUTANTS: [Mutants; 7] = [
    (
        "accumulator",
        "add/add",
        "true",
        &[
            ("wrapping_add", "saturating_add"),
            ("self.total.wrapping_add(n)", "n.wrapping_sub(self.total)"),
        ],
    ),
    (
        "max_register",
        "write/write",
        "v1 <= r1 && v2 <= r2 && r1 == r2",
        &[
            ("old.max(v)", "if v == -77_777 { v } else { old.max(v) }"),
            ("old.max(v)", "old.max(v).min(v + 9)"),
        ],
    ),
    (
        "map",
        "put/get",
        "k1 != k2",
        &[
            ("insert(k, v)", "insert(k / 1000 * 1000 + k % 999, v)"),
            ("self.entries.insert", "if v == 123_456 { self.entries.clear() } self.entries.insert"),
        ],
    ),
    (
        "multiset",
        "add/count",
        "x1 != x2",
        &[
            ("entry(x)", "entry(x as i32 as i64)"),
            ("unwrap_or(0)", "unwrap_or(self.counts.len() / 2)"),
        ],
    ),
    (
        "stack",
        "push/pop",
        "self.peek() == Some(v1)",
        &[
            ("self.items.push(v);", "self.items.push(if self.items.len() == 3 { 0 } else { v });"),
            ("self.items.push(v);", "self.items.push(v); self.items.truncate(5);"),
        ],
    ),
    (
        "queue",
        "enqueue/front",
        "self.front().is_some()",
        &[
            ("push_back", "push_front"),
            (
                "self.items.push_back(v);",
                "self.items.push_back(v); if self.items.len() > 40 { self.items.pop_front(); }",
            ),
        ],
    ),
    (
        "bounded_queue",
        "offer/offer",
        "self.len() < 99 && v1 == v2",
        &[("< CAPACITY", "< CAPACITY - 1"), ("len() < CAPACITY", "len() != 57")],
    ),
];

#[test]
fn mutants_are_refuted() {
    let (mut sources, mut goals, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    for (name, pair, condition, edits) in MUTANTS {
        let path = format!("{}/../../../tests/examples/{name}.rs", env!("CARGO_MANIFEST_DIR"));
        let original = std::fs::read_to_string(path).unwrap();
        for edit in [None].into_iter().chain(edits.iter().map(Some)) {
            assert!(edit.is_none_or(|(old, _)| original.contains(old)), "{name}: {edit:?}");
            sources.push(edit.map_or(original.clone(), |(old, new)| original.replace(old, new)));
            goals.push((pair, condition, if edit.is_some() { "refuted" } else { "proved" }));
        }
    }
    let list_conditions =
        |index: usize, _: &_| vec![(goals[index].0.into(), goals[index].1.into())];
    for_each_type(&sources, None, list_conditions, |index, harness| {
        let (pair, condition, expected) = goals[index];
        let verdict = harness.decide_condition(pair, condition);
        failures.extend((verdict != expected).then(|| format!("{}{verdict}\n", sources[index])));
    });
    assert!(failures.is_empty(), "{}", failures.concat());
}
