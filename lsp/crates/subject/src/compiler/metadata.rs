//! The targets of a workspace, as `cargo metadata` lists them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cargo_metadata::{Dependency, DependencyKind, Metadata};
use files::Error;

use super::diagnostics::describe_tool_failure;
use super::toolchain::{Toolchain, run_tool};
use crate::source::{Files, SIZE_LIMIT, Settings};

/// One target of a package, or a file that is built alone.
#[derive(Clone, Debug)]
pub struct Target {
    pub root: PathBuf,
    pub kind: TargetKind,
    pub(crate) name: String,
    pub(crate) settings: Settings,
    pub(super) package: Option<Package>,
    pub(super) toolchain: Arc<Toolchain>,
    /// The features that the target requires and that are off.
    pub(crate) missing_features: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TargetKind {
    Library,
    ProcMacro,
    Binary,
    Example,
    Test,
    Bench,
    LoneFile,
}

#[derive(Clone, Debug)]
pub(super) struct Package {
    pub directory: PathBuf,
    pub workspace_root: PathBuf,
    /// Those of `speclens.toml` that apply to this package.
    pub features: Vec<String>,
    /// The directories into which the build scripts of this package and its path dependencies write.
    pub scripted_directories: Vec<PathBuf>,
    /// It is learned with its whole workspace, so every member's features of a dependency are on.
    pub has_unified_features: bool,
    /// A dev-dependency is also a dependency, or the package itself, and may turn on its features.
    pub has_test_features: bool,
}

impl Target {
    pub(crate) fn from_lone_file(path: &Path, files: &Files) -> Result<Target, Error> {
        let directory = path.parent().unwrap_or(path);
        Ok(Target {
            root: path.into(),
            kind: TargetKind::LoneFile,
            name: String::new(),
            settings: Settings::find(&[directory], files)?,
            package: None,
            toolchain: Toolchain::find(directory, path, files)?.into(),
            missing_features: Vec::new(),
        })
    }

    /// Returns the targets of the package in `directory`, libraries first. At a workspace's root,
    /// `includes_members` adds those of its members.
    pub(crate) fn find_all(
        directory: &Path,
        includes_members: bool,
        files: &Files,
    ) -> Result<Vec<Target>, Error> {
        let manifest_path = directory.join("Cargo.toml");
        for ancestor in directory.ancestors() {
            files.record_saved(&ancestor.join("Cargo.toml"));
        }
        let toolchain = Arc::new(Toolchain::find(directory, &manifest_path, files)?);
        let metadata = query_metadata(&toolchain, directory, &manifest_path)?;

        let workspace_root = metadata.workspace_root.as_std_path();
        files.record_saved(&workspace_root.join("Cargo.toml"));
        files.record_saved(&workspace_root.join("Cargo.lock"));
        let mut targets = Vec::new();
        for package in &metadata.packages {
            files.record_saved(package.manifest_path.as_ref());
            let package_directory = get_directory(package);
            if package_directory != directory && !(includes_members && directory == workspace_root)
            {
                continue;
            }
            let settings = Settings::find(&[package_directory, workspace_root], files)?;
            // A workspace's settings may name a feature that only another member has.
            let is_foreign = |feature: &String| {
                !package.features.contains_key(feature)
                    && metadata.packages.iter().any(|other| other.features.contains_key(feature))
            };
            let features: Vec<String> =
                settings.features.iter().filter(|it| !is_foreign(it)).cloned().collect();
            let enabled_features = get_enabled_features(package, &features);
            let own_package = Package {
                directory: package_directory.into(),
                workspace_root: workspace_root.into(),
                features: features.clone(),
                scripted_directories: find_scripted_directories(&toolchain, &metadata, package),
                has_unified_features: includes_members
                    && directory == workspace_root
                    && metadata.workspace_default_members.len() > 1,
                has_test_features: has_test_features(package),
            };
            let first_index = targets.len();
            targets.extend(package.targets.iter().filter_map(|target| {
                let required_features = target.required_features.iter();
                Some(Target {
                    root: files::normalize_path(target.src_path.as_ref()),
                    kind: get_kind(target)?,
                    name: target.name.clone(),
                    settings: settings.clone(),
                    package: Some(own_package.clone()),
                    toolchain: toolchain.clone(),
                    missing_features: required_features
                        .filter(|it| !enabled_features.contains(it.as_str()))
                        .cloned()
                        .collect(),
                })
            }));
            targets[first_index..].sort_by_key(|target| target.kind);
        }
        targets.sort_by_key(|target| {
            target.package.as_ref().is_some_and(|it| it.directory != directory)
        });
        Ok(targets)
    }

