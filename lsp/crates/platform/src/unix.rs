//! A driver's process. Its standard streams are null. It communicates over a socket pair, and
//! records its progress in a shared file, which stays readable after a hang or a crash.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use super::{Received, system};

const MEMORY_LIMIT: libc::rlim_t = 200 << 20;
/// Objects live for microseconds, so trimming the heap or using a thread pool only adds overhead.
const TUNING_VARIABLES: [(&str, &str); 3] = [
    ("MALLOC_TRIM_THRESHOLD_", "33554432"),
    ("MALLOC_MMAP_THRESHOLD_", "8388608"),
    ("RAYON_NUM_THREADS", "1"),
];
const POLL_INTERVAL: Duration = Duration::from_millis(25);

pub struct Process {
    child: Child,
    channel: UnixStream,
    progress: File,
    /// The part of a message that has arrived.
    received: Vec<u8>,
    sent: Vec<u8>,
}

pub fn link(original: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(original, link)
}

pub fn make_executable(path: &Path) -> io::Result<()> {
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))
}

impl Process {
    pub fn start(executable: &Path, subject: usize) -> io::Result<Process> {
        let directory = executable.parent().unwrap_or(executable);
        let (channel, child_channel) = UnixStream::pair()?;
        channel.set_read_timeout(Some(POLL_INTERVAL))?;
        let progress = tempfile::tempfile_in(directory)?;
        progress.write_all_at(&[0; 16], 0)?;
        let inherited = [child_channel.as_raw_fd(), progress.as_raw_fd()];

        let mut command = Command::new(executable);
        command.arg(subject.to_string()).args(inherited.map(|descriptor| descriptor.to_string()));
        command
            .env_clear()
            .envs(std::env::var_os("LD_LIBRARY_PATH").map(|path| ("LD_LIBRARY_PATH", path)));
        command
            .envs(TUNING_VARIABLES)
            .current_dir(directory)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        system::end_with_parent(&mut command);
        // SAFETY: between fork and exec, the closure only makes system calls.
        unsafe {
            command.pre_exec(move || {
                for (resource, limit) in [(libc::RLIMIT_DATA, MEMORY_LIMIT), (libc::RLIMIT_CORE, 0)]
                {
                    libc::setrlimit(resource, &libc::rlimit { rlim_cur: limit, rlim_max: limit });
                }
                inherited
                    .into_iter()
                    .for_each(|descriptor| _ = libc::fcntl(descriptor, libc::F_SETFD, 0));
                Ok(())
            });
        }
        system::confine(&mut command, executable)?;
        Ok(Process {
            child: command.spawn()?,
            channel,
            progress,
            received: Vec::new(),
            sent: Vec::new(),
        })
    }

    pub fn send(&mut self, words: &[u64]) -> io::Result<()> {
        self.sent.resize(8 * words.len(), 0);
        self.sent
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(words)
            .for_each(|(bytes, word)| *bytes = word.to_ne_bytes());
        self.channel.write_all(&self.sent)
    }

    /// Waits up to `POLL_INTERVAL` for the next message.
    pub fn receive(&mut self) -> io::Result<Received> {
        loop {
            let word_count = self.received.first_chunk().map(|&header| u64::from_ne_bytes(header));
            let length = 8 + word_count.unwrap_or(0).saturating_mul(8).min(1 << 30);
            let missing_byte_count = length - self.received.len() as u64;
            if missing_byte_count == 0 {
                let words = self.received[8..]
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&bytes| u64::from_ne_bytes(bytes))
                    .collect();
                self.received.clear();
                return Ok(Received::Message(words));
            }
            self.received.reserve(missing_byte_count as usize);
            match (&self.channel)
                .take(missing_byte_count)
                .read_to_end(&mut self.received)
                .map_err(|error| error.kind())
            {
                Ok(count) if count as u64 == missing_byte_count => {}
                Ok(_) | Err(ErrorKind::ConnectionReset) => return Ok(Received::Closed),
                Err(ErrorKind::WouldBlock | ErrorKind::TimedOut) => return Ok(Received::Nothing),
                Err(kind) => return Err(kind.into()),
            }
        }
    }

    /// The number of the running experiment in its batch, from 1, and the running operation.
    pub fn progress(&self) -> io::Result<[u64; 2]> {
        let mut cells = [[0; 8]; 2];
        self.progress.read_exact_at(cells.as_flattened_mut(), 0)?;
        Ok(cells.map(u64::from_ne_bytes))
    }

    /// The processor time so far, and whether the process is waiting only for a processor.
    pub fn usage(&self) -> Option<(Duration, bool)> {
        system::get_usage(self.child.id())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
