//! Tests of `speclens z3`, and of the program under the name `z3`.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Stdio};

use crate::check::has_z3;
use crate::client::{Workspace, create_nonterminating_horn_problem};

const COUNTER: &str = "(set-logic HORN)(declare-fun p (Int) Bool)(assert (p 0))
(assert (forall ((n Int)) (=> (and (p n) (< n 1)) (p (+ n 1)))))\n";
const SAFE: &str = "(assert (forall ((n Int)) (=> (p n) (>= n 0))))";
const UNSAFE: &str = "(assert (forall ((n Int)) (=> (p n) (< n 1))))";
const STRINGS: &str =
    "(declare-const s String)(assert (= (str.++ s s) \"abab\"))(check-sat)(eval s)";

/// Returns a command that runs speclens as `z3`, with no other z3 on `PATH`.
fn create_z3_command(workspace: &Workspace) -> Command {
    let link = workspace.write("bin/unused", "").with_file_name("z3");
    _ = symlink(env!("CARGO_BIN_EXE_speclens"), &link);
    let mut command = Command::new(link);
    command
        .current_dir(workspace.path(""))
        .env_remove("SPECLENS_Z3")
        .env("PATH", workspace.path("bin"));
    command
}

/// Returns the exit status and the standard output.
fn run_with_input(command: &mut Command, input: &str) -> (i32, String) {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
}

fn run_z3(arguments: &str, input: &str) -> (i32, String) {
    run_with_input(create_z3_command(&Workspace::new()).args(arguments.split_whitespace()), input)
}

fn run_with_fallback(input: &str) -> (i32, String) {
    run_with_input(Workspace::new().speclens().args(["z3", "-in"]), input)
}

