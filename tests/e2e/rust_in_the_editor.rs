//! What an editor shows for Rust files.

use std::process::Command;

use serde_json::json;
use tower_lsp_server::ls_types::Uri;

use crate::client::{Client, Document, Workspace, string};

pub(crate) const REGISTER: &str = "\
#[derive(Default)]
pub struct Register {
    value: u8,
}

impl Register {
    pub fn write(&mut self, v: u8) {
        self.value = v;
    }
    /* é😀 */ pub fn read(&self) -> u8 {
        self.value
    }
    pub unsafe fn visit(&self, f: impl Fn(u8)) {
        f(self.value)
    }
}

pub fn demo(register: &mut Register) {
    register.write(1);
}
";

pub(crate) fn is_stale(text: &str) -> bool {
    text.to_lowercase().contains("stale")
}

#[test]
fn hovers_lenses_and_the_matrix_show_what_was_learned() {
    let workspace = Workspace::new();
    let mut client = workspace.server();
    let file = client.open(&workspace.write("register.rs", &REGISTER.replace('\n', "\r\n")));
    assert!(client.wait_for_diagnostics(&file).is_empty());

    let hover = client.get_hover(&file, "fn ^write");
    assert!(hover.contains("`v1 == v2`") && !is_stale(&hover), "{hover}");
    assert_eq!(client.get_hover(&file, "register.^write"), hover);
    let read = client.request("textDocument/hover", file.create_position_params("fn re^ad"));
    assert_eq!(file.slice(&read["range"]), "read");
    assert!(client.get_hover(&file, "fn ^visit").contains("unsafe"));
    assert_eq!(client.get_hover(&file, "self.^value"), "");

    let titles = client.get_lens_titles(&file);
    assert_eq!(titles[0], "Re-learn");
    assert_eq!(titles[2], "commutes always with 0, conditionally with 2");
    assert_eq!(titles[3], "commutes always with 1, conditionally with 1");

    let matrix = client.execute("speclens.matrix", json!([file.uri]));
    assert_eq!(file.slice(&matrix["methods"][1]["location"]["range"]), "read");
    assert_eq!(matrix["pairs"][0]["condition"], "v1 == v2");
    assert_eq!(matrix["pairs"][2]["kind"], "always");

    let jobs = client.count_started_jobs();
    client.click_lens(&file, "Re-learn");
    client.wait_for_diagnostics(&file);
    assert_eq!(client.count_started_jobs(), jobs + 1);
    assert!(client.get_hover(&file, "fn ^write").contains("`v1 == v2`"));
}

#[test]
fn only_an_edit_to_code_invalidates_results() {
    let workspace = Workspace::new();
    let mut client = workspace.server();
    let mut file = client.open(&workspace.write("register.rs", REGISTER));
    client.wait_for_diagnostics(&file);
    let (before, jobs) = (client.get_hover(&file, "fn ^write"), client.count_started_jobs());

    client.replace(&mut file, "#[derive", "// A remark.\n#[derive");
    assert_eq!(client.get_hover(&file, "fn ^write"), before);
    client.wait_for_diagnostics(&file);
    assert_eq!(client.count_started_jobs(), jobs);

    client.replace(&mut file, "// A remark.", "fn unrelated() {}");
    client.wait_for_diagnostics(&file);
    assert_eq!(client.get_hover(&file, "fn ^write"), before);

    client.replace(&mut file, "self.value = v;", "self.value = (self.value.max(v);");
    let broken = client.wait_for_diagnostics(&file);
    assert!(string(&broken[0]["message"]).starts_with("Cannot learn"), "{broken:?}");
    let hover = client.get_hover(&file, "fn ^write");
    assert!(hover.contains("`v1 == v2`") && is_stale(&hover), "{hover}");
    assert_eq!(client.get_status(&file)["problem"], broken[0]["message"]);
    assert!(client.get_lens_titles(&file)[2..].iter().all(|title| is_stale(title)));

    client.replace(&mut file, "(self.value.max", "self.value.max");
    assert!(client.wait_for_diagnostics(&file).is_empty());
    let hover = client.get_hover(&file, "fn ^write");
    assert!(hover.contains("always") && !hover.contains("`v1 == v2`") && !is_stale(&hover));

    client.replace(&mut file, "-> u8 {\n        self.value", "-> u8 {\n        /* é */ self.valeu");
    assert_eq!(file.slice(&client.wait_for_diagnostics(&file)[0]["range"]), "valeu");
}

