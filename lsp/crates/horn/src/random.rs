//! Small random formulas and systems for the property tests.

use fastrand::Rng;
use logic::{Atom, Clause, Number, Predicate, Sort, System, Term, Terms};

pub(crate) struct Random {
    pub(crate) rng: Rng,
    pub(crate) terms: Terms,
    /// What terms are made of.
    pub(crate) variables: Vec<Term>,
    /// Whether `div`, `mod` and `to_int` turn up.
    pub(crate) has_rounding: bool,
}

/// Runs `case` on each seed, as many as `SPECLENS_CASES` says. Most must return `true`, for
/// having found something to check.
pub(crate) fn for_each_seed(
    default_cases: u64,
    case: impl Fn(&mut Random) -> bool + std::panic::RefUnwindSafe,
) {
    let cases = std::env::var("SPECLENS_CASES").map_or(default_cases, |n| n.parse().unwrap());
    let case = &case;
    let run = |&seed: &u64| {
        let rng = Rng::with_seed(seed);
        let mut random = Random {
            rng,
            terms: Terms::default(),
            variables: Vec::new(),
            has_rounding: seed % 3 == 0,
        };
        std::panic::catch_unwind(move || case(&mut random))
            .unwrap_or_else(|_| panic!("seed {seed}"))
    };
    let checked = (0..cases).filter(run).count() as u64;
    eprintln!("{checked} of {cases} cases checked");
    assert!(2 * checked > cases, "only {checked} of {cases} cases checked anything");
}

