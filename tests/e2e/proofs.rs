//! `speclens learn` with proofs: upgrades, refinement, and what the cache may keep.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::client::Workspace;

/// The first type's report. There is no z3 to be found.
fn learn(workspace: &Workspace, path: &Path, options: &[&str]) -> Value {
    let mut command = workspace.speclens();
    command.env("SPECLENS_Z3", workspace.path("no-z3")).arg("learn").arg(path).arg("--json");
    let output = command.args(options).output().unwrap();
    let report: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    report["types"][0].clone()
}

fn pairs(report: &Value) -> &[Value] {
    report["pairs"].as_array().unwrap()
}

#[test]
fn every_pair_of_the_plain_examples_is_proved() {
    let workspace = Workspace::new();
    for name in
        ["accumulator", "max_register", "map", "multiset", "stack", "queue", "bounded_queue"]
    {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/examples/{name}.rs"));
        let report = learn(&workspace, &path, &[]);
        assert!(pairs(&report).len() >= 3);
        pairs(&report)
            .iter()
            .for_each(|pair| assert_eq!(pair["evidence"], "proved", "{name}: {pair}"));
        if name == "bounded_queue" {
            assert_eq!(report["invariants"][0]["text"], "self.items.len() <= 100");
            assert_eq!(report["invariants"][0]["evidence"], "proved");
        }
    }
}

/// Sampling finds that `add` always commutes with itself. The proof attempt must undo that, with a
/// witness that passes as a test.
fn check_refinement(parameters: &str, body: &str) {
    let source = format!(
        "#[derive(Default)] pub struct Total {{ sum: i64 }}
        impl Total {{
            /// Commutes with `add`.
            pub fn add(&mut self, {parameters}) {{ {body} }}
            pub fn sum(&self) -> i64 {{ self.sum }}
        }}"
    );
    let workspace = Workspace::new();
    let path = workspace.write("total.rs", &source);
    let sampled = learn(&workspace, &path, &["--no-prove", "--methods", "add"]);
    assert_eq!(
        (&pairs(&sampled)[0]["condition"], &pairs(&sampled)[0]["evidence"]),
        (&"true".into(), &"tested".into())
    );

    let report = learn(&workspace, &path, &["--methods", "add"]);
    let pair = &pairs(&report)[0];
    assert_eq!(pair["evidence"], "proved", "{pair}");
    assert!(pair["condition"] != "true" && pair["condition"] != "false", "{pair}");
    assert_eq!(report["claims"][0]["verdict"], "refuted");
    let witness = pair["witness"].as_str().unwrap();
    let program = workspace.write("witness.rs", &format!("{source}\nfn main() {{ {witness}\n}}"));
    let executable = workspace.path("witness");
    let mut rustc = Command::new("rustc");
    rustc
        .args(["--edition=2021", "-Awarnings", "-Coverflow-checks=off", "-o"])
        .args([&executable, &program]);
    assert!(rustc.status().unwrap().success(), "{witness}");
    assert!(Command::new(executable).status().unwrap().success(), "{witness}");
}

#[test]
fn an_equation_that_sampling_misses_is_solved() {
    let body = "if a > 9 && b > 9 && 3 * i64::from(a) + i64::from(b) == 1_000_003 { self.sum = 0 } else { self.sum = self.sum.wrapping_add(a.into()) }";
    check_refinement("a: i32, b: i32", body);
}

#[test]
fn a_total_that_sampling_never_reaches_is_reached() {
    let body = "self.sum += i64::from(n.min(2000)) * if self.sum > 1_000_000_000 { 2 } else { 1 }";
    check_refinement("n: u16", body);
}

#[test]
fn a_cached_proof_does_not_outlive_the_code_it_rests_on() {
    let source = "pub struct Latch { armed: bool, value: u8 }
        impl Latch {
            pub fn new() -> Latch { Latch { armed: false, value: 0 } }
            pub fn set(&mut self, v: u8) { self.value = if self.armed { v } else { self.value.max(v) } }
            pub fn get(&self) -> u8 { self.value }
        }";
    let workspace = Workspace::new();
    let first_pair = |text: &str, options: &[&str]| {
        pairs(&learn(&workspace, &workspace.write("latch.rs", text), options))[0].clone()
    };
    assert_eq!(first_pair(source, &[])["evidence"], "proved");
    assert_eq!(first_pair(source, &["--no-prove"])["evidence"], "tested");
    let exposed = first_pair(
        &format!(
            "{source} pub fn arm(latch: &mut Latch, x: f64) {{ latch.armed = x.sqrt() == 1234.5 }}"
        ),
        &[],
    );
    assert_eq!(exposed["evidence"], "tested");
    assert!(exposed["obstacle"].as_str().unwrap().contains("`arm`"), "{exposed}");
    assert_eq!(first_pair(source, &[])["evidence"], "proved");
}

#[test]
fn a_proof_that_fails_takes_nothing_from_a_sound_condition() {
    let workspace = Workspace::new();
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/examples/array_list.rs");
    let conditions = |options: &[&str]| {
        let report =
            learn(&workspace, &path, &[&["--methods", "insert,index_of"], options].concat());
        Vec::from_iter(pairs(&report).iter().map(|pair| pair["condition"].clone()))
    };
    assert_eq!(conditions(&["--no-prove", "--no-cache"]), conditions(&["--no-cache"]));
}

#[test]
fn a_counterexample_withdraws_the_invariant_that_it_breaks() {
    let source = "#[derive(Default)] pub struct Lock { is_open: bool, is_dialed: bool }
        impl Lock {
            pub fn dial(&mut self, a: u16, b: u16) {
                self.is_dialed = true;
                self.is_open |= (31 * a as u32 + b as u32) / 2 == 500_001 && a > 9 && b > 9 && a % 1000 == 7;
            }
            pub fn is_open(&self) -> bool { self.is_open }
            pub fn is_dialed(&self) -> bool { self.is_dialed }
        }";
    let workspace = Workspace::new();
    let path = workspace.write("lock.rs", source);
    let sampled = learn(&workspace, &path, &["--no-prove"]);
    assert_eq!(sampled["invariants"][0]["text"], "!is_open()");
    assert_eq!(learn(&workspace, &path, &[])["invariants"], serde_json::json!([]));
}
