//! Attacks `key1 != key2` with keys that differ but collide, as in a table indexed by a hash.
//!
//! If a witness fails because two arguments are equal, it is repeated with many distinct keys in
//! their place. One experiment makes the first call on 16 keys and the second on 16 others, which
//! tests 256 pairs of keys; only a block that shows a difference is split into its pairs. Formulas
//! cannot say which keys collide. So after one collision, a quarter of the trials use its keys, and
//! each failure with them also counts as a failure with any other two keys.

use fastrand::Rng;

use super::{PairLearner, TrialOrigin};
use crate::call_parts::PartPath;
use crate::driver::{Error, Experiment, Outcome};
use crate::interface::{Call, Case, Interface, Script};
use crate::sampling::one_in;
use crate::trial::Trial;
use crate::value::{Sort, Value};
use crate::witness::{Reproducer, Witness};

const BLOCK_SIZE: usize = 16;
/// These blocks miss a collision of probability 1/1,024 with probability 1/160,000.
const BLOCK_COUNT: usize = 48;
const MAX_KEY_COUNT: usize = 3;
const MAX_WITNESS_LENGTH: usize = 12;

/// Two different keys that act as equal at `paths` of the two calls.
pub(super) struct Collision {
    paths: [PartPath; 2],
    keys: [Value; 2],
}

impl Collision {
    /// The sort of the parts of `calls` at the paths, and their values, if both exist.
    fn find_parts<'i, 'c>(
        &self,
        interface: &'i Interface,
        calls: &'c [Call],
    ) -> Option<(&'i Sort, [&'c Value; 2])> {
        let find_part = |side: usize| {
            interface.list_parts(&calls[side]).into_iter().find(|it| it.0 == self.paths[side])
        };
        let ((_, sort, first), (_, other_sort, second)) = (find_part(0)?, find_part(1)?);
        let is_key =
            |value: &Value| std::mem::discriminant(value) == std::mem::discriminant(&self.keys[0]);
        let is_suitable = match sort {
            Sort::Int(int) => self.keys.iter().all(|key| int.contains(key.as_int())),
            sort => *sort == Sort::Text,
        };
        (sort == other_sort && is_suitable && is_key(first)).then_some((sort, [first, second]))
    }
}

/// A witness whose two calls have the same `key` at `paths`.
#[derive(Clone)]
struct Template<'t> {
    interface: &'t Interface,
    witness: &'t Witness,
    paths: [PartPath; 2],
    sort: &'t Sort,
    key: &'t Value,
    /// The side whose call is also made beforehand on the other side's keys, so that they are present.
    filling_side: Option<usize>,
}

impl Template<'_> {
    /// `calls`, with each call that mentions the key repeated for each of `keys`.
    fn expand_calls(&self, calls: &[Call], keys: [&[Value]; 2]) -> Vec<Call> {
        let mut expanded = Vec::new();
        for call in calls {
            let copies = keys.into_iter().flatten().map(|key| {
                let mut copy = call.clone();
                let mut replace = |sort: &Sort, value: &Value| {
                    (value == self.key && sort == self.sort).then(|| key.clone())
                };
                self.interface.rewrite(&mut copy, &mut replace);
                copy
            });
            let mut copies: Vec<Call> = copies.collect();
            copies.dedup();
            expanded.extend(copies);
        }
        expanded
    }

    fn create_calls(&self, side: usize, keys: &[Value]) -> Vec<Call> {
        keys.iter()
            .map(|key| self.witness.calls[side].with_part(&self.paths[side], key.clone()))
            .collect()
    }

    fn create_state(&self, keys: [&[Value]; 2]) -> Script {
        let mut calls = self.expand_calls(&self.witness.state.calls, keys);
        calls.extend(
            self.filling_side.into_iter().flat_map(|side| self.create_calls(side, keys[1 - side])),
        );
        Script { calls, ..self.witness.state.without_calls() }
    }

    /// Makes the first call on each of `keys[0]` and the second on each of `keys[1]`, in both orders.
    fn create_experiment(&self, keys: [&[Value]; 2]) -> Experiment {
        let [first, second] = [0, 1].map(|side| self.create_calls(side, keys[side]));
        let later = self.expand_calls(&self.witness.continuation, keys);
        Experiment::compare(
            self.create_state(keys),
            [[&first[..], &second, &later].concat(), [second, first, later].concat()],
        )
    }

    fn create_reproducer(&self, keys: [&[Value]; 2]) -> Reproducer {
        let calls = [0, 1].map(|side| self.create_calls(side, keys[side]).remove(0));
        Reproducer {
            case: Case { state: self.create_state(keys), repeats: 0, calls },
            continuation: self.expand_calls(&self.witness.continuation, keys),
        }
    }

    /// Two blocks of distinct keys.
    fn generate_keys(&self, rng: &mut Rng) -> Vec<Value> {
        let (max, mut keys) = (if rng.bool() { 1 << 14 } else { i128::MAX }, Vec::new());
        while keys.len() < 2 * BLOCK_SIZE {
            let key = match self.sort {
                Sort::Int(int) => Value::Int(rng.i128(0..=int.max().min(max))),
                _ => {
                    Value::text(&(0..rng.usize(2..9)).map(|_| rng.lowercase()).collect::<String>())
                }
            };
            if !keys.contains(&key) {
                keys.push(key);
            }
        }
        keys
    }
}

