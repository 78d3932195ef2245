//! Exact rationals that stay on machine words until they overflow.

use std::cmp::Ordering;
use std::fmt;
use std::num::NonZeroI64;
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub};
use std::str::FromStr;

use dashu_base::{BitTest, Gcd, Sign};
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;

/// An exact rational number.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Number(Repr);

/// In lowest terms, and `Small` whenever it fits, so that equal numbers have equal bits.
/// A small numerator is never `i64::MIN`, which keeps negation total.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Repr {
    Small(i64, NonZeroI64),
    Big(Box<RBig>),
}
use Repr::{Big, Small};

const UNIT: NonZeroI64 = NonZeroI64::new(1).unwrap();

impl Number {
    pub const ZERO: Number = Number(Small(0, UNIT));
    pub const ONE: Number = Number(Small(1, UNIT));
    pub const MINUS_ONE: Number = Number(Small(-1, UNIT));

    #[inline]
    pub fn is_zero(&self) -> bool {
        matches!(self.0, Small(0, _))
    }

    #[inline]
    pub fn is_one(&self) -> bool {
        matches!(self.0, Small(1, UNIT))
    }

    #[inline]
    pub fn is_negative(&self) -> bool {
        match &self.0 {
            Small(numerator, _) => *numerator < 0,
            Big(big) => big.sign() == Sign::Negative,
        }
    }

    #[inline]
    pub fn is_positive(&self) -> bool {
        !self.is_zero() && !self.is_negative()
    }

    #[inline]
    pub fn is_integer(&self) -> bool {
        match &self.0 {
            Small(_, denominator) => *denominator == UNIT,
            Big(big) => big.denominator().is_one(),
        }
    }

