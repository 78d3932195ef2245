/// Keeps the last thousand values.
#[derive(Default)]
pub struct History {
    values: std::collections::VecDeque<i64>,
}

impl History {
    pub fn record(&mut self, v: i64) {
        if self.values.len() == 1000 {
            self.values.pop_front();
        }
        self.values.push_back(v);
    }
    pub fn oldest(&self) -> Option<i64> {
        self.values.front().copied()
    }
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }
}