impl<'a> PairLearner<'a> {
    /// Returns whether a collision refuted a formula.
    pub(super) fn attack_with_collisions(&mut self, witness: &Witness) -> Result<bool, Error> {
        let interface = self.profile.interface();
        let length = witness.state.calls.len() + witness.continuation.len();
        if length > MAX_WITNESS_LENGTH
            || witness.repeated_setup_calls.is_some()
            || self.hypotheses.iter().all(|it| it.cube_count() == 0)
        {
            return Ok(false);
        }
        let mut templates = Vec::new();
        let [first_parts, second_parts] = [0, 1].map(|side| {
            let mut parts = interface.list_parts(&witness.calls[side]);
            parts.retain(|(path, sort, _)| {
                matches!(sort, Sort::Int(_) | Sort::Text)
                    && !self.sampler.limits.is_bounded(self.methods[side], path[0])
            });
            parts
        });
        for (first_path, sort, key) in first_parts {
            for (second_path, ..) in second_parts.iter().filter(|it| (it.1, it.2) == (sort, key)) {
                templates.push(Template {
                    interface,
                    witness,
                    paths: [first_path.clone(), second_path.clone()],
                    sort,
                    key,
                    filling_side: None,
                });
            }
        }
        let mut sampler = self.profile.create_pair_sampler(self.methods, "collisions");
        let mut is_refuted = false;
        let filling_side =
            (0..2).find(|&side| self.profile.space.context.can_extend_state(self.methods[side]));
        for template in templates.into_iter().take(MAX_KEY_COUNT) {
            if !self.is_keyed(&template, &mut sampler.rng)? {
                continue;
            }
            for template in [template.clone(), Template { filling_side, ..template }] {
                let Some(keys) = self.find_collision(&template, &mut sampler.rng)? else {
                    continue;
                };
                let reproducer =
                    template.create_reproducer(keys.each_ref().map(std::slice::from_ref));
                let trials = vec![self.adopt_reproducer(&mut sampler, &reproducer)];
                if self.run_trials_from(TrialOrigin::Audit, trials)? {
                    self.collisions.push(Collision { paths: template.paths, keys });
                    is_refuted = true;
                    break;
                }
            }
        }
        Ok(is_refuted)
    }

    /// The indices of those `blocks` of keys, each pair of equal length, on which the orders differ.
    fn find_failing_blocks(
        &mut self,
        template: &Template,
        blocks: &[[&[Value]; 2]],
    ) -> Result<Vec<usize>, Error> {
        if self.is_stuck() {
            return Ok(Vec::new());
        }
        let batch: Vec<Experiment> =
            blocks.iter().map(|&keys| template.create_experiment(keys)).collect();
        let outcomes = self.run(&batch)?.into_iter().enumerate();
        let failing = outcomes.filter_map(|(index, outcome)| {
            let Outcome::Completed { sides: [forward, mut backward], .. } = outcome else {
                return None;
            };
            let key_count = blocks[index][0].len();
            backward[..2 * key_count].rotate_left(key_count);
            (forward != backward).then_some(index)
        });
        Ok(failing.collect())
    }

