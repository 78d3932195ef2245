//! Random terms as text, so that the reader is compared with z3's too.

use fastrand::Rng;

pub(crate) struct Generator {
    pub rng: Rng,
    /// Names and sorts.
    pub variables: Vec<(String, &'static str)>,
    /// Whether numbers past 64 and 128 bits turn up.
    has_huge: bool,
    /// Whether `div`, `mod`, `abs` and `to_int` do.
    has_rounding: bool,
}

impl Generator {
    pub(crate) fn new(mut rng: Rng) -> Generator {
        Generator {
            has_huge: rng.u8(..6) == 0,
            has_rounding: rng.u8(..3) == 0,
            variables: Vec::new(),
            rng,
        }
    }

    pub(crate) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// The sorts of one problem, with repeats as weights.
    pub(crate) fn sort_distribution(&mut self) -> &'static [&'static str] {
        self.pick(&[
            &["Int"][..],
            &["Int", "Int", "Bool"],
            &["Real"],
            &["Real", "Real", "Bool"],
            &["Int", "Real", "Bool"],
        ])
    }

    pub(crate) fn variable(&mut self, sort: &str) -> Option<String> {
        let fitting: Vec<_> = self.variables.iter().filter(|(_, own)| *own == sort).collect();
        self.rng.choice(fitting).map(|(name, _)| name.clone())
    }

    fn magnitude(&mut self, min_magnitude: u128) -> u128 {
        match self.rng.u8(..12) {
            0..=2 if self.has_huge => {
                (1 << self.pick(&[31, 32, 62, 63, 64, 100, 127])) + self.rng.u128(..3) - 1
            }
            0 => self.rng.u128(min_magnitude..100),
            _ => self.rng.u128(min_magnitude..6),
        }
    }

    pub(crate) fn constant(&mut self, sort: &str, min_magnitude: u128) -> String {
        let size = match (sort, self.magnitude(min_magnitude), self.rng.u8(..5)) {
            ("Bool", ..) => return self.rng.bool().to_string(),
            ("Int", size, _) => size.to_string(),
            (_, size, 0) => format!("(/ {size} {})", self.magnitude(1)),
            (_, size, 1) => format!("{size}.25"),
            (_, size, _) => format!("{size}.0"),
        };
        if self.rng.u8(..3) == 0 { format!("(- {size})") } else { size }
    }

    fn several(&mut self, sort: &str, depth: u8) -> String {
        let count = self.pick(&[2, 2, 2, 3]);
        Vec::from_iter((0..count).map(|_| self.term(sort, depth))).join(" ")
    }

    pub(crate) fn term(&mut self, sort: &str, depth: u8) -> String {
        if sort == "Bool" {
            return self.formula(depth);
        }
        let below = depth.saturating_sub(1);
        match if depth == 0 { self.rng.u8(..5) } else { self.rng.u8(..20) } {
            0 => self.constant(sort, 0),
            1..=6 => self.variable(sort).unwrap_or_else(|| self.constant(sort, 0)),
            7..=10 => format!("(+ {})", self.several(sort, below)),
            11 => format!("(- {})", self.several(sort, below)),
            12 => format!(
                "(ite {} {} {})",
                self.formula(0),
                self.term(sort, below),
                self.term(sort, below)
            ),
            13 | 14 if sort == "Real" && self.variable("Int").is_some() => {
                format!("(to_real {})", self.term("Int", below))
            }
            13 if sort == "Real" => {
                format!("(/ {} {})", self.term(sort, below), self.constant(sort, 1))
            }
            13..=15 if sort == "Int" && self.has_rounding => {
                format!(
                    "({} {} {})",
                    self.pick(&["div", "mod"]),
                    self.term(sort, below),
                    self.constant(sort, 1)
                )
            }
            16 if self.has_rounding && sort == "Int" && self.variable("Real").is_some() => {
                format!("(to_int {})", self.term("Real", below))
            }
            16 if self.has_rounding => format!("(abs {})", self.term(sort, below)),
            _ => format!("(* {} {})", self.constant(sort, 0), self.term(sort, below)),
        }
    }

    pub(crate) fn formula(&mut self, depth: u8) -> String {
        if depth == 0 || self.rng.u8(..4) == 0 {
            let (name, sort) = self.variables[self.rng.usize(..self.variables.len())].clone();
            if sort == "Bool" {
                return if self.rng.bool() { name } else { format!("(not {name})") };
            }
            let (relation, size) =
                (self.pick(&["<=", "<", ">=", ">", "=", "=", "distinct"]), self.rng.u8(..3));
            return format!("({relation} {} {})", self.term(sort, size), self.term(sort, size / 2));
        }
        match self.pick(&["and", "and", "or", "or", "=>", "=", "xor", "not", "ite"]) {
            "not" => format!("(not {})", self.formula(depth - 1)),
            "ite" => format!(
                "(ite {} {} {})",
                self.formula(depth - 1),
                self.formula(depth - 1),
                self.formula(depth - 1)
            ),
            connective => format!("({connective} {})", self.several("Bool", depth - 1)),
        }
    }
}
