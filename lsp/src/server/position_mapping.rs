//! Maps byte offsets between an earlier version of a text and the current one.

use std::ops::Range;
use std::sync::Arc;

/// The replacement of the bytes in `range` with `inserted` bytes.
#[derive(Debug)]
pub(super) struct Edit {
    pub range: Range<usize>,
    pub inserted: usize,
}

/// The sorted ranges in which an earlier text and the current one differ. Adjacent edits are
/// merged, so continuous typing uses constant memory.
#[derive(Clone, Default)]
pub(super) struct PositionMapping(Vec<Change>);

#[derive(Clone)]
struct Change {
    old: Range<usize>,
    new: Range<usize>,
}

impl PositionMapping {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn add(&mut self, Edit { range, inserted }: &Edit) {
        let first = self.0.partition_point(|change| change.new.end < range.start);
        let last = self.0.partition_point(|change| change.new.start <= range.end);
        let overlapping = &self.0[first..last];
        let start =
            overlapping.first().map_or(range.start, |change| change.new.start.min(range.start));
        let end = overlapping.last().map_or(range.end, |change| change.new.end.max(range.end));
        let to_old = |offset: usize, before: &[Change]| {
            before.last().map_or(offset, |change| offset - change.new.end + change.old.end)
        };
        let old = to_old(start, &self.0[..first])..to_old(end, &self.0[..last]);

        let shift = |offset: usize| offset + inserted - range.len();
        for later in &mut self.0[last..] {
            later.new = shift(later.new.start)..shift(later.new.end);
        }
        self.0.splice(first..last, [Change { old, new: start..shift(end) }]);
    }

    /// Maps the range `old` to the current text. An insertion at its start is excluded, and one at
    /// its end is included. Returns `None` if the whole range was deleted.
    pub(super) fn map_to_current(&self, old: &Range<usize>) -> Option<Range<usize>> {
        let map_offset = |offset: usize, inside: fn(&Range<usize>) -> usize| {
            let preceding_count = self.0.partition_point(|change| change.old.end <= offset);
            match (self.0[..preceding_count].last(), self.0.get(preceding_count)) {
                (_, Some(next)) if next.old.start < offset => inside(&next.new),
                (Some(change), _) => offset - change.old.end + change.new.end,
                (None, _) => offset,
            }
        };
        let new = map_offset(old.start, |new| new.start)..map_offset(old.end, |new| new.end);
        (old.is_empty() || !new.is_empty()).then_some(new)
    }

    /// Maps the end of `old` to the current text, excluding an insertion at its end. Returns `None`
    /// if the whole range was replaced.
    pub(super) fn map_end_to_current(&self, old: &Range<usize>) -> Option<usize> {
        match self.0[..self.0.partition_point(|change| change.old.start < old.end)].last() {
            Some(change) if change.old.start <= old.start && old.end <= change.old.end => None,
            Some(change) => Some(change.new.end + old.end.saturating_sub(change.old.end)),
            None => Some(old.end),
        }
    }

    /// Whether an edit overlaps or is adjacent to the range `old`.
    pub(super) fn intersects_edit(&self, old: &Range<usize>) -> bool {
        let preceding_count = self.0.partition_point(|change| change.old.end < old.start);
        self.0.get(preceding_count).is_some_and(|change| change.old.start <= old.end)
    }

    /// Maps the current `offset` to the original text. Inserted text maps to the start of the range
    /// that it replaced.
    pub(super) fn map_to_original(&self, offset: usize) -> usize {
        match self.0[..self.0.partition_point(|change| change.new.start <= offset)].last() {
            Some(change) if offset < change.new.end => change.old.start,
            Some(change) => offset - change.new.end + change.old.end,
            None => offset,
        }
    }
}

/// A value with offsets into an earlier text, and the mapping from that text to the current one.
#[derive(Default)]
pub(super) struct WithPositionMapping<T> {
    pub value: Arc<T>,
    pub position_mapping: PositionMapping,
}

impl<T> WithPositionMapping<T> {
    pub(super) fn new(value: T, position_mapping: PositionMapping) -> Self {
        WithPositionMapping { value: Arc::new(value), position_mapping }
    }
}

impl<T> Clone for WithPositionMapping<T> {
    fn clone(&self) -> Self {
        WithPositionMapping {
            value: self.value.clone(),
            position_mapping: self.position_mapping.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The text is modelled as the original offset of each byte, with `None` for inserted bytes.
    #[test]
    fn retained_bytes_are_mapped_through_random_edits() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let mut text: Vec<Option<usize>> = (0..60).map(Some).collect();
            let mut position_mapping = PositionMapping::default();
            for _ in 0..12 {
                let start = random.usize(..=text.len());
                let range = start..text.len().min(start + random.usize(..4));
                let inserted = random.usize(..4);
                text.splice(range.clone(), vec![None; inserted]);
                position_mapping.add(&Edit { range, inserted });
                for (new, old) in text.iter().enumerate() {
                    let Some(old) = *old else { continue };
                    assert_eq!(position_mapping.map_to_original(new), old);
                    assert_eq!(
                        position_mapping.map_to_current(&(old..old + 1)).unwrap().start,
                        new
                    );
                }
            }
        }
    }

    #[test]
    fn deleted_range_maps_to_none_and_adjacent_edits_merge() {
        let mut position_mapping = PositionMapping::default();
        position_mapping.add(&Edit { range: 10..20, inserted: 0 });
        assert_eq!(position_mapping.map_to_current(&(12..15)), None);
        assert_eq!(position_mapping.map_to_current(&(5..25)), Some(5..15));
        for offset in 10..100 {
            position_mapping.add(&Edit { range: offset..offset, inserted: 1 });
        }
        assert_eq!(position_mapping.0.len(), 1);
    }
}
