//! Merge laws, convergence, operation enums and conflict functions.

use std::path::Path;
use std::process::{Command, Output};

use expect_test::{Expect, expect};
use serde_json::Value;

use crate::client::{Workspace, list, string};

const LWW_MAP: &str = include_str!("../examples/crdt/lww_map.rs");
const BANK: &str = include_str!("../examples/scheduler/bank.rs");

fn run_learn(workspace: &Workspace, path: &Path, options: &[&str]) -> Output {
    workspace.speclens().arg("learn").arg(path).arg("--no-prove").args(options).output().unwrap()
}

/// Returns the standard output of a command that must succeed.
fn get_stdout(output: Output) -> String {
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success(), "{stdout}{stderr}");
    stdout
}

fn parse_types(json: &[u8]) -> Vec<Value> {
    list(serde_json::from_slice::<Value>(json).unwrap()["types"].take())
}

fn compile_and_run(workspace: &Workspace, source: &Path, flags: &[&str]) -> String {
    let (program, mut rustc) = (workspace.path("program"), Command::new("rustc"));
    get_stdout(
        rustc
            .arg("--edition=2024")
            .args(flags)
            .arg(source)
            .arg("-o")
            .arg(&program)
            .output()
            .unwrap(),
    );
    get_stdout(Command::new(program).output().unwrap())
}

/// Each law of `report`, and each result under weaker delivery, with its name.
fn list_results(report: &Value) -> Vec<(String, Value)> {
    let results = list(report["laws"].clone()).into_iter().flat_map(|law| {
        let weaker = law["delivery"].as_array().cloned().unwrap_or_default();
        let weaker = weaker.into_iter().map(|result| (string(&result["order"]), result));
        [(string(&law["law"]), law)].into_iter().chain(weaker)
    });
    results.collect()
}

fn summarize_laws(reports: &[Value]) -> String {
    let lines = reports.iter().map(|report| {
        let verdicts = list_results(report).into_iter();
        let verdicts =
            verdicts.map(|(name, result)| format!(" {name}={}", string(&result["verdict"])));
        format!("{}:{}\n", string(&report["name"]), verdicts.collect::<String>())
    });
    lines.collect()
}

/// Compares the verdicts on the laws of `methods` in `source`, and runs each witness as a test.
fn check_laws(source: &str, methods: &str, expected: Expect) {
    let workspace = Workspace::new();
    let output = run_learn(
        &workspace,
        &workspace.write("types.rs", source),
        &["--json", "--methods", methods],
    );
    let reports = parse_types(get_stdout(output).as_bytes());
    expected.assert_eq(&summarize_laws(&reports));
    let results = reports.iter().flat_map(list_results);
    let refuted = results.filter(|(_, result)| result["verdict"] == "refuted").enumerate();
    let tests = refuted.map(|(index, (_, result))| {
        format!("#[test] fn witness_{index}() {{\n{}\n}}\n", string(&result["witness"]))
    });
    let path = workspace.write("witnesses.rs", &(source.to_string() + &tests.collect::<String>()));
    compile_and_run(&workspace, &path, &["--test", "-Awarnings"]);
}

