//! Compiles the driver's runtime library ahead of time, which spares a user with the same compiler
//! about a second before the first result.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=runtime");
    let output_directory = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let library = output_directory.join("runtime.rlib");
    let create_command = || Command::new(env::var_os("RUSTC").expect("cargo sets RUSTC"));
    let mut version = Vec::new();
    // A driver needs Unix, and its library is for the machine that speclens runs on.
    if env::var_os("CARGO_CFG_UNIX").is_some() && env::var_os("TARGET") == env::var_os("HOST") {
        let mut command = create_command();
        command.args(["runtime/runtime.rs", "--crate-name=speclens_runtime", "--crate-type=rlib"]);
        command.args(["--edition=2021", "-Copt-level=2", "-Cembed-bitcode=no", "-o"]).arg(&library);
        assert!(command.status().expect("failed to start rustc").success());
        version = create_command().arg("-vV").output().expect("failed to start rustc").stdout;
    } else {
        fs::write(library, []).expect("OUT_DIR is writable");
    }
    fs::write(output_directory.join("runtime.version"), version).expect("OUT_DIR is writable");
}
