//! Tests of `speclens check`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::client::Workspace;

const COUNTER: &str = "(declare-fun count (Int) Bool)
(assert (! (count 0) :named start))
(assert (forall ((n Int)) (=> (and (count n) (< n 2)) (count (+ n 1)))))
";
const SAFE: &str = "(assert (forall ((n Int)) (=> (count n) (>= n 0))))\n(check-sat)\n";
const UNSAFE: &str = "(assert (forall ((n Int)) (=> (count n) (< n 2))))\n(check-sat)\n";
const ARRAYS: &str = include_str!("../horn/array_off_by_one.smt2");

/// The exit status, stdout and stderr.
fn check_in(workspace: &Workspace, text: &str, flags: &str) -> (i32, String, String) {
    workspace.write("a.smt2", text);
    let output = workspace
        .speclens()
        .args(["check", "a.smt2"])
        .args(flags.split_whitespace())
        .output()
        .unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), stdout, stderr)
}

fn check(text: &str, flags: &str) -> (i32, String, String) {
    check_in(&Workspace::new(), text, flags)
}

fn parse_results(stdout: &str) -> Vec<Value> {
    serde_json::from_str::<Value>(stdout).unwrap()["results"].as_array().unwrap().clone()
}

pub(crate) fn has_z3() -> bool {
    let is_installed = std::env::var_os("SPECLENS_Z3").is_some();
    if !is_installed {
        skip_without("SPECLENS_Z3");
    }
    is_installed
}

/// Reports that a test is skipped because `variable` is not set. In CI, that is a failure.
pub(crate) fn skip_without(variable: &str) {
    assert!(std::env::var("CI").as_deref() != Ok("true"), "{variable} must be set in CI");
    eprintln!("skipped, wholly or in part: {variable} is not set");
}

/// Each file starts with `; expect: VERDICT...` or `; expect: error LINE`.
#[test]
fn unusual_and_malformed_files() {
    // Spacer does not finish on these.
    const BUILTIN_ONLY: [&str; 5] = [
        "deep_counterexample",
        "huge_numerals",
        "missing_set_logic",
        "push_pop",
        "strict_real_bounds",
    ];
    let has_z3 = has_z3();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/horn")).unwrap() {
        let path = entry.unwrap().path();
        let (text, name) =
            (fs::read_to_string(&path).unwrap(), path.file_stem().unwrap().to_str().unwrap());
        let expected = text.lines().next().unwrap().strip_prefix("; expect: ").unwrap();
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let both = has_z3 && !BUILTIN_ONLY.contains(&name);
        for (text, backend) in [(&text, "auto"), (&windows, if both { "z3" } else { "auto" })] {
            let (status, stdout, stderr) =
                check(text, &format!("--json --timeout 60 --backend {backend}"));
            if let Some(line) = expected.strip_prefix("error ") {
                assert!(
                    status == 2
                        && stdout.is_empty()
                        && stderr.starts_with(&format!("a.smt2:{line}:")),
                    "{name}: {stderr}"
                );
            } else if has_z3 || !stderr.contains("z3 is not installed") {
                let results = parse_results(&stdout);
                let verdicts = Vec::from_iter(
                    results.iter().map(|result| result["verdict"].as_str().unwrap()),
                );
                assert_eq!(verdicts.join(" "), expected, "{name} with {backend}: {stderr}");
                assert_eq!(status, i32::from(expected.contains("unsafe")), "{name}");
            }
        }
    }
}

