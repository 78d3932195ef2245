//! `speclens learn`.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

use crate::client::{Workspace, list, string};

pub(crate) const MAP: &str = include_str!("../examples/map.rs");

pub(crate) fn get_fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(name)
}

pub(crate) fn run(workspace: &Workspace, path: &Path, options: &[&str]) -> Output {
    workspace
        .speclens()
        .arg("learn")
        .arg(path)
        .args(["--json", "--no-prove"])
        .args(options)
        .output()
        .unwrap()
}

pub(crate) fn errors(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into()
}

/// The reports of all types.
pub(crate) fn learn(workspace: &Workspace, path: &Path, options: &[&str]) -> Vec<Value> {
    let output = run(workspace, path, options);
    assert!(output.status.success(), "{}", errors(&output));
    list(serde_json::from_slice::<Value>(&output.stdout).unwrap()["types"].take())
}

pub(crate) fn pair(report: &Value, first: &str, second: &str) -> Value {
    let is_it =
        |pair: &Value| pair["first"]["method"] == first && pair["second"]["method"] == second;
    list(report["pairs"].clone())
        .into_iter()
        .find(is_it)
        .unwrap_or_else(|| panic!("no {first}/{second} in {report}"))
}

/// Compiles the source with each witness as a test and each formula as a function, and runs it.
pub(crate) fn check_generated_code(workspace: &Workspace, source: &str, reports: &[Value]) {
    let mut code = source.to_string();
    let pairs = reports.iter().flat_map(|report| {
        list(report["pairs"].clone()).into_iter().map(move |pair| (report, pair))
    });
    for (n, (report, pair)) in pairs.enumerate() {
        let (mut arguments, mut results) = (String::new(), String::new());
        for call in [&pair["first"], &pair["second"]] {
            for (name, ty) in list(call["args"].clone()).iter().zip(list(call["arg_types"].clone()))
            {
                write!(arguments, "{}: {}, ", string(name), string(&ty)).unwrap();
            }
            write!(
                results,
                "{}: {}, ",
                call["result"].as_str().unwrap_or("_"),
                string(&call["result_type"])
            )
            .unwrap();
        }
        let (instance, before) =
            (string(&report["instance"]), pair["precondition"].as_str().unwrap_or("false"));
        writeln!(
            code,
            "fn condition_{n}({arguments}{results}) -> bool {{ {} }}",
            string(&pair["condition"])
        )
        .unwrap();
        writeln!(
            code,
            "impl {instance} {{ fn before_{n}(&self, {arguments}) -> bool {{ {before} }} }}"
        )
        .unwrap();
        if pair["evidence"] != "inconclusive" {
            assert_eq!(pair["witness"].is_null(), pair["condition"] == "true", "{pair}");
        }
        writeln!(
            code,
            "#[test] fn witness_{n}() {{\n{}\n}}",
            pair["witness"].as_str().unwrap_or_default()
        )
        .unwrap();
    }
    let (source, program) =
        (workspace.write("generated/tests.rs", &code), workspace.path("generated/tests"));
    let built = Command::new("rustc")
        .args(["--edition=2021", "--test", "-Awarnings", "-o"])
        .args([&program, &source])
        .output();
    assert!(built.as_ref().unwrap().status.success(), "{}", errors(&built.unwrap()));
    let ran = Command::new(program).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stdout));
}

/// Learns each file of `directory`, and runs its witnesses. Returns the reports.
fn check_directory(directory: &str) -> Vec<Value> {
    let (workspace, mut all_reports) = (Workspace::new(), Vec::new());
    for entry in get_fixture_path(directory).read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.extension() == Some("rs".as_ref()) {
            let reports = learn(&workspace, &path, &[]);
            check_generated_code(&workspace, &std::fs::read_to_string(&path).unwrap(), &reports);
            all_reports.extend(reports);
        }
    }
    all_reports
}

fn find_report<'a>(reports: &'a [Value], name: &str) -> &'a Value {
    reports.iter().find(|report| report["name"] == name).unwrap()
}

#[test]
fn the_examples_get_their_textbook_conditions_and_their_witnesses_pass() {
    let reports = check_directory("examples");
    for (name, first, second, condition) in [
        ("Accumulator", "add", "read", "n1 == 0"),
        ("MinHeap", "push", "push", "true"),
        ("PartialMap", "put", "put", "k1 != k2 || v1 == v2"),
        ("Stack", "push", "push", "v1 == v2"),
    ] {
        assert_eq!(pair(find_report(&reports, name), first, second)["condition"], condition);
    }
}

/// Each trap has a wrong condition that small random trials would suggest.
#[test]
fn the_traps_are_avoided_and_their_witnesses_pass() {
    let reports = check_directory("traps");
    let redeem = pair(find_report(&reports, "Cloakroom"), "leave", "redeem");
    assert_eq!(redeem["condition"], "r1 != ticket2");
    let wide_gauge = find_report(&reports, "WideGauge");
    assert!(pair(wide_gauge, "up", "up_and_down")["witness"].is_string());
    let skipped = list(find_report(&reports, "Unruly")["skipped"].clone());
    for (methods, reason) in [
        ("any evict address", "behaves differently"),
        ("spin deadlock", "hangs"),
        ("abort exit hoard recurse", "aborts"),
        ("fail", "panics"),
    ] {
        let matching = skipped.iter().filter(|it| string(&it["reason"]).starts_with(reason));
        assert_eq!(matching.map(|it| string(&it["method"])).collect::<Vec<_>>().join(" "), methods);
    }
}

