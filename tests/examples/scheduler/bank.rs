use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub enum Transaction {
    Deposit { account: u32, amount: u32 },
    Transfer { from: u32, to: u32, amount: u32 },
    Close { accounts: Vec<u32> },
}

#[derive(Default)]
pub struct Bank { balances: BTreeMap<u32, u64> }

impl Bank {
    /// Returns `false` if a transfer lacks the funds.
    ///
    /// `Deposit` commutes with `Deposit`.
    pub fn execute(&mut self, transaction: &Transaction) -> bool {
        match *transaction {
            Transaction::Deposit { account, amount } => *self.balances.entry(account).or_default() += u64::from(amount),
            Transaction::Transfer { from, amount, .. } if self.balance(from) < amount.into() => return false,
            Transaction::Transfer { from, to, amount } => {
                *self.balances.entry(from).or_default() -= u64::from(amount);
                *self.balances.entry(to).or_default() += u64::from(amount);
            }
            Transaction::Close { ref accounts } => self.balances.retain(|account, _| !accounts.contains(account)),
        }
        true
    }

    pub fn balance(&self, account: u32) -> u64 { self.balances.get(&account).copied().unwrap_or(0) }
}
