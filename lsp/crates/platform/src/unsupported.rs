//! Drivers need Unix. Elsewhere the rest of the program still works.

use std::io;
use std::path::Path;
use std::time::Duration;

use super::Received;

pub enum Process {}

fn create_unsupported_error() -> io::Error {
    io::Error::other("learning needs Linux or another Unix; on Windows, use WSL")
}

pub fn link(_: &Path, _: &Path) -> io::Result<()> {
    Err(create_unsupported_error())
}

pub fn make_executable(_: &Path) -> io::Result<()> {
    Err(create_unsupported_error())
}

impl Process {
    pub fn start(_: &Path, _: usize) -> io::Result<Process> {
        Err(create_unsupported_error())
    }

    pub fn send(&mut self, _: &[u64]) -> io::Result<()> {
        match *self {}
    }

    pub fn receive(&mut self) -> io::Result<Received> {
        match *self {}
    }

    pub fn progress(&self) -> io::Result<[u64; 2]> {
        match *self {}
    }

    pub fn usage(&self) -> Option<(Duration, bool)> {
        match *self {}
    }
}
