pub fn Ok__constructor<T, E>(value: T) -> Result<T, E> { Ok(value) }
pub fn Err__constructor<T, E>(error: E) -> Result<T, E> { Err(error) }
pub fn is_ok<T, E>(result: &Result<T, E>) -> bool { matches!(result, Ok(_)) }
pub fn is_err<T, E>(result: &Result<T, E>) -> bool { matches!(result, Err(_)) }
pub fn is_ok_and<T, E, F: FnOnce(T) -> bool>(result: Result<T, E>, f: F) -> bool { ok(result).is_some_and(f) }
pub fn is_err_and<T, E, F: FnOnce(E) -> bool>(result: Result<T, E>, f: F) -> bool { err(result).is_some_and(f) }
pub fn ok<T, E>(result: Result<T, E>) -> Option<T> { match result { Ok(value) => Some(value), Err(_) => None } }
pub fn err<T, E>(result: Result<T, E>) -> Option<E> { match result { Ok(_) => None, Err(error) => Some(error) } }
pub fn as_ref<T, E>(result: &Result<T, E>) -> Result<&T, &E> { match result { Ok(value) => Ok(value), Err(error) => Err(error) } }
pub fn as_mut<T, E>(result: &Result<T, E>) -> Result<&T, &E> { as_ref(result) }
pub fn unwrap<T, E>(result: Result<T, E>) -> T { match result { Ok(value) => value, Err(_) => panic!() } }
pub fn unwrap_err<T, E>(result: Result<T, E>) -> E { match result { Ok(_) => panic!(), Err(error) => error } }
pub fn expect<T, E>(result: Result<T, E>, message: &str) -> T { unwrap(result) }
pub fn unwrap_or<T, E>(result: Result<T, E>, default: T) -> T { ok(result).unwrap_or(default) }
pub fn unwrap_or_else<T, E, F: FnOnce(E) -> T>(result: Result<T, E>, f: F) -> T { match result { Ok(value) => value, Err(error) => f(error) } }
pub fn unwrap_or_default<T: Default, E>(result: Result<T, E>) -> T { ok(result).unwrap_or_default() }
pub fn map<T, E, U, F: FnOnce(T) -> U>(result: Result<T, E>, f: F) -> Result<U, E> { match result { Ok(value) => Ok(f(value)), Err(error) => Err(error) } }
pub fn map_or<T, E, U, F: FnOnce(T) -> U>(result: Result<T, E>, default: U, f: F) -> U { ok(result).map_or(default, f) }
pub fn map_err<T, E, U, F: FnOnce(E) -> U>(result: Result<T, E>, f: F) -> Result<T, U> { match result { Ok(value) => Ok(value), Err(error) => Err(f(error)) } }
pub fn and<T, E, U>(result: Result<T, E>, other: Result<U, E>) -> Result<U, E> { match result { Ok(_) => other, Err(error) => Err(error) } }
pub fn and_then<T, E, U, F: FnOnce(T) -> Result<U, E>>(result: Result<T, E>, f: F) -> Result<U, E> {
    match result { Ok(value) => f(value), Err(error) => Err(error) }
}
pub fn or<T, E, U>(result: Result<T, E>, other: Result<T, U>) -> Result<T, U> { match result { Ok(value) => Ok(value), Err(_) => other } }
pub fn or_else<T, E, U, F: FnOnce(E) -> Result<T, U>>(result: Result<T, E>, f: F) -> Result<T, U> {
    match result { Ok(value) => Ok(value), Err(error) => f(error) }
}
pub fn copied<T: Copy, E>(result: Result<&T, E>) -> Result<T, E> { map(result, |value| *value) }
pub fn cloned<T: Clone, E>(result: Result<&T, E>) -> Result<T, E> { map(result, T::clone) }
