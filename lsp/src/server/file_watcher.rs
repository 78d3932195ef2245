//! Watches the input files of jobs. The server does this itself, because not every client supports
//! `workspace/didChangeWatchedFiles`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use notify::event::{EventKind, ModifyKind};
use notify::{RecommendedWatcher, RecursiveMode, Watcher as _};
use subject::source::{Inputs, is_possible_input};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

/// The input paths of a job, both as given and with symlinks resolved.
#[derive(Default)]
pub(super) struct Dependencies {
    texts: HashSet<PathBuf>,
    saved: HashSet<PathBuf>,
}

impl Dependencies {
    pub(super) fn new(Inputs { texts, saved, .. }: Inputs) -> Dependencies {
        let [texts, saved] = [texts, saved].map(|inputs| {
            inputs.into_keys().flat_map(|path| [files::resolve_links(&path), path]).collect()
        });
        Dependencies { texts, saved }
    }

    /// Whether the file is read from its buffer while it is open.
    pub(super) fn has_text(&self, path: &Path) -> bool {
        self.texts.contains(path)
    }

    /// Whether a change on disk to the file or directory `path` can affect the results.
    pub(super) fn has_saved(&self, path: &Path, is_open: bool) -> bool {
        let is_in_directory = |directory: &PathBuf| {
            path.starts_with(directory)
                && path.ancestors().take_while(|it| it != directory).all(is_possible_input)
        };
        match is_open && self.has_text(path) {
            true => self.saved.contains(path),
            false => {
                self.iter_paths().any(|input| input.starts_with(path))
                    || self.saved.iter().any(is_in_directory)
            }
        }
    }

    fn iter_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.texts.iter().chain(&self.saved)
    }
}

#[derive(Default)]
pub(super) struct Watcher {
    changes: Option<UnboundedSender<PathBuf>>,
    /// Created lazily, because it starts a thread.
    os_watcher: Option<RecommendedWatcher>,
    directories: HashSet<(PathBuf, RecursiveMode)>,
}

impl Watcher {
    pub(super) fn subscribe(&mut self) -> UnboundedReceiver<PathBuf> {
        let (sender, receiver) = mpsc::unbounded_channel();
        self.changes = Some(sender);
        receiver
    }

    /// Replaces the watched set with `dependencies`. Parent directories are watched, because saving
    /// by rename replaces the file's inode.
    pub(super) fn watch<'a>(&mut self, dependencies: impl Iterator<Item = &'a Dependencies>) {
        let mut directories = HashSet::new();
        for input in dependencies.flat_map(Dependencies::iter_paths).collect::<HashSet<_>>() {
            if input.is_file() {
                directories
                    .extend(input.parent().map(|it| (it.into(), RecursiveMode::NonRecursive)));
            } else if input.is_dir() {
                directories.insert((input.clone(), RecursiveMode::NonRecursive));
                let children = files::list_directory(input).into_iter();
                let children = children.filter(|it| it.is_dir() && is_possible_input(it));
                directories.extend(children.map(|child| (child, RecursiveMode::Recursive)));
            }
        }
        if !(directories.is_empty() && self.directories.is_empty())
            && let Err(error) = self.set_directories(directories)
        {
            tracing::warn!("failed to watch input files: {error}");
        }
    }

    fn set_directories(
        &mut self,
        directories: HashSet<(PathBuf, RecursiveMode)>,
    ) -> notify::Result<()> {
        let old = std::mem::replace(&mut self.directories, directories);
        let Some(changes) = self.changes.clone() else { return Ok(()) };
        let send_event = move |event: notify::Result<notify::Event>| {
            let Ok(notify::Event { kind, paths, .. }) = event else { return };
            if !matches!(kind, EventKind::Access(_) | EventKind::Modify(ModifyKind::Metadata(_))) {
                paths.into_iter().for_each(|path| drop(changes.send(path)));
            }
        };
        let os_watcher = match &mut self.os_watcher {
            Some(os_watcher) => os_watcher,
            uninitialized => uninitialized.insert(notify::recommended_watcher(send_event)?),
        };
        // Unwatching a deleted directory fails, which is harmless.
        old.difference(&self.directories)
            .for_each(|(directory, _)| drop(os_watcher.unwatch(directory)));
        // Watch existing entries again, because a directory that was deleted and recreated has lost
        // its watch.
        self.directories
            .iter()
            .map(|(directory, mode)| os_watcher.watch(directory, *mode))
            .fold(Ok(()), Result::and)
    }
}
