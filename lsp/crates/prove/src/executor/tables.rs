//! Lists, maps and sets, without a theory of arrays.
//!
//! A table is a size and a history of writes over unknown contents. Only the unknown cells that
//! are read get variables, and two reads are equal where their keys are. The reads of an unknown
//! map bound its size and its sums from below.

use std::rc::Rc;

use logic::{Number, Sort, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use super::integers::Int;
use super::key_iteration::CellDefinition;
use super::value::{Shared, Value, report_shape_mismatch};
use super::{SymbolicExecutor, Variables};
use crate::layout::{Layout, TableLayout};
use crate::types::USIZE;
use crate::{Result, TranslationError};

/// In exact mode, larger allocations are excluded, so that a run fits the driver's memory.
const MAX_REPLAYED_ALLOCATION: u32 = 1 << 16;

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Table {
    pub layout: Rc<TableLayout>,
    /// For each summand of a map's values, its exact sum if that is known.
    pub sums: Vec<Option<Term>>,
    pub(super) size: Int,
    /// A map's cell is an `Option`. A list's cell is the item, and is arbitrary past the end.
    cells: Shared<Cells>,
    /// Set while a loop is tested for independent iterations, where only one cell may be accessed.
    /// It identifies the table among those of the loop.
    pub(super) isolation_id: Option<usize>,
}

enum Cells {
    /// An index into the trace's unknown tables.
    Unknown(usize),
    All(Value),
    /// A read is an error.
    Inaccessible,
    Written {
        before: Shared<Cells>,
        key: Value,
        cell: Value,
    },
    /// From `start` on, each cell has the value of the cell `offset` further.
    Shifted {
        before: Shared<Cells>,
        start: Int,
        offset: Int,
    },
    Merged(Term, Shared<Cells>, Shared<Cells>),
}

/// What has been read from a table with unknown contents.
#[derive(Clone)]
pub(crate) struct UnknownTable {
    pub name: String,
    /// Keys with their cells.
    pub reads: Vec<(Value, Value)>,
    pub(super) table: Table,
    /// For the result of a loop over keys, how to compute a cell.
    pub(super) definition: Option<CellDefinition>,
    /// The number of distinct keys that were found present, and then the sum of each summand
    /// over their values.
    found_totals: Vec<Term>,
}

impl From<Table> for Value {
    fn from(table: Table) -> Value {
        Value::Table(Rc::new(table))
    }
}

pub(super) fn report_dependent_iterations() -> TranslationError {
    TranslationError::new("a loop over a map or set in which one iteration can affect another")
}

impl Table {
    pub(crate) fn get_size(&self) -> Result<&Int> {
        self.isolation_id.map_or(Ok(&self.size), |_| Err(report_dependent_iterations()))
    }

    /// Returns this list with `item` in every cell.
    pub(super) fn fill(&self, item: Value) -> Table {
        Table { cells: Cells::All(item).into(), ..self.clone() }
    }

    pub(super) fn shift(&self, start: &Int, offset: &Int) -> Table {
        let cells = Cells::Shifted {
            before: self.cells.clone(),
            start: start.clone(),
            offset: offset.clone(),
        };
        Table { cells: cells.into(), ..self.clone() }
    }

    /// Returns this map with `cell` at `key` and with no other accessible cell.
    pub(super) fn isolate(&self, isolation_id: usize, key: &Value, cell: Value) -> Table {
        let cells = Cells::Written { before: Cells::Inaccessible.into(), key: key.clone(), cell };
        Table { cells: cells.into(), isolation_id: Some(isolation_id), ..self.clone() }
    }

    /// Returns every key that can be present in this map, or `None` if its contents are unknown.
    pub(super) fn list_written_keys(&self) -> Option<Vec<Value>> {
        let (mut pending, mut visited, mut keys) =
            (vec![&self.cells], FxHashSet::default(), Vec::new());
        while let Some(cells) = pending.pop() {
            match &*cells.0 {
                _ if !visited.insert(Rc::as_ptr(&cells.0)) => {}
                Cells::All(_) => {}
                Cells::Written { before, key, .. } => {
                    keys.extend((!keys.contains(key)).then(|| key.clone()));
                    pending.push(before);
                }
                Cells::Merged(_, then, otherwise) => pending.extend([then, otherwise]),
                _ => return None,
            }
        }
        Some(keys)
    }
}

/// No collection is larger.
fn get_max_size() -> Number {
    (isize::MAX as u64).into()
}

fn count_sums(layout: &TableLayout) -> usize {
    if layout.is_list { 0 } else { layout.value.list_summands().len() }
}

impl SymbolicExecutor<'_> {
    /// `table` must come directly from [`Self::create_unknown_table`].
    pub(crate) fn get_unknown_table(&self, table: &Table) -> &UnknownTable {
        let Cells::Unknown(index) = *table.cells.0 else { unreachable!("the table has no writes") };
        &self.trace.unknown_tables[index]
    }

    pub(super) fn create_unknown_table(
        &mut self,
        layout: &Rc<TableLayout>,
        name: &str,
        variables: &mut Variables,
    ) -> Table {
        let size = match layout.length {
            Some(length) => self.create_constant(length.into(), USIZE),
            None => {
                let term = *variables
                    .terms
                    .push_mut(self.create_variable(&format!("{name}.len"), Sort::Int));
                let is_size = self.is_within(term, &Number::ZERO, &get_max_size());
                self.trace.facts.push(is_size);
                Int { term, sort: USIZE, min: Number::ZERO, max: get_max_size(), bits: None }
            }
        };
        let mut sums = vec![None; count_sums(layout)];
        for &field in &layout.summed_fields {
            sums[field] = Some(
                *variables.terms.push_mut(self.create_variable(&format!("{name}.sum"), Sort::Int)),
            );
        }
        let found_totals = vec![self.terms.int(0); 1 + sums.len()];
        let cells = Cells::Unknown(self.trace.unknown_tables.len()).into();
        let table = Table { layout: layout.clone(), size, sums, cells, isolation_id: None };
        self.assume_totals(&table, &found_totals);
        let unknown = UnknownTable {
            name: name.into(),
            reads: Vec::new(),
            table: table.clone(),
            definition: None,
            found_totals,
        };
        self.trace.unknown_tables.push(unknown);
        table
    }

    /// An array gets its length, and arbitrary constants as items.
    pub(super) fn create_empty_table(&mut self, layout: &Rc<TableLayout>) -> Table {
        let cell = if layout.is_list {
            self.create_filler(&layout.value)
        } else {
            Value::variant(0, 2, Value::unit())
        };
        Table {
            layout: layout.clone(),
            size: self.create_constant(layout.length.unwrap_or(0).into(), USIZE),
            sums: vec![Some(self.terms.int(0)); count_sums(layout)],
            cells: Cells::All(cell).into(),
            isolation_id: None,
        }
    }

    pub(super) fn merge_tables(&mut self, condition: Term, a: &Table, b: &Table) -> Table {
        let merged = Cells::Merged(condition, a.cells.clone(), b.cells.clone());
        let sums = a
            .sums
            .iter()
            .zip(&b.sums)
            .map(|(a, b)| a.zip(*b).map(|(a, b)| self.terms.ite(condition, a, b)))
            .collect();
        Table {
            layout: if a.layout.length.is_some() { b.layout.clone() } else { a.layout.clone() },
            size: self.merge_ints(condition, &a.size, &b.size),
            sums,
            cells: if a.cells == b.cells { a.cells.clone() } else { merged.into() },
            isolation_id: if a.isolation_id == b.isolation_id {
                a.isolation_id
            } else {
                Some(usize::MAX)
            },
        }
    }

    /// Returns the value at `key` as an `Option`, for lists too.
    pub(crate) fn lookup(&mut self, table: &Table, key: &Value) -> Result<Value> {
        let cell = self.read_cell(table, key)?;
        if !table.layout.is_list {
            return Ok(cell);
        }
        let (index, zero) = (key.as_int()?.term, self.terms.int(0));
        let (is_natural, is_past_end) =
            (self.less_or_equal(zero, index), self.less_or_equal(table.size.term, index));
        let is_inside = self.terms.ite(is_past_end, Term::FALSE, is_natural);
        Ok(Value::option(self.terms.not(is_inside), is_inside, cell))
    }

    pub(crate) fn read_cell(&mut self, table: &Table, key: &Value) -> Result<Value> {
        self.read_history(&table.cells, key, &mut FxHashMap::default())
    }

    /// `cache` has the reads made so far, by history and index, because histories share prefixes.
    fn read_history(
        &mut self,
        cells: &Shared<Cells>,
        key: &Value,
        cache: &mut FxHashMap<(usize, Option<Term>), Value>,
    ) -> Result<Value> {
        let cache_key = (Rc::as_ptr(&cells.0).addr(), key.as_int().ok().map(|index| index.term));
        if let Some(cell) = cache.get(&cache_key) {
            return Ok(cell.clone());
        }
        self.count_step()?;
        let cell = logic::deep(|| match &*cells.0 {
            Cells::Unknown(index) => self.read_unknown_cell(*index, key),
            Cells::All(cell) => Ok(cell.clone()),
            Cells::Inaccessible => Err(report_dependent_iterations()),
            Cells::Written { before, key: written_key, cell } => {
                match self.equal_keys(key, written_key)? {
                    Term::TRUE => Ok(cell.clone()),
                    is_same => {
                        let earlier = self.read_history(before, key, cache)?;
                        self.merge(is_same, cell, &earlier)
                    }
                }
            }
            Cells::Shifted { before, start, offset } => {
                let index = key.as_int()?;
                let is_moved = if start.max.is_zero() {
                    Term::TRUE
                } else {
                    self.less_or_equal(start.term, index.term)
                };
                let moved = self.add(index, offset);
                let source = self.merge_ints(is_moved, &moved, index);
                self.read_history(before, &source.into(), cache)
            }
            Cells::Merged(condition, a, b) => {
                let (a, b) = (self.read_history(a, key, cache)?, self.read_history(b, key, cache)?);
                self.merge(*condition, &a, &b)
            }
        })?;
        cache.insert(cache_key, cell.clone());
        Ok(cell)
    }

    fn read_unknown_cell(&mut self, index: usize, key: &Value) -> Result<Value> {
        let UnknownTable { name, reads, table, definition, mut found_totals } =
            self.trace.unknown_tables[index].clone();
        let mut aliases = Vec::new();
        for (earlier_key, cell) in &reads {
            match self.equal_keys(key, earlier_key)? {
                Term::TRUE => return Ok(cell.clone()),
                is_same => aliases.push((is_same, cell)),
            }
        }
        let (name, value_layout) = (format!("{name}.cell"), table.layout.value.clone());
        let mut cell = match definition {
            Some(definition) => self.compute_defined_cell(&definition, key)?,
            None if table.layout.is_list => {
                self.create_symbolic(&value_layout, &name, &mut Variables::typed())
            }
            None => {
                self.create_symbolic(&Layout::option(value_layout), &name, &mut Variables::typed())
            }
        };
        if !table.layout.is_list {
            let is_repeated = self.terms.or(aliases.iter().map(|alias| alias.0));
            let is_new = self.terms.not(is_repeated);
            for (total, weight) in
                found_totals.iter_mut().zip(self.list_weights(&table, &cell, is_new))
            {
                *total = self.add_scaled(*total, 1, weight);
            }
            self.assume_totals(&table, &found_totals);
            self.trace.unknown_tables[index].found_totals = found_totals;
        }
        for (is_same, earlier) in aliases {
            cell = self.merge(is_same, earlier, &cell)?;
        }
        self.trace.unknown_tables[index].reads.push((key.clone(), cell.clone()));
        Ok(cell)
    }

    /// Returns what `cell` adds to the size of `map` and to each sum, where `condition` holds.
    fn list_weights(&mut self, map: &Table, cell: &Value, condition: Term) -> Vec<Term> {
        let (zero, (is_some, payload)) = (self.terms.int(0), cell.get_variant(1));
        let (is_counted, mut weights) =
            (self.terms.and([condition, is_some]), vec![Some(self.terms.int(1))]);
        self.collect_summands(payload.get_field(0), &map.layout.value, &mut weights);
        weights
            .into_iter()
            .map(|weight| self.terms.ite(is_counted, weight.unwrap_or(zero), zero))
            .collect()
    }

    /// Appends the terms of the summands that [`Layout::list_summands`] lists.
    fn collect_summands(&mut self, value: &Value, layout: &Layout, terms: &mut Vec<Option<Term>>) {
        let (zero, one) = (self.terms.int(0), self.terms.int(1));
        match layout {
            Layout::Int(_) => terms.push(value.as_int().ok().map(|int| int.term)),
            Layout::Bool => {
                terms.push(value.as_bool().ok().map(|flag| self.terms.ite(flag, one, zero)))
            }
            Layout::Variants(variants) => {
                terms.extend(
                    (0..variants.len())
                        .map(|index| Some(self.terms.ite(value.get_variant(index).0, one, zero))),
                );
            }
            Layout::Record(fields) => {
                for (index, (_, field)) in fields.iter().enumerate() {
                    self.collect_summands(value.get_field(index), field, terms);
                }
            }
            _ => {}
        }
    }

    /// Relates the cells that were found in an unknown `map` to its size and its sums.
    fn assume_totals(&mut self, map: &Table, found_totals: &[Term]) {
        let fits = self.less_or_equal(found_totals[0], map.size.term);
        self.trace.facts.push(fits);
        for &field in &map.layout.summed_fields {
            let (Some(sum), found_sum) = (map.sums[field], found_totals[1 + field]) else {
                continue;
            };
            let (is_complete, is_whole_sum) = (
                self.equal_numbers(found_totals[0], map.size.term),
                self.equal_numbers(found_sum, sum),
            );
            self.assume_if(is_complete, is_whole_sum);
            if map.layout.value.list_summands()[field].is_unsigned() {
                let is_partial_sum = self.less_or_equal(found_sum, sum);
                self.trace.facts.push(is_partial_sum);
            }
            if map.layout.value.list_summands()[field].sort.is_none() {
                let (unread_sum, unread_count) = (
                    self.add_scaled(sum, -1, found_sum),
                    self.add_scaled(map.size.term, -1, found_totals[0]),
                );
                let is_count = self.less_or_equal(unread_sum, unread_count);
                self.trace.facts.push(is_count);
            }
        }
    }

    pub(super) fn write_cell(&mut self, table: &Table, key: &Value, cell: Value) -> Result<Table> {
        let mut written = table.clone();
        if !table.layout.is_list {
            let old = self.read_cell(table, key)?;
            let [old, new] = [&old, &cell].map(|cell| self.list_weights(table, cell, Term::TRUE));
            let changes = Vec::from_iter(
                new.into_iter().zip(old).map(|(new, old)| self.add_scaled(new, -1, old)),
            );
            if self.terms.as_number(changes[0]).is_none_or(|change| !change.is_zero()) {
                let term = self.add_scaled(table.size.term, 1, changes[0]);
                let size = Int {
                    term,
                    min: Number::ZERO,
                    max: &table.size.max + &Number::ONE,
                    ..table.size.clone()
                };
                written = self.resize_table(table, &size);
            }
            for (sum, change) in written.sums.iter_mut().zip(&changes[1..]) {
                *sum = sum.map(|sum| self.add_scaled(sum, 1, *change));
            }
        }
        written.cells =
            Cells::Written { before: table.cells.clone(), key: key.clone(), cell }.into();
        Ok(written)
    }

    /// Changes only the size, and excludes the runs in which it exceeds the address space.
    pub(super) fn resize_table(&mut self, table: &Table, size: &Int) -> Table {
        self.limit_size(size, &get_max_size());
        Table {
            size: Int { bits: None, ..size.within(&Number::ZERO, &get_max_size()) },
            ..table.clone()
        }
    }

    pub(super) fn limit_allocation(&mut self, size: &Int) {
        self.limit_size(
            size,
            &if self.is_exact { MAX_REPLAYED_ALLOCATION.into() } else { get_max_size() },
        );
    }

    fn limit_size(&mut self, size: &Int, limit: &Number) {
        if size.max > *limit {
            let limit = self.terms.int(limit.clone());
            let fits = self.less_or_equal(size.term, limit);
            self.exclude_unless(fits);
        }
    }

    /// Compares the tables at one fresh key, and lists also by their lengths.
    pub(super) fn equal_tables(&mut self, a: &Table, b: &Table) -> Result<Term> {
        let has_same_size = self.equal_numbers(a.get_size()?.term, b.get_size()?.term);
        if a.layout.is_list != b.layout.is_list {
            return Err(report_shape_mismatch());
        } else if a.cells == b.cells {
            return Ok(has_same_size);
        }
        let probe = self.create_symbolic(&a.layout.key, "probe", &mut Variables::untyped());
        let cells = [self.lookup(a, &probe)?, self.lookup(b, &probe)?];
        let has_same_cell = self.equal(&cells[0], &cells[1])?;
        Ok(if a.layout.is_list {
            self.terms.and([has_same_size, has_same_cell])
        } else {
            has_same_cell
        })
    }
}
