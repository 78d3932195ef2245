//! Sparse equations that give each basic variable in terms of the others.

use logic::{Linear, Number};

use super::Var;

#[derive(Default)]
pub(super) struct Tableau {
    /// By variable; `None` unless it is basic.
    rows: Vec<Option<Linear<Var>>>,
    /// By variable: the basic variables whose rows contain it.
    columns: Vec<Vec<Var>>,
    spare: Vec<(Var, Number)>,
    pub(super) tick_count: u64,
}

fn unlink(column: &mut Vec<Var>, basic: Var) {
    let position = column.iter().rposition(|&other| other == basic).expect("columns match rows");
    column.swap_remove(position);
}

impl Tableau {
    pub(super) fn grow(&mut self) {
        self.rows.push(None);
        self.columns.push(Vec::new());
    }

    #[inline]
    pub(super) fn row(&self, var: Var) -> Option<&Linear<Var>> {
        self.rows[var.index()].as_ref()
    }

    #[inline]
    pub(super) fn column(&self, var: Var) -> &[Var] {
        &self.columns[var.index()]
    }

    #[inline]
    pub(super) fn coefficient(&self, basic: Var, var: Var) -> &Number {
        self.row(basic).and_then(|row| row.coefficient(var)).expect("columns match rows")
    }

    /// Makes `basic`, which no row contains, equal to `sum`.
    pub(super) fn insert(&mut self, basic: Var, sum: &Linear<Var>) {
        let mut row = sum.clone();
        for (var, coefficient) in sum.monomials() {
            if let Some(expansion) = &self.rows[var.index()] {
                row.remove(*var);
                row.add_scaled_watched(coefficient, expansion, &mut self.spare, |_, _| {});
                self.tick_count += row.monomials().len() as u64;
            }
        }
        self.link(basic, row);
    }

    fn link(&mut self, basic: Var, row: Linear<Var>) {
        row.leaves().for_each(|var| self.columns[var.index()].push(basic));
        self.tick_count += 4 + row.monomials().len() as u64;
        self.rows[basic.index()] = Some(row);
    }

    pub(super) fn remove(&mut self, basic: Var) -> Linear<Var> {
        let row = self.rows[basic.index()].take().expect("a basic variable");
        row.leaves().for_each(|var| unlink(&mut self.columns[var.index()], basic));
        self.tick_count += 4 + row.monomials().len() as u64;
        row
    }

    /// Solves the row of `leaving` for `entering`, and eliminates that from all other rows.
    /// In the rows, `replacement` takes the place of `leaving`: itself, or its value if that is final.
    pub(super) fn pivot(&mut self, leaving: Var, replacement: &Linear<Var>, entering: Var) {
        let mut row = self.remove(leaving);
        let coefficient = row.remove(entering).expect("the row has the entering variable");
        row.add_scaled_watched(&Number::MINUS_ONE, replacement, &mut self.spare, |_, _| {});
        let row = row.scaled(&(&Number::MINUS_ONE / &coefficient));
        // A big number costs many times what a word does, and they must not outrun the budget.
        let weight: usize = row.monomials().iter().map(|m| 16 * m.1.words() - 15).sum();
        while let Some(basic) = self.columns[entering.index()].pop() {
            let other = self.rows[basic.index()].as_mut().expect("columns match rows");
            let factor = other.remove(entering).expect("columns match rows");
            other.add_scaled_watched(&factor, &row, &mut self.spare, |var, present| {
                let column = &mut self.columns[var.index()];
                if present { column.push(basic) } else { unlink(column, basic) }
            });
            self.tick_count += 3 + (other.monomials().len() + weight) as u64 / 2;
        }
        self.link(entering, row);
    }
}
