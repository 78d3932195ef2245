//! Locks and atomics, for calls that run one after another.

use crate::builtin::{self, Token};

pub struct Mutex<T> { value: T, is_poisoned: bool }
pub struct RwLock<T> { value: T, is_poisoned: bool }
pub struct MutexGuard<'a, T> { pub value: &'a T, token: Token }
pub struct PoisonError<T>(T);

type LockResult<T> = Result<T, PoisonError<T>>;

fn check_poisoning<T>(value: T, is_poisoned: bool) -> LockResult<T> { if is_poisoned { Err(PoisonError(value)) } else { Ok(value) } }

/// A thread that locks twice deadlocks or panics, and either counts as a panic.
fn lock_exclusively<'a, T>(value: &'a T, is_poisoned: &bool) -> LockResult<MutexGuard<'a, T>> {
    assert!(!builtin::is_locked(value, true));
    check_poisoning(MutexGuard { value, token: builtin::lock_with_poisoning(value, is_poisoned) }, *is_poisoned)
}

pub fn new<T>(value: T) -> Mutex<T> { Mutex { value, is_poisoned: false } }
pub fn new__rw_lock<T>(value: T) -> RwLock<T> { RwLock { value, is_poisoned: false } }
pub fn new__arc<T>(value: T) -> std::sync::Arc<T> { builtin::reinterpret(value) }
pub fn lock<T>(mutex: &Mutex<T>) -> LockResult<MutexGuard<'_, T>> { lock_exclusively(&mutex.value, &mutex.is_poisoned) }
pub fn write<T>(lock: &RwLock<T>) -> LockResult<MutexGuard<'_, T>> { lock_exclusively(&lock.value, &lock.is_poisoned) }
pub fn read<T>(lock: &RwLock<T>) -> LockResult<MutexGuard<'_, T>> {
    assert!(!builtin::is_locked(&lock.value, false));
    check_poisoning(MutexGuard { value: &lock.value, token: builtin::lock(&lock.value, false) }, lock.is_poisoned)
}
pub fn get_mut<T>(mutex: &Mutex<T>) -> LockResult<&T> { check_poisoning(&mutex.value, mutex.is_poisoned) }
pub fn get_mut__rw_lock<T>(lock: &RwLock<T>) -> LockResult<&T> { check_poisoning(&lock.value, lock.is_poisoned) }
pub fn is_poisoned<T>(mutex: &Mutex<T>) -> bool { mutex.is_poisoned }
pub fn into_inner<T>(error: PoisonError<T>) -> T { error.0 }

pub mod atomic {
    use std::sync::atomic::Ordering;

    use crate::builtin::{self, exact, wrap};

    pub struct Atomic<T> { value: T }

    pub fn new<T>(value: T) -> Atomic<T> { Atomic { value } }
    pub fn load<T: Copy>(atomic: &Atomic<T>, ordering: Ordering) -> T { atomic.value }
    pub fn store<T>(atomic: &mut Atomic<T>, value: T, ordering: Ordering) { atomic.value = value }
    pub fn swap<T>(atomic: &mut Atomic<T>, value: T, ordering: Ordering) -> T { std::mem::replace(&mut atomic.value, value) }
    pub fn get_mut<T>(atomic: &Atomic<T>) -> &T { &atomic.value }
    pub fn compare_exchange<T: Copy>(atomic: &mut Atomic<T>, current: T, new: T, success: Ordering, failure: Ordering) -> Result<T, T> {
        if builtin::eq(&atomic.value, &current) { Ok(swap(atomic, new, success)) } else { Err(atomic.value) }
    }

    macro_rules! define_fetch {
        ($($name:ident |$old:ident, $operand:ident| $new:expr;)*) => {$(
            pub fn $name<T: Copy>(atomic: &mut Atomic<T>, $operand: T, ordering: Ordering) -> T {
                let $old = atomic.value;
                swap(atomic, $new, ordering)
            }
        )*};
    }
    define_fetch! {
        fetch_add |old, operand| wrap(exact(old) + exact(operand));
        fetch_sub |old, operand| wrap(exact(old) - exact(operand));
        fetch_max |old, operand| crate::cmp::max(old, operand);
        fetch_min |old, operand| crate::cmp::min(old, operand);
        fetch_and |old, operand| builtin::and(old, operand);
        fetch_or |old, operand| builtin::or(old, operand);
        fetch_xor |old, operand| builtin::xor(old, operand);
    }
}
