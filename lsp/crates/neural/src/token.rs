//! The nodes of a literal's syntax tree, and the numbers that the network sees of each.

use logic::Number;
use serde::{Deserialize, Serialize};

const KINDS: usize = Kind::Other as usize + 1;
const POSITION_WIDTH: usize = 16;
/// Exponents beyond this, either way, count as this.
const MAX_EXPONENT: i8 = 4;
pub(crate) const TOKEN_WIDTH: usize = KINDS + POSITION_WIDTH + 2 * MAX_EXPONENT as usize + 2;

/// Saved models depend on this order.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub(crate) enum Kind {
    BoolVariable,
    IntVariable,
    RealVariable,
    Constant,
    Not,
    Equal,
    AtMost,
    Below,
    AtLeast,
    Above,
    Add,
    Mul,
    Div,
    Mod,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub(crate) struct Token {
    pub(crate) kind: Kind,
    /// Of a variable, among its predicate's parameters.
    pub(crate) position: Option<u32>,
    pub(crate) constant: Option<Scientific>,
}

/// A constant cut to its first digit, so that the long series of bounds that IC3 is prone to,
/// `x > 41`, `x > 42`, ..., share their embeddings and predictions.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub(crate) struct Scientific {
    digit: i8,
    exponent: i8,
}

impl From<&Number> for Scientific {
    fn from(number: &Number) -> Scientific {
        let value = number.to_f64();
        let limit = f64::from(MAX_EXPONENT);
        let exponent = if value == 0.0 { 0.0 } else { value.abs().log10().floor() };
        let exponent = exponent.clamp(-limit, limit) as i8;
        let digit = (value * 10f64.powi(-i32::from(exponent))).clamp(-9.0, 9.0) as i8;
        Scientific { digit, exponent }
    }
}

impl From<Kind> for Token {
    fn from(kind: Kind) -> Token {
        Token { kind, position: None, constant: None }
    }
}

impl Token {
    pub(crate) fn features(self) -> [f32; TOKEN_WIDTH] {
        let mut features = [0.0; TOKEN_WIDTH];
        let (kind, rest) = features.split_at_mut(KINDS);
        let (waves, constant) = rest.split_at_mut(POSITION_WIDTH);
        kind[self.kind as usize] = 1.0;
        if let Some(position) = self.position {
            for (k, pair) in waves.as_chunks_mut::<2>().0.iter_mut().enumerate() {
                let frequency = 10_000f32.powf(-2.0 * k as f32 / POSITION_WIDTH as f32);
                (pair[0], pair[1]) = (frequency * position as f32).sin_cos();
            }
        }
        if let Some(Scientific { digit, exponent }) = self.constant {
            constant[0] = f32::from(digit) / 3.0;
            constant[1 + (exponent + MAX_EXPONENT) as usize] = 1.0;
        }
        features
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constants_of_any_size_have_a_digit_and_an_exponent_in_range() {
        let convert = |number: Number| {
            let Scientific { digit, exponent } = (&number).into();
            (digit, exponent)
        };
        let big = Number::from(i64::MAX);
        assert_eq!(convert(Number::ZERO), (0, 0));
        assert_eq!(convert(Number::from(42)), (4, 1));
        assert_eq!(convert(Number::from(-1000)), (-1, 3));
        assert_eq!(convert(&Number::ONE / &Number::from(4)), (2, -1));
        assert_eq!(convert((0..20).fold(Number::ONE, |power, _| &power * &big)), (9, 4));
        assert_eq!(convert(&Number::ONE / &big), (0, -4));
    }
}
