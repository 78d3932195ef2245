//! What guided sampling finds, and what it reports when it cannot reach or observe something.

use serde_json::Value;

use crate::client::{Workspace, list, string};
use crate::learning::{check_generated_code, errors, get_fixture_path, learn, pair, run};

fn learn_source(source: &str) -> Value {
    let workspace = Workspace::new();
    learn(&workspace, &workspace.write("subject.rs", source), &[]).remove(0)
}

#[test]
fn hidden_failures_get_witnesses_that_pass() {
    let (workspace, path) = (Workspace::new(), get_fixture_path("sampling/hidden_failures.rs"));
    let reports = learn(&workspace, &path, &[]);
    let get_pair = |name: &str, first: &str, second: &str| {
        pair(reports.iter().find(|report| report["name"] == name).unwrap(), first, second)
    };
    for (name, method) in [
        ("Vault", "withdraw"),
        ("Vault", "grant"),
        ("Combination", "dial"),
        ("Interpreter", "execute"),
        ("Replica", "import"),
        ("AuditLog", "append"),
        ("Groups", "join"),
    ] {
        let pair = get_pair(name, method, method);
        assert!(pair["witness"].is_string() && pair["evidence"] == "tested", "{name}: {pair}");
    }
    assert_eq!(get_pair("Combination", "dial", "dial")["coverage_percent"], 100);
    assert_eq!(
        get_pair("Groups", "join", "join")["condition"],
        "group1 != group2 || member1 == member2"
    );
    for (pair, unsound) in [
        (get_pair("Headers", "add", "has"), "name1 != name2"),
        (get_pair("DirectMapped", "put", "put"), "key1 != key2"),
    ] {
        assert!(string(&pair["condition"]).split(" || ").all(|it| it != unsound), "{pair}");
    }
    check_generated_code(&workspace, &std::fs::read_to_string(path).unwrap(), &reports);
}

#[cfg(target_os = "linux")]
#[test]
fn state_in_statics_and_thread_locals_counts() {
    let report = learn_source(
        "static NAMES: std::sync::Mutex<Vec<u8>> = std::sync::Mutex::new(Vec::new());
         thread_local! { static LEVEL: std::cell::Cell<u8> = const { std::cell::Cell::new(0) }; }
         #[derive(Default)] pub struct Logger;
         impl Logger {
             pub fn register(&self, name: u8) { NAMES.lock().unwrap().push(name) }
             pub fn set_level(&self, level: u8) { LEVEL.set(level) }
             pub fn describe(&self) -> (Vec<u8>, u8) { (NAMES.lock().unwrap().clone(), LEVEL.get()) }
         }",
    );
    assert_eq!(pair(&report, "register", "register")["condition"], "name1 == name2");
    assert_eq!(pair(&report, "set_level", "set_level")["condition"], "level1 == level2");
    assert_eq!(pair(&report, "register", "set_level")["condition"], "true");
}

#[test]
fn an_exponent_that_exhausts_memory_later_costs_no_method() {
    let report = learn_source(
        "pub struct Table { size: usize, cells: Vec<u8> }
         impl Table {
             pub fn with_bits(bits: u8) -> Table { Table { size: 1 << (bits % 64), cells: Vec::new() } }
             pub fn fill(&mut self) { self.cells = vec![1; self.size] }
             pub fn len(&self) -> usize { self.cells.len() }
         }",
    );
    assert_eq!(report["methods"], serde_json::json!(["fill", "len"]));
    assert!(pair(&report, "fill", "len")["witness"].is_string());
}

const SIGNED_REGISTER: &str = "use std::hash::{DefaultHasher, Hash, Hasher};
    #[derive(Default)] pub struct Register { value: u32 }
    impl Register {
        /// Commutes with `get`.
        pub fn set(&mut self, value: u32, signature: u64) {
            let mut hasher = DefaultHasher::new();
            (value, signature).hash(&mut hasher);
            if hasher.finish() == 0 { self.value = value }
        }
        pub fn get(&self) -> u32 { self.value }
    }";

#[test]
fn a_writer_that_never_wrote_is_inconclusive_and_its_claim_exits_2() {
    let workspace = Workspace::new();
    let output = run(&workspace, &workspace.write("register.rs", SIGNED_REGISTER), &[]);
    assert_eq!(output.status.code(), Some(2));
    assert!(errors(&output).contains("no call of `set` changed the object"), "{}", errors(&output));
    let report = &serde_json::from_slice::<Value>(&output.stdout).unwrap()["types"][0];
    let inconclusive = pair(report, "set", "get");
    assert_eq!([&inconclusive["evidence"], &inconclusive["condition"]], ["inconclusive", "false"]);
    assert!(string(&inconclusive["reason"]).contains("speclens.toml"));
    assert!(inconclusive["coverage_percent"].as_u64().is_some_and(|percent| percent < 100));
    assert_eq!(report["claims"][0]["verdict"], "inconclusive");
    assert_eq!(list(report["invariants"].clone()), [] as [Value; 0]);
    assert_eq!(pair(report, "get", "get")["condition"], "true");
}

#[test]
fn a_witness_from_before_an_edit_refutes_what_sampling_no_longer_can() {
    let workspace = Workspace::new();
    let learn_with_test = |test: &str, options: &[&str]| {
        let source = format!(
            "use std::hash::{{BuildHasher, BuildHasherDefault, DefaultHasher}};
             fn hash(key: u64) -> u64 {{ BuildHasherDefault::<DefaultHasher>::default().hash_one(key) }}
             #[derive(Default)] pub struct Latch {{ is_set: bool }}
             impl Latch {{
                 pub fn set(&mut self, key: u64) {{ if {test} {{ self.is_set = true }} }}
                 pub fn is_set(&self) -> bool {{ self.is_set }}
             }}"
        );
        pair(&learn(&workspace, &workspace.write("latch.rs", &source), options)[0], "set", "is_set")
    };
    let hash = |key: u64| {
        std::hash::BuildHasher::hash_one(
            &std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default(),
            key,
        )
    };
    let hashed_test = format!("hash(key) == {}", hash(987_654_321));
    assert!(learn_with_test("key == 987_654_321", &[])["witness"].is_string());
    assert_eq!(learn_with_test(&hashed_test, &["--no-cache"])["evidence"], "inconclusive");
    assert!(string(&learn_with_test(&hashed_test, &[])["witness"]).contains("987654321"));
}

#[test]
fn a_stored_corpus_that_refutes_nothing_changes_nothing() {
    let workspace = Workspace::new();
    let path = get_fixture_path("examples/stack.rs");
    learn(&workspace, &path, &["--seed", "1"]);
    assert_eq!(
        learn(&workspace, &path, &["--seed", "2"]),
        learn(&workspace, &path, &["--seed", "2", "--no-cache"])
    );
}
