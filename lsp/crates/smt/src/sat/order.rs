//! Which variable to decide next: the most active of those in the current check's conflicts.

const DECAY: f64 = 0.95;
const ABSENT: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Entry {
    activity: f64,
    position: u32,
    /// The last check in which the variable was in a conflict.
    check: u32,
}

/// A max-heap on activity that knows where each variable is.
pub(crate) struct Order {
    entries: Vec<Entry>,
    heap: Vec<u32>,
    increment: f64,
    check: u32,
}

impl Default for Order {
    fn default() -> Order {
        Order { entries: Vec::new(), heap: Vec::new(), increment: 1.0, check: 1 }
    }
}

impl Order {
    pub(super) fn grow(&mut self) {
        self.entries.push(Entry { activity: 0.0, position: ABSENT, check: 0 });
    }

    /// Empties the heap: what was hard in the last check may not matter to this one.
    pub(crate) fn start_check(&mut self) {
        for var in self.heap.drain(..) {
            self.entries[var as usize].position = ABSENT;
        }
        self.check = self.check.wrapping_add(1);
    }

    #[inline]
    pub(crate) fn activity(&self, var: usize) -> f64 {
        self.entries[var].activity
    }

    #[inline]
    pub(super) fn bump(&mut self, var: usize) {
        let entry = &mut self.entries[var];
        entry.activity += self.increment;
        entry.check = self.check;
        if entry.position != ABSENT {
            let position = entry.position as usize;
            self.sift_up(position, var as u32);
        }
    }

    pub(super) fn decay(&mut self) {
        self.increment /= DECAY;
        if self.increment > 1e100 {
            self.entries.iter_mut().for_each(|entry| entry.activity *= 1e-100);
            self.increment *= 1e-100;
        }
    }

    /// The variable has lost its value.
    #[inline]
    pub(super) fn release(&mut self, var: usize) {
        let entry = &self.entries[var];
        if entry.check == self.check && entry.position == ABSENT {
            self.heap.push(var as u32);
            self.sift_up(self.heap.len() - 1, var as u32);
        }
    }

    pub(crate) fn pop(&mut self) -> Option<usize> {
        let (top, last) = (*self.heap.first()?, self.heap.pop()?);
        if top != last {
            self.sift_down(last);
        }
        self.entries[top as usize].position = ABSENT;
        Some(top as usize)
    }

    fn sift_up(&mut self, mut position: usize, var: u32) {
        while position > 0 && self.has_higher_activity(var, self.heap[(position - 1) / 2]) {
            self.set_position(position, self.heap[(position - 1) / 2]);
            position = (position - 1) / 2;
        }
        self.set_position(position, var);
    }

    fn sift_down(&mut self, var: u32) {
        let mut position = 0;
        while let Some(&left) = self.heap.get(2 * position + 1) {
            let right_wins =
                self.heap.get(2 * position + 2).is_some_and(|&r| self.has_higher_activity(r, left));
            let child = 2 * position + 1 + usize::from(right_wins);
            if !self.has_higher_activity(self.heap[child], var) {
                break;
            }
            self.set_position(position, self.heap[child]);
            position = child;
        }
        self.set_position(position, var);
    }

    #[inline]
    fn has_higher_activity(&self, var: u32, other: u32) -> bool {
        self.activity(var as usize) > self.activity(other as usize)
    }

    #[inline]
    fn set_position(&mut self, position: usize, var: u32) {
        self.heap[position] = var;
        self.entries[var as usize].position = position as u32;
    }
}
