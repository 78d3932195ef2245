//! What the learner is told about a type, and calls on it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::value::{IntSort, Sort, Value};

#[derive(Clone, Debug, Default)]
pub struct Interface {
    pub operations: Vec<Operation>,
    pub constants: Constants,
    /// Whether an operation that takes the object as read-only might still write to it.
    pub has_hidden_writes: bool,
    pub claims: Vec<Claim>,
    /// The operations that allocate as much as their arguments say. Large ones succeed, but slowly.
    pub allocating: Vec<usize>,
    /// The names of the methods that could show the state, but cannot be called.
    pub skipped_observers: Vec<String>,
    /// The names of the methods that could change the state, but cannot be called.
    pub skipped_writers: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Operation {
    pub name: String,
    pub role: Role,
    pub parameters: Vec<Sort>,
    pub result: Sort,
    /// It takes the object as read-only.
    pub is_shared: bool,
    /// Its result shows only what callers can rely on, so it may tell objects apart.
    pub can_distinguish_states: bool,
    /// It may tell apart objects that callers cannot, so it refutes no claim.
    pub exposes_representation: bool,
    /// A precondition or invariant may mention it.
    pub is_allowed_in_formulas: bool,
    /// The sorts of whose values it sees less than everything, as generic code does.
    pub value_observability: Vec<(Sort, ValueObservability)>,
}

/// What an operation can find out about a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ValueObservability {
    Equality,
    Order,
    Full,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Constructor,
    Method,
    /// Changes the object, and so builds states, but belongs to no pair.
    Mutator,
    /// Serves only to tell objects apart.
    Observer,
    /// An observer after which the object is gone.
    ConsumingObserver,
    /// Evaluates the condition of a [`Claim`].
    Predicate,
    /// A method restricted to one variant of an enum argument, whose fields are its parameters. It
    /// belongs to pairs, but builds no states, since the method itself does.
    Variant,
    /// Moves objects or operations between the replicas of a [`Law`](crate::Law).
    Simulation,
    /// Cannot be called. It preserves the indices of the other operations.
    Unused,
}

impl Role {
    /// Whether a call can follow the constructor in a state's script.
    pub fn builds_states(self) -> bool {
        matches!(self, Role::Method | Role::Mutator)
    }
}

/// The literals in the type's source.
#[derive(Clone, Debug, Default)]
pub struct Constants {
    pub ints: Vec<i128>,
    /// The integers that it compares with, which formulas may mention, each with its sort if that
    /// is known. A capacity is no bound on the values that are stored.
    pub thresholds: Vec<(i128, Option<IntSort>)>,
    /// Further numbers of calls after which behaviour may change, such as 255 for a byte counter.
    pub counts: Vec<usize>,
    pub floats: Vec<f64>,
    pub texts: Vec<String>,
    /// Templates that the code formats values into, with `{}` for each placeholder.
    pub format_strings: Vec<String>,
}

impl Constants {
    pub(crate) fn thresholds_of(&self, int: IntSort) -> impl Iterator<Item = i128> {
        let fits = move |(n, sort): &&(i128, Option<IntSort>)| {
            int.contains(*n) && sort.is_none_or(|sort| sort == int)
        };
        self.thresholds.iter().filter(fits).map(|(n, _)| *n)
    }
}

/// That two methods commute whenever a predicate holds.
#[derive(Clone, Debug)]
pub struct Claim {
    pub methods: [usize; 2],
    /// Takes the arguments of both calls, and then those of their results that `reads_result`
    /// marks. Without it, the claim is that the methods always commute.
    pub predicate: Option<usize>,
    pub reads_result: [bool; 2],
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Call {
    /// An index into [`Interface::operations`].
    pub operation: usize,
    pub arguments: Arc<[Value]>,
}

/// The calls that build an object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Script {
    pub constructor: Call,
    pub calls: Vec<Call>,
}

/// A state and two calls to try on it in both orders.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Case {
    pub state: Script,
    /// How many more times the first call after the constructor is made.
    pub repeats: usize,
    pub calls: [Call; 2],
}

impl Case {
    /// More calls than this are costly to try, and are never spelled out.
    pub const MAX_EXPANDED_CALL_COUNT: usize = 100_000;

    /// How many calls build the state.
    pub fn length(&self) -> usize {
        self.state.calls.len() + self.repeats
    }
}

impl Call {
    pub(crate) fn takes_object(&self) -> bool {
        fn has_object(value: &Value) -> bool {
            matches!(value, Value::Object(_)) || value.parts().iter().any(has_object)
        }
        self.arguments.iter().any(has_object)
    }
}

impl Script {
    pub fn all_calls(&self) -> impl Iterator<Item = &Call> {
        [&self.constructor].into_iter().chain(&self.calls)
    }

    pub(crate) fn without_calls(&self) -> Script {
        Script { constructor: self.constructor.clone(), calls: Vec::new() }
    }

    pub(crate) fn all_calls_mut(&mut self) -> impl Iterator<Item = &mut Call> {
        [&mut self.constructor].into_iter().chain(&mut self.calls)
    }
}

impl Interface {
    /// What a formula about `methods` may ask of a value. More would only ever fit by accident.
    pub(crate) fn get_observability(&self, methods: &[usize], sort: &Sort) -> ValueObservability {
        let own = |&index: &usize| {
            let sight =
                self.operations[index].value_observability.iter().find(|(other, _)| other == sort);
            sight.map_or(ValueObservability::Full, |&(_, sight)| sight)
        };
        methods.iter().map(own).max().unwrap_or(ValueObservability::Full)
    }

    pub(crate) fn arguments<'a, 'c>(
        &'a self,
        call: &'c Call,
    ) -> impl Iterator<Item = (&'a Sort, &'c Value)> + Clone {
        self.operations[call.operation].parameters.iter().zip(call.arguments.iter())
    }

    /// Applies [`Sort::rewrite`] to the call's arguments.
    pub(crate) fn rewrite(
        &self,
        call: &mut Call,
        change: &mut impl FnMut(&Sort, &Value) -> Option<Value>,
    ) {
        let arguments = self.arguments(call).map(|(sort, value)| sort.rewrite(value, change));
        call.arguments = arguments.collect();
    }
}
