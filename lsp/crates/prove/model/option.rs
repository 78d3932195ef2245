use std::ops::Deref;

pub fn Some__constructor<T>(value: T) -> Option<T> { Some(value) }
pub fn is_some<T>(option: &Option<T>) -> bool { matches!(option, Some(_)) }
pub fn is_none<T>(option: &Option<T>) -> bool { matches!(option, None) }
pub fn is_some_and<T, F: FnOnce(T) -> bool>(option: Option<T>, f: F) -> bool { map_or(option, false, f) }
pub fn is_none_or<T, F: FnOnce(T) -> bool>(option: Option<T>, f: F) -> bool { map_or(option, true, f) }
pub fn as_ref<T>(option: &Option<T>) -> Option<&T> { match option { Some(value) => Some(value), None => None } }
pub fn as_mut<T>(option: &mut Option<T>) -> Option<&mut T> { match option { Some(value) => Some(value), None => None } }
pub fn as_deref<T: Deref<Target = U>, U>(option: &Option<T>) -> Option<&U> { match option { Some(value) => Some(value.deref()), None => None } }
pub fn unwrap<T>(option: Option<T>) -> T { match option { Some(value) => value, None => panic!() } }
pub fn expect<T>(option: Option<T>, message: &str) -> T { unwrap(option) }
pub fn unwrap_or<T>(option: Option<T>, default: T) -> T { match option { Some(value) => value, None => default } }
pub fn unwrap_or_else<T, F: FnOnce() -> T>(option: Option<T>, f: F) -> T { match option { Some(value) => value, None => f() } }
pub fn unwrap_or_default<T: Default>(option: Option<T>) -> T { match option { Some(value) => value, None => T::default() } }
pub fn map<T, U, F: FnOnce(T) -> U>(option: Option<T>, f: F) -> Option<U> { match option { Some(value) => Some(f(value)), None => None } }
pub fn map_or<T, U, F: FnOnce(T) -> U>(option: Option<T>, default: U, f: F) -> U { match option { Some(value) => f(value), None => default } }
pub fn map_or_else<T, U, D: FnOnce() -> U, F: FnOnce(T) -> U>(option: Option<T>, default: D, f: F) -> U {
    match option { Some(value) => f(value), None => default() }
}
pub fn inspect<T, F: FnOnce(&T)>(option: Option<T>, f: F) -> Option<T> { if let Some(value) = &option { f(value) } option }
pub fn ok_or<T, E>(option: Option<T>, error: E) -> Result<T, E> { match option { Some(value) => Ok(value), None => Err(error) } }
pub fn ok_or_else<T, E, F: FnOnce() -> E>(option: Option<T>, f: F) -> Result<T, E> { match option { Some(value) => Ok(value), None => Err(f()) } }
pub fn and<T, U>(option: Option<T>, other: Option<U>) -> Option<U> { match option { Some(_) => other, None => None } }
pub fn and_then<T, U, F: FnOnce(T) -> Option<U>>(option: Option<T>, f: F) -> Option<U> { map_or(option, None, f) }
pub fn filter<T, F: FnOnce(&T) -> bool>(option: Option<T>, f: F) -> Option<T> {
    match option { Some(value) if f(&value) => Some(value), _ => None }
}
pub fn or<T>(option: Option<T>, other: Option<T>) -> Option<T> { if is_some(&option) { option } else { other } }
pub fn or_else<T, F: FnOnce() -> Option<T>>(option: Option<T>, f: F) -> Option<T> { if is_some(&option) { option } else { f() } }
pub fn xor<T>(option: Option<T>, other: Option<T>) -> Option<T> { if is_some(&option) & is_some(&other) { None } else { or(option, other) } }
pub fn zip<T, U>(option: Option<T>, other: Option<U>) -> Option<(T, U)> { Some((option?, other?)) }
pub fn take<T>(option: &mut Option<T>) -> Option<T> { std::mem::replace(option, None) }
pub fn take_if<T, F: FnOnce(&mut T) -> bool>(option: &mut Option<T>, f: F) -> Option<T> {
    if is_some_and(as_mut(option), f) { take(option) } else { None }
}
pub fn replace<T>(option: &mut Option<T>, value: T) -> Option<T> { std::mem::replace(option, Some(value)) }
pub fn insert<T>(option: &mut Option<T>, value: T) -> &mut T { *option = Some(value); unwrap(as_mut(option)) }
pub fn get_or_insert<T>(option: &mut Option<T>, value: T) -> &mut T { get_or_insert_with(option, || value) }
pub fn get_or_insert_default<T: Default>(option: &mut Option<T>) -> &mut T { get_or_insert_with(option, T::default) }
pub fn get_or_insert_with<T, F: FnOnce() -> T>(option: &mut Option<T>, f: F) -> &mut T {
    let value = match option { Some(value) => crate::builtin::read(value), None => f() };
    insert(option, value)
}
pub fn copied<T: Copy>(option: Option<&T>) -> Option<T> { match option { Some(value) => Some(*value), None => None } }
pub fn cloned<T: Clone>(option: Option<&T>) -> Option<T> { match option { Some(value) => Some(value.clone()), None => None } }
pub fn flatten<T>(option: Option<Option<T>>) -> Option<T> { unwrap_or(option, None) }
pub fn transpose<T, E>(option: Option<Result<T, E>>) -> Result<Option<T>, E> {
    match option { Some(Ok(value)) => Ok(Some(value)), Some(Err(error)) => Err(error), None => Ok(None) }
}
