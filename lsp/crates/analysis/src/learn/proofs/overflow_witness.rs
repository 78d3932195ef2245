//! Turns a counterexample in the test profile into a witness.

use commute::{Case, Difference, Error, Experiment, Outcome, Reply, Script, Witness};

use super::upgrade::Upgrade;
use crate::learn::describe;
use crate::learn::overflow::TEST_ONLY_COMMENT;

/// The number of set-up calls up to which a witness is written.
const MAX_CALL_COUNT: usize = 64;

impl Upgrade<'_> {
    /// Returns the witness of the shortest of `cases` in which the two calls themselves show a difference.
    pub(super) fn format_overflow_witness(
        &mut self,
        cases: &[Case],
    ) -> Result<Option<String>, Error> {
        let Some(driver) = &mut self.test_driver else { return Ok(None) };
        let mut cases = Vec::from_iter(cases.iter().filter(|case| case.length() <= MAX_CALL_COUNT));
        cases.sort_by_key(|case| case.length());
        for case in cases {
            let (mut state, [first, second]) = (case.state.clone(), &case.calls);
            state
                .calls
                .splice(..0, case.state.calls.iter().take(1).cycle().take(case.repeats).cloned());
            let sides = [[first, second], [second, first]]
                .map(|calls| state.calls.iter().chain(calls).cloned().collect());
            let experiment = Experiment::compare(
                Script { constructor: state.constructor.clone(), calls: Vec::new() },
                sides,
            );
            let Some(Outcome::Completed { sides: replies, .. }) =
                driver.run(&[experiment], self.profile.run_options())?.pop()
            else {
                continue;
            };
            let [forward, backward] =
                replies.each_ref().map(|replies| &replies[state.calls.len()..]);
            let difference =
                match [forward, backward].map(|replies| replies.contains(&Reply::Panicked)) {
                    [true, true] => None,
                    [false, false] => (0..2)
                        .find(|&call| forward[call] != backward[1 - call])
                        .map(Difference::Result),
                    [_, backward_panics] => Some(Difference::Panic(backward_panics.into())),
                };
            if let Some(difference) = difference {
                let witness = Witness {
                    state,
                    repeated_setup_calls: None,
                    calls: case.calls.clone(),
                    continuation: Vec::new(),
                    difference,
                    replies,
                };
                return Ok(Some(format!(
                    "{TEST_ONLY_COMMENT}\n{}",
                    describe::format_witness(self.subject, &witness)
                )));
            }
        }
        Ok(None)
    }
}
