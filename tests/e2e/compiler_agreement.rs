//! `learn` sees the targets, items and claims that cargo and rustc see.

use std::path::{Path, PathBuf};
use std::process::Output;

use serde_json::Value;

use crate::client::{Workspace, list};
use crate::learning::{errors, learn, pair, run};

pub(crate) const CELL: &str = "#[derive(Default)] pub struct Cell(u8);
impl Cell {
    pub fn set(&mut self, v: u8) { self.0 = v }
    pub fn get(&self) -> u8 { self.0 }
}
";

pub(crate) fn create_manifest(name: &str, rest: &str) -> String {
    format!("[package]\nname = '{name}'\nedition = '2024'\n{rest}")
}

pub(crate) fn write_package(workspace: &Workspace, name: &str, files: &[(&str, &str)]) -> PathBuf {
    workspace.write(&format!("{name}/Cargo.toml"), &create_manifest(name, ""));
    for (path, text) in files {
        workspace.write(&format!("{name}/{path}"), text);
    }
    workspace.path(name)
}

fn get_type_paths(output: &Output) -> Vec<Value> {
    let mut report: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", errors(output)));
    list(report["types"].take()).into_iter().map(|mut it| it["path"].take()).collect()
}

fn assert_fails(workspace: &Workspace, path: &Path, options: &[&str], status: i32, parts: &[&str]) {
    let output = run(workspace, path, options);
    let message = errors(&output);
    assert_eq!(output.status.code(), Some(status), "{message}");
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} in {message}");
}

#[test]
fn members_and_targets_are_those_of_cargo_and_a_broken_one_costs_only_its_own_results() {
    let workspace = Workspace::new();
    let root_manifest = create_manifest(
        "root",
        "[workspace]\nmembers = ['crates/*/core', 'macros']\nexclude = ['crates/old']
         [dependencies]\nimplicit.path = 'implicit'\n[features]\ncli = []
         [[bin]]\nname = 'cli'\npath = 'src/main.rs'\nrequired-features = ['cli']",
    );
    let path = write_package(
        &workspace,
        "root",
        &[
            ("Cargo.toml", &root_manifest),
            ("src/lib.rs", CELL),
            ("src/main.rs", "compile_error!(\"needs its feature\");"),
            ("implicit/Cargo.toml", &create_manifest("implicit", "")),
            ("implicit/src/lib.rs", &CELL.replace("Cell", "Implicit")),
            ("crates/new/core/Cargo.toml", &create_manifest("new", "")),
            ("crates/new/core/src/lib.rs", &CELL.replace("Cell", "Globbed")),
            ("crates/old/core/Cargo.toml", &create_manifest("old", "")),
            ("crates/old/core/src/lib.rs", &CELL.replace("Cell", "Excluded")),
            ("macros/Cargo.toml", &create_manifest("macros", "[lib]\nproc-macro = true")),
            ("macros/src/lib.rs", &format!("mod inner {{ {CELL} }}")),
        ],
    );
    let output = run(&workspace, &path, &[]);
    assert!(output.status.success() && errors(&output).contains("proc-macro"), "{output:?}");
    assert_eq!(get_type_paths(&output), ["Cell", "Globbed", "Implicit"]);

    workspace.write("root/crates/new/core/src/lib.rs", "pub struct Broken(;");
    let output = run(&workspace, &path, &[]);
    assert_eq!(output.status.code(), Some(2));
    assert!(errors(&output).contains("new/core/src/lib.rs:1:"), "{}", errors(&output));
    assert_eq!(get_type_paths(&output), ["Cell", "Implicit"]);
}

