//! Refines an object's layout before anything is proved: it bounds the slow counters, and tracks
//! the sums over maps that a field is equal to.
//!
//! Integer fields of 64 bits or more are *slow counters* if no step raises the largest of their
//! magnitudes, or 2^32 if that is larger, by more than 256. They then stay below 2^62 for 2^53
//! calls, and proofs assume that they do.

use logic::{Number, Sort, Term};
use smt::{Budget, Solver};

use crate::Result;
use crate::executor::{SymbolicExecutor, Value, Variables};
use crate::layout::{IntLayout, Layout, TableLayout};
use crate::profile_prover::ProfileProver;
use crate::translation::TypeTranslation;
use crate::types::power_of_two;

const MAX_COUNTER_STEP: u32 = 256;
const INITIAL_COUNTER_BITS: u8 = 32;
const COUNTER_BITS: u8 = 62;
const TICK_LIMIT: u64 = 10_000_000;

/// The counters before and after one step. Each has its identifier.
struct CounterStep {
    constraint: Term,
    inputs: Vec<(usize, Term)>,
    outputs: Vec<(usize, Term)>,
}

/// Appends the counters in `value`. A table contributes its cell at an arbitrary key, and a counter
/// is zero where it does not exist.
fn collect_counters(
    executor: &mut SymbolicExecutor,
    value: &Value,
    layout: &Layout,
    condition: Term,
    counters: &mut Vec<(usize, Term)>,
) -> Result<()> {
    match (value, layout) {
        _ if !layout
            .any(&|part| matches!(part, Layout::Int(IntLayout { counter_id: Some(_), .. }))) => {}
        (Value::Int(int), Layout::Int(IntLayout { counter_id: Some(counter_id), .. })) => {
            let zero = executor.terms.int(0);
            counters.push((*counter_id, executor.terms.ite(condition, int.term, zero)));
        }
        (Value::Record(fields), Layout::Record(layouts)) => {
            for (field, (_, layout)) in fields.iter().zip(layouts.iter()) {
                collect_counters(executor, field, layout, condition, counters)?;
            }
        }
        (Value::Variants(variants), Layout::Variants(layouts)) => {
            for ((is_active, fields), (_, layout)) in variants.iter().zip(layouts.iter()) {
                let condition = executor.terms.and([condition, *is_active]);
                collect_counters(executor, fields, layout, condition, counters)?;
            }
        }
        (Value::Table(table), Layout::Table(layout)) => {
            let key = executor.create_symbolic(&layout.key, "key", &mut Variables::typed());
            let cell = executor.lookup(table, &key)?;
            collect_counters(
                executor,
                &cell,
                &Layout::option(layout.value.clone()),
                condition,
                counters,
            )?;
        }
        (Value::Reference(_), Layout::Reference(layout)) => {
            let referent = executor.load(value)?;
            collect_counters(executor, &referent, layout, condition, counters)?;
        }
        _ => {}
    }
    Ok(())
}