    /// Whether equal keys fail and different ones seldom do.
    fn is_keyed(&mut self, template: &Template, rng: &mut Rng) -> Result<bool, Error> {
        let keys = template.generate_keys(rng);
        let equal = keys.chunks(1).take(2).map(|key| [key, key]);
        let pairs: Vec<_> =
            equal.chain(keys.chunks(2).take(6).map(|it| [&it[..1], &it[1..]])).collect();
        let failing = self.find_failing_blocks(template, &pairs)?;
        Ok(failing.starts_with(&[0, 1]) && failing.len() <= 3)
    }

    fn find_collision(
        &mut self,
        template: &Template,
        rng: &mut Rng,
    ) -> Result<Option<[Value; 2]>, Error> {
        let block_count = (BLOCK_COUNT as f32 / self.budget.divisor.min(2.0)) as usize;
        let keys: Vec<Vec<Value>> = (0..block_count).map(|_| template.generate_keys(rng)).collect();
        let blocks: Vec<[&[Value]; 2]> =
            keys.iter().map(|it| it.split_at(BLOCK_SIZE).into()).collect();
        let max_split_count = (BLOCK_COUNT as f32 / self.budget.divisor.powi(2)).max(2.0) as usize;
        for index in self.find_failing_blocks(template, &blocks)?.into_iter().take(max_split_count)
        {
            let [first_keys, second_keys] = blocks[index];
            let pairs = first_keys
                .chunks(1)
                .flat_map(|first| second_keys.chunks(1).map(move |second| [first, second]));
            let pairs: Vec<_> = pairs.collect();
            let failing = self.find_failing_blocks(template, &pairs)?;
            if let Some(&index) = failing.first() {
                return Ok(Some(pairs[index].map(|keys| keys[0].clone())));
            }
        }
        Ok(None)
    }

    /// Sometimes replaces the keys of `trial` by two that collide.
    pub(super) fn apply_collision(&mut self, trial: &mut Trial<'a>) {
        let (interface, rng) = (self.profile.interface(), &mut self.sampler.rng);
        let Some(collision) = rng.choice(&self.collisions).filter(|_| one_in(rng, 4)) else {
            return;
        };
        let Some((sort, old_keys)) = collision.find_parts(interface, &trial.calls) else { return };
        let old_keys = old_keys.map(Value::clone);
        let mut replace = |other: &Sort, value: &Value| {
            let side = rng.usize(..2);
            let side =
                [side, 1 - side].into_iter().find(|&it| other == sort && old_keys[it] == *value)?;
            Some(collision.keys[side].clone())
        };
        trial.state.calls.iter_mut().for_each(|call| interface.rewrite(call, &mut replace));
        for side in 0..2 {
            trial.calls[side] =
                trial.calls[side].with_part(&collision.paths[side], collision.keys[side].clone());
        }
        self.sampler.refill_slots(trial);
    }

    /// If a failed trial has colliding keys, copies of its calls with other keys that differ.
    pub(super) fn generalize_collision(&mut self, trial: &Trial<'a>) -> Vec<Vec<Call>> {
        let mut copies = Vec::new();
        for collision in &self.collisions {
            let parts = collision.find_parts(self.profile.interface(), &trial.calls);
            let Some((sort, _)) = parts.filter(|(_, keys)| *keys == collision.keys.each_ref())
            else {
                continue;
            };
            for _ in 0..8 {
                let mut generator = self.sampler.create_generator(trial);
                let keys = [(); 2].map(|()| generator.generate_value(sort, false));
                let replace = |side: usize| {
                    trial.calls[side].with_part(&collision.paths[side], keys[side].clone())
                };
                copies.extend((keys[0] != keys[1]).then(|| vec![replace(0), replace(1)]));
            }
        }
        copies
    }
}
