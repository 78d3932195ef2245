//! `speclens train`, `--neural`, `--model`, and training in the server's idle time.

use std::fs;

use crate::client::{Workspace, wait_until};
use crate::rechecking::{check, create_token_ring, get_statistic};

/// Returns a pseudo-random circuit, whose lemmas are long and irregular.
fn create_circuit() -> String {
    const LATCHES: usize = 47;
    let list =
        |count, item: &dyn Fn(usize) -> String| Vec::from_iter((0..count).map(item)).join(" ");
    let x = |i: usize| format!("x{}", i % LATCHES);
    let gate = |i: usize| {
        let [a, b, c, d] = [i * i + 1, 5 * i + 2, 7 * i + 3, i + 1].map(x);
        format!("(ite {a} (and {b} in{i}) (xor {c} {d}))")
    };
    let (sorts, start) =
        (list(LATCHES, &|_| "Bool".into()), list(LATCHES, &|i| (i == 0).to_string()));
    let variables = list(LATCHES, &|i| format!("(x{i} Bool) (in{i} Bool)"));
    let (now, next, goal) = (list(LATCHES, &x), list(LATCHES, &gate), list(38, &x));
    format!(
        "(declare-fun p ({sorts}) Bool)
         (assert (p {start}))
         (assert (forall ({variables}) (=> (p {now}) (p {next}))))
         (assert (forall ({variables}) (=> (and (p {now}) {goal}) false)))
         (check-sat)"
    )
}

/// The exit status, standard output and standard error.
fn run_speclens(workspace: &Workspace, arguments: &str) -> (i32, String, String) {
    let output = workspace.speclens().args(arguments.split(' ')).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn the_network_is_on_by_default_and_repeatable() {
    let (workspace, text) = (Workspace::new(), create_circuit());
    let on = check(&workspace, "circuit.smt2", &text, &["--no-cache"]);
    let off = check(&workspace, "circuit.smt2", &text, &["--no-cache", "--neural", "off"]);
    assert_eq!([&on["verdict"], &off["verdict"]], ["unsafe"; 2]);
    assert!(
        get_statistic(&on, "hits") > 0 && get_statistic(&on, "checks_saved") > 0,
        "{}",
        on["stats"]
    );
    assert_eq!(get_statistic(&off, "predictions"), 0);
    assert_eq!(check(&workspace, "circuit.smt2", &text, &["--no-cache"])["stats"], on["stats"]);
    assert!(!workspace.path("cache").exists());
}

#[test]
fn a_trained_model_can_be_used() {
    let (workspace, text) = (Workspace::new(), create_circuit());
    workspace.write("small.smt2", &create_token_ring(10));
    let (status, report, _) =
        run_speclens(&workspace, "train small.smt2 --out ring.model --steps 50");
    assert!(status == 0 && report.contains("held-out accuracy"), "{report}");

    let bundled = check(&workspace, "circuit.smt2", &text, &["--no-cache"]);
    let trained =
        check(&workspace, "circuit.smt2", &text, &["--no-cache", "--model", "ring.model"]);
    assert_eq!(trained["verdict"], "unsafe");
    assert!(get_statistic(&trained, "predictions") > 0);
    assert_ne!(trained["stats"], bundled["stats"]);

    let model = fs::read(workspace.path("ring.model")).unwrap();
    fs::write(workspace.path("cut.model"), &model[..model.len() / 2]).unwrap();
    for (file, error_message) in [
        ("cut.model", "cut.model: error: model file checksum mismatch"),
        ("circuit.smt2", "circuit.smt2: error: this is not a speclens model"),
        ("absent.model", "absent.model: error: "),
    ] {
        let (status, _, message) =
            run_speclens(&workspace, &format!("check circuit.smt2 --model {file}"));
        assert!(status == 2 && message.starts_with(error_message), "{message}");
    }
}

#[test]
fn training_refuses_bad_input_and_overwrites_only_models() {
    let (workspace, ring) = (Workspace::new(), create_token_ring(4));
    let path = workspace.write("ring.smt2", &ring);
    workspace.write("broken.smt2", "\n(assert (p 1))");
    workspace.write("empty.smt2", "(check-sat)");
    for (arguments, error_message) in [
        ("ring.smt2 broken.smt2 --out m", "broken.smt2:2:10: error: "),
        ("empty.smt2 --out m", "error: nothing to train on"),
        ("ring.smt2 --out absent/m", "absent/m: error: "),
        ("empty.smt2 --out ring.smt2", "ring.smt2: error: this file exists and is not a model"),
    ] {
        let (status, _, message) = run_speclens(&workspace, &format!("train {arguments}"));
        assert!(status == 2 && message.starts_with(error_message), "{message}");
    }
    assert_eq!(fs::read_to_string(path).unwrap(), ring);
    assert!(!workspace.path("m").exists());
}

#[test]
fn the_server_trains_when_idle_and_the_next_check_starts_from_that() {
    let (workspace, text) = (Workspace::new(), create_circuit());
    let mut client = workspace.server();
    let file = client.open(&workspace.write("circuit.smt2", &text));
    client.wait_for_diagnostics(&file);
    let statistics = client.get_hover(&file, "check-sat");
    assert!(["predictions", "hits", "checks saved"].iter().all(|name| statistics.contains(name)));

    // In the cache, the magic that starts a model is a list of bytes.
    let magic = serde_json::to_string(b"speclens model").unwrap().replace(']', ",");
    let is_model = |path: &std::path::Path| {
        fs::read(path).is_ok_and(|entry| String::from_utf8_lossy(&entry).contains(&magic))
    };
    let entries =
        || fs::read_dir(workspace.path("cache/results")).unwrap().map(|e| e.unwrap().path());
    wait_until("a trained model", || {
        (entries().filter(|path| is_model(path)).count() == 2).then_some(())
    });
    drop(client);

    // With the lemmas and the result gone, only the model can make a difference.
    entries().filter(|path| !is_model(path)).for_each(|path| _ = fs::remove_file(path));
    let cold = check(&workspace, "circuit.smt2", &text, &["--no-cache"]);
    let warm = check(&workspace, "circuit.smt2", &text, &[]);
    assert_eq!(get_statistic(&warm, "recalled_lemmas"), 0);
    assert_ne!(warm["stats"], cold["stats"]);
}
