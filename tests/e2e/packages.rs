//! Learning from cargo packages and workspaces.

use std::path::Path;

use crate::client::{Workspace, string};
use crate::compiler_agreement::{CELL, create_manifest, write_package};
use crate::learning::{MAP, learn, pair};

#[test]
fn a_type_is_found_across_the_modules_and_packages_of_a_workspace_that_stays_untouched() {
    let workspace = Workspace::new();
    let files = [
        (
            "Cargo.toml",
            "[workspace]\nmembers = ['crates/*']\npackage.edition = '2021'\ndependencies.rules = { path = 'crates/rules' }",
        ),
        ("README.md", "A tally."),
        ("crates/rules/Cargo.toml", "[package]\nname = 'rules'\nedition.workspace = true"),
        ("crates/rules/src/lib.rs", "pub fn combine(a: u64, b: u64) -> u64 { a.max(b) }"),
        (
            "crates/tally/Cargo.toml",
            "[package]\nname = 'tally'\nedition.workspace = true\n[dependencies]\nrules.workspace = true\n[features]\ndefault = ['read']\nread = []\nreset = []",
        ),
        (
            "crates/tally/src/lib.rs",
            "#![no_std]\n#![forbid(unsafe_code)]\n#![doc = include_str!(\"../../../README.md\")]\nmod inner { pub mod tally; mod more; }",
        ),
        (
            "crates/tally/src/inner/tally.rs",
            "pub struct Tally<T> { pub(super) n: u64, tag: Option<T> }\nimpl<T> Tally<T> { pub fn new(n: u64) -> Self { Tally { n, tag: None } } }",
        ),
        (
            "crates/tally/src/inner/more.rs",
            "use super::tally::Tally as Own;\nimpl<T> Own<T> {\n pub fn add(&mut self, n: u64) { self.n = rules::combine(self.n, n) }\n #[cfg(feature = \"read\")] pub fn read(&self) -> u64 { self.n }\n #[cfg(feature = \"reset\")] pub fn reset(&mut self) { self.n = 0 }\n}",
        ),
    ];
    for (name, text) in files {
        workspace.write(&format!("project/{name}"), text);
    }
    let reports = learn(&workspace, &workspace.path("project/crates/tally/src/inner/more.rs"), &[]);
    assert_eq!(
        (&reports[0]["instance"], &reports[0]["methods"]),
        (&"Tally<u32>".into(), &["add", "read"].into())
    );
    assert_eq!(pair(&reports[0], "add", "add")["condition"], "true");
    assert_eq!(count_files(&workspace.path("project")), files.len());

    workspace
        .write("project/crates/rules/src/lib.rs", "pub fn combine(_: u64, b: u64) -> u64 { b }");
    let reports = learn(&workspace, &workspace.path("project"), &[]);
    assert_eq!(pair(&reports[0], "add", "add")["condition"], "n1 == n2");

    let settings = "features = ['reset']\n[types.Tally]\ninstance = 'Tally<bool>'\nconstructors = ['Tally::new(5)']\nexclude = ['add']";
    workspace.write("project/speclens.toml", settings);
    let reports = learn(&workspace, &workspace.path("project"), &[]);
    assert_eq!(
        (&reports[0]["instance"], &reports[0]["methods"]),
        (&"Tally<bool>".into(), &["read", "reset"].into())
    );
    assert!(
        string(&pair(&reports[0], "read", "reset")["witness"])
            .contains("let mut s = Tally::new(5);")
    );
}

pub(crate) fn count_files(path: &Path) -> usize {
    path.read_dir()
        .map_or(1, |entries| entries.map(|entry| count_files(&entry.unwrap().path())).sum())
}