    /// Returns a digest that changes when targets are added, removed or moved.
    pub fn compute_digest(targets: &[Target]) -> u64 {
        crate::digest(&Vec::from_iter(targets.iter().map(|target| (&target.root, target.kind))))
    }
}

fn get_directory(package: &cargo_metadata::Package) -> &Path {
    package.manifest_path.parent().unwrap_or(&package.manifest_path).as_std_path()
}

/// Returns `None` for a build script.
fn get_kind(target: &cargo_metadata::Target) -> Option<TargetKind> {
    use cargo_metadata::TargetKind as CargoKind;
    Some(match target.kind.first()? {
        CargoKind::CustomBuild => return None,
        CargoKind::ProcMacro => TargetKind::ProcMacro,
        CargoKind::Bin => TargetKind::Binary,
        CargoKind::Example => TargetKind::Example,
        CargoKind::Test => TargetKind::Test,
        CargoKind::Bench => TargetKind::Bench,
        _ => TargetKind::Library,
    })
}

/// Follows the feature table from the defaults and `requested`. It only decides which binaries of
/// a directory are worth passing to cargo, which checks their `required-features` again.
fn get_enabled_features<'a>(
    package: &'a cargo_metadata::Package,
    requested: &'a [String],
) -> BTreeSet<&'a str> {
    let mut pending: Vec<&str> = requested.iter().map(String::as_str).chain(["default"]).collect();
    let mut enabled = BTreeSet::new();
    while let Some(feature) = pending.pop() {
        if enabled.insert(feature) {
            pending.extend(feature.split_once('/').map(|(dependency, _)| dependency));
            pending.extend(package.features.get(feature).into_iter().flatten().map(String::as_str));
        }
    }
    enabled
}

/// `directory` determines cargo's configuration.
fn query_metadata(
    toolchain: &Toolchain,
    directory: &Path,
    manifest_path: &Path,
) -> Result<Metadata, Error> {
    let mut command = toolchain.create_command("cargo".as_ref(), directory);
    command.args(["metadata", "--format-version=1", "--no-deps", "--offline", "--color=never"]);
    let output = run_tool(command.arg("--manifest-path").arg(manifest_path), manifest_path)?;
    serde_json::from_slice(&output.stdout)
        .map_err(|_| describe_tool_failure("cargo", &output, manifest_path))
}

fn has_test_features(package: &cargo_metadata::Package) -> bool {
    let is_development = |it: &&Dependency| it.kind == DependencyKind::Development;
    let (development, others): (Vec<_>, Vec<_>) =
        package.dependencies.iter().partition(is_development);
    development.iter().any(|dependency| {
        let is_shared = |other: &&Dependency| {
            other.name == dependency.name
                && !other.optional
                && (!dependency.features.is_empty()
                    || dependency.uses_default_features != other.uses_default_features)
        };
        dependency.name == *package.name || others.iter().any(is_shared)
    })
}

fn find_scripted_directories(
    toolchain: &Toolchain,
    metadata: &Metadata,
    package: &cargo_metadata::Package,
) -> Vec<PathBuf> {
    let mut workspaces = vec![metadata.clone()];
    let (mut pending, mut visited) = (vec![get_directory(package).to_path_buf()], BTreeSet::new());
    let mut directories = Vec::new();
    while let Some(directory) = pending.pop() {
        if !visited.insert(directory.clone()) {
            continue;
        }
        let is_in_directory =
            |package: &&cargo_metadata::Package| get_directory(package) == directory;
        if !workspaces.iter().flat_map(|it| &it.packages).any(|it| is_in_directory(&it)) {
            // Cargo reports an unreadable dependency itself, when it builds.
            workspaces.extend(query_metadata(
                toolchain,
                get_directory(package),
                &directory.join("Cargo.toml"),
            ));
        }
        let mut members = workspaces
            .iter()
            .filter_map(|it| Some((it, it.packages.iter().find(is_in_directory)?)));
        let Some((workspace, member)) = members.next() else { continue };
        for script in member.targets.iter().filter(|target| target.is_custom_build()) {
            // Copying a whole workspace is too slow to do for a script that stays in its package.
            let text = files::read(script.src_path.as_ref(), SIZE_LIMIT).unwrap_or_default();
            let leaves_package = ["\"..", "/..", "parent()", "ancestors()", ".pop()"]
                .iter()
                .any(|it| text.contains(it));
            directories.extend(leaves_package.then(|| workspace.workspace_root.clone().into()));
            directories.push(directory.clone());
        }
        pending.extend(member.dependencies.iter().filter_map(|it| Some(it.path.clone()?.into())));
    }
    directories
}