#[test]
fn a_claim_is_written_by_an_action_and_refuted_by_an_edit() {
    let workspace = Workspace::new();
    let mut client = workspace.server();
    let path = workspace.write("register.rs", REGISTER);
    let mut file = client.open(&path);
    client.wait_for_diagnostics(&file);
    let actions = client.get_actions(&file, "fn ^write");
    let applied = |title: &str| {
        file.apply_workspace_edit(
            &actions.iter().find(|action| action["title"] == title).expect(title)["edit"],
        )
    };

    let tested =
        workspace.write("t.rs", &applied("Insert the witness for `write` and `read` as a test"));
    let built =
        Command::new("rustc").arg("--test").arg(tested).arg("-o").arg(workspace.path("t")).status();
    assert!(built.unwrap().success());
    let run = Command::new(workspace.path("t")).output().unwrap();
    assert!(String::from_utf8_lossy(&run.stdout).contains("1 passed"));

    let claim = "/// Commutes with `write` when `v1 == v2`.";
    let claimed = applied("Claim when `write` commutes with `write`");
    assert!(claimed.contains(&format!("{{\n    {claim}\n    pub fn write")), "{claimed}");
    client.replace(&mut file, REGISTER, &claimed);
    assert!(client.wait_for_diagnostics(&file).is_empty());

    client.replace(&mut file, "v1 == v2", "v1 <= v2");
    let refuted = client.wait_for_diagnostics(&file);
    assert_eq!(file.slice(&refuted[0]["range"]), claim.replace("==", "<="));
    assert!(string(&refuted[0]["message"]).contains(".write("), "{refuted:?}");
    let status = client.get_status(&file);
    assert!(string(&status["summary"]).starts_with("1 claim refuted; "), "{status}");
    assert_eq!(status["problem"], refuted[0]["message"]);
    let fixes = client.get_actions(&file, "v1 <= v2");
    assert_eq!(
        [0, 1].map(|index| file.apply_workspace_edit(&fixes[index]["edit"])),
        [&claimed, REGISTER]
    );
}

#[test]
fn a_client_with_views_gets_a_brief_hover_and_reveals_an_insertion_once() {
    let workspace = Workspace::new();
    let options = json!({ "clientCommands": ["speclens.showMatrix", "speclens.revealLocation"] });
    let mut client = Client::start(workspace.speclens(), options);
    let mut file = client.open(&workspace.write("register.rs", REGISTER));
    client.wait_for_diagnostics(&file);
    let hover = client.get_hover(&file, "fn ^read");
    let summary =
        "**`read() -> r1`** commutes always with 1, conditionally with 1. [Show all](command:";
    assert!(hover.starts_with(summary) && !hover.contains("```"), "{hover}");
    assert!(
        hover.contains("- with `write(v2)` if `self.read() == v2` holds beforehand"),
        "{hover}"
    );
    assert_eq!(client.get_lenses(&file)[3]["command"]["arguments"][2], "read");

    let find_action = |client: &mut Client, file: &Document| {
        let title = "Insert the witness for `write` and `read` as a test";
        client.get_actions(file, "fn ^write").into_iter().find(|action| action["title"] == title)
    };
    let action = find_action(&mut client, &file).unwrap();
    let edited = file.apply_workspace_edit(&action["edit"]);
    client.replace(&mut file, REGISTER, &edited);
    assert!(file.slice(&action["command"]["arguments"][0]["range"]).starts_with("#[test]"));
    client.wait_for_diagnostics(&file);
    assert!(!client.get_actions(&file, "fn ^write").is_empty());
    assert_eq!(find_action(&mut client, &file), None);
}

