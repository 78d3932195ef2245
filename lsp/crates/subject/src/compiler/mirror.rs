//! A directory that holds copies of files, or links to them, each at its absolute path, so that
//! every relative path between them stays valid.
//!
//! A state file records what each entry was made from. An update touches only the entries whose
//! source changed, which keeps cargo's timestamps valid and leaves generated files in place.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::digest;
use crate::source::{SIZE_LIMIT, compute_stamp, is_possible_input};

const STATE_FILE: &str = "mirror.json";

pub(super) enum Entry<'a> {
    Directory,
    Link(PathBuf),
    /// A copy of the file at the entry's own path.
    Copy,
    Text(&'a str),
}

#[derive(PartialEq, Serialize, Deserialize)]
enum EntryState {
    Directory,
    Link(PathBuf),
    File(Option<u64>),
}

pub(super) type Entries<'a> = BTreeMap<PathBuf, Entry<'a>>;

#[derive(Clone, Debug)]
pub(super) struct Mirror {
    directory: PathBuf,
    /// The copy of the file system's root.
    pub root: PathBuf,
}

impl Mirror {
    pub(super) fn new(directory: &Path) -> Mirror {
        // Cargo's search for a workspace stops at a directory of this name, so it cannot find one
        // that contains the build directory.
        Mirror { directory: directory.into(), root: directory.join("target/package") }
    }

    pub(super) fn get_copy_path(&self, original: &Path) -> PathBuf {
        let names = original.components().filter(|part| matches!(part, Component::Normal(_)));
        names.fold(self.root.clone(), |path, name| path.join(name))
    }

    pub(super) fn get_original_path(&self, copy: &Path) -> Option<PathBuf> {
        Some(Path::new("/").join(files::normalize_path(copy).strip_prefix(&self.root).ok()?))
    }

    /// Mirrors the whole file system, with `entries` in place of their originals. The files below
    /// `copied_directories` are copies, and everything else is reached through a link.
    pub(super) fn update_all(
        &self,
        mut entries: Entries,
        copied_directories: &[PathBuf],
    ) -> io::Result<()> {
        // A copy stays a copy: cargo would take a link to an older file for unchanged.
        for (path, state) in self.read_state() {
            let is_git_file = path.parent().is_some_and(|parent| parent.ends_with(".git"));
            if matches!(state, EntryState::File(_)) && path.is_file() && !is_git_file {
                entries.entry(path).or_insert(Entry::Copy);
            }
        }
        let parents = entries.keys().flat_map(|path| path.ancestors().skip(1));
        let ancestors = copied_directories.iter().flat_map(|path| path.ancestors());
        let mut pending: BTreeSet<PathBuf> = parents.chain(ancestors).map(PathBuf::from).collect();
        while let Some(directory) = pending.pop_first() {
            let is_copied = copied_directories.iter().any(|copied| directory.starts_with(copied));
            for path in files::list_directory(&directory) {
                let is_version_control = path.ends_with(".git");
                if is_version_control
                    && copied_directories.iter().any(|it| it.starts_with(&directory))
                {
                    add_git_directory(&path, &mut entries);
                }
                let is_build_output = is_copied && self.directory.starts_with(&path);
                // An earlier iteration may have made `path` a directory or a copy.
                if is_version_control
                    || is_build_output
                    || pending.contains(&path)
                    || entries.contains_key(&path)
                {
                    continue;
                }
                let is_copy = is_copied && is_possible_input(&path);
                if is_copy && path.is_dir() && !path.is_symlink() {
                    pending.insert(path);
                } else if is_copy
                    && path.metadata().is_ok_and(|it| it.is_file() && it.len() <= SIZE_LIMIT as u64)
                {
                    entries.insert(path, Entry::Copy);
                } else {
                    entries.insert(path.clone(), Entry::Link(path));
                }
            }
            entries.insert(directory, Entry::Directory);
        }
        self.update(&entries)?;
        copied_directories
            .iter()
            .try_for_each(|directory| self.expose_hidden_changes(directory, &entries))
    }

