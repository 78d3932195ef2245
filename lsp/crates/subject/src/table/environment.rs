//! What the subject's code needs around it: a clock, an async runtime, and room to block.
//!
//! All of it is inferred from the names that the code reachable from the type mentions.

use crate::source::{Crate, Equality, TypeSettings};
use crate::syntax::Type;

#[derive(Clone, Debug)]
pub(crate) struct Environment {
    pub executor: Executor,
    pub has_virtual_clock: bool,
    /// The code reads the time, but its threads or timed waits need the real clock.
    pub needs_real_clock: bool,
    pub float_tolerance: Option<f64>,
    /// A method that takes `&self` could change what later calls return.
    pub has_hidden_writes: bool,
    /// The code waits for a standard lock, so that no guard of one may stay alive.
    pub calls_blocking_lock: bool,
    /// A method waits until it can return a guard, so that no such guard may stay alive.
    pub has_blocking_acquisition: bool,
    /// The code has a way to wait for another thread.
    pub can_block: bool,
}

/// What polls the futures of async functions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Executor {
    Plain,
    /// Every call is made inside a current-thread runtime.
    Tokio {
        has_timers: bool,
    },
}

impl Environment {
    pub(super) fn new(
        krate: &Crate,
        item: usize,
        ty: &Type,
        settings: &TypeSettings,
    ) -> Environment {
        let names = krate.get_reachable_names(item);
        let mentions = |candidates: &[&str]| candidates.iter().any(|name| names.contains(name));
        let has_tokio = krate.has_dependency("tokio");
        let has_timers = has_tokio
            && mentions(&["sleep", "sleep_until", "timeout", "timeout_at", "interval"])
            && !mentions(&["thread"]);
        let has_tasks = has_tokio
            && mentions(&["spawn", "spawn_blocking", "JoinSet", "yield_now"])
            && !mentions(&["thread"]);
        let reads_time = has_timers
            || (mentions(&["Instant", "SystemTime", "UNIX_EPOCH", "OffsetDateTime", "Utc"])
                && mentions(&["now", "now_utc", "elapsed"]));
        let has_threads = (mentions(&["thread"]) && mentions(&["spawn", "scope"]))
            || mentions(&[
                "spawn_blocking",
                "recv_timeout",
                "wait_timeout",
                "wait_timeout_while",
                "park_timeout",
            ]);
        Environment {
            executor: if has_timers || has_tasks {
                Executor::Tokio { has_timers }
            } else {
                Executor::Plain
            },
            has_virtual_clock: reads_time && !has_threads && cfg!(target_os = "linux"),
            needs_real_clock: reads_time && has_threads,
            float_tolerance: match settings.equality {
                Equality::Tolerance(tolerance) => Some(tolerance.0),
                _ => None,
            },
            has_hidden_writes: krate.has_hidden_writes(ty),
            calls_blocking_lock: mentions(&["lock", "read", "write", "borrow", "borrow_mut"]),
            has_blocking_acquisition: false,
            can_block: mentions(&[
                "Condvar",
                "park",
                "spin_loop",
                "yield_now",
                "sleep",
                "compare_exchange_weak",
            ]),
        }
    }
}
