//! The terminal's matrix: a lower triangle with one row per method, or per variant of its
//! operation enum. The columns are numbered as the rows are.

use std::collections::HashMap;

use analysis::learn::report::{Commutes, Evidence, Pair, TypeReport};

/// With more rows, the columns are not separated by spaces.
const MAX_SPACED_ROW_COUNT: usize = 40;

fn choose_symbol(pair: &Pair) -> char {
    match (pair.commutes(), pair.evidence == Evidence::Proved) {
        (Commutes::Always, false) => '+',
        (Commutes::Always, true) => '#',
        (Commutes::Conditionally, false) => '?',
        (Commutes::Conditionally, true) => '%',
        (Commutes::NotGuaranteed, _) => '-',
        (Commutes::Inconclusive, _) => '!',
    }
}

pub(super) fn render_matrix(report: &TypeReport) -> String {
    let labels = report.list_row_labels();
    let row_count = labels.len();
    let row_indices: HashMap<&String, usize> = labels.iter().zip(0..).collect();
    let mut cells = vec![vec![' '; row_count]; row_count];
    for case in report.list_cases() {
        let [first, second] = [&case.first, &case.second].map(|call| row_indices[&call.label()]);
        cells[first.max(second)][first.min(second)] = choose_symbol(case);
    }
    let label_width = labels.iter().map(|label| label.chars().count()).max().unwrap_or(0) + 4;
    let separator = if row_count > MAX_SPACED_ROW_COUNT { "" } else { " " };
    let format_row = |label: &str, cells: &mut dyn Iterator<Item = char>| {
        let cells: String = cells.map(|cell| format!("{separator}{cell}")).collect();
        format!("  {label:label_width$} {cells}").trim_end().to_string() + "\n"
    };
    let get_last_digit = |number: usize| char::from(b'0' + (number % 10) as u8);
    let mut text = String::from("\n");
    for (index, label) in labels.iter().enumerate() {
        text += &format_row(
            &format!("{:>3} {label}", index + 1),
            &mut cells[index][..=index].iter().copied(),
        );
    }
    if row_count >= 10 {
        let get_tens_digit = |number| if number < 10 { ' ' } else { get_last_digit(number / 10) };
        text += &format_row("", &mut (1..=row_count).map(get_tens_digit));
    }
    text += &format_row("", &mut (1..=row_count).map(get_last_digit));

    let is_used = |symbol: char| cells.iter().any(|row| row.contains(&symbol));
    if is_used('#') || is_used('%') {
        text += "  # always commute (proved)    % conditionally (proved)\n";
    }
    let inconclusive = if is_used('!') { "    ! inconclusive" } else { "" };
    text + &format!(
        "  + always commute (tested)    ? conditionally    - not guaranteed{inconclusive}\n"
    )
}
