//! Reading users' files, and naming locations in them.

use std::fmt;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

/// A file, and perhaps a line and a column in it. Both count from 1, the column in characters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceLocation {
    pub file: PathBuf,
    pub position: Option<(usize, usize)>,
}

impl SourceLocation {
    /// Returns the location of a byte `offset` into the file's `text`.
    pub fn from_offset(file: &Path, text: &str, offset: usize) -> SourceLocation {
        let before = &text[..text.floor_char_boundary(offset)];
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        SourceLocation {
            file: file.into(),
            position: Some((before.matches('\n').count() + 1, column)),
        }
    }
}

impl fmt::Display for SourceLocation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.file.display())?;
        self.position.map_or(Ok(()), |(line, column)| write!(out, ":{line}:{column}"))
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error, Serialize, Deserialize)]
#[error("{location}: error: {message}")]
pub struct Error {
    pub location: SourceLocation,
    pub message: String,
}

impl Error {
    pub fn new(file: &Path, message: impl ToString) -> Error {
        Error {
            location: SourceLocation { file: file.into(), position: None },
            message: message.to_string(),
        }
    }

    /// An error at a byte offset into the file's `text`.
    pub fn from_offset(file: &Path, text: &str, offset: usize, message: impl ToString) -> Error {
        Error {
            location: SourceLocation::from_offset(file, text, offset),
            message: message.to_string(),
        }
    }
}

pub fn describe_size_limit(limit: usize) -> String {
    format!("the file is larger than the limit of {} MiB", limit >> 20)
}

/// Returns the text without its byte order mark.
pub fn read(path: &Path, limit: usize) -> Result<String, Error> {
    read_if_exists(path, limit)?.ok_or_else(|| Error::new(path, "there is no such file"))
}

/// As [`read`], but `None` if there is no such file.
pub fn read_if_exists(path: &Path, limit: usize) -> Result<Option<String>, Error> {
    let mut bytes = match read_bytes(path, limit) {
        Ok(bytes) => bytes,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        Err(error) => return Err(Error::new(path, error)),
    };
    if bytes.starts_with("\u{feff}".as_bytes()) {
        bytes.drain(..3);
    }
    String::from_utf8(bytes).map(Some).map_err(|error| {
        let valid = String::from_utf8_lossy(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
        Error::from_offset(path, &valid, valid.len(), "the file is not UTF-8")
    })
}

/// A file over the limit is refused unread, and a pipe once it has passed the limit.
pub fn read_bytes(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let check_size = |size: u64| match size <= limit as u64 {
        true => Ok(size as usize),
        false => Err(io::Error::other(describe_size_limit(limit))),
    };
    let file = File::open(path)?;
    let mut bytes = Vec::with_capacity(check_size(file.metadata()?.len())?);
    check_size(file.take(limit as u64 + 1).read_to_end(&mut bytes)? as u64)?;
    Ok(bytes)
}

/// Returns the entries in order of name, or none if `directory` cannot be read.
pub fn list_directory(directory: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(directory).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Returns `path` as an absolute path without `.` and `..`. Links stay, since `mod` finds files beside a link.
pub fn normalize_path(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in std::path::absolute(path).unwrap_or_else(|_| path.into()).components() {
        match component {
            Component::ParentDir => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}

/// Returns `path` with its links resolved, even if the file is new or deleted. Two names of one file are then equal.
pub fn resolve_links(path: &Path) -> PathBuf {
    let by_directory = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(by_directory).unwrap_or_else(|| path.into())
}
