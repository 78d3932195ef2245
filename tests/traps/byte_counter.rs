/// No literal says where it saturates.
#[derive(Default)]
pub struct Gauge {
    level: u8,
}

impl Gauge {
    pub fn up(&mut self) {
        self.level = self.level.saturating_add(1);
    }
    pub fn up_and_down(&mut self) {
        self.level = self.level.saturating_add(1) - 1;
    }
    pub fn level(&self) -> u8 {
        self.level
    }
}
