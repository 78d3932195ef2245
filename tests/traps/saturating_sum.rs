/// Additions commute until an end of the type is near.
#[derive(Default)]
pub struct Sum {
    total: i64,
}

impl Sum {
    pub fn add(&mut self, n: i64) {
        self.total = self.total.saturating_add(n);
    }
    pub fn read(&self) -> i64 {
        self.total
    }
}
