//! Locks and `RefCell` borrows. They are part of the execution state and not of the object, because
//! none outlives a call.

use logic::Term;

use super::value::Shared;
use super::{SymbolicExecutor, Value};
use crate::Result;

pub(crate) struct Lock {
    /// A reference to the protected value.
    target: Value,
    is_exclusive: bool,
    /// A reference to the flag that a panic sets while the lock is held.
    poison_flag: Option<Value>,
}

type HeldLocks = [(Shared<Lock>, Term)];

impl SymbolicExecutor<'_> {
    /// Returns the condition that a held lock on `target` conflicts with a new one.
    pub(super) fn find_lock_conflict(
        &mut self,
        target: &Value,
        is_exclusive: bool,
    ) -> Result<Term> {
        let mut conflicts = Vec::new();
        for (Shared(lock), is_held) in self.state.locks.clone() {
            if is_exclusive || lock.is_exclusive {
                let is_same = self.equal_referents(target, &lock.target)?;
                conflicts.push(self.terms.and([is_held, is_same]));
            }
        }
        Ok(self.terms.or(conflicts))
    }

    pub(super) fn acquire_lock(
        &mut self,
        target: &Value,
        is_exclusive: bool,
        poison_flag: Option<&Value>,
    ) -> Value {
        let lock = Shared::from(Lock {
            target: target.clone(),
            is_exclusive,
            poison_flag: poison_flag.cloned(),
        });
        self.state.locks.push((lock.clone(), Term::TRUE));
        Value::LockToken([(Term::TRUE, lock)].into())
    }

    /// Releases the locks that `value` owns, where `condition` holds.
    pub(super) fn release_locks(&mut self, value: &Value, condition: Term) {
        match value {
            Value::Record(fields) => {
                fields.iter().for_each(|field| self.release_locks(field, condition))
            }
            Value::Variants(variants) => {
                for (is_active, fields) in variants.iter() {
                    let condition = self.terms.and([condition, *is_active]);
                    self.release_locks(fields, condition);
                }
            }
            Value::LockToken(tokens) => {
                for (is_selected, lock) in tokens.iter() {
                    let is_released = self.terms.and([condition, *is_selected]);
                    for (_, is_held) in self.state.locks.iter_mut().filter(|(held, _)| held == lock)
                    {
                        *is_held = self.terms.ite(is_released, Term::FALSE, *is_held);
                    }
                }
                let guard = self.state.guard;
                self.state
                    .locks
                    .retain(|(_, is_held)| self.terms.and([guard, *is_held]) != Term::FALSE);
            }
            _ => {}
        }
    }

    /// Applies the effect of unwinding to a state whose store has only the objects.
    pub(super) fn poison_locks(&mut self) -> Result<()> {
        for (Shared(lock), is_held) in std::mem::take(&mut self.state.locks) {
            let Some(flag) = &lock.poison_flag else { continue };
            if !flag.is_outside_store(self.state.store.len()) {
                self.store_if(is_held, flag, &Value::Bool(Term::TRUE))?;
            }
        }
        Ok(())
    }

    pub(super) fn merge_locks(
        &mut self,
        condition: Term,
        then: &HeldLocks,
        otherwise: &HeldLocks,
    ) -> Vec<(Shared<Lock>, Term)> {
        let find = |locks: &HeldLocks, lock: &Shared<Lock>| {
            locks.iter().find(|(own, _)| own == lock).map(|(_, is_held)| *is_held)
        };
        let locks =
            then.iter().chain(otherwise.iter().filter(|(lock, _)| find(then, lock).is_none()));
        Vec::from_iter(locks.map(|(lock, _)| {
            let [then, otherwise] =
                [then, otherwise].map(|locks| find(locks, lock).unwrap_or(Term::FALSE));
            (lock.clone(), self.terms.ite(condition, then, otherwise))
        }))
    }
}
