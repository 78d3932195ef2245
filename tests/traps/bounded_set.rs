use std::collections::HashSet;

/// Adding different items commutes unless there is room for just one more.
#[derive(Default)]
pub struct Guests {
    names: HashSet<u32>,
}

impl Guests {
    pub fn invite(&mut self, x: u32) {
        if self.names.len() < 200 {
            self.names.insert(x);
        }
    }
    pub fn is_invited(&self, x: u32) -> bool {
        self.names.contains(&x)
    }
}
