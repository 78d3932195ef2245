/// An endless array of zeros, to whole ranges of which numbers are added or assigned.
#[derive(Default)]
pub struct RangeUpdate {
    updates: Vec<Update>,
}

struct Update {
    cells: std::ops::Range<u32>,
    value: i64,
    replaces: bool,
}

impl RangeUpdate {
    pub fn add(&mut self, from: u32, to: u32, n: i64) {
        self.updates.push(Update { cells: from..to, value: n, replaces: false });
    }
    pub fn assign(&mut self, from: u32, to: u32, v: i64) {
        self.updates.push(Update { cells: from..to, value: v, replaces: true });
    }
    pub fn get(&self, i: u32) -> i64 {
        let updates = self.updates.iter().filter(|update| update.cells.contains(&i));
        updates
            .fold(0, |old, update| update.value.wrapping_add(if update.replaces { 0 } else { old }))
    }
}
