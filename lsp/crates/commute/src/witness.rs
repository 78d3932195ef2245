//! Witnesses: the few calls that show a failure, and the smaller candidates that shrinking tries.

mod shrinker;

pub(crate) use shrinker::Shrinker;

use std::rc::Rc;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::driver::{CyclicCallSequence, Experiment, Outcome, Reply};
use crate::interface::{Call, Case, Interface, Script};
use crate::sampling::SampleSpace;
use crate::trial::Trial;
use crate::value::{Sort, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Witness {
    pub state: Script,
    /// A call that follows the constructor too often to be listed, and how often.
    pub repeated_setup_calls: Option<(Call, usize)>,
    pub calls: [Call; 2],
    /// Made after both orders.
    pub continuation: Vec<Call>,
    pub difference: Difference,
    /// For each order, the replies to the calls of the state, the pair in that order, and the
    /// continuation.
    pub replies: [Vec<Reply>; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Difference {
    /// This one of the two calls returns different results.
    Result(usize),
    /// One of the two calls panics in this order only; 0 is the order of `calls`.
    Panic(usize),
    /// The last of the later calls returns different results, or panics after one order only.
    Continuation,
    /// It lies in an object that a call returned or wrote to, or it was not reproduced.
    Unexplained,
}

/// The calls of a witness without their replies, to be tried again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reproducer {
    pub case: Case,
    pub continuation: Vec<Call>,
}

impl Reproducer {
    /// The operations of the two calls, in ascending order.
    pub(crate) fn get_methods(&self) -> [usize; 2] {
        let [first, second] = self.case.calls.each_ref().map(|call| call.operation);
        [first.min(second), first.max(second)]
    }

    pub(crate) fn all_calls_mut(&mut self) -> impl Iterator<Item = &mut Call> {
        self.case.state.all_calls_mut().chain(&mut self.case.calls).chain(&mut self.continuation)
    }
}

/// A trial whose calls did not commute.
#[derive(Clone)]
pub(crate) struct Failure<'a> {
    pub trial: Rc<Trial<'a>>,
    /// For each order, the replies to the first and to the second of the trial's calls.
    pub orders: [Vec<Reply>; 2],
    pub difference: Option<(usize, usize)>,
}

impl Failure<'_> {
    pub(crate) fn get_size(&self) -> usize {
        let nested = |call: &Call| call.arguments.iter().map(count_nested_calls).sum::<usize>();
        let is_visible = self.difference.is_some()
            || self.orders[0].iter().map(Reply::value).ne(self.orders[1].iter().map(Reply::value));
        2 * (self.trial.get_state_size() + self.trial.calls.iter().map(nested).sum::<usize>())
            + self.difference.map_or(0, |(sequence_index, _)| 1 + sequence_index)
            + if is_visible { 0 } else { 1000 }
    }

    /// The shapes of the four replies, and whether only the continuation showed the difference.
    pub(crate) fn get_kind(&self) -> ([[Option<usize>; 2]; 2], bool) {
        let get_shapes =
            |replies: &Vec<Reply>| [0, 1].map(|call| replies[call].value().map(Value::get_shape));
        (self.orders.each_ref().map(get_shapes), self.difference.is_some())
    }

    /// Exchanges the two calls.
    pub(crate) fn swap_calls(&mut self) {
        Rc::make_mut(&mut self.trial).calls.reverse();
        self.orders.reverse();
        self.orders.iter_mut().for_each(|replies| replies.reverse());
    }

    /// The trial with its sequences and slots expanded.
    pub(crate) fn to_witness(&self) -> Witness {
        let trial = &self.trial;
        let (state, repeated_setup_calls) = match &trial.repeated_setup_calls {
            Some((0, sequence))
                if sequence.length > Case::MAX_EXPANDED_CALL_COUNT
                    && let [call] = sequence.program.calls() =>
            {
                (trial.state.clone(), Some((call.clone(), sequence.length)))
            }
            repeated => (trial.state.with_repeated_calls(repeated), None),
        };
        let fill = |call: &Call| call.fill_slots(&trial.slots);
        let mut later = Vec::new();
        if let Some((last, call)) = self.difference {
            later
                .extend(trial.continuation[..last].iter().flat_map(|it| it.iter_calls()).map(fill));
            later.extend(trial.continuation[last].iter_calls().take(call + 1).map(fill));
        }
        let calls = [trial.calls[0].clone(), trial.calls[1].clone()];
        Witness {
            state,
            repeated_setup_calls,
            calls,
            continuation: later,
            difference: Difference::Unexplained,
            replies: [vec![], vec![]],
        }
    }
}

fn count_nested_calls(value: &Value) -> usize {
    match value {
        Value::Object(script) => script.calls.len(),
        _ => value.parts().iter().map(count_nested_calls).sum(),
    }
}

