//! Doc sentences that claim a law: `Replicas converge.` or `Idempotent, symmetric and associative.`

use std::fmt;

use commute::Delivery;

/// The words that may precede the adjectives of a merge's claim.
const SUBJECT_WORDS: [&str; 9] =
    ["this", "the", "it", "method", "function", "merge", "merging", "operation", "is"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClaimedLaw {
    Convergence(Delivery),
    Idempotence,
    Symmetry,
    Associativity,
}

impl fmt::Display for ClaimedLaw {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            ClaimedLaw::Convergence(Delivery::Causal) => "convergence",
            ClaimedLaw::Convergence(Delivery::Reordered) => "convergence under reordered delivery",
            ClaimedLaw::Convergence(Delivery::Duplicated) => {
                "convergence under duplicated delivery"
            }
            ClaimedLaw::Idempotence => "idempotence",
            ClaimedLaw::Symmetry => "symmetry",
            ClaimedLaw::Associativity => "associativity",
        })
    }
}

/// Returns each law that the doc `lines` claim, with the index of the line where its sentence starts.
pub(super) fn read_law_claims(lines: &[String]) -> Vec<(ClaimedLaw, usize)> {
    let (mut claims, mut words, mut first_line_index) = (Vec::new(), Vec::new(), 0);
    let mut end_sentence = |words: &mut Vec<String>, line_index: usize| {
        let sentence: Vec<&str> = words.iter().map(String::as_str).collect();
        claims.extend(parse_sentence(&sentence).into_iter().flatten().map(|law| (law, line_index)));
        words.clear();
    };
    for (line_index, line) in lines.iter().enumerate() {
        // A capital starts the next sentence, even without a full stop before it.
        if !line.starts_with(char::is_lowercase) {
            end_sentence(&mut words, first_line_index);
        }
        for word in line.trim_start_matches(['-', '*', ' ']).split_whitespace() {
            if words.is_empty() {
                first_line_index = line_index;
            }
            words.push(word.trim_matches(['.', ',', '*']).to_lowercase());
            if word.trim_end_matches('*').ends_with('.') {
                end_sentence(&mut words, first_line_index);
            }
        }
    }
    end_sentence(&mut words, first_line_index);
    claims
}

/// Returns `None` if the sentence is prose.
fn parse_sentence(words: &[&str]) -> Option<Vec<ClaimedLaw>> {
    match words.strip_prefix(&["all"]).unwrap_or(words) {
        ["replicas", "converge"] | ["replicas", "always" | "eventually", "converge"] => {
            Some(vec![ClaimedLaw::Convergence(Delivery::Causal)])
        }
        ["replicas", "converge", "under", adjectives @ .., "delivery"] => {
            let deliveries =
                adjectives.iter().filter(|&&word| word != "and").map(|&word| match word {
                    "causal" => Some(Delivery::Causal),
                    "reordered" => Some(Delivery::Reordered),
                    "duplicated" => Some(Delivery::Duplicated),
                    _ => None,
                });
            deliveries.map(|delivery| delivery.map(ClaimedLaw::Convergence)).collect()
        }
        _ => {
            let adjectives = words.iter().skip_while(|word| SUBJECT_WORDS.contains(word));
            let laws = adjectives.filter(|&&word| word != "and").map(|&word| match word {
                "idempotent" => Some(ClaimedLaw::Idempotence),
                "symmetric" | "commutative" => Some(ClaimedLaw::Symmetry),
                "associative" => Some(ClaimedLaw::Associativity),
                _ => None,
            });
            laws.collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_docs(docs: &str) -> String {
        let lines: Vec<String> = docs.lines().map(String::from).collect();
        let claims = read_law_claims(&lines).into_iter();
        claims.map(|(law, line_index)| format!("{line_index} {law};")).collect()
    }

    #[test]
    fn whole_sentences_claim_laws() {
        assert_eq!(parse_docs("A map.\n\nReplicas converge."), "2 convergence;");
        assert_eq!(
            parse_docs("Merges. It is idempotent, commutative\nand associative.\n- Symmetric"),
            "0 idempotence;0 symmetry;0 associativity;2 symmetry;"
        );
        assert_eq!(
            parse_docs("Replicas converge under reordered delivery."),
            "0 convergence under reordered delivery;"
        );
    }

    #[test]
    fn other_sentences_are_prose() {
        for docs in
            ["Not idempotent.", "It is never\nsymmetric.", "Replicas converge if clocks agree."]
        {
            assert_eq!(parse_docs(docs), "", "{docs}");
        }
    }
}
