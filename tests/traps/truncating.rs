/// Keys that differ only in their upper bits share a cell.
pub struct Table {
    cells: Vec<i64>,
}

impl Table {
    pub fn new() -> Self {
        Table { cells: vec![0; 256] }
    }
    pub fn set(&mut self, k: u64, v: i64) {
        self.cells[k as u8 as usize] = v;
    }
    pub fn get(&self, k: u64) -> i64 {
        self.cells[k as u8 as usize]
    }
}
