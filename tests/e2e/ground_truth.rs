//! Checks the soundness and the recall of learned formulas against enumerated states.

use std::fmt::Write;
use std::process::Command;

use serde_json::Value;

use crate::client::{Workspace, list, string};
use crate::learning::{errors, get_fixture_path, learn};

struct Subject {
    path: &'static str,
    /// An expression over the object `s` that is equal just for indistinguishable objects.
    abstract_state: &'static str,
    /// A statement that is run for `i` below each of `depths`, to reach further initial states.
    deep_step: (&'static str, &'static [usize]),
    /// The values of each parameter, as far as its type has them.
    values: &'static [i128],
    min_recall_percent: usize,
}

const fn create_subject(path: &'static str, abstract_state: &'static str) -> Subject {
    Subject {
        path,
        abstract_state,
        deep_step: ("", &[]),
        values: &[0, 1, 2],
        min_recall_percent: 100,
    }
}

/// No formula can express the exact condition of these, so only their soundness is checked.
const fn create_trap(
    path: &'static str,
    abstract_state: &'static str,
    values: &'static [i128],
) -> Subject {
    Subject { values, min_recall_percent: 0, ..create_subject(path, abstract_state) }
}

const SUBJECTS: &[Subject] = &[
    create_subject("examples/accumulator", "s.total"),
    create_subject("examples/max_register", "s.value"),
    create_subject(
        "examples/map",
        "s.entries.iter().collect::<std::collections::BTreeMap<_, _>>()",
    ),
    create_subject("examples/set", "s.items.iter().collect::<std::collections::BTreeSet<_>>()"),
    create_subject(
        "examples/multiset",
        "s.counts.iter().filter(|it| *it.1 > 0).collect::<Vec<_>>()",
    ),
    create_subject(
        "traps/tombstones",
        "(s.added.difference(&s.removed).collect::<Vec<_>>(), &s.removed)",
    ),
    create_trap("examples/min_heap", "{ s.tree.sort(); &s.tree }", &[0, 1, 2]),
    create_trap("examples/array_list", "s.items", &[0, 1, 2]),
    create_trap("examples/union_find", "[0, 1, 2].map(|it| s.find(it))", &[0, 1, 2]),
    create_trap("traps/account", "s.balance", &[0, 1, 500_000, 999_999, 1_000_000, 1_000_001]),
    create_trap("traps/saturating_sum", "s.total", &[i64::MIN as i128, -1, 0, 1, i64::MAX as i128]),
    create_trap("traps/magic_key", "[0, 77, 1337].map(|it| s.get(it))", &[0, 77, 1337]),
    create_trap("traps/truncating", "&s.cells[..2]", &[0, 1, 256]),
    Subject {
        deep_step: ("s.offer(0)", &[98, 99, 100]),
        ..create_trap("examples/bounded_queue", "s.items", &[0, 1])
    },
    Subject {
        deep_step: ("s.up()", &[254, 255]),
        ..create_trap("traps/byte_counter", "s.level", &[])
    },
    Subject {
        deep_step: ("s.invite(i as u32 + 9)", &[198, 199, 200]),
        ..create_trap(
            "traps/bounded_set",
            "([0, 1, 2].map(|it| s.is_invited(it)), s.names.len())",
            &[0, 1, 2],
        )
    },
    Subject {
        deep_step: ("s.put(i as u32 + 1, 0)", &[31, 32]),
        ..create_trap("traps/lru", "s.entries", &[0, 1, 2])
    },
    Subject {
        deep_step: ("s.peek()", &[148, 149, 150]),
        ..create_trap(
            "traps/read_quota",
            "(s.reads.get() < 150).then_some((s.value, s.reads.get()))",
            &[0, 1],
        )
    },
];

fn format_tuple(items: &Value) -> String {
    format!("({})", list(items.clone()).iter().map(|item| string(item) + ",").collect::<String>())
}

/// An `enumerator::Method` for `call`, with every combination of `values` as its arguments.
fn format_method(call: &Value, values: &[i128]) -> String {
    let mut combinations = vec![String::new()];
    for name in list(call["arg_types"].clone()).iter().map(string) {
        let extend = |prefix: &String| {
            values.iter().map(|it| format!("{prefix}{it}{name},")).collect::<Vec<_>>()
        };
        combinations = combinations.iter().flat_map(extend).collect();
    }
    format!(
        "Method {{ arguments: vec![({})], call: |s: &mut Subject, {names}| s.{}{names} }}",
        combinations.join("), ("),
        string(&call["method"]),
        names = format_tuple(&call["args"]),
    )
}