#[test]
fn nothing_is_built_until_the_settings_or_the_user_allow_it() {
    let workspace = Workspace::new();
    let path = workspace.write("register.rs", REGISTER);
    let mut untrusted = Client::start(workspace.speclens(), json!({ "trusted": false }));
    untrusted.configure(json!({ "trusted": true, "learn": { "when": "open" } }));
    let mut on_request = Client::start(workspace.speclens(), json!({"learn": {"when": "request"}}));
    for client in [&mut untrusted, &mut on_request] {
        let foreign = json!({ "settings": { "rust-analyzer": { "checkOnSave": false } } });
        client.notify("workspace/didChangeConfiguration", foreign);
        client.configure(json!({ "learn": { "timeout": 100 } }));
        let file = client.open(&path);
        client.notify("textDocument/didSave", json!({ "textDocument": file.id() }));
        assert!(client.wait_for_diagnostics(&file).is_empty());
        assert_eq!(client.get_lens_titles(&file), ["Learn (builds and runs this code)"]);
    }

    let mut on_save = on_request;
    on_save.configure(json!({ "learn": { "when": "save" } }));
    let mut file = on_save.open(&path);
    on_save.replace(&mut file, "= v;", "= v / 2;");
    on_save.wait_for_diagnostics(&file);
    assert_eq!(on_save.get_hover(&file, "fn ^write"), "");
    on_save.notify("textDocument/didSave", json!({ "textDocument": file.id() }));
    on_save.wait_for_diagnostics(&file);
    assert!(on_save.get_hover(&file, "fn ^write").contains("commutes"));

    let file = untrusted.open(&path);
    untrusted.wait_for_diagnostics(&file);
    untrusted.click_lens(&file, "Learn");
    untrusted.wait_for_diagnostics(&file);
    assert!(untrusted.get_hover(&file, "fn ^write").contains("`v1 == v2`"));
}

#[test]
fn a_proof_can_be_opened_and_is_invalidated_by_a_new_mutator() {
    let workspace = Workspace::new();
    let mut client = workspace.server();
    let source = include_str!("../examples/bounded_queue.rs");
    let mut file = client.open(&workspace.write("queue.rs", source));
    client.wait_for_diagnostics(&file);
    assert!(string(&client.get_status(&file)["summary"]).ends_with("pairs, proved"));
    let hints = client.get_hints(&file);
    assert!(string(&hints[0]["label"]).starts_with("proved: "), "{hints:?}");

    let actions = client.get_actions(&file, "(&mut self");
    let open = &actions.last().unwrap()["command"];
    let uri = client.execute(&string(&open["command"]), open["arguments"].clone());
    let uri: Uri = serde_json::from_value(uri).unwrap();
    let obligation = client.open(&uri.to_file_path().unwrap());
    assert!(client.wait_for_diagnostics(&obligation).is_empty());
    assert_eq!(client.get_status(&obligation)["summary"], "safe");
    assert!(client.received_messages.iter().any(|(method, _)| method == "window/showDocument"));

    let mutator = "pub fn flood(queue: &mut BoundedQueue) { queue.items.extend([0; 1000]); }\n";
    client.edit(&mut file, 0..0, mutator);
    assert!(string(&client.get_hints(&file)[0]["label"]).ends_with("(stale)"));
    client.wait_for_diagnostics(&file);
    let hints = client.get_hints(&file);
    assert!(hints.iter().all(|hint| !string(&hint["label"]).starts_with("proved")), "{hints:?}");
}

#[test]
fn two_types_of_one_name_keep_their_own_results() {
    let keeps_the_larger = REGISTER.replace("= v;", "= self.value.max(v);");
    let source = format!("pub mod a {{\n{keeps_the_larger}}}\npub mod b {{\n{REGISTER}}}\n");
    let workspace = Workspace::new();
    let mut client = workspace.server();
    let file = client.open(&workspace.write("two.rs", &source));
    client.wait_for_diagnostics(&file);
    for (path, condition) in [("a::Register", "true"), ("b::Register", "v1 == v2")] {
        let matrix = client.execute("speclens.matrix", json!([file.uri, path]));
        assert_eq!(matrix["pairs"][0]["condition"], condition);
    }
}

#[test]
fn a_client_without_lenses_can_start_learning_and_is_notified_of_limits() {
    let workspace = Workspace::new();
    let options = json!({ "learn": { "when": "request", "timeout": 0.001 }, "jobs": "many" });
    let mut client = Client::start(workspace.speclens(), options);
    let mut file = client.open(&workspace.write("register.rs", REGISTER));
    client.wait_for_diagnostics(&file);
    let error_message =
        client.received_messages.iter().find(|(method, _)| method == "window/showMessage");
    assert!(string(&error_message.unwrap().1["message"]).contains("`jobs`"));

    let learn = client.get_actions(&file, "struct ^Register").remove(0)["command"].take();
    client.execute(&string(&learn["command"]), learn["arguments"].clone());
    assert!(string(&client.wait_for_diagnostics(&file)[0]["message"]).contains("time limit"));

    client.edit(&mut file, 0..0, &" ".repeat(17 << 20));
    assert!(string(&client.wait_for_diagnostics(&file)[0]["message"]).contains("limit of 16 MiB"));
}
