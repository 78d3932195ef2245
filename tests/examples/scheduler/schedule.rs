//! Runs random calls on threads under a conflict function, and compares them with a serial run.
//!
//! ```sh
//! speclens learn bank.rs --emit conflicts > conflicts.rs
//! rustc --edition=2024 schedule.rs && ./schedule
//! ```

mod bank;
mod conflicts;

use std::sync::Mutex;
use std::thread;

use bank::{Bank, Transaction};
use conflicts::{Call, conflicts};

const ACCOUNT_COUNT: u32 = 40;
const CALL_COUNT: usize = 1000;

fn generate_calls() -> Vec<Call> {
    let mut state = 1u64;
    let mut generate = |bound: u32| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as u32 % bound
    };
    let calls = (0..CALL_COUNT).map(|_| {
        let (account, other, amount) = (generate(ACCOUNT_COUNT), generate(ACCOUNT_COUNT), generate(20));
        match generate(10) {
            0..3 => Call::Execute(Transaction::Deposit { account, amount }),
            3..7 => Call::Execute(Transaction::Transfer { from: account, to: other, amount }),
            7 => Call::Execute(Transaction::Close { accounts: vec![account, other] }),
            _ => Call::Balance(account),
        }
    });
    calls.chain((0..ACCOUNT_COUNT).map(Call::Balance)).collect()
}

fn run_call(bank: &mut Bank, call: &Call) -> u64 {
    match call {
        Call::Execute(transaction) => bank.execute(transaction).into(),
        Call::Balance(account) => bank.balance(*account),
    }
}

/// Puts each call into the batch after the last earlier call that it conflicts with, and runs each
/// batch on threads. Returns the results and the number of batches.
fn run_in_parallel(calls: &[Call], conflicts: fn(&Call, &Call) -> bool) -> (Vec<u64>, usize) {
    let mut batch_indices: Vec<usize> = Vec::new();
    for call in calls {
        let conflicting = calls.iter().zip(&batch_indices).filter(|(earlier, _)| conflicts(earlier, call));
        batch_indices.push(conflicting.map(|(_, index)| index + 1).max().unwrap_or(0));
    }
    let batch_count = batch_indices.iter().max().map_or(0, |index| index + 1);
    let (bank, mut results) = (&Mutex::new(Bank::default()), vec![0; calls.len()]);
    for batch_index in 0..batch_count {
        let slots = calls.iter().zip(&mut results).zip(&batch_indices);
        thread::scope(|scope| {
            // The threads start in reverse, so that the serial order is not the likeliest one.
            for ((call, result), _) in slots.rev().filter(|(_, index)| **index == batch_index) {
                scope.spawn(move || *result = run_call(&mut bank.lock().unwrap(), call));
            }
        });
    }
    (results, batch_count)
}

fn main() {
    let (calls, mut bank) = (generate_calls(), Bank::default());
    let expected: Vec<u64> = calls.iter().map(|call| run_call(&mut bank, call)).collect();
    let (results, batch_count) = run_in_parallel(&calls, conflicts);
    assert_eq!(results, expected);
    assert_ne!(run_in_parallel(&calls, |_, _| false).0, expected, "the order of these calls matters");
    println!("{} calls in {batch_count} batches", calls.len());
}
