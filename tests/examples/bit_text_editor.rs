/// A text of bits with a cursor, kept as the parts before and after it.
#[derive(Default)]
pub struct BitTextEditor {
    before: Vec<bool>,
    after: Vec<bool>,
}

impl BitTextEditor {
    /// Tells whether the cursor moved.
    pub fn move_left(&mut self) -> bool {
        self.before.pop().map(|bit| self.after.push(bit)).is_some()
    }
    pub fn move_right(&mut self) -> bool {
        self.after.pop().map(|bit| self.before.push(bit)).is_some()
    }
    pub fn insert(&mut self, b: bool) {
        self.before.push(b);
    }
    /// Removes the bit before the cursor.
    pub fn delete(&mut self) -> Option<bool> {
        self.before.pop()
    }
}
