//! A tree-sitter grammar for SMT-LIB 2.6, with Z3's commands for Horn clauses.
//!
//! `src/` is generated from `grammar.js` by `tree-sitter generate --js-runtime native`.

use tree_sitter_language::LanguageFn;

unsafe extern "C" {
    fn tree_sitter_smtlib() -> *const ();
}

// SAFETY: the function is the one that tree-sitter generated for this grammar.
pub const LANGUAGE: LanguageFn = unsafe { LanguageFn::from_raw(tree_sitter_smtlib) };

pub const HIGHLIGHTS_QUERY: &str = include_str!("../../queries/highlights.scm");

#[cfg(test)]
mod tests {
    use tree_sitter::{Parser, Query};

    #[test]
    fn the_highlights_fit_the_grammar() {
        Query::new(&super::LANGUAGE.into(), super::HIGHLIGHTS_QUERY).unwrap();
    }

    /// What `tree-sitter test` does, without the need for that tool.
    #[test]
    fn the_corpus_parses_as_recorded() {
        let mut parser = Parser::new();
        parser.set_language(&super::LANGUAGE.into()).unwrap();
        let corpus = [
            include_str!("../../test/corpus/commands.txt"),
            include_str!("../../test/corpus/terms.txt"),
        ]
        .concat();
        let parts: Vec<&str> = corpus.split("====================\n").skip(1).collect();
        assert!(parts.len() >= 20);
        let shape = |tree: &str| {
            Vec::from_iter(tree.split_whitespace().filter(|word| !word.ends_with(':'))).join(" ")
        };
        for case in parts.chunks(2) {
            let (title, (text, expected)) = (case[0], case[1].split_once("\n---").unwrap());
            let tree = parser.parse(text, None).unwrap();
            assert_eq!(tree.root_node().has_error(), title.contains(":error"), "{title}");
            if !title.contains(":error") {
                assert_eq!(shape(&tree.root_node().to_sexp()), shape(expected), "{title}");
            }
        }
    }
}