impl Random {
    pub(crate) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    pub(crate) fn sorts(&mut self) -> &'static [Sort] {
        use Sort::{Bool, Int, Real};
        self.pick(&[&[Int][..], &[Int, Int, Bool], &[Real, Real, Bool], &[Int, Real, Bool]])
    }

    pub(crate) fn variable(&mut self, sort: Sort) -> Term {
        self.variables.push(self.terms.variable(&format!("v{}", self.terms.count()), sort));
        self.variables[self.variables.len() - 1]
    }

    pub(crate) fn value(&mut self, sort: Sort) -> Number {
        match sort {
            Sort::Bool => self.rng.bool().into(),
            Sort::Int => self.rng.i64(-4..5).into(),
            _ => &Number::from(self.rng.i64(-6..7)) / &Number::from(self.rng.i64(1..3)),
        }
    }

    fn constant(&mut self, sort: Sort) -> Term {
        let value = self.value(sort);
        self.terms.constant(value, sort)
    }

    pub(crate) fn term(&mut self, sort: Sort, depth: u8) -> Term {
        let known = self.variables.iter().copied().filter(|&v| self.terms.sort(v) == sort);
        let known = self.rng.choice(known.collect::<Vec<_>>());
        if depth == 0 {
            return known.filter(|_| self.rng.u8(..5) > 0).unwrap_or_else(|| self.constant(sort));
        }
        let [one, other] = [(); 2].map(|()| {
            let depth = self.rng.u8(..depth);
            self.term(sort, depth)
        });
        match (sort, self.rng.u8(..10)) {
            (_, 0) => {
                let condition = self.term(Sort::Bool, depth - 1);
                self.terms.ite(condition, one, other)
            }
            (Sort::Bool, 1) => self.terms.and([one, other]),
            (Sort::Bool, 2) => self.terms.implies(one, other),
            (Sort::Bool, _) => self.comparison(depth),
            (Sort::Int, choice @ (1 | 2)) if self.has_rounding => {
                let divisor = self.pick(&[2, 3, -2, 5]);
                let divisor = self.terms.int(divisor);
                if choice == 1 {
                    self.terms.div(one, divisor)
                } else {
                    self.terms.modulo(one, divisor)
                }
            }
            (Sort::Int, 3) if self.has_rounding => {
                let real = self.term(Sort::Real, depth - 1);
                self.terms.floor(real)
            }
            (Sort::Real, 3) => {
                let whole = self.term(Sort::Int, depth - 1);
                self.terms.as_real(whole)
            }
            (_, 4 | 5) => {
                let factor = self.constant(sort);
                self.terms.mul(factor, one)
            }
            (_, 6) => self.terms.sub(one, other),
            _ => self.terms.add(&[one, other]),
        }
    }

    fn comparison(&mut self, depth: u8) -> Term {
        let sort = self.rng.choice(&self.variables).map_or(Sort::Int, |&v| self.terms.sort(v));
        let (left, right) = (self.term(sort, depth - 1), self.term(sort, depth.saturating_sub(2)));
        let is_equation = sort == Sort::Bool || self.rng.u8(..3) == 0;
        let atom =
            if is_equation { self.terms.eq(left, right) } else { self.terms.le(left, right) };
        self.terms.signed(atom, self.rng.u8(..3) > 0)
    }

    /// A case split that assigns a new variable, as compilers write it.
    fn guarded_assignment(&mut self, sort: Sort) -> Vec<Term> {
        let condition = self.term(Sort::Bool, 2);
        let values = [self.term(sort, 1), self.term(sort, 1)];
        let assigned = self.variable(sort);
        let branch = |(value, sign)| {
            let (guard, assignment) =
                (self.terms.signed(condition, sign), self.terms.eq(assigned, value));
            self.terms.implies(guard, assignment)
        };
        values.into_iter().zip([true, false]).map(branch).collect()
    }

    pub(crate) fn system(&mut self) -> System {
        let (sorts, count) = (self.sorts(), self.rng.usize(1..5));
        let mut system = System::default();
        for index in 0..count {
            let parameter = |_| {
                let sort = self.pick(sorts);
                self.variable(sort)
            };
            let parameters = (0..1 + index % 3).map(parameter).collect();
            system.predicates.push(Predicate { name: format!("p{index}"), parameters, span: 0..0 });
        }
        let chain = (0..=count).map(|head| (Vec::from_iter(head.checked_sub(1)), head));
        let mut shapes: Vec<(Vec<usize>, usize)> =
            chain.skip(usize::from(self.rng.u8(..20) == 0)).collect();
        for _ in 0..self.rng.u8(..5) {
            let body = (0..self.pick(&[0, 1, 1, 1, 2])).map(|_| self.rng.usize(..count)).collect();
            shapes.push((body, self.rng.usize(..=count)));
        }
        system.clauses =
            shapes.iter().map(|(body, head)| self.clause(&system, sorts, body, *head)).collect();
        system
    }

    /// A `head` past the predicates makes a query.
    fn clause(&mut self, system: &System, sorts: &[Sort], body: &[usize], head: usize) -> Clause {
        self.variables.clear();
        let atom = |random: &mut Random, predicate: usize, is_head: bool| {
            let arg = |&parameter: &Term| match (random.terms.sort(parameter), random.rng.u8(..8)) {
                (sort, 1..) if !is_head => random.variable(sort),
                (sort, depth) => random.term(sort, depth / 5),
            };
            Atom {
                predicate,
                args: system.predicates[predicate].parameters.iter().map(arg).collect(),
                span: 0..0,
            }
        };
        let body = body.iter().map(|&predicate| atom(self, predicate, false)).collect();
        let (sort, is_query) = (self.pick(sorts), head == system.predicates.len());
        let mut conjuncts = match self.rng.u8(..4) {
            0 => self.guarded_assignment(sort),
            1 => {
                self.variable(sort);
                vec![self.term(Sort::Bool, 2)]
            }
            _ => Vec::new(),
        };
        conjuncts
            .extend((0..self.rng.u8(..2) + u8::from(is_query)).map(|_| self.term(Sort::Bool, 2)));
        let head = (!is_query).then(|| atom(self, head, true));
        Clause {
            variables: self.variables.clone(),
            body,
            constraint: self.terms.and(conjuncts),
            head,
            span: 0..0,
        }
    }
}
