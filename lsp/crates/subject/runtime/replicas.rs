//! The replicas and messages of a simulated law. The selected replica is the experiment's object,
//! so constructors, methods and observers apply to it unchanged.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crate::instance::{borrow, Object};

thread_local! {
    /// The entry of the selected replica is empty.
    static REPLICAS: RefCell<Vec<Object>> = RefCell::default();
    static SELECTED_INDEX: Cell<usize> = Cell::default();
    static MESSAGES: RefCell<Vec<(usize, Rc<dyn Any>)>> = RefCell::default();
}

pub fn reset_replicas(selected: &mut Object) {
    *selected = None;
    drop((REPLICAS.take(), MESSAGES.take()));
}

pub fn select_replica(selected: &mut Object, index: usize) {
    let previous_index = SELECTED_INDEX.replace(index);
    REPLICAS.with_borrow_mut(|replicas| {
        replicas.resize_with(replicas.len().max(index.max(previous_index) + 1), || None);
        replicas[previous_index] = selected.take();
        *selected = replicas[index].take();
    });
}

/// Calls `visit` with the replica at `index`, which must not be the selected one.
pub fn visit_replica<T: 'static, R>(index: usize, visit: impl FnOnce(&T) -> R) -> R {
    REPLICAS.with_borrow(|replicas| visit(borrow::<T>(&replicas[index])))
}

pub fn store_messages<T: 'static>(index: usize, messages: impl IntoIterator<Item = T>) {
    let messages: Vec<T> = messages.into_iter().collect();
    MESSAGES.with_borrow_mut(|stored| stored.push((index, Rc::new(messages))));
}

pub fn load_messages<T: 'static>(index: usize) -> Rc<Vec<T>> {
    let entry = MESSAGES.with_borrow(|stored| stored.iter().find(|it| it.0 == index).cloned());
    entry.and_then(|(_, messages)| messages.downcast().ok()).expect("no message at this index")
}
