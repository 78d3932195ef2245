//! The crate's MIR, in which rustc has resolved names, types, macros and evaluation order.

use crate::Error;
use crate::compiler::Invocation;
use crate::source::{Crate, Profile};

impl Crate {
    /// Returns the text of the crate's MIR in `profile`. Each of `additions` is a module's path and
    /// Rust items to add to that module, if the profile has it.
    /// `extra_flags` are passed to rustc, and may be unstable.
    pub fn emit_mir(
        &self,
        profile: Profile,
        additions: &[(Vec<String>, String)],
        extra_flags: &[&str],
    ) -> Result<String, Error> {
        let krate = self.in_profile(profile)?;
        let (compilation, root) = (&krate.compilation, &self.target.root);
        let additions = additions
            .iter()
            .filter_map(|(path, items)| Some((krate.find_module(path)?, items.clone())));
        let texts = krate.add_to_modules(&additions.collect::<Vec<_>>());
        let (overlay_root, _lock) = compilation.write_overlay(&texts)?;
        let mut command = compilation.invocation.create_command(&overlay_root);
        // Unlike `--emit=mir`, this stops before code generation.
        command.args(["--crate-type=lib", "-Zunpretty=mir"]).args(extra_flags);
        match Invocation::run(&mut command, root)? {
            Ok(text) => Ok(String::from_utf8_lossy_owned(text)),
            Err(errors) => Err(compilation.describe_errors(&errors)),
        }
    }
}
