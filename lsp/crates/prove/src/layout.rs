//! The structure of symbolic values, without the names of types.

use std::rc::Rc;

use commute::IntSort;
use logic::Number;

use crate::types::{U32, get_range};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    /// Has no values.
    Never,
    Bool,
    Int(IntLayout),
    Text,
    /// Each field has the Rust text that follows the dot when it is read.
    Record(Fields),
    /// Each variant is a record, or `Never`.
    Variants(Fields),
    Table(Rc<TableLayout>),
    Reference(Rc<Layout>),
}

pub(crate) type Fields = Rc<[(Rc<str>, Layout)]>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct IntLayout {
    pub sort: IntSort,
    pub min: Number,
    pub max: Number,
    /// Identifies this field while the prover tests whether it is a slow counter.
    pub counter_id: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct TableLayout {
    pub is_list: bool,
    /// `usize` for a list.
    pub key: Layout,
    /// The empty record for a set.
    pub value: Layout,
    /// The length of an array.
    pub length: Option<u64>,
    /// The indices into [`Layout::list_summands`] of `value` whose sums over a map are tracked.
    pub summed_fields: Vec<usize>,
}

pub(crate) struct Summand {
    /// The fields that lead to it, as in `.account.balance`.
    pub path: String,
    /// `None` for an indicator, which is 0 or 1.
    pub sort: Option<IntSort>,
    /// The variant that it indicates.
    pub variant: Option<Rc<str>>,
}

impl Summand {
    pub(crate) fn is_unsigned(&self) -> bool {
        self.sort.is_none_or(|sort| !sort.signed)
    }

    /// Returns whether a field of `sort` is likely to cache this sum.
    pub(crate) fn fits_field(&self, sort: IntSort) -> bool {
        self.sort.is_none_or(|own| own == sort)
    }

    /// Returns the Rust expression for the sum over `map`.
    pub(crate) fn format_sum(&self, map: &str) -> String {
        match (self.sort, &self.variant, &*self.path) {
            (Some(_), _, "") => format!("{map}.values().sum()"),
            (Some(_), _, path) => format!("{map}.values().map(|value| value{path}).sum()"),
            (None, None, "") => format!("{map}.values().filter(|value| **value).count()"),
            (None, None, path) => format!("{map}.values().filter(|value| value{path}).count()"),
            (None, Some(variant), path) => format!(
                "{map}.values().filter(|value| matches!(value{path}, {variant} {{ .. }})).count()"
            ),
        }
    }
}

impl Layout {
    pub(crate) fn from_sort(sort: IntSort) -> Layout {
        let (min, max) = get_range(sort);
        Layout::Int(IntLayout { sort, min, max, counter_id: None })
    }

    pub(crate) fn character() -> Layout {
        let max = u32::from(char::MAX).into();
        Layout::Int(IntLayout { sort: U32, min: Number::ZERO, max, counter_id: None })
    }

    pub(crate) fn tuple(fields: impl IntoIterator<Item = Layout>) -> Layout {
        let fields = fields.into_iter().enumerate();
        Layout::Record(fields.map(|(index, field)| (index.to_string().into(), field)).collect())
    }

    pub(crate) fn option(payload: Layout) -> Layout {
        Layout::Variants(
            [("None".into(), Layout::tuple([])), ("Some".into(), Layout::tuple([payload]))].into(),
        )
    }

    /// Returns whether `predicate` holds for this layout or for one inside it.
    pub(crate) fn any(&self, predicate: &impl Fn(&Layout) -> bool) -> bool {
        predicate(self)
            || match self {
                Layout::Record(fields) | Layout::Variants(fields) => {
                    fields.iter().any(|(_, field)| field.any(predicate))
                }
                Layout::Table(table) => table.key.any(predicate) || table.value.any(predicate),
                Layout::Reference(referent) => referent.any(predicate),
                _ => false,
            }
    }

    /// Rebuilds the layout bottom-up with `map`. The keys of tables are left unchanged.
    pub(crate) fn map(&self, map: &mut impl FnMut(Layout) -> Layout) -> Layout {
        let mut map_fields = |fields: &Fields| {
            fields.iter().map(|(name, field)| (name.clone(), field.map(map))).collect()
        };
        let rebuilt = match self {
            Layout::Record(fields) => Layout::Record(map_fields(fields)),
            Layout::Variants(variants) => Layout::Variants(map_fields(variants)),
            Layout::Table(table) => Layout::Table(
                TableLayout { value: table.value.map(map), ..(**table).clone() }.into(),
            ),
            Layout::Reference(referent) => Layout::Reference(referent.map(map).into()),
            leaf => leaf.clone(),
        };
        map(rebuilt)
    }

    /// Returns the layout with the full range of each integer's sort, and without counters.
    pub(crate) fn widen(&self) -> Layout {
        self.map(&mut |layout| match layout {
            Layout::Int(int) if int.sort.bits >= 64 => Layout::from_sort(int.sort),
            other => other,
        })
    }

    pub(crate) fn without_references(&self) -> Layout {
        self.map(&mut |layout| match layout {
            Layout::Reference(referent) => (*referent).clone(),
            other => other,
        })
    }

    /// Returns what can be added up over many values of this layout: the integers that are reached
    /// through records alone, and the indicators of such Booleans and variants.
    pub(crate) fn list_summands(&self) -> Vec<Summand> {
        let indicator = |variant| Summand { path: String::new(), sort: None, variant };
        match self {
            Layout::Int(int) => {
                vec![Summand { path: String::new(), sort: Some(int.sort), variant: None }]
            }
            Layout::Bool => vec![indicator(None)],
            Layout::Variants(variants) => {
                variants.iter().map(|(name, _)| indicator(Some(name.clone()))).collect()
            }
            Layout::Record(fields) => Vec::from_iter(fields.iter().flat_map(|(name, field)| {
                let summands = field.list_summands().into_iter();
                summands.map(move |summand| Summand {
                    path: format!(".{name}{}", summand.path),
                    ..summand
                })
            })),
            _ => Vec::new(),
        }
    }

    /// Returns a layout that has the values of both. They must be layouts of one type.
    pub(crate) fn join(&self, other: &Layout) -> Layout {
        let join_fields = |own: &Fields, other: &Fields| {
            own.iter()
                .zip(other.iter())
                .map(|((name, own), (_, other))| (name.clone(), own.join(other)))
                .collect()
        };
        match (self, other) {
            (Layout::Never, _) => other.clone(),
            (Layout::Record(own), Layout::Record(other)) => Layout::Record(join_fields(own, other)),
            (Layout::Variants(own), Layout::Variants(other)) => {
                Layout::Variants(join_fields(own, other))
            }
            (Layout::Reference(own), Layout::Reference(other)) => {
                Layout::Reference(own.join(other).into())
            }
            (Layout::Table(own), Layout::Table(other)) if own.length != other.length => {
                Layout::Table(TableLayout { length: None, ..(**own).clone() }.into())
            }
            _ => self.clone(),
        }
    }
}