#[test]
fn stdout_is_what_z3_would_print() {
    let queries =
        "(get-model)(get-value ((count (- 1)) (+ 1 2)))(echo \"a \"\"b\"\"\")(push)(get-model)";
    let (status, stdout, stderr) = check(&format!("{COUNTER}{SAFE}{queries}"), "");
    let model = "(\n  (define-fun count ((n Int)) Bool\n    (>= n 0))\n)";
    let rest = "(((count (- 1)) false)\n ((+ 1 2) 3))\na \"b\"\n(error \"line 6 column 78: model is not available\")";
    assert_eq!((status, stdout), (0, format!("sat\n{model}\n{rest}\n")));
    assert_eq!(stderr, "a.smt2:5:1: safe\n  count(n): n >= 0\n");

    let query = "(set-option :print-success true)(declare-rel p ())(query p)(rule p)(query p)";
    assert_eq!(check(query, "").1, "success\nsuccess\nunsat\nsuccess\nsat\n");
}

#[test]
fn a_counterexample_is_a_table_and_a_trace() {
    let (status, stdout, stderr) = check(&format!("{COUNTER}{UNSAFE}"), "");
    assert_eq!((status, stdout.as_str()), (1, "unsat\n"));
    assert_eq!(
        stderr,
        "a.smt2:4:1: unsafe: this clause is violated
  step  line  clause  from  derives
     1     2  start         count(n = 0)
     2     3          1     count(n = 1)
     3     3          2     count(n = 2)
     4     4          3     false, with n = 2
"
    );
    let step = &parse_results(&check(&format!("{COUNTER}{UNSAFE}"), "--json").1)[0]["trace"][2];
    let expected = json!({"clause": 1, "line": 3, "label": null, "predicate": "count",
        "arguments": [["n", "2"]], "variables": [["n", "1"]], "premises": [1]});
    assert_eq!(step, &expected);
}

#[test]
fn a_result_is_cached_across_comments_and_white_space_only() {
    let workspace = Workspace::new();
    let last_step = |text: &str, flags| {
        let result = parse_results(&check_in(&workspace, text, flags).1).remove(0);
        (
            result["cached"] == true,
            result["trace"].as_array().unwrap().last().unwrap()["line"].clone(),
        )
    };
    let text = format!("{COUNTER}{UNSAFE}");
    assert_eq!(last_step(&text, "--json"), (false, json!(4)));
    assert_eq!(last_step(&format!("; moved\n  {text}"), "--json"), (true, json!(5)));
    assert_eq!(last_step(&text, "--json --no-cache"), (false, json!(4)));
    assert_eq!(last_step(&text.replace("(< n 2))))", "(< n 1))))"), "--json"), (false, json!(4)));
}

#[test]
fn without_z3_only_other_theories_are_unknown_and_say_so_once() {
    let workspace = Workspace::new();
    let run = |text: &str| {
        workspace.write("a.smt2", text);
        let mut command = workspace.speclens();
        let output = command
            .args(["check", "a.smt2"])
            .env_remove("SPECLENS_Z3")
            .env("PATH", "")
            .output()
            .unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
    };
    assert_eq!(run(&format!("{COUNTER}{SAFE}")).0, 0);
    assert_eq!(run(ARRAYS).0, 1);
    let strings = "(set-logic HORN)(declare-fun p (String) Bool)(assert (p \"a\"))(check-sat)";
    let (status, stderr) = run(strings);
    assert_eq!((status, stderr.lines().count()), (3, 1));
    assert!(
        stderr.contains("the clauses use the sort String, and z3 is not installed"),
        "{stderr}"
    );
}

#[test]
fn the_builtin_back_end_names_what_it_cannot_handle() {
    let (status, stdout, stderr) = check(
        &format!("{COUNTER}(assert (forall ((n Int)) (count (* n n))))(check-sat)"),
        "--backend builtin",
    );
    assert_eq!((status, stdout.as_str()), (3, "unknown\n"));
    assert!(stderr.contains("a product of variables"), "{stderr}");
}

