//! The virtual clock. On Linux, the driver's `clock_gettime` and sleep functions replace libc's.
//!
//! Each object has its own time, which starts at zero and which sleeping advances at once. Each
//! reading also advances it, by a varying fraction of a microsecond. So timestamps increase
//! strictly, and a result that exposes their low digits differs between runs, as on a real clock.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::OnceLock;
use std::time::Instant;

static IS_ENABLED: AtomicBool = AtomicBool::new(false);
static NANOSECONDS: AtomicU64 = AtomicU64::new(0);
static ORIGIN: OnceLock<Instant> = OnceLock::new();

pub fn enable_virtual_clock() {
    IS_ENABLED.store(true, Relaxed);
    get_origin();
}

/// Returns the instant at which every object is constructed.
pub fn get_origin() -> Instant {
    *ORIGIN.get_or_init(Instant::now)
}

pub(crate) fn get_time() -> u64 {
    NANOSECONDS.load(Relaxed)
}

pub(crate) fn set_time(nanoseconds: u64) {
    NANOSECONDS.store(nanoseconds, Relaxed);
}

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod interposition {
    use std::ffi::{c_char, c_void};

    use super::*;

    const NANOSECONDS_PER_SECOND: u64 = 1_000_000_000;
    /// Both the wall clock and the monotonic clock start here.
    const START_SECONDS: u64 = 1_800_000_000;
    const CPU_TIME_CLOCKS: [i32; 2] = [2, 3];
    const TIMER_ABSTIME: i32 = 1;
    const RTLD_NEXT: isize = -1;

    /// Seconds and nanoseconds.
    type Timespec = [u64; 2];
    type ClockGettime = unsafe extern "C" fn(i32, *mut Timespec) -> i32;

    unsafe extern "C" {
        fn dlsym(library: isize, name: *const c_char) -> Option<ClockGettime>;
    }

    fn to_nanoseconds([seconds, nanoseconds]: Timespec) -> u64 {
        seconds.saturating_mul(NANOSECONDS_PER_SECOND).saturating_add(nanoseconds)
    }

    #[unsafe(no_mangle)]
    unsafe extern "C" fn clock_gettime(clock: i32, time: *mut Timespec) -> i32 {
        static READING_COUNT: AtomicU64 = AtomicU64::new(0);
        static LIBC_FUNCTION: OnceLock<Option<ClockGettime>> = OnceLock::new();
        if !IS_ENABLED.load(Relaxed) || CPU_TIME_CLOCKS.contains(&clock) {
            let function =
                LIBC_FUNCTION.get_or_init(|| dlsym(RTLD_NEXT, c"clock_gettime".as_ptr()));
            return function.map_or(-1, |function| function(clock, time));
        }
        let jitter = crate::hash(&READING_COUNT.fetch_add(1, Relaxed)) % 64;
        let now = get_time().saturating_add(32 + jitter);
        set_time(now);
        *time = [START_SECONDS + now / NANOSECONDS_PER_SECOND, now % NANOSECONDS_PER_SECOND];
        0
    }

    #[unsafe(no_mangle)]
    unsafe extern "C" fn nanosleep(duration: *const Timespec, _remaining: *mut c_void) -> i32 {
        set_time(get_time().saturating_add(to_nanoseconds(*duration)));
        0
    }

    #[unsafe(no_mangle)]
    unsafe extern "C" fn clock_nanosleep(
        _clock: i32,
        flags: i32,
        time: *const Timespec,
        remaining: *mut c_void,
    ) -> i32 {
        if flags & TIMER_ABSTIME == 0 {
            return nanosleep(time, remaining);
        }
        let deadline = to_nanoseconds(*time).saturating_sub(START_SECONDS * NANOSECONDS_PER_SECOND);
        set_time(get_time().max(deadline));
        0
    }
}