    /// The value, if it is an integer that fits.
    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        match self.0 {
            Small(value, UNIT) => Some(value),
            _ => None,
        }
    }

    /// The nearest float, for heuristics only.
    pub fn to_f64(&self) -> f64 {
        match &self.0 {
            Small(numerator, denominator) => *numerator as f64 / denominator.get() as f64,
            Big(big) => big.to_f64().value(),
        }
    }

    /// Roughly how many machine words it takes.
    #[inline]
    pub fn words(&self) -> usize {
        match &self.0 {
            Small(..) => 1,
            Big(big) => 1 + (big.numerator().bit_len() + big.denominator().bit_len()) / 64,
        }
    }

    pub fn abs(&self) -> Number {
        if self.is_negative() { -self } else { self.clone() }
    }

    pub fn numerator(&self) -> Number {
        match &self.0 {
            Small(numerator, _) => Number(Small(*numerator, UNIT)),
            Big(big) => Number::from_big(big.numerator().clone().into()),
        }
    }

    pub fn denominator(&self) -> Number {
        match &self.0 {
            Small(_, denominator) => Number(Small(denominator.get(), UNIT)),
            Big(big) => Number::from_big(big.denominator().clone().into()),
        }
    }

    #[inline]
    pub fn floor(&self) -> Number {
        match &self.0 {
            Small(_, UNIT) => self.clone(),
            Small(n, d) => Number(Small(n.div_euclid(d.get()), UNIT)),
            Big(big) => Number::from_big(big.floor().into()),
        }
    }

    pub fn ceil(&self) -> Number {
        -&(-self).floor()
    }

    /// SMT-LIB's `div`: the quotient that leaves a remainder in `0..|divisor|`.
    pub fn div_euclid(&self, divisor: &Number) -> Number {
        let quotient = self / divisor;
        if divisor.is_negative() { quotient.ceil() } else { quotient.floor() }
    }

    /// SMT-LIB's `mod`, which is never negative.
    pub fn rem_euclid(&self, divisor: &Number) -> Number {
        self - &(divisor * &self.div_euclid(divisor))
    }

    /// The largest rational of which both are integer multiples; zero only if both are.
    pub fn gcd(&self, other: &Number) -> Number {
        match (&self.0, &other.0) {
            (Small(a, UNIT), Small(b, UNIT)) => Number(Small(word_gcd(*a, *b), UNIT)),
            _ if self.is_zero() => other.abs(),
            _ if other.is_zero() => self.abs(),
            _ => {
                let (a, b) = (self.to_big(), other.to_big());
                let top = (a.numerator() * b.denominator()).gcd(b.numerator() * a.denominator());
                Number::from_big(RBig::from_parts(top.into(), a.denominator() * b.denominator()))
            }
        }
    }

    pub fn power_of_two(exponent: u32) -> Number {
        match exponent {
            ..63 => Number(Small(1 << exponent, UNIT)),
            _ => Number::from_big((UBig::ONE << exponent as usize).into()),
        }
    }

    /// The number of bits in the magnitude of an integer.
    pub fn bit_length(&self) -> u32 {
        self.to_big().numerator().bit_len() as u32
    }

    /// Whether bit `index` of a natural number is set.
    pub fn has_bit(&self, index: u32) -> bool {
        self.to_big().numerator().bit(index as usize)
    }

    /// The bitwise conjunction of two natural numbers.
    pub(crate) fn bitwise_and(&self, other: &Number) -> Number {
        Number::from_big((self.to_big().numerator() & other.to_big().numerator()).into())
    }

    /// Reads a natural number below `2^width` in two's complement.
    pub fn to_signed(&self, width: u32) -> Number {
        if self.has_bit(width - 1) { self - &Number::power_of_two(width) } else { self.clone() }
    }

    pub fn from_digits(digits: &str, radix: u32) -> Option<Number> {
        UBig::from_str_radix(digits, radix).ok().map(|value| Number::from_big(value.into()))
    }

    /// A natural number as an SMT-LIB literal of `width` bits.
    pub(crate) fn format_bits(&self, width: u32) -> String {
        let (value, width) = (self.to_big().into_parts().0, width as usize);
        match width % 4 {
            0 => format!("#x{value:0digit_count$x}", digit_count = width / 4),
            _ => format!("#b{value:0width$b}"),
        }
    }

    /// `self += a * b`, the inner step of all elimination.
    #[inline]
    pub fn add_product(&mut self, a: &Number, b: &Number) {
        if let (Small(sum, UNIT), Small(a, UNIT), Small(b, UNIT)) = (&mut self.0, &a.0, &b.0)
            && let Some(next) = a.checked_mul(*b).and_then(|product| product.checked_add(*sum))
            && next != i64::MIN
        {
            *sum = next;
        } else {
            *self = &*self + &(a * b);
        }
    }

    fn to_big(&self) -> RBig {
        match &self.0 {
            Small(n, d) => RBig::from_parts(IBig::from(*n), UBig::from(d.get().unsigned_abs())),
            Big(big) => (**big).clone(),
        }
    }

    fn from_big(big: RBig) -> Number {
        match (i64::try_from(big.numerator()), i64::try_from(big.denominator())) {
            (Ok(n), Ok(d)) if n != i64::MIN => {
                Number(Small(n, NonZeroI64::new(d).expect("denominators are positive")))
            }
            _ => Number(Big(Box::new(big))),
        }
    }

    /// `numerator / denominator` in lowest terms; the denominator is positive.
    fn fraction(numerator: i128, denominator: i128) -> Number {
        match (i64::try_from(numerator), i64::try_from(denominator)) {
            (Ok(n), Ok(d)) if n != i64::MIN => {
                let common = word_gcd(n, d);
                let (n, d) = if common == 1 { (n, d) } else { (n / common, d / common) };
                Number(Small(n, NonZeroI64::new(d).expect("denominators are positive")))
            }
            _ => Number::from_big(RBig::from_parts_signed(numerator.into(), denominator.into())),
        }
    }

    /// Both fractions on 128 bits, where their cross products cannot overflow.
    #[inline]
    fn widened(&self, other: &Number) -> Option<[i128; 4]> {
        match (&self.0, &other.0) {
            (Small(a, b), Small(c, d)) => Some([*a, b.get(), *c, d.get()].map(i128::from)),
            _ => None,
        }
    }
}

#[inline]
fn word_gcd(a: i64, b: i64) -> i64 {
    match (a.unsigned_abs(), b.unsigned_abs()) {
        (1, _) | (_, 1) => 1,
        (0, other) | (other, 0) => other as i64,
        (a, b) => a.gcd(b) as i64,
    }
}

/// An operator with an inlined path for word-sized integers and an outlined one for the rest.
macro_rules! operator {
    ($Trait:ident $method:ident, $words:expr, $fractions:expr) => {
        impl $Trait for &Number {
            type Output = Number;

            #[inline]
            fn $method(self, other: &Number) -> Number {
                #[inline(never)]
                fn general(left: &Number, right: &Number) -> Number {
                    match left.widened(right).map($fractions) {
                        Some((numerator, denominator)) => Number::fraction(numerator, denominator),
                        None => Number::from_big(left.to_big().$method(right.to_big())),
                    }
                }
                if let (Small(a, UNIT), Small(b, UNIT)) = (&self.0, &other.0)
                    && let Some(result) = $words(*a, *b)
                    && result != i64::MIN
                {
                    return Number(Small(result, UNIT));
                }
                general(self, other)
            }
        }
    };
}

