//! How results in the editor follow the other files of a crate.

use serde_json::json;

use crate::client::{Client, Document, Workspace, string, wait_until};
use crate::rust_in_the_editor::{REGISTER, is_stale};

const MANIFEST: &str = "[package]\nname = 'c'\nedition = '2021'\n[workspace]\n";

/// Waits until two writes to the register are shown, as current, to commute under `condition`.
fn wait_for_condition(client: &mut Client, file: &Document, condition: &str) {
    wait_until(condition, || {
        assert!(client.wait_for_diagnostics(file).is_empty());
        let matrix = client.execute("speclens.matrix", json!([file.uri]));
        (matrix["pairs"][0]["condition"] == condition && matrix["note"].is_null()).then_some(())
    })
}

#[test]
fn results_follow_other_files_of_the_crate_in_buffers_and_on_disk() {
    let workspace = Workspace::new();
    workspace.write("c/Cargo.toml", MANIFEST);
    let last_wins = "pub fn merge(_old: u8, new: u8) -> u8 { new }\n\
                     pub fn reset(register: &mut crate::Register) { register.write(0) }";
    let rule = workspace.write("c/src/rule.rs", last_wins);
    let source = REGISTER.replace("= v;", "= rule::merge(self.value, v);") + "mod rule;\n";
    let mut client = workspace.server();
    let file = client.open(&workspace.write("c/src/lib.rs", &source));

    wait_for_condition(&mut client, &file, "v1 == v2");

    let mut other = client.open(&rule);
    assert!(client.get_hover(&other, "register.^write").contains("`v1 == v2`"));
    client.replace(&mut other, "{ new }", "{ _old.max(new) }");
    assert!(is_stale(&client.get_hover(&file, "fn ^write")));
    wait_for_condition(&mut client, &file, "true");
    client.close(&other);
    wait_for_condition(&mut client, &file, "v1 == v2");

    workspace.write("c/src/rule.rs", &other.text);
    wait_for_condition(&mut client, &file, "true");
}

#[test]
fn indirect_dependencies_count_and_types_of_the_same_name_do_not() {
    let workspace = Workspace::new();
    workspace.write("c/Cargo.toml", MANIFEST);
    let rule = "pub fn merge(old: u8, new: u8) -> u8 { if crate::KEEP { old.max(new) } else { new } }\n\
                pub struct Register;\n\
                impl Register { pub fn write(&self, _: u8) {} }\n\
                pub fn clear(other: &Register) { other.write(0) }\n";
    let source = REGISTER.replace("= v;", "= rule::merge(self.value, v);");
    let rule = workspace.write("c/src/rule/mod.rs", rule);
    let mut client = workspace.server();
    let source = source + "mod rule;\nconst KEEP: bool = true;\n";
    let mut file = client.open(&workspace.write("c/src/lib.rs", &source));
    let shows_condition = |client: &mut Client, file: &Document| {
        client.wait_for_diagnostics(file).is_empty()
            && client.get_hover(file, "fn ^write").contains("`v1 == v2`")
    };
    assert!(!shows_condition(&mut client, &file));
    assert_eq!(client.get_hover(&file, "register.^write"), "");

    client.replace(&mut file, "bool = true", "bool = false");
    assert!(shows_condition(&mut client, &file));

    let text = std::fs::read_to_string(&rule).unwrap();
    std::fs::remove_dir_all(rule.parent().unwrap()).unwrap();
    wait_until("the error", || client.wait_for_diagnostics(&file).pop());
    workspace.write("c/src/rule/mod.rs", &text);
    wait_until("the old result", || shows_condition(&mut client, &file).then_some(()));
    workspace.write("c/src/rule/mod.rs", &text.replace("if ", "if !"));
    wait_until("the new result", || (!shows_condition(&mut client, &file)).then_some(()));
}