#[test]
fn each_command_is_answered_before_the_next_is_sent() {
    let workspace = Workspace::new();
    let mut command = create_z3_command(&workspace);
    let mut child = command
        .args(["-in", "-smt2"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let mut lines = BufReader::new(output).lines();
    for (request, expected) in [
        (&*format!("{COUNTER}(push){UNSAFE}(check-sat)"), "unsat"),
        (&format!("(pop){SAFE}(check-sat)"), "sat"),
        ("(eval (p (- 1)))", "false"),
        ("(get-value ((p 1)))", "(((p 1) true))"),
        ("(set-option :print-success true)", "success"),
        ("(get-option :print-success)", "true"),
        ("(exit)", "success"),
    ] {
        input.write_all(request.as_bytes()).unwrap();
        assert_eq!(lines.next().unwrap().unwrap(), expected, "{request}");
    }
    assert!(child.wait().unwrap().success());
}

#[test]
fn the_command_line_and_exit_statuses_are_those_of_z3() {
    let workspace = Workspace::new();
    workspace.write("a.smt2", &format!("{COUNTER}{UNSAFE}(check-sat)"));
    let arguments = ["-smt2", "-T:60", "fp.engine=spacer", "-v:0", "a.smt2"];
    assert_eq!(
        run_with_input(create_z3_command(&workspace).args(arguments), ""),
        (0, "unsat\n".into())
    );
    assert!(run_z3("-version", "").1.starts_with("Z3 version 5."));
    assert!(
        run_z3("-in -model", &format!("{COUNTER}{SAFE}(check-sat)")).1.contains("(define-fun p")
    );
    for (arguments, expected) in
        [("", 109), ("-in -bogus", 109), ("-in -T:x", 109), ("absent.smt2", 108)]
    {
        assert_eq!(run_z3(arguments, "(check-sat)"), (expected, String::new()), "{arguments}");
    }
}

#[test]
fn a_hard_timeout_ends_the_run_and_a_soft_timeout_ends_the_check() {
    let script = create_nonterminating_horn_problem() + "(get-info :reason-unknown)";
    assert_eq!(run_z3("-in -T:1", &script), (0, "timeout\n".into()));
    let expected = (0, "unknown\n(:reason-unknown \"timeout\")\n".to_owned());
    assert_eq!(run_z3("-in -t:50", &script), expected);
    assert_eq!(run_z3("-in", &format!("(set-option :timeout 50){script}")), expected);
}

#[test]
fn execution_continues_after_an_error() {
    let script = format!(
        "(set-info :status unsat){COUNTER}(assert (q 1))\n(bogus){SAFE}(check-sat)\n(get-proof)(assert"
    );
    let expected = "\
(error \"line 3 column 9: `q` is not declared\")
unsupported
sat
(error \"line 4 column 64: check annotation that says unsat\")
(error \"line 5 column 10: proof construction is not enabled, use command (set-option :produce-proofs true)\")
(error \"line 5 column 11: this command is not closed: a `)` is missing\")
";
    assert_eq!(run_z3("-in", &script), (1, expected.into()));
}

#[test]
fn a_proof_has_one_hyper_resolution_step_for_each_derived_fact() {
    let script =
        format!("(set-option :produce-proofs true){COUNTER}{UNSAFE}(check-sat)(get-proof)");
    let expected = "\
unsat
((set-logic HORN)
(declare-fun query!0 () Bool)
(proof
(let ((@c0 (asserted (p 0))))
(let ((@c1 (asserted (forall ((n Int)) (=> (and (p n) (< n 1)) (p (+ n 1)))))))
(let ((@c2 (asserted (forall ((n Int)) (=> (and (p n) (>= n 1)) query!0)))))
(let ((@s0 ((_ hyper-res 0 0) @c0 (p 0))))
(let ((@s1 ((_ hyper-res 0 0 0 1) @c1 @s0 (p 1))))
(let ((@s2 ((_ hyper-res 0 0 0 1) @c2 @s1 query!0)))
(mp @s2 (asserted (=> query!0 false)) false)))))))))
";
    assert_eq!(run_z3("-in", &script), (0, expected.into()));
}

#[test]
fn a_query_prints_its_answer_on_request() {
    let rules = "(declare-rel p (Int))(declare-var n Int)(rule (p 7))";
    let (_, output) =
        run_z3("-in", &format!("{rules}(query (and (p n) (> n 7)) :print-answer true)"));
    assert!(output.starts_with("unsat\n(forall ((n Int)) (= (p n) "), "{output}");
    let (_, output) = run_z3("-in fp.print_answer=true", &format!("{rules}(query p)"));
    assert!(output.starts_with("sat\n(let ") && output.contains("@c0 (p 7))"), "{output}");
}

#[test]
fn an_ordinary_script_has_models_and_cores_without_z3() {
    let script = "(set-option :produce-unsat-cores true)(declare-const x Int)(declare-const b Bool)
        (declare-const a (Array Int Int))(declare-fun f (Int) Int)(declare-const unused String)
        (assert (! (= (f x) (+ x 1) 8) :named first))(assert (! (= (select a x) 3) :named second))
        (assert (! (=> b (< (f 7) 0)) :named third))
        (check-sat)(get-value (x (f 7) (select a 7)))(check-sat-assuming (b))(get-unsat-core)
        (reset)(declare-const p Bool)(assert p)(check-sat)(get-model)";
    let expected = "sat\n((x 7)\n ((f 7) 8)\n ((select a 7) 3))\nunsat\n(first third b)\n\
        sat\n(\n  (define-fun p () Bool\n    true)\n)\n";
    assert_eq!(run_z3("-in", script), (0, expected.into()));
}

#[test]
fn speclens_is_never_its_own_fallback() {
    let workspace = Workspace::new();
    let wrapper = format!("#!/bin/sh\nexec '{}' z3 \"$@\"\n", env!("CARGO_BIN_EXE_speclens"));
    let wrapper = workspace.write("wrapper/z3", &wrapper);
    std::fs::set_permissions(&wrapper, PermissionsExt::from_mode(0o755)).unwrap();
    let mut directories = vec![workspace.path("bin"), workspace.path("wrapper")];
    let run = |variable: &str, value: &std::ffi::OsStr| {
        run_with_input(create_z3_command(&workspace).arg("-in").env(variable, value), STRINGS).1
    };
    assert!(run("PATH", &std::env::join_paths(&directories).unwrap()).starts_with("unknown\n"));
    assert!(run("SPECLENS_Z3", wrapper.as_ref()).starts_with("unknown\n"));
    if has_z3() {
        let real_z3 = std::path::PathBuf::from(std::env::var_os("SPECLENS_Z3").unwrap());
        directories.push(real_z3.parent().unwrap().into());
        assert_eq!(run("PATH", &std::env::join_paths(&directories).unwrap()), "sat\n\"ab\"\n");
    }
}

#[test]
fn z3_executes_a_command_that_only_z3_accepts() {
    if has_z3() {
        // z3 converts a Boolean to a number, and the reader does not.
        let script =
            "(declare-const x Int)(assert (> y 0))(assert (= x (+ true 1)))(check-sat)(eval x)";
        let expected = "(error \"line 1 column 36: unknown constant y\")\nsat\n2\n";
        assert_eq!(run_with_fallback(script), (1, expected.into()));
    }
}

const SOLC_DRIVER: &str = r#"
const [solc, checker, solver] = ["", "/smtchecker", "/smtsolver"].map((it) => require(process.argv[1] + it));
const content = `// SPDX-License-Identifier: MIT
pragma solidity >=0.8;
contract Bank {
    mapping(address => uint) balances;
    function deposit(uint amount) public { require(amount < 100); balances[msg.sender] += amount; }
    function holds(address a) public { uint old = balances[a]; balances[a] = old + 1; assert(balances[a] > old); }
    function fails(address a) public view { assert(balances[a] < 50); }
}`;
const modelChecker = { engine: "chc", solvers: ["smtlib2"], targets: ["assert"], showProvedSafe: true, showUnproved: true };
const input = { language: "Solidity", sources: { "Bank.sol": { content } }, settings: { modelChecker } };
const smtSolver = checker.smtCallback(solver.smtSolver, solver.availableSolvers[0]);
for (const error of JSON.parse(solc.compile(JSON.stringify(input), { smtSolver })).errors) {
    const { start, end } = error.sourceLocation ?? {};
    console.log(`${content.slice(start, end)}: ${error.message}`);
}"#;

#[test]
fn solc_proves_one_assertion_and_refutes_another() {
    let Some(solc) = std::env::var_os("SPECLENS_SOLC") else {
        return crate::check::skip_without("SPECLENS_SOLC");
    };
    let workspace = Workspace::new();
    create_z3_command(&workspace);
    let mut shell = Command::new("sh");
    shell.args(["-c", "node=$(command -v node); PATH=$0 exec \"$node\" -e \"$1\" \"$2\""]);
    shell.env_remove("SPECLENS_Z3").arg(workspace.path("bin")).arg(SOLC_DRIVER).arg(solc);
    let (status, output) = run_with_input(&mut shell, "");
    assert_eq!(status, 0, "{output}");
    assert!(
        output.contains("assert(balances[a] > old): CHC: Assertion violation check is safe!"),
        "{output}"
    );
    assert!(
        output.contains("assert(balances[a] < 50): CHC: Assertion violation happens here."),
        "{output}"
    );
}
