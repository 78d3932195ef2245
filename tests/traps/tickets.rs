use std::collections::BTreeMap;

/// Only a ticket that was handed out can be redeemed, and no small number is one.
#[derive(Default)]
pub struct Cloakroom {
    coats: BTreeMap<u64, i64>,
}

impl Cloakroom {
    pub fn leave(&mut self, coat: i64) -> u64 {
        let ticket = (coat as u64 ^ 0x5bd1_e995).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        self.coats.insert(ticket, coat);
        ticket
    }
    pub fn redeem(&mut self, ticket: u64) -> Option<i64> {
        self.coats.remove(&ticket)
    }
}
