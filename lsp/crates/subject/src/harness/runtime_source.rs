//! The source of the runtime library that every driver links.

macro_rules! include_files {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../runtime/", $name)))),*]
    };
}

/// The name and text of each file. The crate root comes first.
pub(super) const RUNTIME_FILES: &[(&str, &str)] = include_files![
    "runtime.rs",
    "clock.rs",
    "coverage.rs",
    "equality.rs",
    "instance.rs",
    "io.rs",
    "process_image.rs",
    "replicas.rs",
    "server.rs"
];

/// The library as the build script compiled it, and the output of `rustc -vV` for that compiler.
pub(super) const PREBUILT_RUNTIME: &[u8] =
    include_bytes!(concat!(env!("OUT_DIR"), "/runtime.rlib"));
pub(super) const PREBUILT_RUNTIME_COMPILER: &[u8] =
    include_bytes!(concat!(env!("OUT_DIR"), "/runtime.version"));

/// Extra rustc flags for the crate that contains the subjects and their glue.
pub(super) const INSTRUMENTATION_FLAGS: &[&str] = &[
    // Counters for the source regions of this crate alone, not for inlined library code.
    "-Cinstrument-coverage",
    // A callback for each integer comparison. The pass requires some form of coverage as well, and
    // one flag per function is the cheapest.
    "-Cpasses=sancov-module",
    "-Cllvm-args=-sanitizer-coverage-level=1",
    "-Cllvm-args=-sanitizer-coverage-inline-bool-flag",
    "-Cllvm-args=-sanitizer-coverage-trace-compares",
];
