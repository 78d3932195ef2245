//! Splits a MIR listing into definitions, whose bodies are parsed on first use.
//!
//! The listing names a member of an `impl` by the block's source span. `-Zunpretty=mir-cfg` lists
//! the same bodies in the same order, labelled with resolved paths such as `<Level as Ord>::cmp`.

use std::cell::OnceCell;
use std::hash::BuildHasher;
use std::rc::Rc;

use rustc_hash::FxBuildHasher;

use super::body::parse_body;
use super::parser::Parser;
use super::{Body, TypeNames};
use crate::types::Path;
use crate::{Result, TranslationError};

/// A function, closure, constant or static.
pub(crate) struct Definition {
    /// The path as the listing prints it, with `{impl LINE:COLUMN}` for an `impl` block.
    pub name: String,
    pub is_function: bool,
    /// Whether `mir-cfg` labels it, which it does unless it is a constant with a literal value.
    pub has_blocks: bool,
    /// The number of bodies that the listing has for it: two for a `const fn`.
    pub body_count: usize,
    /// The resolved path, for a member of an `impl`.
    pub label: Option<String>,
    pub promoted_constants: Vec<Rc<Definition>>,
    pub text: String,
    pub text_hash: u64,
    names: Rc<TypeNames>,
    path: OnceCell<Option<Path>>,
    body: OnceCell<Option<Rc<Body>>>,
}

/// Returns the key under which an item with these path segments is indexed: the last segment that
/// is an identifier, without the `__suffix` that distinguishes the model's overloads.
pub(crate) fn get_base_name<'n>(segments: impl DoubleEndedIterator<Item = &'n str>) -> &'n str {
    let name = segments.rev().find(|name| !name.starts_with('{')).unwrap_or_default();
    let name = name.trim_start_matches("r#");
    name.split_once("__").filter(|(base, _)| !base.is_empty()).map_or(name, |(base, _)| base)
}

impl Definition {
    pub(crate) fn is_model(&self) -> bool {
        self.names.is_model
    }

    pub(crate) fn get_base_name(&self) -> &str {
        get_base_name(Vec::from_iter(self.name.split("::")).into_iter())
    }

    /// Returns the identifier of this function, or of the function around this closure.
    pub(crate) fn get_identifier(&self) -> &str {
        self.name.rsplit("::").find(|name| !name.starts_with('{')).unwrap_or(&self.name)
    }

    pub(crate) fn is_closure(&self) -> bool {
        self.is_function
            && self.name.rsplit("::").next().is_some_and(|name| name.starts_with("{closure"))
    }

    /// Returns the path by which other bodies refer to this definition, if it is known.
    pub(crate) fn get_path(&self) -> Option<&Path> {
        let parse = || {
            let mut parser = Parser::new(self.label.as_ref().unwrap_or(&self.name), &self.names);
            parser.parse_path().filter(|_| parser.rest.is_empty())
        };
        self.path.get_or_init(parse).as_ref()
    }

    pub(crate) fn get_body(&self) -> Result<&Rc<Body>> {
        let body = self.body.get_or_init(|| parse_body(&self.text, &self.names).map(Rc::new));
        body.as_ref()
            .ok_or_else(|| TranslationError::new(format!("the MIR of `{}`", self.get_identifier())))
    }
}

/// Returns the definitions of `listing` in order. Promoted constants belong to their functions.
pub(crate) fn parse_listing(listing: &str, names: &Rc<TypeNames>) -> Vec<Definition> {
    let mut definitions: Vec<Definition> = Vec::new();
    let (mut lines, mut is_duplicate) = (listing.lines(), false);
    while let Some(header) = lines.next() {
        is_duplicate |= header == "// MIR FOR CTFE";
        if header.is_empty() || header.starts_with([' ', '/']) {
            continue;
        }
        let (has_blocks, header) = (header.ends_with('{'), replace_impl_spans(header));
        let mut text = header.clone();
        for line in lines.by_ref().take(if has_blocks { usize::MAX } else { 0 }) {
            if line == "}" {
                break;
            } else if !line.trim_start().starts_with("//") {
                text.extend(["\n", line.trim_start()]);
            }
        }
        let Some((name, is_function)) = parse_name(&header) else { continue };
        let definition = Definition {
            name: name.into(),
            is_function,
            has_blocks,
            body_count: 1,
            label: None,
            promoted_constants: Vec::new(),
            text_hash: FxBuildHasher.hash_one(&text),
            text,
            names: names.clone(),
            path: OnceCell::new(),
            body: OnceCell::new(),
        };
        match definitions.last_mut() {
            Some(parent) if std::mem::take(&mut is_duplicate) => parent.body_count += 1,
            Some(parent) if name.ends_with(']') => {
                parent.promoted_constants.push(definition.into())
            }
            _ => definitions.push(definition),
        }
    }
    definitions
}

/// Returns the name in a definition's `header`, and whether it is a function.
fn parse_name(header: &str) -> Option<(&str, bool)> {
    if let Some(signature) = header.strip_prefix("fn ") {
        return Some((signature.split_once('(')?.0, true));
    }
    let prefixes = ["const ", "static mut ", "static "];
    let declaration = prefixes.iter().find_map(|prefix| header.strip_prefix(prefix));
    let (name, _) = declaration.unwrap_or(header).split_once(": ")?;
    // An allocation's header is `alloc1 (size: 4, align: 1) {`.
    (!name.contains(" (")).then_some((name, false))
}

/// Replaces each `<impl at FILE:1:2: 3:4>` with `{impl 1:2}`.
fn replace_impl_spans(header: &str) -> String {
    let (mut replaced, mut rest) = (String::new(), header);
    while let Some((before, span)) = rest.split_once("<impl at ")
        && let Some((span, after)) = span.split_once(">::")
    {
        let position = Vec::from_iter(span.rsplit(':').skip(2).take(2));
        replaced += &format!(
            "{before}{{impl {}:{}}}::",
            position.last().unwrap_or(&""),
            position.first().unwrap_or(&"")
        );
        rest = after;
    }
    replaced + rest
}

/// Returns the path of each body in the output of `-Zunpretty=mir-cfg`.
pub(crate) fn parse_labels(graph: &str) -> Vec<String> {
    let labels = graph.lines().filter_map(|line| line.trim_start().strip_prefix("label=<fn "));
    let paths = labels.map(|label| {
        let signature = label.split("<br").next().unwrap_or(label);
        let end = signature.find("(_1: ").or_else(|| signature.find("() -&gt; "));
        let path = &signature[..end.unwrap_or(signature.len())];
        path.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
    });
    paths.collect()
}
