//! Confinement. A seccomp allow-list lets the driver compute, allocate, start threads and read
//! files. Landlock, where the kernel has it, also denies writes, and denies executing any file but
//! the driver and its loader.

use std::collections::BTreeMap;
use std::fs::DirEntry;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use landlock::{ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, path_beneath_rules};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, TargetArch,
};

#[rustfmt::skip]
const ALLOWED_SYSCALLS: &[libc::c_long] = {
    use libc::*;
    &[
        SYS_read, SYS_readv, SYS_pread64, SYS_write, SYS_writev, SYS_close, SYS_lseek, SYS_ppoll,
        SYS_fstat, SYS_newfstatat, SYS_statx, SYS_faccessat, SYS_readlinkat, SYS_getcwd,
        SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise,
        SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_sigaltstack,
        SYS_futex, SYS_sched_yield, SYS_sched_getaffinity, SYS_set_tid_address, SYS_set_robust_list,
        SYS_rseq, SYS_getpid, SYS_gettid, SYS_getrandom, SYS_clock_gettime, SYS_gettimeofday,
        SYS_nanosleep, SYS_clock_nanosleep, SYS_restart_syscall, SYS_exit, SYS_exit_group,
        // The driver itself has to start. It cannot fork, so nothing else can run beside it.
        SYS_execve,
        #[cfg(target_arch = "x86_64")] SYS_arch_prctl,
        #[cfg(target_arch = "x86_64")] SYS_access,
        #[cfg(target_arch = "x86_64")] SYS_poll,
    ]
};

fn get_architecture() -> Option<TargetArch> {
    std::env::consts::ARCH.try_into().ok()
}

pub fn can_confine() -> bool {
    // SAFETY: with a null filter the call changes nothing; how it fails tells whether it exists.
    let result = unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, 0usize) };
    get_architecture().is_some()
        && result == -1
        && io::Error::last_os_error().raw_os_error() == Some(libc::EFAULT)
}

/// Makes the kernel kill the child of `command` when the thread that spawns it exits.
pub fn end_with_parent(command: &mut Command) {
    let parent = std::process::id();
    // SAFETY: between fork and exec, the closure only makes system calls.
    unsafe {
        command.pre_exec(move || {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            // The child must not inherit the descriptors that this process inherited.
            libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC);
            if libc::getppid() as u32 == parent {
                Ok(())
            } else {
                Err(io::ErrorKind::BrokenPipe.into())
            }
        });
    }
}

pub(super) fn confine(command: &mut Command, executable: &Path) -> io::Result<()> {
    let Some(architecture) = get_architecture().filter(|_| can_confine()) else { return Ok(()) };
    let filters = create_filters(architecture).map_err(io::Error::other)?;
    let programs = [Some(executable.to_path_buf()), find_loader(executable)?].into_iter().flatten();
    let ruleset = Ruleset::default()
        .handle_access(AccessFs::from_write(ABI::V3) | AccessFs::Execute)
        .and_then(Ruleset::create)
        .and_then(|ruleset| ruleset.add_rules(path_beneath_rules(programs, AccessFs::Execute)));
    let mut ruleset = Some(ruleset.map_err(io::Error::other)?);
    // SAFETY: between fork and exec, the closure only makes system calls.
    unsafe {
        command.pre_exec(move || {
            let is_restricted =
                ruleset.take().is_some_and(|ruleset| ruleset.restrict_self().is_ok());
            let is_confined = is_restricted
                && filters.iter().all(|filter| seccompiler::apply_filter(filter).is_ok());
            if is_confined { Ok(()) } else { Err(io::Error::last_os_error()) }
        });
    }
    Ok(())
}

