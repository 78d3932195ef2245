//! Results hold in the package's release profile and under `cargo test`.

use std::process::Command;

use serde_json::Value;

use crate::client::{Workspace, string};
use crate::compiler_agreement::{create_manifest, write_package};
use crate::freshness::{REGISTER, assert_status};
use crate::learning::{errors, learn, pair};

const ACCOUNT: &str = "#[derive(Default)] pub struct Account(u64);
impl Account {
    pub fn deposit(&mut self, amount: u64) { self.0 += amount }
    pub fn withdraw(&mut self, amount: u64) { self.0 -= amount }
    pub fn balance(&self) -> u64 { self.0 }
}
";

/// Returns `true` if `witness` passes as a test of `source`, with or without debug assertions.
fn is_passing(workspace: &Workspace, source: &str, witness: &Value, assertions: &str) -> bool {
    let path = workspace
        .write("witness.rs", &format!("{source}#[test] fn run() {{\n{}\n}}", string(witness)));
    let mut rustc = Command::new("rustc");
    rustc.args([
        "--edition=2024",
        "--test",
        "-Awarnings",
        "-owitness",
        &format!("-Cdebug-assertions={assertions}"),
    ]);
    assert!(rustc.arg(path).current_dir(workspace.path("")).status().unwrap().success());
    Command::new(workspace.path("witness")).output().unwrap().status.success()
}

#[test]
fn a_pair_that_fails_only_by_overflow_has_that_witness_and_no_proof() {
    let workspace = Workspace::new();
    let path = workspace.write("account.rs", ACCOUNT);
    let output = workspace.speclens().args(["learn", "--json"]).arg(&path).output().unwrap();
    let report = &serde_json::from_slice::<Value>(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", errors(&output)))["types"][0];
    let mixed = pair(report, "deposit", "withdraw");
    assert_eq!((&mixed["condition"], &mixed["evidence"]), (&"true".into(), &"tested".into()));
    assert!(is_passing(&workspace, ACCOUNT, &mixed["overflow_witness"], "on"));
    assert!(!is_passing(&workspace, ACCOUNT, &mixed["overflow_witness"], "off"));
    // Two deposits overflow in both orders or in neither.
    let deposits = pair(report, "deposit", "deposit");
    assert_eq!(
        (&deposits["evidence"], &deposits["overflow_witness"]),
        (&"proved".into(), &Value::Null)
    );

    let witness = &pair(report, "withdraw", "balance")["witness"];
    let assertions = if string(witness).contains("cargo test --release") { "off" } else { "on" };
    assert!(is_passing(&workspace, ACCOUNT, witness, assertions), "{witness}");

    let claimed =
        ACCOUNT.replace("    pub fn deposit", "/// Commutes with `withdraw`.\npub fn deposit");
    let output = workspace
        .speclens()
        .arg("learn")
        .arg(workspace.write("account.rs", &claimed))
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stdout).contains("unless it overflows"));
}

#[test]
fn the_packages_own_profiles_decide_whether_arithmetic_is_checked() {
    let workspace = Workspace::new();
    for (profile, always_commutes, overflows) in [
        ("", true, true),
        ("[profile.dev]\noverflow-checks = false", true, false),
        ("[profile.release]\noverflow-checks = true", false, false),
    ] {
        let manifest = create_manifest("account", profile);
        let path = write_package(
            &workspace,
            "account",
            &[("Cargo.toml", &manifest), ("src/lib.rs", ACCOUNT)],
        );
        let mixed = pair(&learn(&workspace, &path, &[])[0], "deposit", "withdraw");
        assert_eq!(
            (mixed["condition"] == "true", mixed["overflow_witness"].is_string()),
            (always_commutes, overflows),
            "{profile}"
        );
    }
}

#[test]
fn a_claim_must_hold_with_the_features_and_cfg_of_a_workspace_build_and_of_its_tests() {
    let workspace = Workspace::new();
    let lone_file =
        workspace.write("lone.rs", &format!("const OVERWRITES: bool = cfg!(test);\n{REGISTER}"));
    assert_status(&workspace, &lone_file, &[], 1);

    let dependency = "rule = { path = '../rule', features = ['on'] }";
    let manifest = create_manifest("register", "[dependencies]\nrule.path = '../rule'\n");
    let files = [
        ("Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['*']"),
        ("rule/Cargo.toml", &create_manifest("rule", "[features]\non = []")),
        ("rule/src/lib.rs", "pub const OVERWRITES: bool = cfg!(feature = \"on\");"),
        ("other/Cargo.toml", &create_manifest("other", &format!("[dependencies]\n{dependency}"))),
        ("other/src/lib.rs", ""),
        ("register/Cargo.toml", &manifest),
        ("register/src/lib.rs", &format!("use rule::OVERWRITES;\n{REGISTER}")),
    ];
    let path = write_package(&workspace, "root", &files);
    assert_status(&workspace, &path, &[], 1);
    assert_status(&workspace, &path.join("register"), &[], 0);
    workspace
        .write("root/register/Cargo.toml", &format!("{manifest}[dev-dependencies]\n{dependency}"));
    assert_status(&workspace, &path.join("register"), &[], 1);
}