operator!(Add add, i64::checked_add, |[a, b, c, d]| (a * d + c * b, b * d));
operator!(Sub sub, i64::checked_sub, |[a, b, c, d]| (a * d - c * b, b * d));
operator!(Mul mul, i64::checked_mul, |[a, b, c, d]| (a * c, b * d));
operator!(Div div, |a: i64, b: i64| (b.abs() == 1).then(|| a * b), |[a, b, c, d]| {
    assert!(c != 0, "division by zero");
    (a * d * c.signum(), b * c.abs())
});

impl AddAssign<&Number> for Number {
    #[inline]
    fn add_assign(&mut self, other: &Number) {
        *self = &*self + other;
    }
}

impl Neg for &Number {
    type Output = Number;

    #[inline]
    fn neg(self) -> Number {
        match &self.0 {
            Small(numerator, denominator) => Number(Small(-numerator, *denominator)),
            Big(big) => Number(Big(Box::new(-&**big))),
        }
    }
}

impl Ord for Number {
    #[inline]
    fn cmp(&self, other: &Number) -> Ordering {
        #[inline(never)]
        fn general(left: &Number, right: &Number) -> Ordering {
            match left.widened(right) {
                Some([a, b, c, d]) => (a * d).cmp(&(c * b)),
                None => left.to_big().cmp(&right.to_big()),
            }
        }
        match (&self.0, &other.0) {
            (Small(a, b), Small(c, d)) if b == d => a.cmp(c),
            _ => general(self, other),
        }
    }
}

impl PartialOrd for Number {
    #[inline]
    fn partial_cmp(&self, other: &Number) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Default for Number {
    #[inline]
    fn default() -> Number {
        Number::ZERO
    }
}

macro_rules! from_primitives {
    ($($primitive:ty)*) => {$(
        impl From<$primitive> for Number {
            #[inline]
            fn from(value: $primitive) -> Number {
                Number::fraction(value.into(), 1)
            }
        }
    )*};
}
from_primitives!(bool i32 u32 i64 u64 i128);

impl From<u128> for Number {
    fn from(value: u128) -> Number {
        Number::from_big(value.into())
    }
}

/// Reads `12`, `-12` and `0.25`.
impl FromStr for Number {
    type Err = dashu_base::ParseError;

    fn from_str(text: &str) -> Result<Number, Self::Err> {
        if let Ok(word) = text.parse::<i64>() {
            return Ok(word.into());
        }
        let (whole, decimals) = text.split_once('.').unwrap_or((text, ""));
        let digits = IBig::from_str_radix(&format!("{whole}{decimals}"), 10)?;
        Ok(Number::from_big(RBig::from_parts(digits, UBig::from(10u8).pow(decimals.len()))))
    }
}

/// Writes `12`, `-12` and `1/4`.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {
            Small(value, UNIT) => value.fmt(f),
            _ => self.to_big().fmt(f),
        }
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_agree_with_big_numbers_at_the_edges() {
        let edges = [0, 1, -1, 2, -3, 6, 1 << 32, i64::MAX - 1, i64::MAX, -i64::MAX, i64::MIN];
        let fractions = edges.iter().flat_map(|&n| edges[1..].iter().map(move |&d| (n, d)));
        let all: Vec<_> =
            fractions.map(|(n, d)| RBig::from_parts_signed(n.into(), d.into())).collect();
        for (a, b) in all.iter().flat_map(|a| all.iter().map(move |b| (a, b))) {
            let (x, y) = (Number::from_big(a.clone()), Number::from_big(b.clone()));
            assert_eq!(&x + &y, Number::from_big(a + b));
            assert_eq!(&x - &y, Number::from_big(a - b));
            assert_eq!(&x * &y, Number::from_big(a * b));
            assert_eq!(x.cmp(&y), a.cmp(b));
            assert_eq!(x.ceil(), Number::from_big(a.ceil().into()));
            let mut fused = x.clone();
            fused.add_product(&x, &y);
            assert_eq!(fused, Number::from_big(a + a * b));
            if !y.is_zero() {
                assert_eq!(&x / &y, Number::from_big(a / b));
                assert!((&x / &x.gcd(&y)).is_integer() && (&y / &x.gcd(&y)).is_integer());
            }
        }
    }

    #[test]
    fn remainders_are_never_negative() {
        for (a, b, quotient, remainder) in [(-9, 2, -5, 1), (-9, -2, 5, 1), (9, -2, -4, 1)] {
            let (a, b) = (Number::from(a), Number::from(b));
            assert_eq!((a.div_euclid(&b), a.rem_euclid(&b)), (quotient.into(), remainder.into()));
        }
    }

    #[test]
    fn decimals_are_exact() {
        assert_eq!("0.250".parse::<Number>().unwrap().to_string(), "1/4");
        assert_eq!("-1.5".parse::<Number>().unwrap().to_string(), "-3/2");
    }
}