#[test]
fn files_that_only_a_macro_or_a_build_script_names_are_followed_and_never_written() {
    const RULED_CELL: &str = "#[derive(Default)] pub struct Cell(u8);
        impl Cell {
            pub fn set(&mut self, x: u8) { self.0 = if rule::KEEPS { x } else { self.0.max(x) } }
            pub fn get(&self) -> u8 { self.0 }
        }";
    const SCRIPT: &str = r#"fn main() {
        std::fs::copy("src/rule.rs", std::env::var("OUT_DIR").unwrap() + "/rule.rs").unwrap();
        std::fs::write("include/cell.h", "generated").unwrap();
    }"#;
    let by_macro = "macro_rules! items { ($($i:item)*) => { $($i)* } } items! { mod rule; }";
    let by_script = r#"mod rule { include!(concat!(env!("OUT_DIR"), "/rule.rs")); }"#;
    let by_setting =
        "mod rule { pub const KEEPS: bool = cfg!(keeps); } #[path = \"rule.rs\"] mod own;";
    for module in [by_macro, by_script, by_setting] {
        let workspace = Workspace::new();
        workspace.write("cell/Cargo.toml", "[package]\nname = 'cell'\nedition = '2021'");
        let header = workspace.write("cell/include/cell.h", "mine");
        let root = workspace.write("cell/src/lib.rs", &format!("{module}\n{RULED_CELL}"));
        if module == by_script {
            workspace.write("cell/build.rs", SCRIPT);
        } else if module == by_setting {
            workspace.write("cell/build.rs", r#"include!("src/rule.rs"); fn main() { if KEEPS { println!("cargo:rustc-cfg=keeps") } }"#);
        }
        for (keeps, condition) in [(false, "true"), (true, "x1 == x2")] {
            workspace.write("cell/src/rule.rs", &format!("pub const KEEPS: bool = {keeps};"));
            assert_eq!(
                pair(&learn(&workspace, &root, &[])[0], "set", "set")["condition"],
                condition
            );
        }
        assert_eq!(std::fs::read_to_string(header).unwrap(), "mine");
    }
}

#[test]
fn a_package_is_built_whatever_its_attributes_features_and_cargo_settings_say() {
    let workspace = Workspace::new();
    let files = [
        (
            "Cargo.toml",
            "[package]\nname = 'c'\nedition = '2021'\n[dev-dependencies]\ntool.path = 'tool'\n[features]\nslow = ['tool/slow']",
        ),
        ("tool/Cargo.toml", "[package]\nname = 'tool'\nedition = '2021'\n[features]\nslow = []"),
        ("tool/src/lib.rs", ""),
        (".cargo/config.toml", "[build]\nbuild-dir = 'out'\ntarget-dir = 'more'"),
        ("src/lib.rs", &format!("#![crate_name = \"c\"]\n#![crate_type = \"lib\"]\n{MAP}")),
    ];
    for (name, text) in files {
        workspace.write(&format!("c/{name}"), text);
    }
    let reports = learn(&workspace, &workspace.path("c"), &["--methods", "put,remove"]);
    assert_eq!(pair(&reports[0], "put", "remove")["condition"], "k1 != k2");
    assert_eq!(count_files(&workspace.path("c")), files.len());
}

#[test]
fn a_build_script_runs_again_only_for_what_it_reads() {
    let workspace = Workspace::new();
    let log = workspace.path("runs");
    let script = format!(
        "fn main() {{ println!(\"cargo:rerun-if-changed=build.rs\");
         std::fs::write({log:?}, std::fs::read_to_string({log:?}).unwrap_or_default() + \"run\").unwrap() }}"
    );
    workspace.write("c/Cargo.toml", "[package]\nname = 'c'\nedition = '2021'");
    workspace.write("c/build.rs", &script);
    for source in [MAP.into(), MAP.replace(".len()", ".len() / 2")] {
        learn(&workspace, &workspace.write("c/src/lib.rs", &source), &["--methods", "get"]);
    }
    // Once for each of the two profiles.
    assert_eq!(std::fs::read_to_string(log).unwrap(), "runrun");
}

#[test]
fn build_scripts_can_query_git_and_write_only_into_the_mirror() {
    let workspace = Workspace::new();
    let script = r#"fn main() {
        assert!(std::process::Command::new("git").args(["symbolic-ref", "HEAD"]).status().unwrap().success());
        std::fs::write("../include/cell.h", "generated").unwrap();
    }"#;
    let generator = r#"fn main() { std::fs::write("src/generated.rs", "").unwrap() }"#;
    write_package(
        &workspace,
        "outside",
        &[("build.rs", generator), ("src/lib.rs", "mod generated;")],
    );
    let manifest = create_manifest("member", "[dependencies]\noutside.path = '../../outside'");
    let files = [
        ("Cargo.toml", "[workspace]\nmembers = ['member']"),
        ("include/cell.h", "mine"),
        ("member/Cargo.toml", &manifest),
        ("member/build.rs", script),
        ("member/src/lib.rs", CELL),
    ];
    let path = write_package(&workspace, "root", &files);
    assert!(
        std::process::Command::new("git")
            .args(["init", "-q"])
            .arg(&path)
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(pair(&learn(&workspace, &path, &[])[0], "set", "set")["condition"], "v1 == v2");
    assert_eq!(std::fs::read_to_string(path.join("include/cell.h")).unwrap(), "mine");
    assert_eq!(count_files(&workspace.path("outside")), 3);
}
