//! The names of a script, for editors: byte offsets in, plain data out.
//!
//! Names are resolved by scope alone, so this works as well on a script with sort errors. No tree
//! is kept, and no query takes more than one pass over a flat array.

mod builtins;
mod lists;
mod record;
mod resolve;

use rustc_hash::FxHashSet;

use crate::print::quoted;
use crate::read::{OPERATORS, Script, is_builtin};
use crate::syntax::{Commands, excerpt, unquote};
pub use builtins::{Signature, find_builtin};
pub use lists::{find_enclosing_ranges, iter_elements};
use logic::Span;

const COMMANDS: [&str; 19] = [
    "assert",
    "check-sat",
    "declare-const",
    "declare-datatypes",
    "declare-fun",
    "declare-rel",
    "declare-sort",
    "declare-var",
    "define-fun",
    "define-sort",
    "echo",
    "exit",
    "get-model",
    "get-value",
    "pop",
    "push",
    "query",
    "rule",
    "set-logic",
];
const MAX_SUGGESTION_COUNT: usize = 3;
const BINDERS: [&str; 4] = ["forall", "exists", "let", "match"];
const SORTS: [&str; 6] = ["Bool", "Int", "Real", "Array", "BitVec", "String"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Predicate,
    /// Defined, or declared with a result that is not `Bool`.
    Function,
    /// Bound by a quantifier, `let`, a pattern, a definition or `declare-var`.
    Variable,
    Sort,
    Constructor,
    Selector,
    /// An `assert` or a `rule`. Only in the outline.
    Clause,
    /// A `check-sat` or a `query`. Only in the outline.
    Check,
    /// Only in completions, as is `Operator`.
    Keyword,
    Operator,
}

/// An entry of the outline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    /// Never empty.
    pub name: String,
    /// A signature, or nothing.
    pub detail: String,
    pub kind: SymbolKind,
    pub range: Span,
    pub name_range: Span,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Completion {
    /// Ready to insert: between bars if it needs them.
    pub text: String,
    pub detail: String,
    pub kind: SymbolKind,
}

/// A name where it is declared or used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention {
    pub range: Span,
    pub kind: SymbolKind,
    pub is_declaration: bool,
}

#[derive(Clone)]
struct Definition {
    /// An index into [`Symbols::strings`], as is `detail`.
    name: u32,
    detail: u32,
    kind: SymbolKind,
    /// Stored as `u32`, as is `scope`, because a large script has hundreds of thousands of
    /// definitions.
    name_range: [u32; 2],
    scope: [u32; 2],
}

impl Definition {
    fn name_range(&self) -> Span {
        self.name_range[0] as usize..self.name_range[1] as usize
    }

    fn scope(&self) -> Span {
        self.scope[0] as usize..self.scope[1] as usize
    }
}

#[derive(Clone, Copy)]
struct Occurrence {
    start: u32,
    end: u32,
    definition: u32,
    /// Written `is-NAME`.
    is_tester: bool,
}

impl Occurrence {
    fn range(&self) -> Span {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Default)]
pub struct Symbols {
    strings: Vec<Box<str>>,
    definitions: Vec<Definition>,
    /// In source order, as are the rest.
    occurrences: Vec<Occurrence>,
    items: Vec<Item>,
    folds: Vec<Span>,
    /// Where a command's name is, or would be.
    command_names: Vec<Span>,
    /// The ranges that do not parse.
    unparsed_ranges: Vec<Span>,
}

/// Reads a script and finds its names, in one parse.
pub fn read(text: &str) -> (Script, Symbols) {
    let mut resolver = record::Resolver::new(text);
    let mut commands = Commands::new(text)
        .inspect(|tree| tree.iter().for_each(|tree| resolver.visit_command(tree.root())));
    let script = Script::of_commands(text, &mut commands);
    commands.for_each(drop);
    (script, resolver.finish())
}

impl Symbols {
    /// Declarations, clauses and checks, in source order. A long outline loses its clauses first.
    pub fn outline(&self) -> &[Item] {
        &self.items
    }

    /// Returns the multi-line ranges: commands, binders, large terms and comment blocks.
    pub fn folds(&self) -> &[Span] {
        &self.folds
    }

    /// The user's names within `range`, in source order.
    pub fn mentions(&self, range: Span) -> impl Iterator<Item = Mention> {
        let first = self.occurrences.partition_point(|it| it.end as usize <= range.start);
        self.occurrences[first..]
            .iter()
            .take_while(move |it| (it.start as usize) < range.end)
            .map(|it| self.mention(it))
    }

    /// The range of the user's name that `offset` is in or at the end of.
    pub fn name_at(&self, offset: usize) -> Option<Span> {
        self.find_occurrence(offset).map(Occurrence::range)
    }

    /// Where the name at `offset` is declared.
    pub fn definition(&self, offset: usize) -> Option<Span> {
        Some(self.definitions[self.find_occurrence(offset)?.definition as usize].name_range())
    }

    /// Every mention of the name at `offset`, its declaration included.
    pub fn references(&self, offset: usize) -> Vec<Mention> {
        let found = self
            .find_occurrence(offset)
            .into_iter()
            .flat_map(|it| self.iter_occurrences(it.definition));
        found.map(|it| self.mention(it)).collect()
    }