impl Witness {
    pub(crate) fn to_reproducer(&self) -> Reproducer {
        let mut case = Case { state: self.state.clone(), repeats: 0, calls: self.calls.clone() };
        if let Some((call, count)) = &self.repeated_setup_calls {
            case.state.calls.insert(0, call.clone());
            case.repeats = count - 1;
        }
        Reproducer { case, continuation: self.continuation.clone() }
    }

    fn all_calls(&self) -> impl Iterator<Item = &Call> {
        self.state.all_calls().chain(&self.calls).chain(&self.continuation)
    }

    fn all_calls_mut(&mut self) -> impl Iterator<Item = &mut Call> {
        self.state.all_calls_mut().chain(&mut self.calls).chain(&mut self.continuation)
    }

    /// The number of calls, then of different calls, then how large the values are.
    pub(crate) fn get_size(&self, interface: &Interface) -> (usize, usize, u64) {
        let nested =
            self.all_calls().flat_map(|call| call.arguments.iter()).map(count_nested_calls);
        let changes = self.state.calls.windows(2).filter(|two| two[0] != two[1]).count();
        let get_complexity = self.all_calls().map(|call| get_complexity(interface, call)).sum();
        (
            self.all_calls().count() + self.get_repetition_count() + nested.sum::<usize>(),
            changes,
            get_complexity,
        )
    }

    fn to_experiment(&self) -> Experiment {
        let side = |[a, b]: [usize; 2]| {
            let pair = [&self.calls[a], &self.calls[b]];
            self.state.calls.iter().chain(pair).chain(&self.continuation).cloned().collect()
        };

        Experiment {
            repeated_setup_calls: self.to_repeated_sequence(),
            ..Experiment::compare(self.state.without_calls(), [side([0, 1]), side([1, 0])])
        }
    }

    /// The experiment that makes `calls` in the witness's state.
    pub(crate) fn replay_in_state(&self, calls: Vec<Call>) -> Experiment {
        Experiment {
            repeated_setup_calls: self.to_repeated_sequence(),
            ..Experiment::replay(self.state.clone(), calls)
        }
    }

    fn get_repetition_count(&self) -> usize {
        self.repeated_setup_calls.as_ref().map_or(0, |(_, length)| *length)
    }

    fn to_repeated_sequence(&self) -> Option<(usize, CyclicCallSequence)> {
        let (call, length) = self.repeated_setup_calls.clone()?;
        Some((0, CyclicCallSequence::repeat_call(call, length)))
    }

    /// For each order, the replies to the first and to the second of `calls`.
    pub(crate) fn get_pair_replies(&self) -> [Vec<Reply>; 2] {
        let index = self.state.calls.len();
        let [forward, backward] = &self.replies;
        [
            forward[index..index + 2].to_vec(),
            vec![backward[index + 1].clone(), backward[index].clone()],
        ]
    }

    /// This witness with its difference and without the calls after that, if it shows one.
    fn apply_outcome(mut self, outcome: Outcome) -> Option<Witness> {
        let Outcome::Completed { sides, .. } = outcome else { return None };
        self.replies = sides;
        let start = self.state.calls.len();
        let ([forward, backward], orders) = (&self.replies, self.get_pair_replies());
        let panics = orders.each_ref().map(|replies| replies.contains(&Reply::Panicked));
        if forward[..start].contains(&Reply::Panicked) || panics == [true, true] {
            return None;
        }
        let differs = |call: &usize| orders[0][*call].value() != orders[1][*call].value();
        let (difference, needed) = if let Some(order) = panics.iter().position(|&panics| panics) {
            (Difference::Panic(order), 0)
        } else if let Some(call) = (0..2).find(differs) {
            (Difference::Result(call), 0)
        } else {
            let mut later = forward.iter().zip(backward).skip(start + 2);
            (Difference::Continuation, 1 + later.position(|(a, b)| a.value() != b.value())?)
        };
        self.difference = difference;
        self.continuation.truncate(needed);
        Some(self)
    }

    /// Copies without some calls: long ranges first.
    fn list_shorter_copies(&self) -> Vec<Witness> {
        let mut all = Vec::new();
        let lists: [fn(&mut Witness) -> &mut Vec<Call>; 2] =
            [|w| &mut w.state.calls, |w| &mut w.continuation];
        for (list, length) in
            lists.into_iter().zip([self.state.calls.len(), self.continuation.len()])
        {
            let mut remove = |range: std::ops::Range<usize>| {
                let mut copy = self.clone();
                list(&mut copy).drain(range);
                all.push(copy);
            };
            for chunk in std::iter::successors(Some(length), |&n| (n > 1).then_some(n / 2)) {
                let starts = (0..length).step_by(chunk.max(1)).rev();
                // In a long sequence, only the calls at the end differ from each other.
                let max_count = (2048 / length.max(1)).max(1);
                starts.take(max_count).for_each(|start| remove(start..length.min(start + chunk)));
            }
        }
        all
    }

