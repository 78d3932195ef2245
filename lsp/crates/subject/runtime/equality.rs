//! Comparisons that are not equality of outputs: an object's `==`, and floats within a tolerance.
//!
//! Both map a value to the first equivalent value of the same experiment, so that equivalent
//! values produce the same output.

use std::collections::BTreeMap;

use crate::io::{to_ordered_integer, Io};

struct Representative<T>(T);

/// The floats of an experiment, by their order.
#[derive(Default)]
struct Floats(BTreeMap<i128, f64>);

impl Io {
    /// Returns the index of the class of `value` under `==`, among the values of this experiment.
    pub fn classify<T: PartialEq + 'static>(&mut self, value: T) -> usize {
        let representatives =
            || self.lent.iter().filter_map(|other| other.downcast_ref::<Representative<T>>());
        let class_count = representatives().count();
        let class = representatives().position(|other| other.0 == value);
        if class.is_none() {
            self.lent.push(Box::new(Representative(value)));
        }
        class.unwrap_or(class_count)
    }

    /// Returns an earlier float within `tolerance` of `value`, or else `value`. The tolerance is
    /// relative for magnitudes above 1, and absolute below.
    pub fn snap_float(&mut self, value: f64, tolerance: f64) -> f64 {
        if !self.lent.first().is_some_and(|first| first.is::<Floats>()) {
            self.lent.insert(0, Box::<Floats>::default());
        }
        let Some(Floats(floats)) = self.lent[0].downcast_mut().filter(|_| value.is_finite()) else {
            return value;
        };
        let radius = tolerance * value.abs().max(1.0);
        let range = to_ordered_integer(value - radius)..=to_ordered_integer(value + radius);
        let earlier = floats.range(range).next().map(|(_, earlier)| *earlier);
        earlier.unwrap_or_else(|| *floats.entry(to_ordered_integer(value)).or_insert(value))
    }
}
