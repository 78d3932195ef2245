//! The relations between two arguments that go beyond equality and order: membership, disjointness,
//! range overlap and prefixes. Each one is a Boolean column of the logical type.

use super::{Kind, kinds};
use crate::formula::Relation;
use crate::value::{Sort, Value};

/// The parts of a list's items that can be keys: the item itself, or each field of a tuple or record.
fn list_keys(list: &Sort) -> Vec<(Option<usize>, &Sort)> {
    let Sort::List { item, .. } = list else { return Vec::new() };
    let mut keys: Vec<(Option<usize>, &Sort)> = match &**item {
        Sort::Tuple(fields) => (0..).map(Some).zip(fields).collect(),
        Sort::Choice { variants, is_record: true, transparent: true, .. } => {
            (0..).map(Some).zip(&variants[0]).collect()
        }
        item => vec![(None, item)],
    };
    keys.retain(|(_, sort)| {
        kinds(sort).iter().any(|it| matches!(it, Kind::Ordered | Kind::Unordered))
    });
    keys
}

/// The relations that can hold between values of the sorts `left` and `right`. A symmetric one is
/// listed only if `includes_symmetric` is set.
pub(super) fn list_relations(left: &Sort, right: &Sort, includes_symmetric: bool) -> Vec<Relation> {
    let mut relations = Vec::new();
    for (field, key) in list_keys(left) {
        relations.extend((key == right).then_some(Relation::Contains { field }));
        let matching =
            list_keys(right).into_iter().filter(|(_, other)| includes_symmetric && *other == key);
        relations.extend(
            matching.map(|(other_field, _)| Relation::Intersects { fields: [field, other_field] }),
        );
    }
    match left {
        Sort::Range(end) => {
            for is_inclusive in [false, true] {
                relations.extend((**end == *right).then_some(Relation::Covers { is_inclusive }));
                relations.extend(
                    (left == right && includes_symmetric)
                        .then_some(Relation::Overlaps { is_inclusive }),
                );
            }
        }
        Sort::Text | Sort::List { length: None, .. } if left == right && kinds(left).len() > 1 => {
            relations.push(Relation::StartsWith);
        }
        _ => {}
    }
    relations
}

impl Relation {
    pub(super) fn evaluate(self, left: &Value, right: &Value) -> bool {
        fn get_keys(list: &Value, field: Option<usize>) -> impl Iterator<Item = &Value> {
            list.parts().iter().map(move |item| field.map_or(item, |field| &item.parts()[field]))
        }
        let precedes = |start: &Value, end: &Value, is_inclusive: bool| {
            start < end || (is_inclusive && start == end)
        };
        let (left_parts, right_parts) = (left.parts(), right.parts());
        match self {
            Relation::Contains { field } => get_keys(left, field).any(|key| key == right),
            Relation::Intersects { fields } => get_keys(left, fields[0])
                .any(|key| get_keys(right, fields[1]).any(|other| key == other)),
            Relation::Covers { is_inclusive } => {
                left_parts[0] <= *right && precedes(right, &left_parts[1], is_inclusive)
            }
            Relation::Overlaps { is_inclusive } => {
                precedes(&left_parts[0], &right_parts[1], is_inclusive)
                    && precedes(&right_parts[0], &left_parts[1], is_inclusive)
            }
            Relation::StartsWith => left_parts.starts_with(right_parts),
        }
    }

    /// More than an equality, so that an equality wins wherever it is enough.
    pub(super) fn cost(self) -> f32 {
        match self {
            Relation::Contains { .. } | Relation::Intersects { .. } => 1.15,
            Relation::Covers { is_inclusive } | Relation::Overlaps { is_inclusive } => {
                1.3 + 0.05 * f32::from(is_inclusive)
            }
            Relation::StartsWith => 1.3,
        }
    }
}
