//! Compiles the model of the standard library to MIR, which the crate includes as text.

use std::env;
use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=model");
    let output_directory = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    let status = Command::new(env::var_os("RUSTC").expect("cargo sets RUSTC"))
        .env("RUSTC_BOOTSTRAP", "model")
        .args(["model/lib.rs", "--crate-name=model", "--crate-type=lib", "--edition=2024"])
        .args(["--emit=mir", "-Cdebug-assertions=off", "-Zmir-opt-level=0"])
        .args(["-Ztrim-diagnostic-paths=no", "-Zspan-free-formats", "-Zmir-include-spans=off"])
        .arg("-o")
        .arg(Path::new(&output_directory).join("model.mir"))
        .status()
        .expect("failed to start rustc");
    assert!(status.success(), "failed to compile model/lib.rs");
}
