//! A copy of a crate's files with items added, from which rustc builds the driver and emits MIR.

use std::fs::File;
use std::path::{Path, PathBuf};

use files::Error;

use super::mirror::{Entries, Entry, Mirror};
use super::{Compilation, lock_directory};

impl Compilation {
    /// Writes a copy of the crate in which `texts` replace those of [`Compilation::files`], and
    /// returns its root. The copy stays as it is until the returned lock is dropped.
    pub(crate) fn write_overlay(&self, texts: &[String]) -> Result<(PathBuf, File), Error> {
        let mut entries = Entries::new();
        for opened in &self.opened_paths {
            // A path such as `a/../b.rs` needs the directory `a`.
            for ancestor in opened.ancestors().skip(1) {
                let original = self.get_original_path(ancestor);
                if !entries.contains_key(&original) && self.is_user_path(ancestor) {
                    entries.extend(original.ancestors().map(|it| (it.into(), Entry::Directory)));
                }
            }
            if self.is_user_path(opened) {
                entries.insert(self.get_original_path(opened), Entry::Link(opened.clone()));
            }
        }
        let files = self.files.iter().zip(texts);
        for (file, text) in files {
            if let Some(entry) = entries.get_mut(&file.path) {
                *entry = Entry::Text(text);
            }
        }
        let overlay = Mirror::new(&self.directory);
        let lock = lock_directory(&self.directory)
            .and_then(|lock| overlay.update(&entries).map(|()| lock))
            .map_err(|error| Error::new(&self.directory, error))?;
        Ok((overlay.get_copy_path(&self.files[0].path), lock))
    }

    /// Returns `false` for what rustc reaches by an absolute path outside the mirror.
    fn is_user_path(&self, opened: &Path) -> bool {
        self.mirror.as_ref().is_none_or(|mirror| opened.starts_with(&mirror.root))
    }
}
