const LIMIT: u64 = 1_000_000;

#[derive(Default)]
pub struct Account {
    balance: u64,
}

impl Account {
    pub fn deposit(&mut self, n: u64) -> bool {
        let fits = n <= LIMIT - self.balance;
        if fits {
            self.balance += n;
        }
        fits
    }
    pub fn withdraw(&mut self, n: u64) -> bool {
        let covered = n <= self.balance;
        if covered {
            self.balance -= n;
        }
        covered
    }
    pub fn balance(&self) -> u64 {
        self.balance
    }
}
