//! Processor time in seconds, which other work on the machine disturbs least.

pub(crate) fn process() -> f64 {
    clock(libc::CLOCK_PROCESS_CPUTIME_ID)
}

pub(crate) fn thread() -> f64 {
    clock(libc::CLOCK_THREAD_CPUTIME_ID)
}

/// Of those that have ended.
pub(crate) fn children() -> f64 {
    // SAFETY: all zeros is a valid `rusage`, and the call writes only to it.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime].iter().map(|t| t.tv_sec as f64 + t.tv_usec as f64 / 1e6).sum()
}

fn clock(id: libc::clockid_t) -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only to `time`.
    unsafe { libc::clock_gettime(id, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}
