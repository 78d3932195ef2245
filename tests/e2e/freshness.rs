//! A cached result or build is never used after one of its inputs has changed.

use std::path::Path;

use crate::client::Workspace;
use crate::compiler_agreement::{create_manifest, write_package};
use crate::learning::errors;

/// Its claim holds unless `OVERWRITES` is true.
pub(crate) const REGISTER: &str = "#[derive(Default)] pub struct Register(u8);
impl Register {
    /// Commutes with `put`.
    pub fn put(&mut self, v: u8) { self.0 = if OVERWRITES { v } else { self.0.max(v) } }
    pub fn get(&self) -> u8 { self.0 }
}
";

pub(crate) fn assert_status(
    workspace: &Workspace,
    path: &Path,
    variables: &[(&str, &str)],
    expected: i32,
) {
    let mut command = workspace.speclens();
    command.args(["learn", "--no-prove"]).arg(path).envs(variables.iter().copied());
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(expected), "{variables:?}: {}", errors(&output));
}

#[test]
fn a_result_follows_the_variables_that_the_crate_a_dependency_or_a_build_script_reads() {
    let workspace = Workspace::new();
    let root = format!(
        "const OVERWRITES: bool = option_env!(\"OWN\").is_some() || rule::ON || cfg!(on);\n{REGISTER}"
    );
    let script = "fn main() { println!(\"cargo::rerun-if-env-changed=SCRIPT\");
        if std::env::var(\"SCRIPT\").is_ok() { println!(\"cargo::rustc-cfg=on\") } }";
    write_package(
        &workspace,
        "rule",
        &[("src/lib.rs", "pub const ON: bool = option_env!(\"DEPENDENCY\").is_some();")],
    );
    let manifest = create_manifest("register", "[dependencies]\nrule.path = '../rule'");
    let path = write_package(
        &workspace,
        "register",
        &[("Cargo.toml", &manifest), ("src/lib.rs", &root), ("build.rs", script)],
    );
    for variable in [("OWN", "1"), ("SCRIPT", "1"), ("DEPENDENCY", "1"), ("RUSTFLAGS", "--cfg on")]
    {
        assert_status(&workspace, &path, &[], 0);
        assert_status(&workspace, &path, &[variable], 1);
    }
}

#[test]
fn a_result_follows_nested_includes_configuration_and_code_for_debug_builds() {
    let workspace = Workspace::new();
    let create_rule = |value: &str| format!("const OVERWRITES: bool = {value};");
    let root = format!("include!(\"outer.rs\");\n{REGISTER}");
    let path = write_package(
        &workspace,
        "register",
        &[("src/lib.rs", &root), ("src/outer.rs", "include!(\"../inner.txt\");")],
    );
    let create_debug_rule = |value| {
        format!(
            "#[cfg(debug_assertions)] {} #[cfg(not(debug_assertions))] {}",
            create_rule(value),
            create_rule("false")
        )
    };
    for (rule, status) in [
        (create_debug_rule("false"), 0),
        (create_debug_rule("true"), 1),
        (create_rule("cfg!(on)"), 0),
    ] {
        workspace.write("register/inner.txt", &rule);
        assert_status(&workspace, &path, &[], status);
    }
    workspace.write(".cargo/config.toml", "[build]\nrustflags = ['--cfg=on']");
    assert_status(&workspace, &path, &[], 1);
}

#[test]
fn a_failed_build_is_not_reused_after_its_cause_is_gone() {
    let workspace = Workspace::new();
    let source = format!("const OVERWRITES: bool = env!(\"MODE\").is_empty();\n{REGISTER}");
    let path = workspace.write("register.rs", &source);
    assert_status(&workspace, &path, &[], 2);
    assert_status(&workspace, &path, &[("MODE", "max")], 0);
    assert_status(&workspace, &path, &[("MODE", "")], 1);
}
