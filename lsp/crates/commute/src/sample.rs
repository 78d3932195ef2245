//! A reduced sample: one row per logical type, and one bit set over the rows per literal.

use rustc_hash::FxHashMap;

use crate::fragment::{Fragment, Literal};

/// A set of rows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Rows(Vec<u64>);

impl Rows {
    fn push(&mut self, row: usize, member: bool) {
        self.0.resize(row / 64 + 1, 0);
        self.0[row / 64] |= u64::from(member) << (row % 64);
    }

    pub(crate) fn contains(&self, row: usize) -> bool {
        self.0[row / 64] >> (row % 64) & 1 == 1
    }

    pub(crate) fn remove(&mut self, row: usize) {
        self.0[row / 64] &= !(1 << (row % 64));
    }

    pub(crate) fn and(&self, other: &Rows) -> Rows {
        Rows(self.0.iter().zip(&other.0).map(|(a, b)| a & b).collect())
    }

    pub(crate) fn without(&self, other: &Rows) -> Rows {
        Rows(self.0.iter().zip(&other.0).map(|(a, b)| a & !b).collect())
    }

    pub(crate) fn intersects(&self, other: &Rows) -> bool {
        self.0.iter().zip(&other.0).any(|(a, b)| a & b != 0)
    }

    pub(crate) fn is_subset(&self, other: &Rows) -> bool {
        self.0.iter().zip(&other.0).all(|(a, b)| a & !b == 0)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.iter().all(|&word| word == 0)
    }

    pub(crate) fn count_common(&self, other: &Rows) -> u32 {
        self.0.iter().zip(&other.0).map(|(a, b)| (a & b).count_ones()).sum()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().enumerate().flat_map(|(index, &word)| {
            let rest = |word: &u64| Some(word & (word - 1)).filter(|&rest| rest != 0);
            std::iter::successors(Some(word).filter(|&word| word != 0), rest)
                .map(move |word| 64 * index + word.trailing_zeros() as usize)
        })
    }
}

pub(crate) struct Row {
    pub logical_type: Box<[u8]>,
    pub examples: u32,
    pub failures: u32,
    /// How many of the examples were sampled independently, which estimates the type's probability.
    pub frequency: u32,
    pub fresh_failures: u32,
}

pub(crate) struct Sample {
    pub fragment: Fragment,
    pub rows: Vec<Row>,
    index: FxHashMap<Box<[u8]>, usize>,
    satisfying: Vec<Rows>,
    /// The types that have only commuting examples.
    pub positive: Rows,
    /// The negative and the ambiguous types.
    pub negative: Rows,
}

impl Sample {
    pub(crate) fn new(fragment: Fragment) -> Sample {
        Sample {
            satisfying: fragment.literals().map(|_| Rows::default()).collect(),
            fragment,
            rows: Vec::new(),
            index: FxHashMap::default(),
            positive: Rows::default(),
            negative: Rows::default(),
        }
    }

    pub(crate) fn find(&self, logical_type: &[u8]) -> Option<usize> {
        self.index.get(logical_type).copied()
    }

    /// Adds a type that [`Sample::find`] does not know, as positive.
    pub(crate) fn insert(&mut self, logical_type: &[u8]) -> usize {
        let row = self.rows.len();
        for (rows, predicate) in
            self.satisfying.as_chunks_mut::<2>().0.iter_mut().zip(&self.fragment.atoms)
        {
            let holds = predicate.test.evaluate(logical_type);
            rows[0].push(row, holds);
            rows[1].push(row, !holds);
        }
        self.positive.push(row, true);
        self.negative.push(row, false);
        self.index.insert(logical_type.into(), row);
        self.rows.push(Row {
            logical_type: logical_type.into(),
            examples: 0,
            failures: 0,
            frequency: 0,
            fresh_failures: 0,
        });
        row
    }

    pub(crate) fn refute(&mut self, row: usize) {
        self.positive.remove(row);
        self.negative.0[row / 64] |= 1 << (row % 64);
    }

    pub(crate) fn satisfying(&self, literal: Literal) -> &Rows {
        &self.satisfying[literal.0]
    }

    /// Those of `rows` that satisfy all the literals.
    pub(crate) fn filter(&self, rows: &Rows, literals: &[Literal]) -> Rows {
        let mut rows = rows.clone();
        for &literal in literals {
            rows.0.iter_mut().zip(&self.satisfying(literal).0).for_each(|(a, b)| *a &= b);
        }
        rows
    }

    /// A type that only targeted trials reached has a small positive weight.
    pub(crate) fn weight(&self, rows: &Rows) -> f32 {
        rows.iter().map(|row| 16 * u64::from(self.rows[row].frequency) + 1).sum::<u64>() as f32
    }
}