#[test]
fn a_new_module_invalidates_a_proof() {
    let workspace = Workspace::new();
    workspace.write(
        "flood.rs",
        "impl crate::BoundedQueue { pub fn flood(&mut self) { self.items.extend([0; 200]) } }",
    );
    let mut client = workspace.server();
    let mut file =
        client.open(&workspace.write("queue.rs", include_str!("../examples/bounded_queue.rs")));
    client.wait_for_diagnostics(&file);
    assert!(string(&client.get_hints(&file)[0]["label"]).starts_with("proved"));
    let end = file.text.len();
    client.edit(&mut file, end..end, "mod flood;");
    assert!(string(&client.get_hints(&file)[0]["label"]).ends_with("(stale)"));
}

#[cfg(unix)]
#[test]
fn results_follow_a_linked_module_and_the_input_of_a_build_script() {
    let workspace = Workspace::new();
    workspace.write("c/Cargo.toml", MANIFEST);
    let script = r#"fn main() { println!("cargo:rustc-env=MODE={}", std::fs::read_to_string("data/.mode").unwrap()) }"#;
    workspace.write("c/build.rs", script);
    workspace.write("c/data/.mode", "last");
    let rule = r#"pub fn merge(old: u8, new: u8) -> u8 { if env!("MODE") == "last" { new } else { old.max(new) } }"#;
    let rule = workspace.write("shared/rule.rs", rule);
    let root = workspace.write(
        "c/src/lib.rs",
        &(REGISTER.replace("= v;", "= rule::merge(self.value, v);") + "mod rule;"),
    );
    std::os::unix::fs::symlink(&rule, workspace.path("c/src/rule.rs")).unwrap();
    let mut client = workspace.server();
    let file = client.open(&root);
    wait_for_condition(&mut client, &file, "v1 == v2");
    workspace.write("c/data/.mode", "largest");
    wait_for_condition(&mut client, &file, "true");

    let (mut other, jobs) = (client.open(&rule), client.count_started_jobs());
    client.wait_for_diagnostics(&other);
    client.edit(&mut other, 0..0, "// A remark.\n");
    workspace.write("c/src/.lib.rs.swp", "");
    workspace.write("c/target/debug/c", "");
    client.notify("textDocument/didSave", json!({ "textDocument": other.id() }));
    assert!(!is_stale(&client.get_hover(&file, "fn ^write")));
    client.wait_for_diagnostics(&file);
    assert_eq!(client.count_started_jobs(), jobs);
    client.replace(&mut other, "==", "!=");
    wait_for_condition(&mut client, &file, "v1 == v2");
}

#[test]
fn a_call_has_a_hover_only_if_its_type_comes_from_that_crate() {
    let workspace = Workspace::new();
    workspace.write("c/Cargo.toml", MANIFEST);
    let mut client = workspace.server();
    let file = client.open(&workspace.write("c/src/lib.rs", REGISTER));
    client.wait_for_diagnostics(&file);
    for (origin, is_known) in [("c", true), ("hardware", false)] {
        let text = format!("use {origin}::Register;\nfn reset(r: &mut Register) {{ r.write(0) }}");
        let caller = client.open(&workspace.write("c/examples/reset.rs", &text));
        assert_eq!(client.get_hover(&caller, "r.^write").contains("`v1 == v2`"), is_known);
        client.close(&caller);
    }
}

#[test]
fn a_save_right_after_an_edit_to_another_file_lets_learning_start() {
    let workspace = Workspace::new();
    let rule = format!(
        "pub fn merge(_old: u8, new: u8) -> u8 {{ new }}\n{}",
        "const _: () = ();\n".repeat(5000)
    );
    let rule = workspace.write("rule.rs", &rule);
    let root = workspace.write(
        "root.rs",
        &(REGISTER.replace("= v;", "= rule::merge(self.value, v);") + "mod rule;"),
    );
    let mut client = Client::start(workspace.speclens(), json!({ "learn": { "when": "save" } }));
    let (file, mut other) = (client.open(&root), client.open(&rule));
    client.wait_for_diagnostics(&other);
    client.wait_for_diagnostics(&file);
    client.replace(&mut other, "{ new }", "{ _old.max(new) }");
    client.notify("textDocument/didSave", json!({ "textDocument": other.id() }));
    wait_for_condition(&mut client, &file, "true");
}
