//! Fault injection tests of the server.

use std::fs;

use rustix::process::{Pid, Resource, Signal, getrlimit, kill_process, prlimit};
use serde_json::{Value, json};

use crate::client::{
    COUNTER, Client, Document, OVERDRAFT, Workspace, create_nonterminating_horn_problem, string,
    wait_until,
};
use crate::rust_in_the_editor::{REGISTER, is_stale};

fn list_descendants(process: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let lists =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    let children: Vec<u32> =
        lists.collect::<String>().split_whitespace().flat_map(str::parse).collect();
    children.into_iter().flat_map(|child| [vec![child], list_descendants(child)].concat()).collect()
}

fn wait_for_exit(processes: &[u32]) {
    let is_running =
        |id| fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|it| !it.contains(") Z"));
    wait_until("processes to end", || (!processes.iter().any(is_running)).then_some(()));
}

/// The server's descendants, once there are `count` of them.
fn wait_for_processes(client: &mut Client, file: &Document, count: usize) -> Vec<u32> {
    wait_until("processes to start", || {
        client.get_status(file);
        Some(list_descendants(client.process.id())).filter(|all| all.len() >= count)
    })
}

/// A package `c` whose build script never ends. It first writes its process id to the returned path.
fn write_nonterminating_build(workspace: &Workspace) -> std::path::PathBuf {
    workspace.write("c/Cargo.toml", "[package]\nname = 'c'\nedition = '2021'\n[workspace]\n");
    let built = workspace.path("building");
    let script = format!(
        "fn main() {{ std::fs::write({built:?}, std::process::id().to_string()).unwrap(); loop {{ std::thread::park() }} }}"
    );
    workspace.write("c/build.rs", &script);
    built
}

fn wait_for_verdict(client: &mut Client, file: &Document) -> String {
    client.wait_for_diagnostics(file);
    string(&client.get_status(file)["summary"])
}

#[test]
fn no_process_outlives_a_closed_document_or_a_killed_server() {
    let workspace = Workspace::new();
    let mut client = Client::start(workspace.speclens(), json!({ "check": { "timeout": 1000 } }));
    let file = client.open(&workspace.write("endless.smt2", &create_nonterminating_horn_problem()));
    let started = wait_for_processes(&mut client, &file, 1);
    client.close(&file);
    wait_for_exit(&started);

    // The worker, cargo, and the build script.
    let built = write_nonterminating_build(&workspace);
    let file = client.open(&workspace.write("c/src/lib.rs", REGISTER));
    wait_until("the build script", || {
        (client.get_status(&file).is_object() && built.exists()).then_some(())
    });
    let started = wait_for_processes(&mut client, &file, 3);
    client.process.kill().unwrap();
    wait_for_exit(&started);
}

#[test]
fn no_build_script_outlives_the_time_limit_of_the_command_line() {
    let workspace = Workspace::new();
    let built = write_nonterminating_build(&workspace);
    workspace.write(
        "c/src/lib.rs",
        &REGISTER.replace("pub fn write", "/// Commutes with `read`.\npub fn write"),
    );
    // A slow machine needs more time to get as far as the script.
    let script = (1..8).find_map(|attempt| {
        let timeout = format!("--timeout={}", 1 << attempt);
        // The pipe's reader is a child of the same process, and must be left to finish.
        let mut shell = std::process::Command::new("bash");
        shell.args([
            "-c",
            "exec \"$0\" \"$@\" 2> >(sort)",
            env!("CARGO_BIN_EXE_speclens"),
            "learn",
            &timeout,
        ]);
        let output = shell
            .arg(workspace.path("c"))
            .env("SPECLENS_CACHE", workspace.path("cache"))
            .output()
            .unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("the claim cannot be checked"));
        assert_eq!(output.status.code(), Some(2));
        fs::read_to_string(&built).ok()?.parse().ok()
    });
    wait_for_exit(&[script.unwrap()]);
}

