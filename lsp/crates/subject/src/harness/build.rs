//! Compiles the crate as an executable, with one glue module per subject inside the subject's module.
//!
//! An operation that does not compile is removed, and the build repeated. The errors of each such
//! attempt are cached, so that a later run with the same inputs goes straight to the executable.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use driver::Executable;

use super::glue;
use super::repair::{GlueError, disable_operations, find_glue_errors, repair_subjects};
use super::runtime_source::{
    INSTRUMENTATION_FLAGS, PREBUILT_RUNTIME, PREBUILT_RUNTIME_COMPILER, RUNTIME_FILES,
};
use crate::compiler::{Invocation, lock_directory};
use crate::source::{Crate, Profile, TargetKind};
use crate::table::Subject;
use crate::{Error, digest};

/// rustc reports errors in phases, and an operation can fail in more than one form.
const MAX_ATTEMPT_COUNT: usize = 12;
const CODEGEN_FLAGS: [&str; 3] = ["-Copt-level=2", "-Clto=off", "-Cembed-bitcode=no"];
/// Until a driver is this old, another run may still be starting it.
const DRIVER_RETENTION: Duration = Duration::from_mins(30);

/// Builds one driver for all `subjects`, in the release profile. Methods that do not compile are
/// moved to [`Subject::skipped`].
pub fn build(krate: &Crate, subjects: &mut [Subject]) -> Result<Executable, Error> {
    build_with_repairs(krate, subjects, INSTRUMENTATION_FLAGS, |subjects, errors| {
        repair_subjects(krate, subjects, errors)
    })
}

/// Builds a driver with the operations of one that [`build`] made for `subjects`, under the checks
/// of `cargo test`. An operation that does not compile there panics.
pub fn build_for_tests(krate: &Crate, subjects: &[Subject]) -> Result<Executable, Error> {
    build_with_repairs(
        krate.in_profile(Profile::Test)?,
        &mut subjects.to_vec(),
        &[],
        disable_operations,
    )
}

fn build_with_repairs(
    krate: &Crate,
    subjects: &mut [Subject],
    flags: &[&str],
    repair: impl Fn(&mut [Subject], &[GlueError]),
) -> Result<Executable, Error> {
    let runtime = build_runtime(krate)?;
    for _ in 0..MAX_ATTEMPT_COUNT {
        match compile(krate, subjects, &runtime, flags)? {
            Ok(path) => return Ok(Executable::new(path)),
            Err(errors) => repair(subjects, &errors),
        }
    }
    Err(Error::new(
        &krate.target.root,
        format!("the driver does not compile after {MAX_ATTEMPT_COUNT} attempts"),
    ))
}

/// Returns the executable, or the errors in the glue. An error in the user's code is the outer one.
fn compile(
    krate: &Crate,
    subjects: &[Subject],
    runtime: &Path,
    flags: &[&str],
) -> Result<Result<PathBuf, Vec<GlueError>>, Error> {
    let (compilation, root) = (&krate.compilation, &krate.target.root);
    let describe_io_error = |error| Error::new(root, format!("cannot build the driver: {error}"));
    let glue_paths: Vec<PathBuf> = (0..subjects.len())
        .map(|index| compilation.directory.join(format!("subject_{index}.rs")))
        .collect();
    let modules: Vec<Option<usize>> =
        subjects.iter().map(|subject| krate.find_module(&subject.get_module_path())).collect();
    let glue_texts = subjects.iter().zip(&modules).map(|(subject, module)| {
        glue::generate_module(subject, |name| {
            module.is_some_and(|module| krate.shadows(module, name))
        })
    });
    let glue_texts: Vec<String> = glue_texts.collect();
    let texts = krate.add_to_modules(&create_additions(&modules, &glue_paths));
    let key = digest(&(
        &texts,
        &glue_texts,
        &compilation.expansion,
        compilation.environment_digest,
        runtime,
    ));
    let executable = compilation.directory.join(format!("driver-{key:016x}"));
    let error_path = executable.with_extension("json");
    if fs::File::open(&executable).and_then(|file| file.set_modified(SystemTime::now())).is_ok() {
        return Ok(Ok(executable));
    } else if let Ok(errors) = serde_json::from_slice(&fs::read(&error_path).unwrap_or_default()) {
        return Ok(Err(errors));
    }

    let (overlay_root, _lock) = compilation.write_overlay(&texts)?;
    remove_unused_drivers(&compilation.directory);
    for (path, text) in glue_paths.iter().zip(&glue_texts) {
        fs::write(path, text).map_err(describe_io_error)?;
    }
    let output = compilation.directory.join("output");
    let mut command = compilation.invocation.create_command(&overlay_root);
    command.args(["--crate-type=bin", "-Zcrate-attr=no_main", "-Cstrip=symbols"]);
    command.arg(format!("-Clink-arg={}", platform::ENTRY_POINT_LINK_ARGUMENT));
    command.args(CODEGEN_FLAGS).args(flags).arg("-o").arg(&output);
    command.arg(format!("--extern=speclens_runtime={}", runtime.display()));
    if krate.target.kind != TargetKind::LoneFile {
        let incremental_directory = compilation.directory.join("incremental");
        command.arg(format!("-Cincremental={}", incremental_directory.display()));
    }
    match Invocation::run(&mut command, root)? {
        Ok(_) => {
            fs::rename(output, &executable).map(|()| Ok(executable)).map_err(describe_io_error)
        }
        Err(errors) => {
            let errors = find_glue_errors(compilation, &errors, &glue_paths)?;
            _ = fs::write(error_path, serde_json::to_vec(&errors).unwrap_or_default());
            Ok(Err(errors))
        }
    }
}