fn create_filters(architecture: TargetArch) -> Result<[BpfProgram; 2], seccompiler::BackendError> {
    let create_masked_rule = |argument, mask: i32, value: i32| {
        let test = SeccompCmpOp::MaskedEq(mask as u32 as u64);
        let condition =
            SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value as u64)?;
        SeccompRule::new(vec![condition]).map(|rule| vec![rule])
    };
    let write_flags = libc::O_ACCMODE | libc::O_CREAT | libc::O_TRUNC;
    let no_new_limit = SeccompCondition::new(2, SeccompCmpArgLen::Qword, SeccompCmpOp::Eq, 0)?;
    let mut allowed: BTreeMap<i64, Vec<SeccompRule>> =
        ALLOWED_SYSCALLS.iter().map(|&call| (call, Vec::new())).collect();
    allowed.insert(libc::SYS_openat, create_masked_rule(2, write_flags, libc::O_RDONLY)?);
    #[cfg(target_arch = "x86_64")]
    allowed.insert(libc::SYS_open, create_masked_rule(1, write_flags, libc::O_RDONLY)?);
    allowed.insert(libc::SYS_clone, create_masked_rule(0, libc::CLONE_THREAD, libc::CLONE_THREAD)?);
    allowed.insert(libc::SYS_prlimit64, vec![SeccompRule::new(vec![no_new_limit])?]);
    // The flags of `clone3` cannot be inspected. Told that it does not exist, libc uses `clone`.
    let default_action = SeccompAction::Errno(libc::ENOSYS as u32);
    // A sleep returns immediately; otherwise a method that sleeps would take hours to sample.
    let sleep_calls =
        [libc::SYS_nanosleep, libc::SYS_clock_nanosleep].map(|call| (call, Vec::new())).into();
    Ok([
        SeccompFilter::new(
            sleep_calls,
            SeccompAction::Allow,
            SeccompAction::Errno(0),
            architecture,
        )?
        .try_into()?,
        SeccompFilter::new(allowed, default_action, SeccompAction::Allow, architecture)?
            .try_into()?,
    ])
}

/// Returns the dynamic loader, whose path is the first string in the headers of `executable`.
fn find_loader(executable: &Path) -> io::Result<Option<PathBuf>> {
    let mut headers = Vec::new();
    std::fs::File::open(executable)?.take(8192).read_to_end(&mut headers)?;
    let mut texts = headers.split(|&byte| byte == 0).filter_map(|text| str::from_utf8(text).ok());
    Ok(texts.find(|text| text.starts_with('/') && text.contains("/ld-")).map(PathBuf::from))
}

/// Kills every descendant of the threads of this process. The main thread is
/// excluded, since its children may be from before an `exec`. Unlike [`crate::kill_tree`] it needs
/// no process group, which would keep a terminal's interrupt from them.
pub fn kill_descendants() {
    let own_id = std::process::id().to_string();
    let mut pending = vec![own_id.clone()];
    while let Some(process) = pending.pop() {
        let threads =
            std::fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
        let lists = threads
            .filter(|thread| thread.file_name() != *own_id)
            .flat_map(|thread| std::fs::read_to_string(thread.path().join("children")));
        pending.extend(lists.collect::<String>().split_whitespace().map(String::from));
        if process != own_id
            && let Ok(id) = process.parse()
        {
            // SAFETY: it takes no pointers.
            unsafe { libc::kill(id, libc::SIGKILL) };
        }
    }
}

/// Returns the fields of the `stat` file in `directory`, from the process state on.
fn read_stat_fields(directory: &Path) -> Option<Vec<String>> {
    let text = std::fs::read_to_string(directory.join("stat")).ok()?;
    Some(text.rsplit_once(") ")?.1.split(' ').map(String::from).collect())
}

pub(super) fn get_usage(process: u32) -> Option<(Duration, bool)> {
    let directory = PathBuf::from(format!("/proc/{process}"));
    let fields = read_stat_fields(&directory)?;
    let ticks = fields.get(11)?.parse::<u64>().ok()? + fields.get(12)?.parse::<u64>().ok()?;
    // A call may sleep while another of its threads waits for a processor.
    let mut threads = std::fs::read_dir(directory.join("task")).ok()?.flatten();
    let is_sleeping =
        |thread: DirEntry| read_stat_fields(&thread.path()).is_some_and(|fields| fields[0] == "S");
    Some((Duration::from_millis(10 * ticks), !threads.all(is_sleeping)))
}