#[test]
fn a_full_disk_produces_one_diagnostic_until_space_is_freed() {
    let workspace = Workspace::new();
    let paths = [workspace.write("a.smt2", OVERDRAFT), workspace.write("a.rs", REGISTER)];
    // Under this limit every write to a file fails, as on a full disk. Workers inherit it.
    let mut shell = std::process::Command::new("sh");
    shell.args([
        "-c",
        "trap '' XFSZ; ulimit -S -f 0; exec \"$0\" \"$@\"",
        env!("CARGO_BIN_EXE_speclens"),
    ]);
    shell.env("SPECLENS_CACHE", workspace.path("cache"));
    let mut client = Client::start(shell, Value::Null);
    let [horn, rust] = paths.each_ref().map(|path| client.open(path));
    assert_eq!(wait_for_verdict(&mut client, &horn), "unsafe");
    let diagnostics = client.wait_for_diagnostics(&rust);
    assert!(
        diagnostics.len() == 1 && string(&diagnostics[0]["message"]).contains("File too large"),
        "{diagnostics:?}"
    );

    let server = Pid::from_raw(client.process.id().cast_signed());
    prlimit(server, Resource::Fsize, getrlimit(Resource::Fsize)).unwrap();
    client.click_lens(&rust, "Re-learn");
    assert_eq!(client.wait_for_diagnostics(&rust), [] as [Value; 0]);
    assert!(client.get_hover(&rust, "fn ^write").contains("`v1 == v2`"));
}

#[test]
fn a_killed_worker_produces_one_diagnostic() {
    let workspace = Workspace::new();
    let mut client = workspace.server();
    let mut file = client.open(&workspace.write("a.smt2", &create_nonterminating_horn_problem()));
    let worker = wait_for_processes(&mut client, &file, 1)[0];
    kill_process(Pid::from_raw(worker.cast_signed()).unwrap(), Signal::KILL).unwrap();
    let diagnostics = client.wait_for_diagnostics(&file);
    assert_eq!(diagnostics.len(), 1);
    assert!(string(&diagnostics[0]["message"]).contains("SIGKILL"), "{diagnostics:?}");

    client.replace(&mut file, &create_nonterminating_horn_problem(), COUNTER);
    assert_eq!(wait_for_verdict(&mut client, &file), "safe");
}

#[test]
fn a_shared_corrupt_or_unusable_cache_changes_no_result() {
    let workspace = Workspace::new();
    let paths = [workspace.write("a.smt2", OVERDRAFT), workspace.write("a.rs", REGISTER)];
    let run_servers = |count| {
        let mut clients: Vec<_> = (0..count).map(|_| workspace.server()).collect();
        let opened: Vec<_> =
            clients.iter_mut().map(|it| paths.each_ref().map(|p| it.open(p))).collect();
        for (client, [horn, rust]) in clients.iter_mut().zip(opened) {
            assert_eq!(wait_for_verdict(client, &horn), "unsafe");
            assert_eq!(client.wait_for_diagnostics(&rust), [] as [Value; 0]);
            assert!(client.get_hover(&rust, "fn ^write").contains("`v1 == v2`"));
        }
    };
    run_servers(2);

    for entry in fs::read_dir(workspace.path("cache/results")).unwrap().flatten() {
        let contents = fs::read(entry.path()).unwrap();
        fs::write(entry.path(), &contents[..contents.len() / 2]).unwrap();
    }
    run_servers(1);

    // Permissions do not apply to root, so a regular file blocks the cache directory instead.
    fs::remove_dir_all(workspace.path("cache")).unwrap();
    workspace.write("cache", "");
    run_servers(1);
}

#[test]
fn a_missing_compiler_or_z3_is_one_message_on_the_files_that_need_it() {
    let workspace = Workspace::new();
    let mut speclens = workspace.speclens();
    speclens
        .env_clear()
        .env("PATH", workspace.path("empty"))
        .env("SPECLENS_CACHE", workspace.path("cache"));
    let mut client = Client::start(speclens, Value::Null);
    let strings = "(declare-const s String)\n(assert (= (str.len s) 9))\n(check-sat)\n";
    for (name, text, program) in [("a.rs", REGISTER, "rustc"), ("strings.smt2", strings, "z3")] {
        let file = client.open(&workspace.write(name, text));
        let diagnostics = client.wait_for_diagnostics(&file);
        assert_eq!(diagnostics.len(), 1, "{diagnostics:?}");
        assert!(string(&diagnostics[0]["message"]).contains(program), "{diagnostics:?}");
    }
    let file = client.open(&workspace.write("counter.smt2", COUNTER));
    assert_eq!(wait_for_verdict(&mut client, &file), "safe");
}

fn get_resident_megabytes(process: u32) -> usize {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let kilobytes = status.split("RssAnon:").nth(1).unwrap().split_whitespace().next().unwrap();
    kilobytes.parse::<usize>().unwrap() >> 10
}