    /// Outside a git repository, cargo does not rerun a build script for a change to a hidden file.
    /// This gives the package's manifest the time of the newest one.
    fn expose_hidden_changes(&self, directory: &Path, entries: &Entries) -> io::Result<()> {
        let get_time =
            |path: &Path| self.get_copy_path(path).metadata().and_then(|it| it.modified()).ok();
        let hidden = entries.iter().filter(|(path, entry)| {
            matches!(entry, Entry::Copy)
                && path.starts_with(directory)
                && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        });
        let manifest_path = directory.join("Cargo.toml");
        match hidden.filter_map(|(path, _)| get_time(path)).max() {
            Some(time) if Some(time) > get_time(&manifest_path) => {
                fs::File::open(self.get_copy_path(&manifest_path))?.set_modified(time)
            }
            _ => Ok(()),
        }
    }

    /// Makes the mirror hold exactly `entries`, which must list the directories above each path.
    pub(super) fn update(&self, entries: &Entries) -> io::Result<()> {
        let get_state = |path: &Path, entry: &Entry| match entry {
            Entry::Directory => EntryState::Directory,
            Entry::Link(target) => EntryState::Link(target.clone()),
            Entry::Copy => EntryState::File(compute_stamp(path)),
            Entry::Text(text) => EntryState::File(Some(digest(text))),
        };
        let new_state: BTreeMap<&PathBuf, EntryState> =
            entries.iter().map(|(path, entry)| (path, get_state(path, entry))).collect();
        let old_state = self.read_state();
        if !old_state.is_empty()
            && old_state.iter().eq(new_state.iter().map(|(path, state)| (*path, state)))
        {
            return Ok(());
        }
        // Without a state file the mirror is rebuilt, so an interrupted update does no harm.
        let state_path = self.directory.join(STATE_FILE);
        remove_path(if old_state.is_empty() { &self.root } else { &state_path })?;
        for (path, state) in old_state.iter().rev() {
            if new_state.get(path) != Some(state) {
                remove_path(&self.get_copy_path(path))?;
            }
        }
        for (path, entry) in
            entries.iter().filter(|(path, _)| old_state.get(*path) != new_state.get(path))
        {
            // Each parent is a real directory by now, so nothing is written through a link.
            let copy = self.get_copy_path(path);
            remove_path(&copy)?;
            match entry {
                Entry::Directory => fs::create_dir_all(copy)?,
                Entry::Link(target) => platform::link(target, &copy)?,
                Entry::Text(text) => fs::write(copy, text)?,
                Entry::Copy => {
                    fs::copy(path, &copy)?;
                    fs::File::open(copy)?.set_modified(std::time::SystemTime::now())?;
                }
            }
        }
        // JSON cannot hold a name that is not UTF-8. Such an entry is created anew each time.
        let state: Vec<_> = new_state.iter().filter(|(path, _)| path.to_str().is_some()).collect();
        fs::write(state_path, serde_json::to_vec(&state)?)
    }

    fn read_state(&self) -> BTreeMap<PathBuf, EntryState> {
        let bytes = fs::read(self.directory.join(STATE_FILE)).unwrap_or_default();
        serde_json::from_slice::<Vec<_>>(&bytes).unwrap_or_default().into_iter().collect()
    }
}

/// Lets a build script query the repository at `path`. The index is a copy, and submodules are
/// absent, since git would otherwise record the mirror's files in the user's repository.
fn add_git_directory(path: &Path, entries: &mut Entries) {
    entries.insert(path.into(), if path.is_dir() { Entry::Directory } else { Entry::Copy });
    for name in ["HEAD", "config", "index", "packed-refs", "shallow", "objects", "refs", "reftable"]
    {
        match path.join(name) {
            child if child.is_file() => entries.insert(child, Entry::Copy),
            child if child.is_dir() => entries.insert(child.clone(), Entry::Link(child)),
            _ => None,
        };
    }
}

/// Removes a file, a link or a whole directory, if there is one at `path`.
fn remove_path(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}
