//! Expands a direct dependency on demand, so that its types can be constructed and observed.
//!
//! The command line is rebuilt from what cargo reported of the dependency's build. If it is wrong,
//! rustc prints a partial expansion, which can only cost constructors or cause compile errors in
//! the driver.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use cargo_metadata::{Artifact, BuildScript};
use ra_ap_syntax::Edition;

use super::{Compilation, Invocation};
use crate::digest;
use crate::source::compute_stamp;

pub(crate) struct Dependency {
    /// The name by which the crate refers to it.
    pub name: String,
    pub edition: Edition,
    library: PathBuf,
    arguments: Vec<String>,
    environment: Vec<(String, String)>,
}

/// Returns the libraries that `invocation` links directly. `host` is the target triple.
pub(super) fn list_dependencies(
    invocation: &Invocation,
    artifacts: &[Artifact],
    scripts: &[BuildScript],
    host: &str,
) -> Vec<Dependency> {
    // Any library may be one that the dependency imports. That for the target wins over the host's.
    let mut libraries: Vec<(String, &str)> = artifacts
        .iter()
        .filter(|artifact| !artifact.target.is_custom_build())
        .filter_map(|it| Some((it.target.name.replace('-', "_"), it.filenames.first()?.as_str())))
        .collect();
    libraries.sort_by_key(|(_, path)| path.contains(host));
    let libraries = BTreeMap::from_iter(libraries);
    let externs = invocation.get_values("--extern=").filter_map(|it| it.split_once('='));
    let dependencies = externs.filter_map(|(name, library)| {
        let artifact = artifacts.iter().find(|it| it.filenames.iter().any(|it| it == library))?;
        let script = scripts.iter().find(|script| script.package_id == artifact.package_id);
        let (target, edition) = (&artifact.target, artifact.target.edition.as_str());
        let mut arguments = vec![target.src_path.to_string(), format!("--edition={edition}")];
        arguments.extend(artifact.features.iter().map(|it| format!("--cfg=feature={it:?}")));
        arguments.extend(script.iter().flat_map(|it| &it.cfgs).map(|it| format!("--cfg={it}")));
        arguments.extend(libraries.iter().map(|(name, path)| format!("--extern={name}={path}")));
        let directory = artifact.manifest_path.parent()?.to_string();
        let mut environment = vec![("CARGO_MANIFEST_DIR".into(), directory)];
        environment.extend(script.map(|script| ("OUT_DIR".into(), script.out_dir.to_string())));
        environment.extend(script.iter().flat_map(|script| script.env.clone()));
        let (name, edition) = (name.into(), edition.parse().ok()?);
        Some(Dependency { name, edition, library: library.into(), arguments, environment })
    });
    dependencies.collect()
}

impl Compilation {
    /// Returns the expansion of `dependency`, which is cached until its library changes.
    pub(crate) fn expand_dependency(&self, dependency: &Dependency) -> Option<String> {
        let key = digest(&(&dependency.library, compute_stamp(&dependency.library)));
        let cache_path = self.directory.join(format!("dependency-{}", dependency.name));
        let header = format!("// {key:016x}\n");
        let cached = fs::read_to_string(&cache_path).unwrap_or_default();
        // The footer shows that the file was written completely.
        if cached.starts_with(&header) && cached[1..].ends_with(&header) {
            return Some(cached);
        }
        let mut command = self.invocation.create_compiler_command();
        command.args(["--crate-type=lib", "--crate-name=dependency", "-Zunpretty=expanded"]);
        command.args(self.invocation.get_values("-L").map(|path| format!("-L{path}")));
        command.args(&dependency.arguments).envs(dependency.environment.iter().cloned());
        let output = String::from_utf8_lossy_owned(command.output().ok()?.stdout);
        let expansion = format!("{header}{output}\n{header}");
        _ = fs::write(cache_path, &expansion);
        Some(expansion)
    }
}
