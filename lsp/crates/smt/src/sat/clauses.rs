//! Clauses of three or more literals, side by side in one vector.

use super::Lit;

/// Where a clause starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct ClauseRef(u32);

impl ClauseRef {
    pub(super) const BINARY: ClauseRef = ClauseRef(u32::MAX);
}

/// Before its literals a clause has these words.
const LENGTH: usize = 0;
/// Zero for a clause that was not learned.
const GLUE: usize = 1;
const LAST_USE: usize = 2;
const HEADER: usize = 3;

/// What a clause gains over others, in conflicts since its last use, for each level less.
const GLUE_WEIGHT: i64 = 200;

#[derive(Default)]
pub(super) struct Clauses {
    words: Vec<Lit>,
    learned: usize,
    compactions: usize,
    /// How many clauses were ever learned.
    clock: u32,
}

impl Clauses {
    pub(super) fn add(&mut self, lits: &[Lit], glue: Option<u32>) -> ClauseRef {
        let start = u32::try_from(self.words.len()).expect("fewer than 2^32 literals");
        if glue.is_some() {
            self.learned += 1;
            self.clock += 1;
        }
        let glue = glue.map_or(0, |glue| glue.max(1));
        self.words.extend([lits.len() as u32, glue, self.clock].map(Lit));
        self.words.extend_from_slice(lits);
        ClauseRef(start)
    }

    #[inline]
    fn header(&self, clause: ClauseRef, field: usize) -> usize {
        self.words[clause.0 as usize + field].index()
    }

    #[inline]
    pub(super) fn lits(&self, clause: ClauseRef) -> &[Lit] {
        &self.words[clause.0 as usize + HEADER..][..self.header(clause, LENGTH)]
    }

    #[inline]
    pub(super) fn lits_mut(&mut self, clause: ClauseRef) -> &mut [Lit] {
        let length = self.header(clause, LENGTH);
        &mut self.words[clause.0 as usize + HEADER..][..length]
    }

    pub(super) fn touch(&mut self, clause: ClauseRef) {
        self.words[clause.0 as usize + LAST_USE] = Lit(self.clock);
    }

    pub(super) fn needs_reduction(&self) -> bool {
        self.learned > 1500 + 200 * self.compactions
    }

    fn all(&self) -> impl Iterator<Item = ClauseRef> + '_ {
        let clause_at =
            |start: usize| (start < self.words.len()).then_some(ClauseRef(start as u32));
        std::iter::successors(clause_at(0), move |&c| {
            clause_at(c.0 as usize + HEADER + self.header(c, LENGTH))
        })
    }

    /// `None` for a clause that must stay.
    fn get_score(&self, clause: ClauseRef) -> Option<i64> {
        let glue = self.header(clause, GLUE) as i64;
        (glue > 0).then(|| self.header(clause, LAST_USE) as i64 - GLUE_WEIGHT * glue)
    }

    /// Removes the clauses with a true literal and the worse half of the learned ones, and
    /// returns the new offsets of the rest.
    pub(super) fn compact(&mut self, is_true: impl Fn(Lit) -> bool) -> Vec<ClauseRef> {
        let mut scores: Vec<i64> = self.all().filter_map(|clause| self.get_score(clause)).collect();
        scores.sort_unstable();
        let median = scores.get(scores.len() / 2).copied();
        let (mut words, mut learned) = (Vec::with_capacity(self.words.len()), 0);
        for clause in self.all() {
            let (lits, score) = (self.lits(clause), self.get_score(clause));
            if (score.is_none() || score > median) && !lits.iter().any(|&lit| is_true(lit)) {
                words.extend_from_slice(&self.words[clause.0 as usize..][..HEADER + lits.len()]);
                learned += usize::from(score.is_some());
            }
        }
        (self.words, self.learned) = (words, learned);
        self.compactions += 1;
        self.all().collect()
    }
}
