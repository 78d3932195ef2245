//! Formats a witness as Rust statements that end in an assertion.

use commute::{Call, Difference, Reply, Witness};

use super::script::{ObjectScript, ScriptWriter};
use crate::table::{Effect, Subject};

impl Subject {
    /// Returns `None` if no assertion can express the difference.
    pub fn witness(&self, witness: &Witness) -> Option<String> {
        let pair_index = witness.state.calls.len();
        let last_index = pair_index + 1 + witness.continuation.len();
        let (name, is_compared) = match witness.difference {
            Difference::Result(call) => (format!("r{}", call + 1), true),
            Difference::Continuation => {
                let has_returned = |replies: &Vec<Reply>| replies[last_index] != Reply::Panicked;
                ("seen".into(), witness.replies.iter().all(has_returned))
            }
            Difference::Panic(_) => (String::new(), false),
            Difference::Unexplained => return None,
        };
        let names = [name.clone(), format!("{name}_swapped")];
        let mut writer = ScriptWriter::new(self);
        for (order, variable) in ["s", "t"].into_iter().enumerate() {
            let pair = [&witness.calls[order], &witness.calls[1 - order]];
            let calls: Vec<&Call> =
                witness.state.calls.iter().chain(pair).chain(&witness.continuation).collect();
            let captured_index = match witness.difference {
                Difference::Result(call) => pair_index + (call + order) % 2,
                _ => last_index,
            };
            writer.build_object(&ObjectScript {
                variable,
                constructor: &witness.state.constructor,
                repeated_call: witness.repeated_setup_calls.as_ref(),
                calls: &calls,
                replies: &witness.replies[order],
                captured: is_compared.then_some((captured_index, &names[order])),
            })?;
        }
        let last_effect =
            witness.continuation.last().map(|it| self.operations[it.operation].effect);
        let [forward, backward] = names;
        match last_effect {
            _ if !is_compared => {}
            // The objects may have no `Debug`, which `assert_ne!` requires.
            Some(Effect::CompareObjects) => {
                writer.push_line(format!("assert!({forward} != {backward});"));
            }
            _ => writer.push_line(format!("assert_ne!({forward}, {backward});")),
        }
        Some(writer.finish())
    }
}
