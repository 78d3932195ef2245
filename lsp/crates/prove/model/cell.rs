use crate::builtin::{self, Token, read, reinterpret};

pub struct Cell<T> { value: T }
pub struct RefCell<T> { value: T }
pub struct Ref<'a, T> { pub value: &'a T, token: Token }

pub fn new<T>(value: T) -> Cell<T> { Cell { value } }
pub fn get<T>(cell: &Cell<T>) -> T { read(&cell.value) }
pub fn set<T>(cell: &mut Cell<T>, value: T) { cell.value = value }
pub fn replace<T>(cell: &mut Cell<T>, value: T) -> T { std::mem::replace(&mut cell.value, value) }
pub fn take<T: Default>(cell: &mut Cell<T>) -> T { replace(cell, T::default()) }
pub fn update<T, F: FnOnce(T) -> T>(cell: &mut Cell<T>, f: F) { cell.value = f(get(cell)) }
pub fn get_mut<T>(cell: &Cell<T>) -> &T { &cell.value }
pub fn into_inner<T>(cell: Cell<T>) -> T { cell.value }

fn acquire<T>(cell: &RefCell<T>, is_exclusive: bool) -> Ref<'_, T> {
    assert!(!builtin::is_locked(&cell.value, is_exclusive));
    Ref { value: &cell.value, token: builtin::lock(&cell.value, is_exclusive) }
}
pub fn new__ref_cell<T>(value: T) -> RefCell<T> { RefCell { value } }
pub fn borrow<T>(cell: &RefCell<T>) -> Ref<'_, T> { acquire(cell, false) }
pub fn borrow_mut<T>(cell: &RefCell<T>) -> Ref<'_, T> { acquire(cell, true) }
pub fn replace__ref_cell<T>(cell: &RefCell<T>, value: T) -> T { std::mem::replace(reinterpret(borrow_mut(cell).value), value) }
pub fn take__ref_cell<T: Default>(cell: &RefCell<T>) -> T { replace__ref_cell(cell, T::default()) }
pub fn get_mut__ref_cell<T>(cell: &RefCell<T>) -> &T { &cell.value }
pub fn into_inner__ref_cell<T>(cell: RefCell<T>) -> T { cell.value }