#[test]
fn an_ordinary_script_gets_z3s_answers_and_writes_no_file() {
    if !has_z3() {
        return;
    }
    let workspace = Workspace::new();
    let text = "(set-option :regular-output-channel \"written\")(declare-const größe Int)
        (assert (= (* größe größe) 49)) ; a comment\r(assert (> größe 0))(check-sat)(get-value ((+ größe 1)))
        (push)(assert (< größe 7))(check-sat)(pop)(declare-const |a\\| Int)(echo \"|) (set-option :trace true) (\")(check-sat)";
    let (status, stdout, _) = check_in(&workspace, text, "--no-cache --timeout 60");
    assert_eq!(
        (status, stdout.as_str()),
        (0, "sat\n(((+ |größe| 1) 8))\nunsat\n|) (set-option :trace true) (\nsat\n")
    );
    assert_eq!(fs::read_dir(workspace.path("")).unwrap().count(), 1);
    assert_eq!(parse_results(&check(text, "--json").1)[1]["verdict"], "unsat");
}

#[test]
fn a_command_that_z3_rejects_makes_the_verdict_unknown() {
    if has_z3() {
        let (status, stdout, stderr) =
            check("(set-logic QF_BV)(declare-const x Int)(assert (< (* x x) x))(check-sat)", "");
        assert_eq!((status, stdout.as_str()), (3, "unknown\n"));
        assert!(stderr.contains("z3 rejected"), "{stderr}");
    }
}

/// Returns a command that uses a mock z3, which responds according to the shell `case` patterns in
/// `cases`.
#[cfg(unix)]
fn create_command_with_mock_z3(workspace: &Workspace, cases: &str) -> std::process::Command {
    let script = format!(
        "while IFS= read -r -d ')' part; do case $part in {cases} *'(echo '*) echo speclens:end-of-reply;; esac; done"
    );
    let path = workspace.write("z3", &format!("#!/usr/bin/env bash\n{script}\n"));
    fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    workspace.write("a.smt2", &format!("{COUNTER}{UNSAFE}"));
    let mut command = workspace.speclens();
    command.args(["check", "a.smt2", "--backend", "z3"]).env("SPECLENS_Z3", path);
    command
}

#[cfg(unix)]
#[test]
fn a_wrong_model_makes_the_verdict_unknown() {
    let wrong_model = "*'(check-sat'*) echo sat;; *'(get-model') echo '((define-fun speclens!0 ((x Int)) Bool true))';;";
    let output = create_command_with_mock_z3(&Workspace::new(), wrong_model).output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(3), &b"unknown\n"[..]));
    assert!(String::from_utf8_lossy(&output.stderr).contains("the model violates clause 3"));
}

#[cfg(target_os = "linux")]
#[test]
fn z3_ends_at_the_time_limit_and_with_its_parent() {
    let workspace = Workspace::new();
    let busy_loop = "*'(check-sat'*) while :; do sleep 0.05; done;;";
    let output = create_command_with_mock_z3(&workspace, busy_loop)
        .args(["--timeout", "0.5"])
        .output()
        .unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(3), &b"unknown\n"[..]));

    let fifo = workspace.path("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    let holds_fifo = "*'(check-sat'*) exec 3> pipe; echo started >&3; for _ in {1..1200}; do sleep 0.05; done; echo survived >&3;;";
    let mut parent =
        create_command_with_mock_z3(&workspace, holds_fifo).stdout(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(fs::File::open(fifo).unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "started");
    parent.kill().unwrap();
    parent.wait().unwrap();
    assert_eq!(lines.next(), None);
}

