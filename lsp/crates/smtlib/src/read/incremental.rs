//! Reads a script one command at a time, for input that arrives interactively.

use super::Result;
use super::commands::Reader;
use super::script::Script;
use crate::syntax::Node;

/// A reader with SMT-LIB's `continued-execution` semantics: a rejected command is left out of the
/// script, and later commands are still read.
#[derive(Default)]
pub struct IncrementalReader(Reader);

impl IncrementalReader {
    /// Appends `command` to the script and returns its index in [`Script::commands`].
    pub fn read_command(&mut self, command: Node) -> Result<usize> {
        let reader = &mut self.0;
        let (command_index, check_count) =
            (reader.script.commands.len(), reader.script.checks.len());
        let outcome = reader.command(command);
        reader.broken.clear();
        let Some(error) = reader.script.errors.pop().or(outcome.err()) else {
            return Ok(command_index);
        };
        reader.script.commands.truncate(command_index);
        reader.script.checks.truncate(check_count);
        Err(error)
    }

    pub fn script(&mut self) -> &mut Script {
        &mut self.0.script
    }
}
