//! Addresses the parts of a call's arguments by paths, to read or replace one of them.

use crate::interface::{Call, Interface};
use crate::value::{Sort, Value};

/// Only this many items of a list are addressed.
const MAX_ITEM_COUNT: usize = 4;

/// The index of an argument, followed by an index into each value that encloses the part.
pub(crate) type PartPath = Vec<usize>;

impl Interface {
    /// The arguments of `call` and all values inside them, except the characters of texts.
    pub(crate) fn list_parts<'c>(&self, call: &'c Call) -> Vec<(PartPath, &Sort, &'c Value)> {
        let parameters = &self.operations[call.operation].parameters;
        let arguments = parameters.iter().zip(call.arguments.iter()).enumerate();
        let mut parts: Vec<_> =
            arguments.map(|(index, (sort, value))| (vec![index], sort, value)).collect();
        let mut next = 0;
        while let Some((path, sort, value)) = parts.get(next).cloned() {
            let count = match sort {
                Sort::Text => 0,
                Sort::List { .. } => MAX_ITEM_COUNT,
                _ => usize::MAX,
            };
            for (index, part) in value.parts().iter().enumerate().take(count) {
                parts.push((
                    [&path[..], &[index]].concat(),
                    sort.get_part_sort(value, index),
                    part,
                ));
            }
            next += 1;
        }
        parts
    }
}

impl Call {
    /// A copy in which the part at `path`, which must exist, is `replacement`.
    pub(crate) fn with_part(&self, path: &[usize], replacement: Value) -> Call {
        fn replace(parts: &[Value], path: &[usize], replacement: Value) -> Vec<Value> {
            let (mut parts, index) = (parts.to_vec(), path[0]);
            parts[index] = match &path[1..] {
                [] => replacement,
                rest => {
                    parts[index].with_parts(replace(parts[index].parts(), rest, replacement).into())
                }
            };
            parts
        }
        let arguments = replace(&self.arguments, path, replacement).into();
        Call { operation: self.operation, arguments }
    }

    /// A copy in which each [`Value::Slot`] is replaced by its value in `slots`.
    pub(crate) fn fill_slots(&self, slots: &[Value]) -> Call {
        let arguments = self.arguments.iter().map(|argument| match argument {
            Value::Slot(slot) => slots[*slot].clone(),
            literal => literal.clone(),
        });
        Call { operation: self.operation, arguments: arguments.collect() }
    }
}