/// A module with the subject's source and a function `check` that checks each pair of `report`.
fn format_module(subject: &Subject, source: &str, report: &Value) -> String {
    let (mut steps, mut preconditions, mut checks) = (String::new(), String::new(), String::new());
    for (index, pair) in list(report["pairs"].clone()).iter().enumerate() {
        let calls = [&pair["first"], &pair["second"]];
        let [first, second] = calls.map(|call| format_method(call, subject.values));
        let [a, b] = calls.map(|call| format_tuple(&call["args"]));
        let [a_types, b_types] = calls.map(|call| format_tuple(&call["arg_types"]));
        let [r, q] = calls.map(|call| call["result"].as_str().unwrap_or("_"));
        let [condition, precondition, argument_condition] =
            ["condition", "precondition", "argument_condition"]
                .map(|it| pair[it].as_str().unwrap_or("false"));
        let [first_name, second_name] = calls.map(|call| string(&call["method"]));
        if first_name == second_name {
            let push = "steps.push(Box::new(move |s| drop((method.call)(s, it))))";
            writeln!(steps, "let method = {first}; for &it in &method.arguments {{ {push} }}")
                .unwrap();
        }
        writeln!(preconditions, "fn precondition_{index}(&self, {a}: {a_types}, {b}: {b_types}) -> bool {{ {precondition} }}").unwrap();
        writeln!(
            checks,
            "space.check_pair(\"{}:{first_name}/{second_name}\", ({first}, {second}), Formulas {{
                condition: |{a}, {r}, {b}, {q}| {condition},
                precondition: Subject::precondition_{index},
                argument_condition: |{a}, {b}| {argument_condition} }});",
            subject.path
        )
        .unwrap();
    }
    let Subject { abstract_state, deep_step: (deep_step, depths), .. } = subject;
    let depths = [&[0], *depths].concat();
    let constructor = if source.contains("fn new()") { "new" } else { "default" };
    format!(
        "{source}
        use crate::enumerator::*;
        type Subject = {};
        impl Subject {{ {preconditions} }}
        pub fn check() {{
            let mut steps: Vec<Step<Subject>> = Vec::new();
            {steps}
            let space = StateSpace {{
                create: |index| {{
                    let mut s = Subject::{constructor}();
                    for i in 0..{depths:?}[index] {{ {deep_step}; }}
                    s
                }},
                initial_count: {},
                get_abstract_state: |s| format!(\"{{:?}}\", {abstract_state}),
                steps,
            }};
            {checks}
        }}",
        string(&report["instance"]),
        depths.len(),
    )
}

#[test]
fn formulas_accept_no_enumerated_failure_and_exact_ones_miss_no_case() {
    let workspace = Workspace::new();
    let mut program =
        format!("mod enumerator {{ {} }}\n", include_str!("../sampling/enumerator.rs"));
    let (mut calls, mut min_recalls) = (String::new(), Vec::new());
    for (index, subject) in SUBJECTS.iter().enumerate() {
        let path = get_fixture_path(subject.path).with_extension("rs");
        let report = learn(&workspace, &path, &["--seed", "5"]).remove(0);
        let source = std::fs::read_to_string(path).unwrap();
        writeln!(program, "mod subject_{index} {{ {} }}", format_module(subject, &source, &report))
            .unwrap();
        write!(calls, "subject_{index}::check();").unwrap();
        min_recalls
            .extend(list(report["pairs"].clone()).iter().map(|_| subject.min_recall_percent));
    }
    program += &format!("fn main() {{ std::panic::set_hook(Box::new(|_| ())); {calls} }}");
    let (source, executable) =
        (workspace.write("truth/main.rs", &program), workspace.path("truth/main"));
    let build = Command::new("rustc")
        .args(["--edition=2021", "-Awarnings", "-o"])
        .args([&executable, &source])
        .output()
        .unwrap();
    assert!(build.status.success(), "{}", errors(&build));
    let output = String::from_utf8(Command::new(executable).output().unwrap().stdout).unwrap();
    assert_eq!(output.lines().count(), min_recalls.len(), "{output}");
    let faults = output.lines().zip(min_recalls).filter(|(line, min_recall_percent)| {
        let counts: Vec<usize> = line.split(' ').skip(1).map(|it| it.parse().unwrap()).collect();
        counts[0] > 0 || counts[1] < *min_recall_percent
    });
    assert_eq!(faults.collect::<Vec<_>>(), [], "pair, accepted failures, recall");
}