/// Randomly corrupts and restores a Horn file and a Rust file. The Horn file's only invariant is `x
/// = N` for the N of its last restoration, and the Rust file is restored to one of two registers
/// with cached results. Every result that is not marked as stale can therefore be verified.
#[test]
fn ten_thousand_random_edits() {
    let horn = |n: usize| {
        format!(
            "(declare-fun p (Int) Bool)\n(assert (forall ((x Int)) (=> (= x {n}) (p x))))\n\
             (assert (forall ((x Int)) (=> (p x) (= x {n}))))\n(check-sat)\n"
        )
    };
    let fragments =
        ["", "(", ")", "{", "}", "\"", "|", ";", "//", " ", "\n", "x", "1", "é", "😀", "fn "];
    let requests = ["hover", "definition", "completion", "prepareRename", "documentHighlight"];
    let workspace = Workspace::new();
    let mut client = Client::start(workspace.speclens(), json!({ "learn": { "when": "request" } }));
    let registers = [REGISTER.into(), REGISTER.replace("= v;", "= self.value.max(v);")];
    for register in &registers {
        let learned =
            workspace.speclens().arg("learn").arg(workspace.write("0.rs", register)).output();
        assert!(learned.unwrap().status.success());
    }
    let mut paths = [workspace.write("0.smt2", &horn(0)), workspace.path("0.rs")];
    let mut files = paths.each_ref().map(|path| client.open(path));
    let mut random = fastrand::Rng::with_seed(7);
    let (mut n, mut checked, mut memory) = (0, [0, 0], 0);

    for step in 1..=10_000 {
        let file_index = random.usize(..2);
        let (file, path) = (&mut files[file_index], &mut paths[file_index]);
        let start = file.text.floor_char_boundary(random.usize(..=file.text.len()));
        let end = file.text.floor_char_boundary(start + random.usize(..4));
        client.edit(file, start..end, random.choice(fragments).unwrap());

        match random.u8(..100) {
            0..25 => {
                n = if file_index == 0 { step } else { n };
                client.edit(
                    file,
                    0..file.text.len(),
                    &[horn(n), registers[step % 2].clone()][file_index],
                );
            }
            25..45 => {
                let method = format!("textDocument/{}", random.choice(requests).unwrap());
                let at = json!({ "textDocument": file.id(), "position": file.get_position(start) });
                let id = client.send_request(&method, at);
                client.notify("$/cancelRequest", json!({ "id": id }));
            }
            45..47 => {
                client.close(file);
                fs::remove_file(&path).unwrap();
                // Rust results are cached by path, and this server may not run the compiler.
                if file_index == 0 {
                    path.set_file_name(format!("{step}.smt2"));
                }
                fs::write(&path, &file.text).unwrap();
                *file = client.open(path);
            }
            47 => drop(client.execute("speclens.cancel", json!([]))),
            48 => drop(client.execute("speclens.recheck", json!([files[0].uri]))),
            _ => drop(client.get_lenses(file)),
        }

        let file = &files[0];
        if file.text == horn(n) {
            if random.u8(..40) == 0 {
                client.wait_for_diagnostics(file);
            }
            for label in client.get_hints(file).iter().map(|hint| string(&hint["label"])) {
                if !label.ends_with("(stale)") {
                    assert_eq!(label, format!("x == {n}"));
                    checked[0] += 1;
                }
            }
        }
        if let Some(version) = registers.iter().position(|register| *register == files[1].text) {
            if random.u8(..100) == 0 {
                client.wait_for_diagnostics(&files[1]);
            }
            let hover = client.get_hover(&files[1], "fn ^write");
            if hover.contains("commute") && !is_stale(&hover) {
                assert_eq!(hover.contains("`v1 == v2`"), version == 0, "{hover}");
                checked[1] += 1;
            }
        }
        if step == 2000 {
            memory = get_resident_megabytes(client.process.id());
        }
        client.received_messages.clear();
    }
    assert!(checked[0] > 50 && checked[1] > 5, "only {checked:?} current results were seen");
    assert!(get_resident_megabytes(client.process.id()) <= memory + 4);

    files.iter().for_each(|file| client.close(file));
    client.request("shutdown", Value::Null);
    wait_for_exit(&list_descendants(client.process.id()));
    client.notify("exit", Value::Null);
    assert!(client.process.wait().unwrap().success());
}
