//! Running work within a time and memory budget.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

/// Address space only: a page of it costs memory once it is touched.
pub const STACK: usize = 1 << 30;
/// How long work may take to notice its deadline and say how far it got.
const GRACE_PERIOD: Duration = Duration::from_millis(50);
const MEMORY_CHECK_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Budget {
    pub time: Option<Duration>,
    pub megabytes: usize,
}

impl Budget {
    pub fn from_timeout(time: Option<Duration>) -> Budget {
        Budget { time, megabytes: 8192 }
    }
}

/// The reason why work was stopped early.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
pub enum Stop {
    #[error("the time limit of {} s was reached", .0.as_secs_f64())]
    Time(Duration),
    #[error("the memory limit of {0} MB was reached")]
    Memory(usize),
    #[error("{}", files::describe_size_limit(*.0))]
    Size(usize),
    #[error("cancelled")]
    Cancelled,
    #[error("speclens crashed: {0}")]
    Crash(String),
}

pub fn get_core_count() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Runs `work` and hands its events to `on_event` as they come.
///
/// Work that overruns its budget is abandoned while it runs, so after an error the caller reports
/// what it has and ends the process.
pub fn supervise<E: Send + 'static>(
    budget: Budget,
    work: impl FnOnce(&mut (dyn FnMut(E) + Send)) + Send + 'static,
    mut on_event: impl FnMut(E),
) -> Result<(), Stop> {
    let start = Instant::now();
    let (sender, events) = mpsc::channel();
    let worker = thread::Builder::new()
        .stack_size(STACK)
        .spawn(move || work(&mut |event| drop(sender.send(event))))
        .map_err(|error| Stop::Crash(error.to_string()))?;

    let mut next_memory_check = MEMORY_CHECK_INTERVAL;
    loop {
        let wake = budget
            .time
            .map_or(next_memory_check, |time| next_memory_check.min(time + GRACE_PERIOD));
        match events.recv_timeout(wake.saturating_sub(start.elapsed())) {
            Ok(event) => on_event(event),
            Err(RecvTimeoutError::Disconnected) => break,
            Err(RecvTimeoutError::Timeout) => {}
        }
        let elapsed = start.elapsed();
        if let Some(time) = budget.time.filter(|&time| elapsed >= time + GRACE_PERIOD) {
            events.try_iter().for_each(on_event);
            return Err(Stop::Time(time));
        }
        if elapsed >= next_memory_check {
            next_memory_check = elapsed + MEMORY_CHECK_INTERVAL;
            let used = memory_stats::memory_stats().map_or(0, |used| used.physical_mem >> 20);
            if used > budget.megabytes {
                return Err(Stop::Memory(budget.megabytes));
            }
        }
    }
    worker.join().map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str);
        Stop::Crash(message.or(panic.downcast_ref().copied()).unwrap_or("no message").into())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_that_ignores_its_deadline_is_stopped_and_its_events_are_kept() {
        let mut events = Vec::new();
        let budget = Budget::from_timeout(Some(Duration::from_millis(500)));
        let work = |emit: &mut (dyn FnMut(u8) + Send)| {
            emit(7);
            loop {
                thread::park();
            }
        };
        assert!(matches!(supervise(budget, work, |e| events.push(e)), Err(Stop::Time(_))));
        assert_eq!(events, [7]);
    }

    #[test]
    fn work_over_its_memory_budget_is_stopped() {
        let work = |_: &mut (dyn FnMut(()) + Send)| {
            let _held = std::hint::black_box(vec![1u8; 32 << 20]);
            loop {
                thread::park();
            }
        };
        let stopped = supervise(Budget { time: None, megabytes: 16 }, work, drop);
        assert!(matches!(stopped, Err(Stop::Memory(16))));
    }

    #[test]
    fn a_panic_is_reported_with_its_message() {
        let stopped = supervise::<()>(Budget::from_timeout(None), |_| panic!("lost"), drop);
        assert_eq!(stopped.unwrap_err().to_string(), "speclens crashed: lost");
    }
}
