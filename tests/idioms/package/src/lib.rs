//! Types that need their dependencies, a tokio runtime or `speclens.toml`.

use std::collections::BTreeSet;
use std::time::Duration;

use domain::{Account, Change, Label};
use tokio::sync::{Mutex, mpsc};

#[derive(Default)]
pub struct Bank { accounts: BTreeSet<Account>, label: Option<Label> }
impl Bank {
    pub fn apply(&mut self, change: Change) {
        match change {
            Change::Open(account) => self.accounts.insert(account),
            Change::Close(account) => self.accounts.remove(&account),
        };
    }
    pub fn toggle(&mut self, account: Account) -> bool { self.accounts.insert(account) || !self.accounts.remove(&account) }
    pub fn rename(&mut self, label: Label) { self.label = Some(label) }
    pub fn label(&self) -> Option<&Label> { self.label.as_ref() }
}

#[derive(Default)]
pub struct Broker(Mutex<Vec<mpsc::UnboundedSender<u8>>>);
impl Broker {
    pub async fn subscribe(&self) -> mpsc::UnboundedReceiver<u8> {
        let (sender, receiver) = mpsc::unbounded_channel();
        self.0.lock().await.push(sender);
        receiver
    }
    pub async fn publish(&self, event: u8) {
        tokio::time::sleep(Duration::from_millis(5)).await;
        let event = tokio::spawn(async move { event }).await.unwrap();
        self.0.lock().await.retain(|sender| sender.send(event).is_ok());
    }
}

pub struct Secret(u64);
fn derive_secret(seed: u8) -> Secret { Secret(u64::from(seed) << 40) }

/// Its `unlock` accepts one password, whose text is nowhere in the source.
#[derive(Default)]
pub struct Vault { secret: u64, is_open: bool }
impl Vault {
    pub fn store(&mut self, secret: &Secret) { self.secret = secret.0 }
    pub fn unlock(&mut self, password: &str) {
        self.is_open |= password.bytes().fold(0u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into())).wrapping_mul(0x9e37_79b9) == 0x0dba_665e;
    }
    pub fn read(&self) -> Option<u64> { self.is_open.then_some(self.secret) }
}

/// Two orders of `add` differ by rounding alone.
#[derive(Default)]
pub struct Sum(f64);
impl Sum {
    pub fn add(&mut self, tenths: u8) { self.0 += f64::from(tenths) / 10.0 }
    pub fn halve(&mut self) { self.0 /= 2.0 }
    pub fn get(&self) -> f64 { self.0 }
}

/// Its `==` ignores the order that `last` shows.
#[derive(Default)]
pub struct Bag(Vec<u8>);
impl Bag {
    pub fn push(&mut self, item: u8) { self.0.push(item) }
    pub fn clear(&mut self) { self.0.clear() }
    pub fn last(&self) -> Option<u8> { self.0.last().copied() }
}
impl PartialEq for Bag {
    fn eq(&self, other: &Self) -> bool { self.0.len() == other.0.len() }
}