/// Returns the items that declare each subject's glue in its module, and the entry point. They are
/// connected by symbol names, since any module between them may be private.
fn create_additions(modules: &[Option<usize>], glue_paths: &[PathBuf]) -> Vec<(usize, String)> {
    let (mut additions, mut declarations, mut arms) = (Vec::new(), String::new(), String::new());
    for (index, (module, path)) in modules.iter().zip(glue_paths).enumerate() {
        let (Some(module), name) = (*module, format!("__speclens_{index}")) else { continue };
        additions.push((module, format!("#[path = {path:?}] mod {name}; #[unsafe(no_mangle)] fn {name}() {{ self::{name}::serve() }}")));
        declarations += &format!("safe fn {name}(); ");
        arms += &format!("{index} => {name}(), ");
    }
    let symbol = platform::ENTRY_POINT_SYMBOL;
    additions.push((0, format!(
        "#[unsafe(no_mangle)] extern \"C\" fn {symbol}() -> i32 {{ extern crate speclens_runtime as runtime; \
         unsafe extern \"Rust\" {{ {declarations}}} match runtime::argument(0) {{ {arms}_ => () }} 0 }}"
    )));
    additions
}

/// Returns the runtime library for the crate's compiler, which all crates share.
fn build_runtime(krate: &Crate) -> Result<PathBuf, Error> {
    let compilation = &krate.compilation;
    let key = digest(&(RUNTIME_FILES, INSTRUMENTATION_FLAGS, compilation.compiler_digest));
    let directory = krate.options.directory.join(format!("{key:016x}"));
    let describe_io_error = |error| Error::new(&directory, error);
    let _lock = lock_directory(&directory).map_err(describe_io_error)?;
    let library = directory.join("libspeclens_runtime.rlib");
    if !library.exists() {
        let run_compiler = |command: &mut Command| {
            Invocation::run(command, &krate.target.root)?
                .map_err(|errors| compilation.describe_errors(&errors))
        };
        let create_command = || compilation.invocation.create_compiler_command();
        let output = directory.join("output");
        if run_compiler(create_command().arg("-vV"))? == PREBUILT_RUNTIME_COMPILER {
            fs::write(&output, PREBUILT_RUNTIME).map_err(describe_io_error)?;
        } else {
            for (name, text) in RUNTIME_FILES {
                fs::write(directory.join(name), text).map_err(describe_io_error)?;
            }
            let mut command = create_command();
            command.args(["--edition=2021", "--crate-type=rlib", "--crate-name=speclens_runtime"]);
            command.args(CODEGEN_FLAGS).arg(directory.join(RUNTIME_FILES[0].0));
            run_compiler(command.arg("-o").arg(&output))?;
        }
        fs::rename(output, &library).map_err(describe_io_error)?;
    }
    Ok(library)
}

fn remove_unused_drivers(directory: &Path) {
    for path in files::list_directory(directory) {
        let modified_time = path.metadata().and_then(|metadata| metadata.modified());
        let is_old =
            modified_time.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > DRIVER_RETENTION));
        if is_old
            && path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("driver-"))
        {
            _ = fs::remove_file(path);
        }
    }
}
