//! What the name of a method, parameter or type suggests about its role in an operation enum or a
//! replicated type. Names only select candidates; `commute` checks them by their behaviour.

/// The lowercase words of a `snake_case` or `CamelCase` name, without its path or type arguments.
fn split_words(name: &str) -> Vec<String> {
    let name = name.split('<').next().and_then(|path| path.rsplit("::").next()).unwrap_or(name);
    let (mut words, mut is_after_lowercase) = (vec![String::new()], false);
    for character in name.trim_start_matches("r#").chars() {
        if character == '_' || (character.is_uppercase() && is_after_lowercase) {
            words.push(String::new());
        }
        is_after_lowercase = character.is_lowercase();
        if let Some(word) = words.last_mut().filter(|_| character != '_') {
            word.extend(character.to_lowercase());
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

/// `keywords` is a list separated by spaces.
fn has_keyword(name: &str, keywords: &str) -> bool {
    split_words(name).iter().any(|word| keywords.split(' ').any(|keyword| keyword == word))
}

fn ends_with_keyword(name: &str, keywords: &str) -> bool {
    split_words(name).last().is_some_and(|word| has_keyword(word, keywords))
}

/// A type whose values describe operations.
pub(super) fn is_operation_type(name: &str) -> bool {
    ends_with_keyword(
        name,
        "op operation command cmd event message msg action request transaction tx txn instruction \
         delta update patch change diff edit mutation effect",
    )
}

/// A method that executes an operation or applies a message.
pub(super) fn is_applying_method(name: &str) -> bool {
    !has_keyword(name, "can validate check is local")
        && (is_merge(name)
            || has_keyword(
                name,
                "apply execute exec dispatch handle process deliver import effect downstream ingest \
                 replay remote",
            ))
}

pub(super) fn is_merge(name: &str) -> bool {
    !has_keyword(name, "can validate check is")
        && has_keyword(
            name,
            "merge merged join joined union combine absorb sync lub reconcile integrate receive recv \
             gossip converge",
        )
}

/// A method that encodes the state, or drains an outbox.
pub(super) fn is_export(name: &str) -> bool {
    has_keyword(
        name,
        "encode export serialize bytes snapshot save state delta deltas diff log history ops \
         operations changes updates messages events take drain flush outbox pending",
    )
}

/// A read-only method that builds a message for a new update.
pub(super) fn is_preparing_method(name: &str) -> bool {
    has_keyword(name, "prepare op message")
}

/// A method or parameter that selects the updates that another replica lacks.
pub(super) fn is_difference_query(name: &str) -> bool {
    has_keyword(name, "since diff missing version vector sv cursor")
}

/// A method that discards metadata, and whose arguments come from a protocol of its own.
pub(super) fn is_maintenance(name: &str) -> bool {
    has_keyword(name, "gc garbage compact prune purge forget ack acknowledge stable")
        || name == "reset_remove"
}

/// A parameter that takes the id of the calling replica, by its own name or that of its type.
pub(super) fn is_replica_id(parameter_name: &str, type_name: &str) -> bool {
    let is_id = |name: &str, keywords: &str| {
        let mut words = split_words(name);
        words.retain(|word| !has_keyword(word, "id idx index name uuid my own self local this"));
        matches!(&words[..], [word] if has_keyword(word, keywords))
    };
    let keywords = "replica actor site peer client agent writer author origin sender me";
    // A bare `node` is as often a vertex of a graph.
    let is_node_id = |name: &str| is_id(name, "node") && ends_with_keyword(name, "id");
    is_id(parameter_name, keywords)
        || is_id(type_name, keywords)
        || is_node_id(parameter_name)
        || is_node_id(type_name)
}

/// A parameter of a constructor that takes the id of the new replica.
pub(super) fn is_constructor_id(parameter_name: &str, type_name: &str) -> bool {
    is_replica_id(parameter_name, type_name) || ends_with_keyword(parameter_name, "id node pid")
}

/// A parameter of a constructor that all replicas must agree on.
pub(super) fn is_setting(name: &str) -> bool {
    has_keyword(name, "capacity size limit max min count len length config options value initial")
}

/// A type whose values are valid only if a replica derived them from its state.
pub(super) fn is_causal_metadata(type_name: &str) -> bool {
    ends_with_keyword(type_name, "id dot tag position identifier ctx context clock vector version")
}

/// An observer of state that each replica keeps for itself.
pub(super) fn is_local_observer(name: &str) -> bool {
    matches!(name, "clock" | "time" | "now")
        || has_keyword(
            name,
            "local own my pending dirty outbox unsent buffered stats lamport merges sent applied \
             received next",
        )
        || name.contains("merge_count")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keywords_match_whole_words() {
        assert!(is_operation_type("crate::KvOp<u32>") && !is_operation_type("Stop"));
        assert!(is_merge("merge_from") && !is_merge("validate_merge") && !is_merge("is_disjoint"));
        assert!(is_replica_id("replica_id", "u8") && is_replica_id("who", "ActorId"));
        assert!(!is_replica_id("replica_count", "usize") && !is_replica_id("id", "u32"));
    }
}
