//! Records what one call does: the coverage counters that it increments, the operands of its
//! integer comparisons, and whether the sandbox denied one of its system calls.
//!
//! The subject's crate is compiled with `-Cinstrument-coverage` and with SanitizerCoverage's
//! comparison callbacks, which are defined here. This library is compiled without either.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

const MAX_COMPARISON_COUNT: usize = 256;
const MAX_SWITCH_CASE_COUNT: u64 = 16;
/// `ENOSYS` on Linux, which the sandbox returns for a denied system call.
const DENIAL_ERROR_CODE: i32 = 38;

static IS_RECORDING: AtomicBool = AtomicBool::new(false);
static COMPARISON_COUNT: AtomicUsize = AtomicUsize::new(0);
/// Three words per comparison: the width in bits and the two operands.
static COMPARISONS: [AtomicU64; 3 * MAX_COMPARISON_COUNT] =
    [const { AtomicU64::new(0) }; 3 * MAX_COMPARISON_COUNT];

#[unsafe(no_mangle)]
extern "C" fn __sanitizer_cov_bool_flag_init(_start: *const bool, _end: *const bool) {}

#[cold]
#[inline(never)]
fn record_comparison(bits: u64, left: u64, right: u64) {
    let index = COMPARISON_COUNT.fetch_add(1, Relaxed);
    if index >= MAX_COMPARISON_COUNT {
        return IS_RECORDING.store(false, Relaxed);
    }
    for (cell, word) in COMPARISONS[3 * index..].iter().zip([bits, left, right]) {
        cell.store(word, Relaxed);
    }
}

macro_rules! define_comparison_callbacks {
    ($($name:ident: $operand:ty),*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(left: $operand, right: $operand) {
            if IS_RECORDING.load(Relaxed) {
                record_comparison(<$operand>::BITS.into(), left.into(), right.into());
            }
        }
    )*};
}

define_comparison_callbacks!(
    __sanitizer_cov_trace_cmp1: u8, __sanitizer_cov_trace_const_cmp1: u8,
    __sanitizer_cov_trace_cmp2: u16, __sanitizer_cov_trace_const_cmp2: u16,
    __sanitizer_cov_trace_cmp4: u32, __sanitizer_cov_trace_const_cmp4: u32,
    __sanitizer_cov_trace_cmp8: u64, __sanitizer_cov_trace_const_cmp8: u64
);

/// `cases` holds the number of cases, the width in bits, and then each case's value.
#[unsafe(no_mangle)]
unsafe extern "C" fn __sanitizer_cov_trace_switch(value: u64, cases: *const u64) {
    if IS_RECORDING.load(Relaxed) {
        let get_word = |index: u64| unsafe { *cases.add(index as usize) };
        for index in 0..get_word(0).min(MAX_SWITCH_CASE_COUNT) {
            record_comparison(get_word(1), get_word(2 + index), value);
        }
    }
}

unsafe extern "C" {
    #[cfg_attr(not(target_os = "linux"), link_name = "__error")]
    fn __errno_location() -> *mut i32;
}

/// What to record about a call.
pub(crate) enum Tracer {
    /// The subject's coverage counters; empty if it is not instrumented.
    Coverage(&'static [AtomicU64]),
    Comparisons,
}

impl Tracer {
    /// The tracer for the three words of a request's header, if they ask for one.
    pub(crate) fn new(kind: u64, counter_address: u64, counter_count: u64) -> Option<Tracer> {
        match (kind, crate::process_image::get_load_bias()) {
            (1, Some(bias)) if counter_count > 0 => {
                let counters = (bias + counter_address as usize) as *const AtomicU64;
                let counters =
                    unsafe { std::slice::from_raw_parts(counters, counter_count as usize) };
                Some(Tracer::Coverage(counters))
            }
            (1, _) => Some(Tracer::Coverage(&[])),
            (2, _) => Some(Tracer::Comparisons),
            _ => None,
        }
    }

    pub(crate) fn start(&self) {
        match self {
            Tracer::Coverage(counters) => counters.iter().for_each(|it| it.store(0, Relaxed)),
            Tracer::Comparisons => {
                COMPARISON_COUNT.store(0, Relaxed);
                IS_RECORDING.store(true, Relaxed);
            }
        }
        unsafe { *__errno_location() = 0 };
    }

    /// Appends the recorded words to `trace`. Returns whether a system call was denied.
    pub(crate) fn stop(&self, trace: &mut Vec<u64>) -> bool {
        IS_RECORDING.store(false, Relaxed);
        let is_denied = unsafe { *__errno_location() } == DENIAL_ERROR_CODE;
        match self {
            Tracer::Coverage(counters) => {
                for (index, counter) in counters.iter().enumerate() {
                    if let count @ 1.. = counter.load(Relaxed) {
                        trace.extend([index as u64, count]);
                    }
                }
            }
            Tracer::Comparisons => {
                let count = COMPARISON_COUNT.load(Relaxed).min(MAX_COMPARISON_COUNT);
                trace.extend(COMPARISONS[..3 * count].iter().map(|word| word.load(Relaxed)));
            }
        }
        is_denied && cfg!(target_os = "linux")
    }
}