impl TypeTranslation<'_> {
    pub(crate) fn refine_layout(&mut self) -> Result<()> {
        if self.transitions.is_ok() {
            self.bound_slow_counters()?;
            self.select_sums()?;
        }
        Ok(())
    }

    fn bound_slow_counters(&mut self) -> Result<()> {
        let mut counter_count = 0;
        self.layout = self.layout.map(&mut |part| match part {
            Layout::Int(int) if int.sort.bits >= 64 => {
                counter_count += 1;
                Layout::Int(IntLayout { counter_id: Some(counter_count - 1), ..int })
            }
            other => other,
        });
        let is_slow =
            if counter_count == 0 { Vec::new() } else { self.find_slow_counters(counter_count)? };
        let limit = power_of_two(COUNTER_BITS);
        self.layout = self.layout.map(&mut |part| match part {
            Layout::Int(IntLayout { sort, min, counter_id: Some(counter_id), .. })
                if is_slow[counter_id] =>
            {
                Layout::Int(IntLayout {
                    sort,
                    min: min.max(-&limit),
                    max: limit.clone(),
                    counter_id: None,
                })
            }
            Layout::Int(int) => Layout::Int(IntLayout { counter_id: None, ..int }),
            other => other,
        });
        Ok(())
    }

    /// Returns the largest set of counters that no step raises too much, as a flag for each.
    fn find_slow_counters(&self, counter_count: usize) -> Result<Vec<bool>> {
        let (mut executor, mut steps) = (SymbolicExecutor::new(self.program, false), Vec::new());
        self.visit_steps(&mut executor, &mut |executor, step| {
            let mut outputs = Vec::new();
            collect_counters(executor, step.output, &self.layout, Term::TRUE, &mut outputs)?;
            let constraint = executor.build_clause(Vec::new(), step.condition, None).constraint;
            steps.push(CounterStep {
                constraint,
                inputs: executor.trace.counters.clone(),
                outputs,
            });
            Ok(())
        })?;
        let bound = executor.create_variable("bound", Sort::Int);
        let is_bound = executor.is_within(
            bound,
            &power_of_two(INITIAL_COUNTER_BITS),
            &power_of_two(COUNTER_BITS),
        );
        let is_bounded = |executor: &mut SymbolicExecutor, counter: Term, slack: u32| {
            let slack = executor.terms.int(Number::from(slack));
            let (limit, negated) = (
                executor.add_scaled(bound, 1, slack),
                executor.terms.scale(&Number::MINUS_ONE, counter),
            );
            let sides = [counter, negated].map(|side| executor.less_or_equal(side, limit));
            executor.terms.and(sides)
        };
        let (mut is_slow, budget) =
            (vec![true; counter_count], Budget::unlimited().share(TICK_LIMIT));
        loop {
            let before = is_slow.clone();
            for step in &steps {
                let mut solver = Solver::new(&budget);
                let inputs = step.inputs.iter().filter(|(counter_id, _)| is_slow[*counter_id]);
                let premises = Vec::from_iter(
                    inputs.map(|&(_, counter)| is_bounded(&mut executor, counter, 0)),
                );
                let premise =
                    executor.terms.and(premises.into_iter().chain([is_bound, step.constraint]));
                solver.assert(&executor.terms, premise);
                for &(counter_id, counter) in &step.outputs {
                    if is_slow[counter_id] {
                        let holds = is_bounded(&mut executor, counter, MAX_COUNTER_STEP);
                        let violation = !solver.literal(&executor.terms, holds);
                        is_slow[counter_id] = solver.check(&[violation]) == Ok(false);
                    }
                }
            }
            if is_slow == before || !is_slow.contains(&true) {
                return Ok(is_slow);
            }
        }
    }

    /// Tracks the sum of each unsigned summand of a map's values that always equals a field of the object.
    fn select_sums(&mut self) -> Result<()> {
        let original = self.layout.clone();
        let scalar_sorts =
            Vec::from_iter(original.list_summands().into_iter().filter_map(|summand| summand.sort));
        let add_sums = |is_selected: &dyn Fn(&TableLayout, usize) -> bool| {
            original.map(&mut |part| match part {
                Layout::Table(table) if !table.is_list => {
                    let fields = table.value.list_summands().into_iter().enumerate().filter(
                        |(field, summand)| {
                            table.summed_fields.contains(field)
                                || summand.is_unsigned()
                                    && scalar_sorts.iter().any(|&sort| summand.fits_field(sort))
                                    && is_selected(&table, *field)
                        },
                    );
                    let summed_fields = fields.map(|(field, _)| field).collect();
                    Layout::Table(TableLayout { summed_fields, ..(*table).clone() }.into())
                }
                other => other,
            })
        };
        self.layout = add_sums(&|_, _| true);
        if self.layout != original {
            let sums = ProfileProver::find_sums_equal_to_fields(self)?;
            self.layout = add_sums(&|table, field| {
                sums.iter().any(|(own, own_field)| {
                    own.key == table.key && own.value == table.value && *own_field == field
                })
            });
        }
        Ok(())
    }
}
