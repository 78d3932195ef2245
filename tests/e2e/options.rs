//! Tests of argument validation and help.

use crate::client::{COUNTER, Workspace};

fn run_speclens(workspace: &Workspace, arguments: &str) -> (Option<i32>, String) {
    let output = workspace.speclens().args(arguments.split(' ')).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn bad_input_is_status_2_with_its_cause() {
    let workspace = Workspace::new();
    workspace.write("ok.smt2", COUNTER);
    std::fs::write(workspace.path("latin1.smt2"), b"(check-sat)\n; caf\xe9").unwrap();
    std::fs::File::create(workspace.path("huge.smt2")).unwrap().set_len(1 << 30).unwrap();
    for (arguments, cause) in [
        ("check ok.smt2 --timeout 0", "positive number of seconds"),
        ("check ok.smt2 --timeout nan", "positive number of seconds"),
        ("check ok.smt2 --jobs 0", "--jobs"),
        ("check absent.smt2", "absent.smt2: error: "),
        ("check latin1.smt2", "latin1.smt2:2:6: error: the file is not UTF-8"),
        ("check huge.smt2", "larger than the limit of 256 MiB"),
    ] {
        let (status, output) = run_speclens(&workspace, arguments);
        assert!(status == Some(2) && output.contains(cause), "{arguments}: {status:?} {output}");
    }
    assert_eq!(run_speclens(&workspace, "check ok.smt2 --timeout 1e30").0, Some(0));
}

#[test]
fn help_has_examples_and_completions_know_the_options() {
    let workspace = Workspace::new();
    assert!(run_speclens(&workspace, "--help").1.contains("speclens learn src/map.rs"));
    for shell in ["bash", "zsh", "fish"] {
        assert!(run_speclens(&workspace, &format!("completions {shell}")).1.contains("no-cache"));
    }
}
