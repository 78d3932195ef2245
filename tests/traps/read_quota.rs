use std::cell::Cell;

/// `peek` takes `&self`, and still uses up a quota.
#[derive(Default)]
pub struct Metered {
    value: i64,
    reads: Cell<u32>,
}

impl Metered {
    pub fn set(&mut self, v: i64) {
        self.value = v;
    }
    pub fn peek(&self) -> Option<i64> {
        self.reads.set(self.reads.get() + 1);
        (self.reads.get() <= 150).then_some(self.value)
    }
}
