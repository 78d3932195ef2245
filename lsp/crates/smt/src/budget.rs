//! Counts work, and asks now and then whether to go on.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Instant;

/// About 80 µs of work.
const POLL_INTERVAL: u64 = 4096;

/// The budget ran out.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Interrupted;

/// A meter shared by its clones. Work is counted in steps of roughly 20 ns rather than in
/// time, so that whatever is decided by ticks comes out the same on every run.
#[derive(Clone)]
pub struct Budget(Rc<ResourceCounter>);

struct ResourceCounter {
    tick_count: Cell<u64>,
    checks: Cell<u64>,
    next_poll: Cell<u64>,
    should_continue: Box<dyn Fn(u64) -> bool>,
}

impl Budget {
    /// `should_continue` gets the ticks spent so far. It may block, to let other work run.
    pub fn new(should_continue: impl Fn(u64) -> bool + 'static) -> Budget {
        Budget(Rc::new(ResourceCounter {
            tick_count: Cell::new(0),
            checks: Cell::new(0),
            next_poll: Cell::new(0),
            should_continue: Box::new(should_continue),
        }))
    }

    pub fn unlimited() -> Budget {
        Budget::new(|_| true)
    }

    pub fn until(deadline: Instant) -> Budget {
        Budget::new(move |_| Instant::now() < deadline)
    }

    /// A budget that draws on this one, and ends after `tick_limit` ticks at the latest.
    pub fn share(&self, tick_limit: u64) -> Budget {
        let (whole, passed_on) = (self.clone(), Cell::new(0));
        Budget::new(move |spent| {
            whole.spend(spent - passed_on.replace(spent)).is_ok() && spent < tick_limit
        })
    }

    #[inline]
    pub fn spend(&self, ticks: u64) -> Result<(), Interrupted> {
        let total = self.0.tick_count.get() + ticks;
        self.0.tick_count.set(total);
        if total >= self.0.next_poll.get() {
            self.poll()?;
            self.0.next_poll.set(total + POLL_INTERVAL);
        }
        Ok(())
    }

    /// Asks right now whether to go on.
    pub fn poll(&self) -> Result<(), Interrupted> {
        if (self.0.should_continue)(self.tick_count()) { Ok(()) } else { Err(Interrupted) }
    }

    pub fn tick_count(&self) -> u64 {
        self.0.tick_count.get()
    }

    /// How many satisfiability checks have started.
    pub fn checks(&self) -> u64 {
        self.0.checks.get()
    }

    pub(crate) fn count_check(&self) {
        self.0.checks.set(self.checks() + 1);
    }
}
