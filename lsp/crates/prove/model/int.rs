use crate::builtin::{self, exact, max_value, min_value, narrow, wrap};

fn is_in_range<Int>(value: i128, min: Int, max: Int) -> bool { (exact(min) <= value) & (value <= exact(max)) }

pub fn check<Int>(value: i128) -> Option<Int> {
    if is_in_range::<Int>(value, min_value(), max_value()) { Some(narrow(value)) } else { None }
}
fn saturate<Int>(value: i128) -> Int {
    if value < exact(min_value::<Int>()) { min_value() } else if value > exact(max_value::<Int>()) { max_value() } else { narrow(value) }
}
fn flag_overflow<Int>(value: i128) -> (Int, bool) { (wrap(value), !is_in_range::<Int>(value, min_value(), max_value())) }
fn check_strictly<Int>(value: i128) -> Int { check(value).unwrap() }
/// Overflows as an operator does in the user's crate.
pub fn overflow<Int>(value: i128) -> Int { if builtin::has_overflow_checks() { check_strictly(value) } else { wrap(value) } }
fn get_magnitude(value: i128) -> i128 { if value < 0 { -value } else { value } }
pub fn is_divisible<Int: Copy>(a: Int, b: Int) -> bool {
    (exact(b) != 0) & !((exact(b) == -1) & (exact(a) == exact(min_value::<Int>())))
}

macro_rules! define_binary {
    ($operator:tt, $result:ty, $finish:ident, $($name:ident)*) => {
        $(pub fn $name<Int, Int2>(a: Int, b: Int2) -> $result { $finish(exact(a) $operator exact(b)) })*
    };
}
define_binary!(+, Int, wrap, wrapping_add wrapping_add_signed wrapping_add_unsigned);
define_binary!(-, Int, wrap, wrapping_sub wrapping_sub_signed wrapping_sub_unsigned);
define_binary!(*, Int, wrap, wrapping_mul);
define_binary!(+, Option<Int>, check, checked_add checked_add_signed checked_add_unsigned);
define_binary!(-, Option<Int>, check, checked_sub checked_sub_signed checked_sub_unsigned);
define_binary!(*, Option<Int>, check, checked_mul);
define_binary!(+, Int, saturate, saturating_add saturating_add_signed saturating_add_unsigned);
define_binary!(-, Int, saturate, saturating_sub saturating_sub_signed saturating_sub_unsigned);
define_binary!(*, Int, saturate, saturating_mul);
define_binary!(+, (Int, bool), flag_overflow, overflowing_add);
define_binary!(-, (Int, bool), flag_overflow, overflowing_sub);
define_binary!(*, (Int, bool), flag_overflow, overflowing_mul);
define_binary!(+, Int, check_strictly, strict_add);
define_binary!(-, Int, check_strictly, strict_sub);
define_binary!(*, Int, check_strictly, strict_mul);

pub fn wrapping_neg<Int>(a: Int) -> Int { wrap(-exact(a)) }
pub fn checked_neg<Int>(a: Int) -> Option<Int> { check(-exact(a)) }
pub fn saturating_neg<Int>(a: Int) -> Int { saturate(-exact(a)) }
pub fn abs<Int>(a: Int) -> Int { overflow(get_magnitude(exact(a))) }
pub fn wrapping_abs<Int>(a: Int) -> Int { wrap(get_magnitude(exact(a))) }
pub fn checked_abs<Int>(a: Int) -> Option<Int> { check(get_magnitude(exact(a))) }
pub fn saturating_abs<Int>(a: Int) -> Int { saturate(get_magnitude(exact(a))) }
pub fn unsigned_abs<Int, Int2>(a: Int) -> Int2 { narrow(get_magnitude(exact(a))) }
pub fn abs_diff<Int, Int2>(a: Int, b: Int) -> Int2 { narrow(get_magnitude(exact(a) - exact(b))) }
pub fn signum<Int: Copy>(a: Int) -> Int { narrow(if exact(a) < 0 { -1 } else if exact(a) > 0 { 1 } else { 0 }) }
pub fn is_positive<Int>(a: Int) -> bool { exact(a) > 0 }
pub fn is_negative<Int>(a: Int) -> bool { exact(a) < 0 }

pub fn checked_div<Int: Copy>(a: Int, b: Int) -> Option<Int> {
    if is_divisible(a, b) { Some(narrow(exact(a) / exact(b))) } else { None }
}
pub fn checked_rem<Int: Copy>(a: Int, b: Int) -> Option<Int> {
    if is_divisible(a, b) { Some(narrow(exact(a) % exact(b))) } else { None }
}
pub fn div_euclid<Int: Copy>(a: Int, b: Int) -> Int {
    assert!(is_divisible(a, b));
    narrow(builtin::divide_euclid(exact(a), exact(b)).0)
}
pub fn rem_euclid<Int: Copy>(a: Int, b: Int) -> Int {
    assert!(is_divisible(a, b));
    narrow(builtin::divide_euclid(exact(a), exact(b)).1)
}
pub fn is_multiple_of<Int: Copy>(a: Int, b: Int) -> bool { if exact(b) == 0 { exact(a) == 0 } else { exact(a) % exact(b) == 0 } }
pub fn count_ones<Int>(a: Int) -> u32 { builtin::count_ones(a) }
pub fn count_zeros<Int: Copy>(a: Int) -> u32 { builtin::bit_count(a) - builtin::count_ones(a) }
pub fn pow<Int: Copy>(base: Int, exponent: u32) -> Int {
    let mut power: Int = narrow(1);
    for _ in 0..exponent { power = overflow(exact(power) * exact(base)); }
    power
}