    /// Returns the edits that rename the symbol at `offset`, or an error if that would change the
    /// script's meaning.
    pub fn rename(&self, offset: usize, new_name: &str) -> Result<Vec<(Span, String)>, String> {
        let index = self
            .find_occurrence(offset)
            .ok_or("there is no user-defined symbol at this position")?
            .definition;
        let (renamed, name) = (&self.definitions[index as usize], unquote(new_name.trim()));
        let is_sort = renamed.kind == SymbolKind::Sort;
        let overlaps =
            |other: &Span| other.start < renamed.scope().end && renamed.scope().start < other.end;
        if name.is_empty() || name.contains(['|', '\\']) {
            return Err("a name cannot be empty, or contain `|` or `\\`".into());
        } else if if is_sort { SORTS.contains(&name) } else { is_builtin(name) } {
            return Err(format!("`{name}` is built in"));
        } else if self.unparsed_ranges.iter().any(overlaps) {
            return Err("a command that may use this name has a syntax error".into());
        }
        let known = self
            .strings
            .iter()
            .position(|string| **string == *name)
            .map(|position| position as u32);
        let conflicts = (0..).zip(&self.definitions).filter(|&(position, other)| {
            position != index
                && Some(other.name) == known
                && (other.kind == SymbolKind::Sort) == is_sort
                && overlaps(&other.scope())
        });
        let conflicts: Vec<(u32, &Definition)> = conflicts.collect();
        // Of two nested scopes, the inner one must hold no use of the outer name.
        let captures = |inner: &Definition, outer: u32| {
            let first =
                self.occurrences.partition_point(|it| (it.start as usize) < inner.scope().start);
            let mut inside = self.occurrences[first..]
                .iter()
                .take_while(|it| (it.start as usize) < inner.scope().end);
            inside.any(|it| it.definition == outer)
        };
        let is_global =
            |definition: &Definition| definition.scope().start <= definition.name_range().start;
        if conflicts.iter().any(|&(position, other)| {
            match other.scope().start.cmp(&renamed.scope().start) {
                _ if is_global(renamed) && is_global(other) => true,
                std::cmp::Ordering::Less => captures(renamed, position),
                std::cmp::Ordering::Equal => true,
                std::cmp::Ordering::Greater => captures(other, index),
            }
        }) {
            return Err(format!("`{}` is already defined in this scope", excerpt(name)));
        }
        let (plain, tester) =
            (quoted(name).into_owned(), quoted(&format!("is-{name}")).into_owned());
        Ok(self
            .iter_occurrences(index)
            .map(|it| (it.range(), if it.is_tester { &tester } else { &plain }.clone()))
            .collect())
    }

    /// Returns the completions at `offset`, innermost scope first.
    pub fn completions(&self, offset: usize) -> Vec<Completion> {
        let create_completions = |names: &'static [&str], kind| {
            names.iter().map(move |name| Completion {
                text: (*name).into(),
                detail: String::new(),
                kind,
            })
        };
        let next = self.command_names.partition_point(|range| range.end < offset);
        if self.command_names.get(next).is_some_and(|range| range.start <= offset) {
            return create_completions(&COMMANDS, SymbolKind::Keyword).collect();
        }
        let mut seen = FxHashSet::default();
        let visible = self.definitions.iter().rev().filter(|it| {
            let is_being_typed = (it.name_range().start..=it.name_range().end).contains(&offset);
            (it.scope().start..=it.scope().end).contains(&offset)
                && !is_being_typed
                && seen.insert((it.name, it.kind == SymbolKind::Sort))
        });
        let declared = visible.map(|it| Completion {
            text: quoted(&self.strings[it.name as usize]).into_owned(),
            detail: self.strings[it.detail as usize].to_string(),
            kind: it.kind,
        });
        let builtin = create_completions(&OPERATORS, SymbolKind::Operator)
            .chain(create_completions(&["select", "store"], SymbolKind::Operator));
        declared
            .chain(builtin)
            .chain(create_completions(&BINDERS, SymbolKind::Keyword))
            .chain(create_completions(&SORTS, SymbolKind::Sort))
            .collect()
    }

    /// Returns the start of the last command that starts at or before `offset`, or 0.
    pub fn find_command_start(&self, offset: usize) -> usize {
        let count = self.command_names.partition_point(|name| name.start <= offset + 1);
        self.command_names[..count].last().map_or(0, |name| name.start - 1)
    }

    /// Returns the names in scope at `offset` that `name` may be a misspelling of, closest first.
    pub fn suggest_names(&self, name: &str, offset: usize) -> Vec<String> {
        let max_distance = (name.chars().count() / 3).min(2);
        let mut candidates =
            Vec::from_iter(self.completions(offset).into_iter().filter_map(|candidate| {
                (candidate.text.len().abs_diff(name.len()) <= 8 && name.len() < 100)
                    .then_some(())?;
                let distance = strsim::osa_distance(unquote(name), unquote(&candidate.text));
                (distance <= max_distance).then_some((distance, candidate.text))
            }));
        candidates.sort_by_key(|(distance, _)| *distance);
        let is_known = candidates.first().is_some_and(|(distance, _)| *distance == 0);
        let count = if is_known { 0 } else { MAX_SUGGESTION_COUNT };
        candidates.into_iter().take(count).map(|(_, text)| text).collect()
    }

    fn find_occurrence(&self, offset: usize) -> Option<&Occurrence> {
        let after = self.occurrences.partition_point(|it| it.start as usize <= offset);
        self.occurrences[..after].last().filter(|it| offset <= it.end as usize)
    }

    fn iter_occurrences(&self, definition: u32) -> impl Iterator<Item = &Occurrence> {
        self.occurrences.iter().filter(move |it| it.definition == definition)
    }

    fn mention(&self, occurrence: &Occurrence) -> Mention {
        let (definition, range) =
            (&self.definitions[occurrence.definition as usize], occurrence.range());
        Mention { kind: definition.kind, is_declaration: definition.name_range() == range, range }
    }
}