#[test]
fn several_files_get_one_line_each_and_a_summary() {
    let workspace = Workspace::new();
    workspace.write("models/a.smt2", &format!("{COUNTER}{SAFE}"));
    workspace.write("models/nested/b.smt", &format!("{COUNTER}{UNSAFE}"));
    workspace.write("models/notes.txt", "not a script");
    workspace.write("slow.smt2", &crate::client::create_nonterminating_horn_problem());
    let stdin = workspace.write("stdin", "(assert (p 1))");
    let run = |arguments: &str| {
        let mut command = workspace.speclens();
        command.arg("check").args(arguments.split(' ')).stdin(fs::File::open(&stdin).unwrap());
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        (output.status.code().unwrap(), stdout, stderr)
    };
    let expected = "models/a.smt2: safe\nmodels/nested/b.smt: unsafe\n";
    assert_eq!(run("models"), (1, expected.into(), "2 files: 1 safe, 1 unsafe\n".into()));

    let (status, stdout, stderr) = run("slow.smt2 - absent.smt2 --timeout 1");
    assert_eq!(
        (status, &*stdout),
        (2, "slow.smt2: unknown\n<stdin>: invalid\nabsent.smt2: invalid\n")
    );
    assert!(
        stderr.contains("<stdin>:1:10: error: ")
            && stderr.ends_with("3 files: 2 invalid, 1 unknown\n"),
        "{stderr}"
    );

    let results = parse_results(&run("models --json").1);
    assert_eq!(
        (&results[1]["file"], &results[1]["trace"][0]["line"]),
        (&json!("models/nested/b.smt"), &json!(2))
    );
    assert_eq!(run("-").0, 2);
    fs::create_dir(workspace.path("empty")).unwrap();
    assert!(run("empty").2.contains("no .smt2 or .smt file"));
}

#[test]
fn an_error_shows_its_source_line() {
    let expected = "\
a.smt2:2:10: error: `cuont` is not declared; did you mean `count`?
  |
2 | (assert (cuont 0))
  |          ^^^^^
";
    assert_eq!(check("(declare-fun count (Int) Bool)\r\n(assert (cuont 0))\r\n", "").2, expected);
    let long_line = format!("(assert (and {0}é {0}))", "true ".repeat(10_000));
    assert!(check(&long_line, "").2.len() < 1000);
}

#[test]
fn spacer_solves_clauses_over_other_sorts() {
    if !has_z3() {
        return;
    }
    for (declaration, sort, fact, condition, expected) in [
        ("", "String", "(= x \"a\")", "(= x \"b\")", "safe"),
        ("", "String", "(= x \"a\")", "(= (str.len x) 1)", "unsafe"),
        ("", "Float32", "(fp.isZero x)", "(fp.isNegative x)", "unsafe"),
        ("(declare-sort Id 0)", "Id", "true", "(distinct x y)", "unsafe"),
        ("", "(List Int)", "(= x (insert 1 nil))", "(distinct x nil)", "unsafe"),
        ("(declare-datatype List ((end)))", "List", "(= x end)", "(= x y)", "unsafe"),
    ] {
        let text = format!(
            "(set-option :fp.spacer.trace_file written)(set-option :fp.spacer.iuc 0){declaration}(declare-fun p ({sort}) Bool)
             (assert (forall ((x {sort})) (=> {fact} (p x))))
             (assert (forall ((x {sort}) (y {sort})) (=> (and (p x) (p y) {condition}) false)))(check-sat)"
        );
        let workspace = Workspace::new();
        let (_, stdout, stderr) = check_in(&workspace, &text, "--json --backend z3 --timeout 60");
        assert!(stdout.contains(&format!("\"verdict\":\"{expected}\"")), "{sort}: {stderr}");
        assert!(!workspace.path("written").exists());
    }
}

#[cfg(unix)]
#[test]
fn spacer_gets_the_scripts_options_and_other_configurations_after_a_failure() {
    let workspace = Workspace::new();
    let cases = "*:fp.spacer.*) echo \"${part##*:}\" >> options;; *'(check-sat'*) echo unknown;;";
    let mut command = create_command_with_mock_z3(&workspace, cases);
    let options = "(set-option :fp.spacer.iuc 0)(set-option :fp.spacer.dump_benchmarks true)";
    workspace.write("a.smt2", &format!("{options}{COUNTER}{UNSAFE}"));
    assert_eq!(command.output().unwrap().status.code(), Some(3));
    let received = fs::read_to_string(workspace.path("options")).unwrap();
    assert!(
        received.contains("fp.spacer.iuc 0\nfp.spacer.global true") && !received.contains("dump"),
        "{received}"
    );
}