#[test]
fn counters_get_their_verdicts() {
    check_laws(
        include_str!("../replicated/counters.rs"),
        "merge,merged,join,apply,append,push,clear",
        expect![[r#"
            PnCounter: convergence=holds idempotence=holds symmetry=holds associativity=holds
            DecrementingCounter: convergence=refuted idempotence=holds symmetry=holds associativity=holds
            DeltaCounter: convergence=holds reordered=holds duplicated=refuted
            PersistentCounter: convergence=holds idempotence=holds symmetry=holds associativity=holds
            Midpoint: convergence=refuted idempotence=refuted symmetry=holds associativity=refuted
            Jobs:
        "#]],
    );
}

#[test]
fn sets_get_their_verdicts() {
    check_laws(
        include_str!("../replicated/sets.rs"),
        "merge,apply,apply_update,receive",
        expect![[r#"
            ObservedRemoveSet: convergence=holds reordered=refuted duplicated=refuted
            NaiveSet: convergence=refuted
            EncodedSet: convergence=holds
            LossyDeltaSet: convergence=refuted idempotence=holds symmetry=holds associativity=holds
            LargestElements: convergence=holds idempotence=holds symmetry=holds associativity=holds
        "#]],
    );
}

#[test]
fn registers_and_text_get_their_verdicts() {
    check_laws(
        include_str!("../replicated/registers.rs"),
        "merge,apply",
        expect![[r#"
            Register: convergence=holds idempotence=holds symmetry=holds associativity=holds
            HolderTieBreak: convergence=refuted idempotence=holds symmetry=refuted associativity=refuted
            ForgottenFlag: convergence=refuted idempotence=holds symmetry=refuted associativity=holds
            IndexedText: convergence=refuted
        "#]],
    );
}

#[test]
fn only_claimed_laws_decide_the_exit_status() {
    let workspace = Workspace::new();
    let text = get_stdout(run_learn(&workspace, &workspace.write("correct.rs", LWW_MAP), &[]));
    assert!(text.contains("LwwMap: convergence    [holds, tested]"), "{text}");
    assert!(text.contains("merge: associativity    [holds, tested]"), "{text}");

    let broken = LWW_MAP.replace("(write.time, write.writer)", "write.time");
    let output = run_learn(&workspace, &workspace.write("broken.rs", &broken), &["--witnesses"]);
    let [text, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert_eq!(output.status.code(), Some(1), "{errors}");
    assert!(errors.contains("broken.rs:8:1: error: the claim of convergence"), "{errors}");
    assert!(
        errors.contains("the claim of symmetry") && !errors.contains("idempotence"),
        "{errors}"
    );
    assert!(text.contains("-+-") && text.contains("assert_ne!(left, right);"), "{text}");
}

#[test]
fn a_context_is_never_forged_and_a_closure_can_supply_it() {
    let source = "
        #[derive(Clone, Debug)] pub struct Context { pub time: u64 }
        /// Replicas converge.
        #[derive(Clone, Default)] pub struct Register { latest: (u64, u8) }
        impl Register {
            pub fn context(&self) -> Context { Context { time: self.latest.0 } }
            pub fn write(&mut self, value: u8, context: Context) { self.latest = (context.time + 1, value); }
            pub fn merge(&mut self, other: &Self) { self.latest = self.latest.max(other.latest); }
            pub fn read(&self) -> u8 { self.latest.1 }
        }";
    let workspace = Workspace::new();
    let path = workspace.write("register.rs", source);
    let output = run_learn(&workspace, &path, &["--json"]);
    assert_eq!(output.status.code(), Some(2));
    assert!(string(&parse_types(&output.stdout)[0]["laws"][0]["reason"]).contains("`write`"));

    let settings =
        "[types.Register.replicas]\nupdates = ['|value: u8| self.write(value, self.context())']";
    workspace.write("speclens.toml", settings);
    assert!(
        get_stdout(run_learn(&workspace, &path, &[])).contains("convergence    [holds, tested]")
    );
}

#[test]
fn a_scheduler_gets_the_serial_result_under_the_conflict_function() {
    let workspace = Workspace::new();
    let path = workspace.write("bank.rs", BANK);
    let report =
        parse_types(get_stdout(run_learn(&workspace, &path, &["--json"])).as_bytes()).remove(0);
    let cases = list(report["pairs"][1]["cases"].clone());
    let find_condition = |variant: &str| {
        string(&cases.iter().find(|case| case["first"]["variant"] == variant).unwrap()["condition"])
    };
    assert_eq!(find_condition("Deposit"), "account1 != account2 || amount1 == 0");
    assert_eq!(find_condition("Close"), "!accounts1.contains(&account2)");
    crate::learning::check_generated_code(&workspace, BANK, &[report]);

    workspace
        .write("conflicts.rs", &get_stdout(run_learn(&workspace, &path, &["--emit", "conflicts"])));
    let scheduler =
        workspace.write("schedule.rs", include_str!("../examples/scheduler/schedule.rs"));
    let summary = compile_and_run(&workspace, &scheduler, &["-Dwarnings"]);
    let numbers: Vec<usize> =
        summary.split_whitespace().filter_map(|word| word.parse().ok()).collect();
    assert!(2 * numbers[1] < numbers[0], "{summary}");
}

#[test]
fn conditions_use_disjointness_overlap_and_prefixes() {
    let source = "
        use std::{collections::BTreeMap, ops::Range};
        #[derive(Default)] pub struct Store { cells: BTreeMap<u8, u32>, files: BTreeMap<String, u32> }
        impl Store {
            pub fn write_all(&mut self, entries: Vec<(u8, u32)>) { self.cells.extend(entries); }
            pub fn fill(&mut self, range: Range<u8>, value: u32) { self.cells.extend(range.map(|key| (key, value))); }
            pub fn read(&self, key: u8) -> Option<u32> { self.cells.get(&key).copied() }
            pub fn create(&mut self, path: &str) { self.files.insert(path.into(), 0); }
            pub fn remove_tree(&mut self, prefix: &str) { self.files.retain(|path, _| !path.starts_with(prefix)); }
            pub fn exists(&self, path: &str) -> bool { self.files.contains_key(path) }
        }";
    let workspace = Workspace::new();
    let path = workspace.write("store.rs", source);
    let module = get_stdout(run_learn(&workspace, &path, &["--emit", "conflicts"]));
    for expected in [
        "!entries1.iter().any(|x| entries2.iter().any(|y| x.0 == y.0))",
        "!entries1.iter().any(|x| x.0 == *key2)",
        "!range1.contains(&*key2)",
        "range1.start >= range2.end || range2.start >= range1.end",
        "!path1.starts_with(&**prefix2)",
    ] {
        assert!(module.contains(expected), "expected {expected} in {module}");
    }
    let program = format!("{source}\nmod conflicts {{ {module} }}\nfn main() {{}}");
    compile_and_run(
        &workspace,
        &workspace.write("main.rs", &program),
        &["-Dwarnings", "-Adead_code"],
    );
}

#[test]
fn the_editor_shows_variants_and_laws_and_inserts_code() {
    let workspace = Workspace::new();
    let mut client = workspace.server();
    let bank = client.open(&workspace.write("bank.rs", BANK));
    assert!(client.wait_for_diagnostics(&bank).is_empty());
    assert!(client.get_hover(&bank, "^Deposit { account: u32").contains("account1 != account2"));
    let actions = client.get_actions(&bank, "struct ^Bank");
    let action =
        actions.iter().find(|action| action["title"] == "Insert a conflict function for `Bank`");
    assert!(
        bank.apply_workspace_edit(&action.unwrap()["edit"]).contains("\n    pub fn conflicts(")
    );

    let broken = LWW_MAP.replace("(write.time, write.writer)", "write.time");
    let map = client.open(&workspace.write("map.rs", &broken));
    let diagnostics = client.wait_for_diagnostics(&map);
    assert!(diagnostics.iter().any(|it| map.slice(&it["range"]) == "/// Replicas converge."));
    assert!(client.get_lens_titles(&map).iter().any(|it| it.starts_with("convergence refuted")));
    assert!(client.get_hover(&map, "struct ^LwwMap").contains("assert_ne!(left, right);"));
}

#[test]
#[ignore = "builds published crates, which takes minutes"]
fn published_crdts_get_their_verdicts() {
    let workspace = Workspace::new();
    let manifest = "[package]\nname = 'shared_map'\nedition = '2024'\n[workspace]\n[dependencies]\nyrs = '=0.18.2'";
    workspace.write("yrs/Cargo.toml", manifest);
    workspace.write("yrs/src/lib.rs", include_str!("../replicated/yrs_map.rs"));
    let (directory, _) = crate::published_crates::fetch_crate(&workspace, "crdts", "=7.3.2");
    get_stdout(
        Command::new("cp").arg("-r").args([directory, workspace.path("crdts")]).output().unwrap(),
    );
    workspace.write("crdts/speclens.toml", include_str!("../replicated/crdts.toml"));
    let types = ["GCounter", "PNCounter", "Orswot", "MVReg"].map(|name| ("crdts", name));
    let reports = types.into_iter().chain([("yrs", "SharedMap")]).flat_map(|(package, name)| {
        let options = ["--json", "--type", name, "--methods", "apply"];
        parse_types(
            get_stdout(run_learn(&workspace, &workspace.path(package), &options)).as_bytes(),
        )
    });
    expect![[r#"
        GCounter: convergence=holds reordered=holds duplicated=holds
        PNCounter: convergence=holds reordered=holds duplicated=holds
        Orswot: convergence=holds reordered=refuted duplicated=holds
        MVReg: convergence=holds reordered=holds duplicated=holds
        SharedMap: convergence=holds reordered=refuted duplicated=holds
    "#]]
    .assert_eq(&summarize_laws(&reports.collect::<Vec<_>>()));
}
