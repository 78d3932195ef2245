//! Truncates a formula for an inlay hint or a table row.

/// The conjunction in at most `limit` characters. It is cut between conjuncts where it can be.
pub(crate) fn truncate_conjunction(conjuncts: &[String], limit: usize) -> String {
    const REST: &str = " && …";
    let mut text = String::new();
    for (position, conjunct) in conjuncts.iter().enumerate() {
        let longer = if position == 0 { conjunct.clone() } else { format!("{text} && {conjunct}") };
        let reserved = if position + 1 < conjuncts.len() { REST.chars().count() } else { 0 };
        match (longer.chars().count() + reserved > limit, position) {
            (false, _) => text = longer,
            (true, 0) => {
                return longer.chars().take(limit.saturating_sub(1)).chain(['…']).collect();
            }
            (true, _) => return text + REST,
        }
    }
    text
}