#[test]
fn results_depend_neither_on_the_threads_nor_on_how_the_file_is_saved() {
    let workspace = Workspace::new();
    let plain =
        learn(&workspace, &workspace.write("plain.rs", MAP), &["--seed", "7", "--jobs", "1"]);
    let odd = format!("\u{feff}// größer\n{MAP}").replace("    ", "\t").replace('\n', "\r\n");
    assert_eq!(
        learn(
            &workspace,
            &workspace.write("zwei Wörter/größe.rs", &odd),
            &["--seed", "7", "--jobs", "3"]
        ),
        plain
    );

    let renamed = MAP
        .replace("Map {", "Wörter {")
        .replace("fn put", "fn 置く")
        .replace("k:", "ключ:")
        .replace("&k", "&ключ")
        .replace("(k,", "(ключ,");
    let reports =
        learn(&workspace, &workspace.write("names.rs", &renamed), &["--methods", "置く,remove"]);
    assert_eq!(pair(&reports[0], "置く", "remove")["condition"], "ключ1 != ключ2");
}

#[test]
fn bad_input_gets_one_error_with_its_location() {
    let workspace = Workspace::new();
    let error = |text: &str, options: &[&str]| {
        let path = workspace.write("bad.rs", text);
        let output = run(&workspace, &path, options);
        assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0));
        errors(&output).replace(&*path.to_string_lossy(), "FILE")
    };
    let mistyped = MAP.replace("self.entries.len()", "/* é */ true").replace('\n', "\r\n");
    assert_eq!(
        error(&mistyped, &[]),
        "FILE:21:17: error: mismatched types: expected `usize`, found `bool`\n"
    );
    assert!(
        error(&MAP[..MAP.len() - 2], &[])
            .starts_with("FILE:22:6: error: this file contains an unclosed delimiter")
    );
    assert_eq!(
        error(MAP, &["--type", "Set"]),
        "FILE: error: there is no struct or enum `Set`; speclens.toml can turn on a feature that adds it\n"
    );
    assert_eq!(
        error(MAP, &["--methods", "pop"]),
        "FILE: error: there is no method `pop`; did you mean `put`?\n"
    );
    assert_eq!(
        error(&" ".repeat(17 << 20), &[]),
        "FILE: error: the file is larger than the limit of 16 MiB\n"
    );
}

#[test]
fn an_edit_to_a_comment_builds_no_driver_and_one_to_the_code_does() {
    let workspace = Workspace::new();
    let learn_text = |text: &str| {
        let output = run(&workspace, &workspace.write("map.rs", text), &[]);
        (output.stdout, crate::packages::count_files(&workspace.path("cache/builds")))
    };
    let (report, file_count) = learn_text(MAP);
    assert_eq!(learn_text(&format!("// A map.\n{MAP}")), (report, file_count));
    assert!(learn_text(&MAP.replace(".len()", ".len() / 2")).1 > file_count);
    let mut without_compiler = workspace.speclens();
    without_compiler.args(["learn", "map.rs"]).env("PATH", "");
    assert!(errors(&without_compiler.output().unwrap()).contains("cannot run rustc"));
    // The results still stand, but the file is not passed off as sound.
    let broken = run(
        &workspace,
        &workspace.write("map.rs", &format!("{MAP}fn other() -> u8 {{ true }}")),
        &[],
    );
    assert!(
        errors(&broken).contains("map.rs:24:20: error: mismatched types"),
        "{}",
        errors(&broken)
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_subject_can_compute_on_threads_but_neither_change_files_nor_connect_nor_start_programs() {
    use std::os::unix::fs::PermissionsExt;

    let workspace = Workspace::new();
    let (precious, made) = (workspace.write("precious.txt", "keep me"), workspace.path("made.txt"));
    let mode = || precious.metadata().unwrap().permissions().mode();
    let (listener, old_mode) = (std::net::TcpListener::bind("127.0.0.1:0").unwrap(), mode());
    listener.set_nonblocking(true).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let source = format!(
        "use std::{{fs, os::unix::fs::PermissionsExt}};
         #[derive(Default)] pub struct Careless;
         impl Careless {{
             pub fn deletes(&self) -> bool {{ fs::remove_file({precious:?}).is_ok() }}
             pub fn writes(&self) -> bool {{ fs::write({precious:?}, \"\").is_ok() | fs::write({made:?}, \"\").is_ok() }}
             pub fn locks(&self) -> bool {{ fs::set_permissions({precious:?}, fs::Permissions::from_mode(0)).is_ok() }}
             pub fn connects(&self) -> bool {{ std::net::TcpStream::connect({address:?}).is_ok() }}
             pub fn starts(&self) -> bool {{ std::process::Command::new(\"/bin/true\").status().is_ok() }}
             pub fn computes(&self) -> bool {{
                 static ONCE: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
                 *ONCE.get_or_init(|| std::thread::spawn(|| vec![true; 1 << 20][7]).join().unwrap())
             }}
         }}"
    );
    let reports = learn(&workspace, &workspace.write("careless.rs", &source), &[]);
    for method in ["deletes", "writes", "locks", "connects", "starts"] {
        let reason = string(&pair(&reports[0], method, method)["reason"]);
        assert!(reason.starts_with("the sandbox denied"), "{method}: {reason}");
    }
    let computes = pair(&reports[0], "computes", "computes");
    assert_eq!([&computes["evidence"], &computes["condition"]], ["tested", "true"]);
    assert_eq!(
        (std::fs::read_to_string(&precious).unwrap(), mode(), made.exists()),
        ("keep me".into(), old_mode, false)
    );
    assert_eq!(listener.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}
