//! Small types in varied, idiomatic Rust, each with conditions that must be proved.

use crate::harness::for_each_type;

/// A type, a pair and its condition.
type Goal = (&'static str, &'static str, &'static str);

fn check(source: &str, goals: &[Goal]) {
    let (mut failures, mut goal_count) = (Vec::new(), 0);
    let list_conditions = |_, subject: &subject::table::Subject| {
        let goals = goals.iter().filter(|goal| goal.0 == subject.name);
        goals.map(|&(_, pair, condition)| (pair.into(), condition.into())).collect()
    };
    for_each_type(&[source.into()], None, list_conditions, |_, harness| {
        for (name, pair, condition) in goals.iter().filter(|goal| goal.0 == harness.subject.name) {
            let verdict = harness.decide_condition(pair, condition);
            failures.extend(
                (verdict != "proved").then(|| format!("{name} {pair} when {condition}: {verdict}")),
            );
            goal_count += 1;
        }
    });
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert_eq!(goal_count, goals.len());
}

#[test]
fn registers() {
    check(
        include_str!("../subjects/registers.rs"),
        &[
            ("LastWriterWins", "set/get", "!r1"),
            (
                "LastWriterWins",
                "set/set",
                "!r1 && !r2 && time1 == time2 && node1 == node2 && value1 == value2",
            ),
            ("CompareAndSwap", "exchange/exchange", "r1.is_err() && r2.is_err()"),
            ("CompareAndSwap", "swap/load", "r1 == new1"),
            ("WriteOnce", "set/set", "self.get().is_some() || value1 == value2"),
            ("WriteOnce", "take_if_equal/get", "r1.is_none()"),
            ("Extremes", "record/record", "true"),
            ("Extremes", "record/spread", "self.covers(x1)"),
            ("Siren", "raise/raise", "true"),
            ("Siren", "raise/reset", "matches!(level1, Level::Quiet)"),
            ("Flags", "set/set", "true"),
            ("Flags", "toggle/toggle", "true"),
            ("Flags", "set/test", "self.test(bit2)"),
        ],
    );
}

#[test]
fn counters_and_accounts() {
    check(
        include_str!("../subjects/counters.rs"),
        &[
            ("Bounded", "increment/is_full", "self.room() != 1"),
            ("Bounded", "increment/decrement", "!self.is_full() && self.room() != 50"),
            ("UpDown", "add/add", "true"),
            ("UpDown", "merge/merge", "true"),
            ("PerReplica", "bump/bump", "true"),
            ("PerReplica", "merge/merge", "true"),
            ("GrowOnly", "increment/increment", "true"),
            ("Account", "deposit/deposit", "r1.is_ok() && r2.is_ok()"),
            ("Account", "withdraw/balance", "r1.is_err() || amount1 == 0"),
            ("Bank", "open/pay", "name1 != name2 || !r1"),
            ("Bank", "pay/pay", "name1 != name2 || (r1.is_ok() && r2.is_ok())"),
            ("Semaphore", "acquire/permits", "true"),
            ("Semaphore", "release/permits", "true"),
            ("Clock", "advance/advance", "true"),
            ("Clock", "advance/hour", "minutes1 == 0"),
        ],
    );
}

#[test]
fn collections_and_loops() {
    check(
        include_str!("../subjects/collections.rs"),
        &[
            ("TwoPhase", "add/remove", "x1 != x2 || self.contains(x1)"),
            ("TwoPhase", "remove/len", "!r1"),
            ("Graveyard", "insert/delete", "true"),
            ("Graveyard", "delete/contains", "x1 != x2"),
            ("Tombstones", "put/delete", "key1 != key2"),
            // Both hold only because no count is ever zero.
            ("Bag", "add/contains", "x1 != x2 || self.count(x1) != 0"),
            ("Bag", "remove/count", "x1 != x2 || !self.contains(x1) || self.count(x1) == 0"),
            ("Edges", "link/link", "from1 != from2 || to1 != to2"),
            ("Edges", "link/degree", "from1 != from2 || !r1"),
            ("Window", "push/push", "item1 == item2 && r1 == r2"),
            ("Ring", "push/pop", "self.len() != 0 && self.len() != 4"),
            ("Stepper", "walk/has_arrived", "self.has_arrived()"),
            ("Stepper", "walk/walk", "true"),
            ("Ticker", "tick/tick", "true"),
            ("Ticker", "rewind/tick", "true"),
            ("Dial", "turn/turn", "true"),
        ],
    );
}

#[test]
fn invariants_are_found_over_the_fields() {
    let mut found = Vec::new();
    for_each_type(
        &[include_str!("../subjects/counters.rs").into()],
        Some("Semaphore"),
        |_, _| Vec::new(),
        |_, harness| {
            let prover = harness.prover.as_ref().unwrap();
            found = prover.list_field_invariants();
            assert!(prover.prove_invariant("permits() > 0"));
            assert!(!prover.prove_invariant("permits() < 1_000_000"));
        },
    );
    assert_eq!(found, ["self.permits >= 1", "self.permits == self.free + self.held"]);
}
