//! rustc's list of the files and environment variables that a compilation read.

use std::path::PathBuf;

#[derive(Debug, Default, PartialEq)]
pub(super) struct DepInfo {
    /// As rustc opened them: relative to its working directory, and not normalized.
    pub paths: Vec<PathBuf>,
    pub variables: Vec<String>,
}

impl DepInfo {
    /// Each file has a Makefile rule of its own, without prerequisites.
    pub(super) fn parse(text: &str) -> DepInfo {
        let mut info = DepInfo::default();
        for line in text.lines() {
            if let Some(assignment) = line.strip_prefix("# env-dep:") {
                info.variables.extend(assignment.split('=').next().map(String::from));
            } else if let Some(path) = line.strip_suffix(':') {
                info.paths.push(path.replace("\\ ", " ").into());
            }
        }
        info
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_with_spaces_and_unset_variables_are_listed() {
        let text = "o.d: a.rs b\\ c.rs\n\na.rs:\nb\\ c.rs:\n\n# env-dep:UNSET\n# env-dep:SET=a:\n";
        let expected = DepInfo {
            paths: vec!["a.rs".into(), "b c.rs".into()],
            variables: vec!["UNSET".into(), "SET".into()],
        };
        assert_eq!(DepInfo::parse(text), expected);
    }
}
