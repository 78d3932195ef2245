use std::collections::BTreeSet;

/// Points on a line, and the nearest one on either side of a place.
#[derive(Default)]
pub struct ProximityQuery {
    points: BTreeSet<i64>,
}

impl ProximityQuery {
    pub fn insert(&mut self, x: i64) -> bool {
        self.points.insert(x)
    }
    pub fn remove(&mut self, x: i64) -> bool {
        self.points.remove(&x)
    }
    pub fn below(&self, x: i64) -> Option<i64> {
        self.points.range(..x).next_back().copied()
    }
    pub fn at_or_above(&self, x: i64) -> Option<i64> {
        self.points.range(x..).next().copied()
    }
}
