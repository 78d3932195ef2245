//! One object under test, with all that its caller would hold beside it: the results that are
//! still alive, the time that has passed, and the async runtime.

use std::any::Any;
use std::rc::Rc;

use crate::io::{unwind, Io};

/// `None` until an operation needs it.
pub type Object = Option<Instance>;

/// The fields are dropped in this order, since each may refer to the later ones.
#[derive(Default)]
pub struct Instance {
    retained_results: Vec<RetainedResult>,
    /// `None` before a constructor has run, and after the object was consumed.
    pub(crate) value: Option<Box<dyn Any>>,
    executor: Option<Rc<dyn Any>>,
    pub(crate) virtual_nanoseconds: u64,
}

/// A guard or a receiver that outlives the call that returned it.
struct RetainedResult {
    /// Identifies that call by its operation and arguments, which do not depend on call order.
    call_key: u64,
    borrows_object: bool,
    /// Owns the result, and writes what it shows now to the output.
    write: Box<dyn FnMut(&mut Io)>,
}

impl Instance {
    pub(crate) fn new(value: Box<dyn Any>) -> Instance {
        let virtual_nanoseconds = crate::clock::get_time();
        Instance { value: Some(value), virtual_nanoseconds, ..Instance::default() }
    }
}

/// Drops the results that borrow the object first, as a caller would have to.
fn get_exclusive_value(object: &mut Object) -> &mut Option<Box<dyn Any>> {
    let instance = object.as_mut().unwrap_or_else(|| unwind());
    instance.retained_results.retain(|result| !result.borrows_object);
    &mut instance.value
}

/// The reference is valid until the next [`borrow_mut`] or [`take`], or the object's drop.
pub fn borrow<T: 'static>(object: &Object) -> &'static T {
    let value = object.as_ref().and_then(|instance| instance.value.as_ref()?.downcast_ref::<T>());
    unsafe { &*(value.unwrap_or_else(|| unwind()) as *const T) }
}

pub fn borrow_mut<T: 'static>(object: &mut Object) -> &mut T {
    let value = get_exclusive_value(object).as_mut();
    value.and_then(|value| value.downcast_mut()).unwrap_or_else(|| unwind())
}

pub fn take<T: 'static>(object: &mut Object) -> T {
    let value = get_exclusive_value(object).take();
    *value.and_then(|value| value.downcast().ok()).unwrap_or_else(|| unwind())
}

pub fn put<T: 'static>(object: &mut Object, value: T) {
    object.get_or_insert_default();
    *get_exclusive_value(object) = Some(Box::new(value));
}

/// Returns the object's async runtime, so that no task or timer outlives one experiment.
pub fn get_executor<T: 'static>(object: &mut Object, create: fn() -> T) -> Rc<T> {
    let executor = &mut object.get_or_insert_default().executor;
    let executor = executor.get_or_insert_with(|| Rc::new(create())).clone();
    executor.downcast().unwrap_or_else(|_| unwind())
}

/// Keeps `result` alive. `write` outputs what it shows, and is called by [`write_retained`].
pub fn retain<T: 'static>(
    object: &mut Object,
    call_key: u64,
    borrows_object: bool,
    mut result: T,
    write: fn(&mut T, &mut Io),
) {
    let write = Box::new(move |io: &mut Io| write(&mut result, io));
    let result = RetainedResult { call_key, borrows_object, write };
    object.get_or_insert_default().retained_results.push(result);
}

/// Outputs what the most recently retained result shows.
pub fn write_last_retained(object: &mut Object, io: &mut Io) {
    let result = object.as_mut().and_then(|instance| instance.retained_results.last_mut());
    (result.unwrap_or_else(|| unwind()).write)(io);
}

/// Outputs a list of what the retained results of the call `call_key` show, oldest first.
pub fn write_retained(object: &mut Object, call_key: u64, io: &mut Io) {
    let results = &mut object.get_or_insert_default().retained_results;
    io.put_word(results.iter().filter(|result| result.call_key == call_key).count() as u64);
    for result in results.iter_mut().filter(|result| result.call_key == call_key) {
        (result.write)(io);
    }
}

/// Drops the oldest retained result of the call `call_key`, if there is one.
pub fn release(object: &mut Object, call_key: u64) {
    let results = &mut object.get_or_insert_default().retained_results;
    if let Some(index) = results.iter().position(|result| result.call_key == call_key) {
        results.remove(index);
    }
}
