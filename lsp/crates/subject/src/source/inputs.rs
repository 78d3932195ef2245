//! Reads files and environment variables, and records each one that a result depends on.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use files::Error;
use serde::{Deserialize, Serialize};

use crate::digest;

/// The largest source file that is read. Generated bindings stay below a few megabytes.
pub const SIZE_LIMIT: usize = 16 << 20;

/// Each path or name that was looked up, with a digest of its value if it had one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inputs {
    /// The files that an unsaved text can replace.
    pub texts: BTreeMap<PathBuf, Option<u64>>,
    /// The files and directories that are always read from the disk.
    pub saved: BTreeMap<PathBuf, Option<u64>>,
    /// The environment variables that `env!`, `option_env!` or a build script reads.
    pub variables: BTreeMap<String, Option<u64>>,
}

/// Its clones share one record of inputs.
#[derive(Clone, Default)]
pub struct Files {
    unsaved: Arc<BTreeMap<PathBuf, String>>,
    inputs: Arc<Mutex<Inputs>>,
}

impl Files {
    /// `unsaved` holds texts, by resolved path, that replace the files on disk.
    pub fn new(unsaved: &BTreeMap<PathBuf, String>) -> Files {
        Files { unsaved: unsaved.clone().into(), inputs: Arc::default() }
    }

    pub fn get_inputs(&self) -> Inputs {
        self.inputs.lock().unwrap().clone()
    }

    pub fn are_unchanged(&self, Inputs { texts, saved, variables }: &Inputs) -> bool {
        let is_text_unchanged = |(path, expected): (&PathBuf, &Option<u64>)| {
            self.get_text(path).is_ok_and(|text| text.as_ref().map(digest) == *expected)
        };
        variables.iter().all(|(name, expected)| compute_variable_digest(name) == *expected)
            && texts.iter().all(is_text_unchanged)
            && saved.iter().all(|(path, expected)| compute_saved_digest(path) == *expected)
    }

    /// Returns the text without a byte order mark, or `None` if there is no file at `path`.
    pub fn read(&self, path: &Path) -> Result<Option<String>, Error> {
        let text = self.get_text(path);
        let text_digest = text.as_ref().ok().and_then(|text| text.as_ref().map(digest));
        self.inputs.lock().unwrap().texts.insert(path.into(), text_digest);
        text
    }

    /// Records a file or directory that only the tools read, and returns its digest.
    pub(crate) fn record_saved(&self, path: &Path) -> Option<u64> {
        let saved = &mut self.inputs.lock().unwrap().saved;
        *saved.entry(path.into()).or_insert_with(|| compute_saved_digest(path))
    }

    pub(crate) fn record_variable(&self, name: &str) {
        self.inputs.lock().unwrap().variables.insert(name.into(), compute_variable_digest(name));
    }

    /// Returns `true` if `text`, which was read for `path`, is unsaved and differs from the disk.
    pub(crate) fn is_modified(&self, path: &Path, text: &str) -> bool {
        self.get_unsaved(path).is_some()
            && !files::read(path, SIZE_LIMIT).is_ok_and(|saved| saved == text)
    }

    /// Returns the unsaved texts that differ from their files.
    pub(crate) fn get_modified_texts(&self) -> BTreeMap<PathBuf, String> {
        let texts =
            self.unsaved.keys().filter_map(|path| Some((path.clone(), self.get_text(path).ok()??)));
        texts.filter(|(path, text)| self.is_modified(path, text)).collect()
    }

    fn get_unsaved(&self, path: &Path) -> Option<&String> {
        self.unsaved.first_key_value()?;
        self.unsaved.get(path).or_else(|| self.unsaved.get(&files::resolve_links(path)))
    }

    fn get_text(&self, path: &Path) -> Result<Option<String>, Error> {
        match self.get_unsaved(path) {
            Some(text) if text.len() > SIZE_LIMIT => {
                Err(Error::new(path, files::describe_size_limit(SIZE_LIMIT)))
            }
            Some(text) => Ok(Some(text.strip_prefix('\u{feff}').unwrap_or(text).into())),
            None => files::read_if_exists(path, SIZE_LIMIT),
        }
    }
}

/// Returns a digest of the environment variables that select and configure cargo and rustc.
pub fn compute_tool_environment_digest() -> u64 {
    const UNRELATED: [&str; 4] =
        ["CARGO_MAKEFLAGS", "RUST_BACKTRACE", "RUST_LOG", "RUST_RECURSION_COUNT"];
    let variables = std::env::vars_os().filter(|(name, _)| {
        let name = name.to_string_lossy();
        (name.starts_with("CARGO") || name.starts_with("RUST")) && !UNRELATED.contains(&&*name)
    });
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let compiler = std::env::split_paths(&search_path).find(|it| it.join("rustc").is_file());
    digest(&(compiler, variables.collect::<BTreeMap<_, _>>()))
}

fn compute_variable_digest(name: &str) -> Option<u64> {
    std::env::var_os(name).as_ref().map(digest)
}

fn compute_saved_digest(path: &Path) -> Option<u64> {
    match path.is_dir() {
        true => Some(compute_directory_digest(path)),
        false => files::read_bytes(path, SIZE_LIMIT)
            .ok()
            .as_ref()
            .map(digest)
            .or_else(|| compute_stamp(path)),
    }
}

/// Returns a digest of the file's size and modification time, by which cargo also detects changes.
pub(crate) fn compute_stamp(path: &Path) -> Option<u64> {
    let metadata = path.metadata().ok()?;
    Some(digest(&(path, metadata.len(), metadata.modified().ok())))
}

fn compute_directory_digest(directory: &Path) -> u64 {
    digest(&Vec::from_iter(list_files(directory).iter().map(|path| compute_stamp(path))))
}

/// Returns the files below `directory` that a build may read. Links are not followed.
pub fn list_files(directory: &Path) -> Vec<PathBuf> {
    let (mut pending, mut paths) = (files::list_directory(directory), Vec::new());
    while let Some(path) = pending.pop() {
        match path.symlink_metadata() {
            _ if !is_possible_input(&path) => {}
            Ok(metadata) if metadata.is_dir() => pending.extend(files::list_directory(&path)),
            _ => paths.push(path),
        }
    }
    paths
}

/// Returns `false` for build output and for the files of editors and version control, which change
/// constantly and which no build reads.
pub fn is_possible_input(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_editor_file = name.starts_with(".#")
        || name.ends_with(['~', '#'])
        || [".swp", ".swo", ".swx"].iter().any(|suffix| name.ends_with(suffix));
    !is_editor_file && !((name == "target" || name.starts_with('.')) && path.is_dir())
}
