//! Numbers with an infinitesimal part, which turn strict bounds into weak ones.

use logic::Number;

/// `real + tiny * δ`, for a δ that is positive and as small as need be.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Default, Debug)]
pub(crate) struct Delta {
    pub(crate) real: Number,
    pub(crate) tiny: Number,
}

impl From<Number> for Delta {
    #[inline]
    fn from(real: Number) -> Delta {
        Delta { real, tiny: Number::ZERO }
    }
}

impl Delta {
    #[inline]
    pub(super) fn add_scaled(&mut self, factor: &Number, other: &Delta) {
        self.real.add_product(factor, &other.real);
        if !other.tiny.is_zero() {
            self.tiny.add_product(factor, &other.tiny);
        }
    }

    #[inline]
    pub(super) fn minus(&self, other: &Delta) -> Delta {
        Delta { real: &self.real - &other.real, tiny: &self.tiny - &other.tiny }
    }

    #[inline]
    pub(super) fn over(&self, divisor: &Number) -> Delta {
        Delta { real: &self.real / divisor, tiny: &self.tiny / divisor }
    }

    #[inline]
    pub(super) fn is_integer(&self) -> bool {
        self.real.is_integer() && self.tiny.is_zero()
    }

    pub(crate) fn floor(&self) -> Number {
        let just_below = self.real.is_integer() && self.tiny.is_negative();
        if just_below { &self.real - &Number::ONE } else { self.real.floor() }
    }
}
