//! The names in scope while a script is walked, and the record made of them.

use rustc_hash::FxHashMap;

use super::{BINDERS, COMMANDS, Definition, Item, Occurrence, SymbolKind, Symbols};
use crate::read::is_builtin;
use crate::syntax::{Token, Tokens, detect_line_ending, excerpt, unquote};
use logic::Span;

const MAX_ITEM_COUNT: usize = 500;

/// A name, and whether it is in the namespace of sorts.
type Name<'a> = (&'a str, bool);

pub(super) struct Resolver<'a> {
    pub text: &'a str,
    line_ends: Vec<usize>,
    pub symbols: Symbols,
    string_ids: FxHashMap<&'a str, u32>,
    pub in_scope: FxHashMap<Name<'a>, u32>,
    /// Each definition in scope, with the one that it shadows.
    pub trail: Vec<(Name<'a>, u32, Option<u32>)>,
    /// The length of the trail at each `push`, and how many levels that made.
    pub levels: Vec<(usize, usize)>,
    pub global_declarations: bool,
    /// Where the last command that parsed ends.
    pub parsed_length: usize,
    /// The predicate applied last, which in a clause is usually its head.
    pub last_predicate: Option<&'a str>,
    /// The `:named` labels of this command, which come into scope after it.
    pub labels: Vec<(&'a str, Span)>,
}

impl<'a> Resolver<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let line_ends =
            text.match_indices(&detect_line_ending(text)[..1]).map(|(offset, _)| offset).collect();
        let (symbols, string_ids, in_scope, trail, levels) = Default::default();
        Resolver {
            text,
            line_ends,
            symbols,
            string_ids,
            in_scope,
            trail,
            levels,
            global_declarations: false,
            parsed_length: 0,
            last_predicate: None,
            labels: Vec::new(),
        }
    }

    pub(super) fn finish(mut self) -> Symbols {
        self.scan_unparsed_text(self.text.len());
        self.symbols.occurrences.sort_by_key(|occurrence| occurrence.start);
        self.symbols.folds.sort_by_key(|fold| fold.start);
        if self.symbols.items.len() > MAX_ITEM_COUNT {
            self.symbols.items.retain(|item| item.kind != SymbolKind::Clause);
            self.symbols.items.truncate(MAX_ITEM_COUNT);
        }
        // An editor keeps this for as long as the file is open.
        self.symbols.occurrences.shrink_to_fit();
        self.symbols.definitions.shrink_to_fit();
        self.symbols.items.shrink_to_fit();
        self.symbols
    }

    pub(super) fn refer_to(&mut self, name: &'a str, range: Span, is_sort: bool) -> bool {
        let find = |name| self.in_scope.get(&(name, is_sort)).copied();
        let kind = |definition: u32| self.symbols.definitions[definition as usize].kind;
        let tested =
            || find(name.strip_prefix("is-")?).filter(|&it| kind(it) == SymbolKind::Constructor);
        let Some((definition, is_tester)) =
            find(name).map(|it| (it, false)).or_else(|| Some((tested()?, true)))
        else {
            return false;
        };
        if kind(definition) == SymbolKind::Predicate {
            self.last_predicate = Some(name);
        }
        self.symbols.occurrences.push(Occurrence {
            start: range.start as u32,
            end: range.end as u32,
            definition,
            is_tester,
        });
        true
    }

    pub(super) fn define(
        &mut self,
        name: &'a str,
        name_range: Span,
        kind: SymbolKind,
        detail: &'a str,
        from: usize,
    ) {
        let (definition, key) =
            (self.symbols.definitions.len() as u32, (name, kind == SymbolKind::Sort));
        let (start, end) = (name_range.start as u32, name_range.end as u32);
        self.symbols.occurrences.push(Occurrence { start, end, definition, is_tester: false });
        let (name, detail) = (
            self.intern_string(name),
            self.intern_string(&detail[..detail.floor_char_boundary(200)]),
        );
        self.symbols.definitions.push(Definition {
            name,
            detail,
            kind,
            name_range: [start, end],
            scope: [from as u32, self.text.len() as u32],
        });
        self.trail.push((key, definition, self.in_scope.insert(key, definition)));
    }

    pub(super) fn close_scope(&mut self, mark: usize, end: usize) {
        for (name, definition, shadowed) in self.trail.drain(mark..).rev() {
            self.symbols.definitions[definition as usize].scope[1] = end as u32;
            match shadowed {
                Some(outer) => self.in_scope.insert(name, outer),
                None => self.in_scope.remove(&name),
            };
        }
    }

    fn intern_string(&mut self, text: &'a str) -> u32 {
        *self.string_ids.entry(text).or_insert_with(|| {
            self.symbols.strings.push(text.into());
            self.symbols.strings.len() as u32 - 1
        })
    }

    pub(super) fn add_item(
        &mut self,
        name: &str,
        detail: String,
        kind: SymbolKind,
        range: Span,
        name_range: Span,
    ) {
        let name = if name.trim().is_empty() { format!("|{name}|") } else { excerpt(name) };
        self.symbols.items.push(Item { name, detail, kind, range, name_range });
    }

    pub(super) fn add_fold(&mut self, range: Span, min_line_count: usize) {
        if range.len() < min_line_count {
            return;
        }
        let line = |offset| self.line_ends.partition_point(|&end| end < offset);
        let (first, last) = (line(range.start), line(range.end));
        if last + 1 - first >= min_line_count
            && self.symbols.folds.last().is_none_or(|fold| line(fold.start) != first)
        {
            self.symbols.folds.push(range);
        }
    }

    /// Scans the text since the last command: comments, and possibly an incomplete command. In the
    /// latter, an unknown name after a parenthesis is assumed to be a bound variable.
    pub(super) fn scan_unparsed_text(&mut self, end: usize) {
        let (mark, mut comments, mut opened) = (self.trail.len(), None::<Span>, false);
        for (token, range) in Tokens::starting_at(&self.text[..end], self.parsed_length) {
            let (name, follows_open) =
                (unquote(&self.text[range.clone()]), std::mem::take(&mut opened));
            match token {
                Token::Comment => {
                    comments = Some(comments.map_or(range.start, |run| run.start)..range.end)
                }
                Token::Open
                    if self.symbols.unparsed_ranges.last().is_none_or(|it| it.end != end) =>
                {
                    self.symbols.unparsed_ranges.push(range.start..end);
                    let word = Tokens::starting_at(self.text, range.end)
                        .next()
                        .filter(|(token, _)| *token == Token::Word);
                    self.symbols
                        .command_names
                        .push(range.end..word.map_or(range.end, |(_, word)| word.end));
                }
                Token::Open => opened = true,
                Token::Word | Token::Quoted => {
                    let is_known = self.refer_to(name, range.clone(), false) || is_builtin(name);
                    if follows_open
                        && !is_known
                        && !BINDERS.contains(&name)
                        && !COMMANDS.contains(&name)
                    {
                        self.define(name, range.clone(), SymbolKind::Variable, "", range.end);
                    }
                }
                _ => {}
            }
        }
        self.close_scope(mark, end);
        comments.into_iter().for_each(|run| self.add_fold(run, 2));
    }
}
