//! Compiled together with a subject: enumerates its states and calls, and checks formulas on them.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

const MAX_STATE_COUNT: usize = 40;

pub type Step<S> = Box<dyn Fn(&mut S)>;

pub struct StateSpace<S> {
    /// Creates each of the initial states.
    pub create: fn(usize) -> S,
    pub initial_count: usize,
    /// Equal just for the objects that no calls can tell apart.
    pub get_abstract_state: fn(&mut S) -> String,
    pub steps: Vec<Step<S>>,
}

pub struct Method<S, A, R> {
    pub arguments: Vec<A>,
    pub call: fn(&mut S, A) -> R,
}

pub struct Formulas<S, A, R, B, Q> {
    pub condition: fn(A, R, B, Q) -> bool,
    pub precondition: fn(&S, A, B) -> bool,
    pub argument_condition: fn(A, B) -> bool,
}

impl<S> StateSpace<S> {
    fn build(&self, script: &[usize]) -> S {
        let mut object = (self.create)(script[0]);
        script[1..].iter().for_each(|&step| (self.steps[step])(&mut object));
        object
    }

    /// The scripts of distinct states, in breadth-first order.
    pub fn list_scripts(&self) -> Vec<Vec<usize>> {
        let mut scripts: Vec<Vec<usize>> = (0..self.initial_count).map(|it| vec![it]).collect();
        let (mut seen, mut next) = (BTreeSet::new(), 0);
        while let Some(script) = scripts.get(next).cloned() {
            for step in 0..self.steps.len() {
                let longer = [&script[..], &[step]].concat();
                let get_state = || (self.get_abstract_state)(&mut self.build(&longer));
                if scripts.len() < MAX_STATE_COUNT
                    && catch_unwind(AssertUnwindSafe(get_state)).is_ok_and(|it| seen.insert(it))
                {
                    scripts.push(longer);
                }
            }
            next += 1;
        }
        scripts
    }

    /// Prints `name`, how many failures the formulas accept, and the condition's recall in percent
    /// among the cases whose arguments and results commute in every enumerated state.
    pub fn check_pair<A: Copy + Ord, R: Copy + Ord, B: Copy + Ord, Q: Copy + Ord>(
        &self,
        name: &str,
        (first, second): (Method<S, A, R>, Method<S, B, Q>),
        formulas: Formulas<S, A, R, B, Q>,
    ) {
        let (mut unsound_count, mut cases) = (0, BTreeMap::new());
        for script in self.list_scripts() {
            let state = self.build(&script);
            for (&a, &b) in first.arguments.iter().flat_map(|a| second.arguments.iter().map(move |b| (a, b))) {
                let orders = [true, false].map(|is_forward| {
                    let run = || {
                        let mut object = self.build(&script);
                        let early = is_forward.then(|| (first.call)(&mut object, a));
                        let q = (second.call)(&mut object, b);
                        let r = early.unwrap_or_else(|| (first.call)(&mut object, a));
                        (r, q, (self.get_abstract_state)(&mut object))
                    };
                    catch_unwind(AssertUnwindSafe(run)).ok()
                });
                let commutes = orders[0] == orders[1];
                for &(r, q, _) in orders.iter().flatten() {
                    let (count, always_commutes) = cases.entry((a, r, b, q)).or_insert((0, true));
                    (*count, *always_commutes) = (*count + 1, *always_commutes && commutes);
                    let is_accepted = (formulas.condition)(a, r, b, q)
                        || (formulas.precondition)(&state, a, b)
                        || (formulas.argument_condition)(a, b);
                    unsound_count += usize::from(is_accepted && !commutes);
                }
            }
        }
        let (mut accepted_count, mut total_count) = (0, 0);
        for ((a, r, b, q), (count, _)) in cases.into_iter().filter(|(_, it)| it.1) {
            total_count += count;
            accepted_count += count * usize::from((formulas.condition)(a, r, b, q));
        }
        println!("{name} {unsound_count} {}", (100 * accepted_count).checked_div(total_count).unwrap_or(100));
    }
}
