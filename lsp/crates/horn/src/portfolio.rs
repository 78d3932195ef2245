//! Schedules a portfolio of strategies until one has a result.
//!
//! Each strategy is sequential code on its own thread, and yields inside its
//! [`Budget`]. Only `jobs` of them run at a time, chosen by ticks rather than by the clock,
//! so with one job the schedule is deterministic.

use std::cell::Cell;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};

use smt::Budget;

use crate::Options;

/// About 2 ms.
const TIME_SLICE_TICKS: u64 = 100_000;
/// Strategies of low weight mostly finish early or never, so after each interval of this many
/// ticks their virtual time advances faster, up to `MAX_PENALTY_FACTOR` times.
const PENALTY_INTERVAL_TICKS: u64 = 3_000_000;
const MAX_PENALTY_FACTOR: u64 = 4;
/// How far a strategy with a verdict may run ahead in virtual time during back-translation.
const PRIORITY_BOOST_TICKS: i64 = 5_000_000;

pub(crate) struct PortfolioScheduler {
    state: Mutex<SchedulerState>,
    changed: Condvar,
    jobs: usize,
    has_time: Box<dyn Fn() -> bool + Send + Sync>,
    /// The virtual time at which a strategy is interrupted.
    virtual_time_limit: i64,
}

struct SchedulerState {
    /// By strategy: its ticks over its weight, or `None` once it has left.
    virtual_time: Vec<Option<i64>>,
    /// By strategy: virtual time that is not charged.
    credits: Vec<i64>,
    winner: Option<usize>,
}

/// One strategy's entry in the scheduler. Dropping it frees the strategy's job slot.
pub(crate) struct StrategyHandle {
    scheduler: Arc<PortfolioScheduler>,
    index: usize,
    weight: u64,
    is_light: bool,
}

impl PortfolioScheduler {
    /// A handle for each weight; they get ticks in those proportions, and start in that order.
    pub(crate) fn create_handles(weights: &[u64], options: &Options) -> Vec<StrategyHandle> {
        let virtual_time_limit = options.tick_limit.map_or(i64::MAX, |tick_count| {
            (tick_count / weights.iter().sum::<u64>()).cast_signed()
        });
        let state = Mutex::new(SchedulerState {
            virtual_time: vec![Some(0); weights.len()],
            credits: vec![0; weights.len()],
            winner: None,
        });
        let scheduler = Arc::new(PortfolioScheduler {
            state,
            changed: Condvar::new(),
            jobs: options.jobs.max(1),
            has_time: Box::new(options.create_time_check()),
            virtual_time_limit,
        });
        let handle = |(index, &weight)| StrategyHandle {
            scheduler: scheduler.clone(),
            index,
            weight,
            is_light: weights.iter().any(|&other| other > weight),
        };
        weights.iter().enumerate().map(handle).collect()
    }

    /// The state stays consistent even if a strategy panics.
    fn lock_state(&self) -> MutexGuard<'_, SchedulerState> {
        self.state.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    /// Records `virtual_time` for strategy `index` and blocks until it is scheduled. Returns `false`
    /// if a strategy has claimed the result or `virtual_time_limit` is reached.
    fn wait_until_scheduled(&self, index: usize, virtual_time: u64) -> bool {
        let mut state = self.lock_state();
        let virtual_time = virtual_time.cast_signed() - state.credits[index];
        state.virtual_time[index] = Some(virtual_time);
        let must_wait = |state: &mut SchedulerState| {
            let others = state.virtual_time.iter().enumerate();
            let behind =
                others.filter(|&(other, p)| p.is_some_and(|p| (p, other) < (virtual_time, index)));
            state.winner.is_none() && behind.count() >= self.jobs
        };
        if must_wait(&mut state) {
            self.changed.notify_all();
        }
        let should_continue = |s: MutexGuard<SchedulerState>| {
            s.winner.is_none() && virtual_time < self.virtual_time_limit
        };
        self.changed.wait_while(state, must_wait).is_ok_and(should_continue)
    }
}

impl StrategyHandle {
    /// Blocks until the strategy's first time slice.
    pub(crate) fn budget(&self) -> Budget {
        let (scheduler, &StrategyHandle { index, weight, is_light, .. }) =
            (self.scheduler.clone(), self);
        let (time_slice_end, is_on) = (
            Cell::new(TIME_SLICE_TICKS * weight),
            Cell::new(scheduler.wait_until_scheduled(index, 0)),
        );
        Budget::new(move |tick_count| {
            if is_on.get() && tick_count >= time_slice_end.get() {
                time_slice_end.set(tick_count + TIME_SLICE_TICKS * weight);
                let penalty_steps = (1..MAX_PENALTY_FACTOR).filter(|_| is_light);
                let penalty: u64 = penalty_steps
                    .map(|n| tick_count.saturating_sub(n * PENALTY_INTERVAL_TICKS))
                    .sum();
                is_on.set(scheduler.wait_until_scheduled(index, (tick_count + penalty) / weight));
            }
            is_on.get() && (scheduler.has_time)()
        })
    }

    /// Credits `PRIORITY_BOOST_TICKS` to this strategy. The others stay alive, as translating back can take
    /// longer than another's whole search.
    pub(crate) fn boost_priority(&self) {
        let mut state = self.scheduler.lock_state();
        state.credits[self.index] =
            PRIORITY_BOOST_TICKS + state.virtual_time[self.index].unwrap_or(0);
    }

    /// Interrupts all other strategies. Returns `false` if one of them claimed the result first.
    pub(crate) fn try_claim_result(&self) -> bool {
        let is_first = *self.scheduler.lock_state().winner.get_or_insert(self.index) == self.index;
        self.scheduler.changed.notify_all();
        is_first
    }
}

impl Drop for StrategyHandle {
    fn drop(&mut self) {
        self.scheduler.lock_state().virtual_time[self.index] = None;
        self.scheduler.changed.notify_all();
    }
}