    /// Copies with a list_simpler_copies constructor or value.
    fn list_simpler_copies(&self, space: &SampleSpace) -> Vec<Witness> {
        let interface = &space.context.interface;
        let mut all = Vec::new();
        let plain = |index: &&usize| interface.operations[**index].parameters.is_empty();
        if let Some(&operation) = space
            .context
            .weighted_constructors
            .iter()
            .find(plain)
            .filter(|_| !self.state.constructor.arguments.is_empty())
        {
            all.push(self.clone());
            all[0].state.constructor = Call { operation, arguments: Arc::default() };
        }
        let mut seen: Vec<(&Sort, Value)> = Vec::new();
        let calls: Vec<&Call> = self.all_calls().collect();
        let first_of_pair = 1 + self.state.calls.len();
        for index in (first_of_pair.saturating_sub(6)..calls.len()).chain([0]).take(16) {
            for (sort, value) in interface.arguments(calls[index]) {
                sort.walk(value, &mut |sort, old| {
                    let is_new = !seen.contains(&(sort, old.clone()));
                    seen.push((sort, old.clone()));
                    for new in list_simpler_values(space, sort, old) {
                        let mut replace =
                            |s: &Sort, v: &Value| (v == old && s == sort).then(|| new.clone());
                        let mut one_replaced = self.clone();
                        one_replaced
                            .all_calls_mut()
                            .skip(index)
                            .take(1)
                            .for_each(|c| interface.rewrite(c, &mut replace));
                        all.push(one_replaced);
                        if is_new {
                            let mut all_replaced = self.clone();
                            all_replaced
                                .all_calls_mut()
                                .for_each(|c| interface.rewrite(c, &mut replace));
                            all.push(all_replaced);
                        }
                    }
                });
            }
        }
        all
    }
}

fn get_complexity(interface: &Interface, call: &Call) -> u64 {
    let mut total = 64 * call.arguments.len() as u64;
    for (sort, value) in interface.arguments(call) {
        sort.walk(value, &mut |sort, value| {
            let digits = |n: i128| {
                u64::from(n.unsigned_abs().min(8) as u32 + 128 - n.unsigned_abs().leading_zeros())
            };
            total += 1 + match (sort, value) {
                (Sort::Int(_), Value::Int(n)) => 2 * digits(*n) + u64::from(*n < 0),
                (Sort::Float { .. }, _) => {
                    let x = value.as_float();
                    2 * digits(x as i128) + u64::from(x < 0.0) + 40 * u64::from(x.fract() != 0.0)
                }
                (Sort::Text, _) => 4 * value.parts().len() as u64,
                (_, Value::Object(script)) => {
                    script.all_calls().map(|c| get_complexity(interface, c)).sum()
                }
                _ => 0,
            };
        });
    }
    total
}

fn list_simpler_values(space: &SampleSpace, sort: &Sort, value: &Value) -> Vec<Value> {
    match (sort, value) {
        (Sort::Int(int), &Value::Int(n)) => {
            let smaller = [0, 1, 2, -1, n / 2, n - n.signum()].into_iter();
            let is_smaller = |m: &i128| {
                int.contains(*m) && (m.unsigned_abs(), *m < 0) < (n.unsigned_abs(), n < 0)
            };
            let mut smaller: Vec<i128> = smaller.filter(is_smaller).collect();
            smaller.sort_unstable();
            smaller.dedup();
            smaller.into_iter().map(Value::Int).collect()
        }
        (Sort::Float { .. }, _) => [0.0, 1.0, -1.0, 2.0, -2.0].map(Value::float).into(),
        (Sort::Text | Sort::List { length: None, .. }, Value::List(items)) => {
            (0..items.len().min(8))
                .map(|index| Value::List([&items[..index], &items[index + 1..]].concat().into()))
                .collect()
        }
        (_, Value::Object(script)) => {
            let interface = &space.context.interface;
            let mut scripts = Vec::new();
            for (index, call) in script.calls.iter().enumerate() {
                scripts.push(Script::clone(script));
                scripts.last_mut().map(|script| script.calls.remove(index));
                for (position, (sort, old)) in interface.arguments(call).enumerate() {
                    for new in list_simpler_values(space, sort, old) {
                        let mut script = Script::clone(script);
                        Arc::make_mut(&mut script.calls[index].arguments)[position] = new;
                        scripts.push(script);
                    }
                }
            }
            let constructor = space.context.objects.iter().map(|other| &other.constructor);
            let constructor =
                constructor.min_by_key(|call| get_complexity(interface, call)).cloned();
            scripts.extend(
                constructor.map(|constructor| Script { constructor, calls: script.calls.clone() }),
            );
            scripts.into_iter().map(|script| Value::Object(script.into())).collect()
        }
        _ => Vec::new(),
    }
}