#[test]
fn items_come_from_any_cfg_include_or_macro() {
    let workspace = Workspace::new();
    let root = "#![doc = include_str!(concat!(\"../\", env!(\"CARGO_PKG_README\")))]
        unsafe extern \"C\" { pub safe fn abs(x: i32) -> i32; }
        macro_rules! module { ($name:ident { $($item:item)* }) => { pub mod $name { $($item)* } } }
        module!(generated { #[derive(Default)] pub struct Cell(pub(crate) u8); });
        cfg_select! { from_script => { #[path = \"other name.rs\"] mod own; } _ => { mod absent; } }
        include!(\"getter.rs\");";
    let setter =
        "macro_rules! setter { ($name:ident) => { pub fn $name(&mut self, v: u8) { self.0 = v } } }
        impl crate::generated::Cell { setter!(set); #[cfg(not(from_config))] setter!(absent); }";
    let path = write_package(
        &workspace,
        "items",
        &[
            (
                "Cargo.toml",
                &create_manifest(
                    "items",
                    "readme = 'DOC.md'\n[profile.release]\npanic = 'abort'\nlto = true",
                ),
            ),
            ("DOC.md", "Text."),
            ("build.rs", "fn main() { println!(\"cargo::rustc-cfg=from_script\") }"),
            (
                ".cargo/config.toml",
                "[build]\ntarget = 'thumbv7em-none-eabihf'\nrustflags = ['--cfg', 'from_config']",
            ),
            ("src/lib.rs", root),
            ("src/other name.rs", setter),
            ("src/getter.rs", "impl generated::Cell { pub fn get(&self) -> u8 { self.0 } }"),
        ],
    );
    let reports = learn(&workspace, &path, &[]);
    assert_eq!(reports[0]["methods"], Value::from(["set", "get"]));
    assert_eq!(pair(&reports[0], "set", "set")["condition"], "v1 == v2");
}

#[test]
fn every_edition_and_kind_of_entry_point_is_built() {
    let workspace = Workspace::new();
    let edition_2015 = write_package(
        &workspace,
        "old",
        &[
            ("Cargo.toml", "[package]\nname = 'old'"),
            ("src/lib.rs", "mod methods;\n#[derive(Default)] pub struct Cell(u8);"),
            (
                "src/methods.rs",
                &CELL.replace("#[derive(Default)] pub struct Cell(u8);", "use Cell;"),
            ),
        ],
    );
    let own_main =
        format!("#![no_main]\n{CELL}#[unsafe(no_mangle)] extern \"C\" fn main() -> i32 {{ 1 }}");
    let binary = write_package(
        &workspace,
        "binary",
        &[
            ("src/main.rs", &own_main),
            ("tests/cell.rs", &format!("#[cfg(test)] mod inner {{ {CELL} }}")),
        ],
    );
    let only_2024 = "impl Cell { fn list(&self) -> impl Iterator<Item = &u8> { [&self.0].into_iter() }
        fn copy(&self) -> impl Iterator<Item = u8> { std::slice::from_ref(&self.0).iter().copied() } }";
    for path in [
        edition_2015,
        binary.join("tests/cell.rs"),
        binary,
        workspace.write("2024.rs", &format!("{CELL}{only_2024}")),
        workspace.write("edition 2021.rs", &format!("{CELL}fn gen() {{}}")),
        workspace.write("crlf.rs", &format!("\u{feff}{}// End", CELL.replace('\n', "\r\n"))),
    ] {
        assert_eq!(pair(&learn(&workspace, &path, &[])[0], "set", "set")["condition"], "v1 == v2");
    }
}

#[test]
fn every_doc_line_that_reads_as_a_claim_gets_a_verdict_or_an_error() {
    let workspace = Workspace::new();
    let add_claim =
        |claim: &str| CELL.replace("    pub fn set", &format!("    {claim}\n    pub fn set"));
    for claim in ["/// commutes with `get`, when `v1 > 0`.", "/// Always commutes with get."] {
        assert_fails(
            &workspace,
            &workspace.write("a.rs", &add_claim(claim)),
            &[],
            1,
            &["a.rs:3:5"],
        );
    }
    let private_type = add_claim("/// Commutes with `get`.").replace("pub struct", "struct");
    let path = write_package(&workspace, "private", &[("src/lib.rs", &private_type)]);
    assert_fails(&workspace, &path, &[], 1, &["lib.rs:3:5"]);

    let false_claim = add_claim("/// Commutes with `get`.");
    let files =
        [("src/lib.rs", "#[cfg(feature = \"off\")] mod off;"), ("src/off.rs", &false_claim)];
    let path = write_package(&workspace, "inactive", &files);
    assert_fails(&workspace, &path, &[], 2, &["off.rs:3:5", "`cfg`"]);
    workspace.write("inactive/examples/claim.rs", &format!("{false_claim}fn main() {{}}"));
    assert_fails(&workspace, &path, &[], 1, &["claim.rs:3:5"]);

    let in_trait = format!(
        "{CELL}pub trait Reset {{\n/// Commutes with `get`.\nfn reset(&mut self); }}
        impl Reset for Cell {{ fn reset(&mut self) {{ self.0 = 0 }} }}"
    );
    assert_fails(&workspace, &workspace.write("a.rs", &in_trait), &[], 1, &["a.rs:7:1"]);
    for (source, reason) in [
        (add_claim("/// Commutes with `gte`."), "did you mean `get`?"),
        (add_claim("/// Commutes with `get`.\n#[cfg(feature = \"off\")]"), "`cfg`"),
        (
            format!("{CELL}/// Commutes with `get`.\npub fn reset(_: &mut Cell) {{}}"),
            "takes `self`",
        ),
    ] {
        assert_fails(&workspace, &workspace.write("a.rs", &source), &[], 2, &[reason]);
    }
}

#[test]
fn an_unknown_name_is_an_error_with_a_suggestion() {
    let workspace = Workspace::new();
    let path = write_package(
        &workspace,
        "names",
        &[("src/lib.rs", CELL), ("examples/other.rs", "struct Other; fn main() {}")],
    );
    assert_fails(&workspace, &path, &["--type", "Cel"], 2, &["did you mean `Cell`?"]);
    assert_fails(&workspace, &path, &["--methods", "sett"], 2, &["did you mean `set`?"]);
    for (settings, parts) in [
        ("[types.Other]\n[types.cell]", ["speclens.toml:2:8", "did you mean `Cell`?"]),
        ("[types.Cell]\nexclude = ['st']", ["speclens.toml:2:13", "did you mean `set`?"]),
    ] {
        workspace.write("names/speclens.toml", settings);
        assert_fails(&workspace, &path, &[], 2, &parts);
    }
    workspace.write("names/Cargo.toml", "[package]\nname = 'names'\nedition = ");
    assert_fails(&workspace, &path, &[], 2, &["names/Cargo.toml:3:"]);
}
