//! Recursive-descent parsing of the types, paths and literals in one line of MIR.

use std::rc::Rc;

use super::{ADDED_ITEM_PREFIX, TypeNames};
use crate::types::{Collection, Head, Path, Segment, Type};

#[derive(Clone, Copy)]
pub(super) struct Parser<'t> {
    pub rest: &'t str,
    names: &'t TypeNames,
}

impl<'t> Parser<'t> {
    pub(super) fn new(text: &'t str, names: &'t TypeNames) -> Parser<'t> {
        Parser { rest: text, names }
    }

    /// Consumes `token` if the input starts with it.
    pub(super) fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    pub(super) fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    pub(super) fn take_while(&mut self, predicate: impl Fn(char) -> bool) -> &'t str {
        let end = self.rest.find(|character| !predicate(character)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(end);
        self.rest = rest;
        taken
    }

    pub(super) fn parse_number<N: std::str::FromStr>(&mut self) -> Option<N> {
        self.take_while(|character| character.is_ascii_digit() || character == '-').parse().ok()
    }

    pub(super) fn parse_identifier(&mut self) -> Option<&'t str> {
        self.eat("r#");
        Some(self.take_while(|character| character.is_alphanumeric() || character == '_'))
            .filter(|identifier| !identifier.is_empty())
    }

    /// Parses comma-separated items up to and including `terminator`.
    pub(super) fn parse_list<T>(
        &mut self,
        terminator: &str,
        mut parse_item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(terminator) {
            items.push(parse_item(self)?);
            if !self.eat(", ") && !self.eat(",") {
                return self.expect(terminator).map(|()| items);
            }
        }
        Some(items)
    }

    /// Parses the rest of a literal that was opened with `quote`.
    pub(super) fn parse_quoted(&mut self, quote: char) -> Option<String> {
        let (mut characters, mut text) = (self.rest.chars(), String::new());
        loop {
            text.push(match characters.next()? {
                '\\' => match characters.next()? {
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    '0' => '\0',
                    'u' => {
                        let digits = characters.by_ref().skip(1).take_while(|&digit| digit != '}');
                        char::from_u32(u32::from_str_radix(&String::from_iter(digits), 16).ok()?)?
                    }
                    escaped => escaped,
                },
                character if character == quote => break,
                character => character,
            });
        }
        self.rest = characters.as_str();
        Some(text)
    }

    /// Consumes a type without interpreting it, and returns its text.
    fn skip_type(&mut self) -> &'t str {
        let (text, mut depth) = (self.rest, 0usize);
        while let Some(character) = self.rest.chars().next() {
            if self.eat("->") {
                continue;
            }
            let is_delimiter = ",;)>]}".contains(character) || self.rest.starts_with(" as ");
            match character {
                _ if is_delimiter && depth == 0 => break,
                '(' | '<' | '[' | '{' => depth += 1,
                ')' | '>' | ']' | '}' => depth -= 1,
                _ => {}
            }
            self.rest = &self.rest[character.len_utf8()..];
        }
        &text[..text.len() - self.rest.len()]
    }

    pub(super) fn parse_type(&mut self) -> Option<Type> {
        let start = *self;
        if self.rest.starts_with("impl ") {
            return Some(Head::Parameter(self.skip_type().into()).into());
        }
        logic::deep(|| self.parse_known_type()).or_else(|| {
            *self = start;
            Some(self.skip_type()).filter(|text| !text.is_empty()).map(Type::unknown)
        })
    }

    fn parse_known_type(&mut self) -> Option<Type> {
        if self.eat("!") {
            Some(Head::Never.into())
        } else if self.eat("(") {
            let is_parenthesized = self.rest.starts_with("dyn ");
            let fields = self.parse_list(")", Self::parse_type)?;
            (!is_parenthesized).then(|| Head::Tuple.apply(fields))
        } else if self.eat("&") {
            if self.eat("'") {
                self.parse_identifier()?;
                self.expect(" ")?;
            }
            let is_mutable = self.eat("mut ");
            Some(self.parse_type()?.to_reference(is_mutable))
        } else if self.eat("*const ") || self.eat("*mut ") {
            Some(Head::RawPointer.apply([self.parse_type()?]))
        } else if self.eat("[") {
            let item = self.parse_type()?;
            let length = if self.eat("; ") { Some(self.parse_type()?) } else { None };
            let kind = if length.is_some() { Collection::Array } else { Collection::Slice };
            self.expect("]")?;
            Some(Head::Collection(kind).apply([item].into_iter().chain(length)))
        } else if self.eat("{closure@") {
            let path = self.parse_path()?;
            self.expect("}").map(|()| Head::Closure(path.into()).into())
        } else if self.rest.starts_with("for<") || self.rest.starts_with("fn(") {
            self.take_while(|character| character != '(');
            self.expect("(")?;
            self.parse_list(")", Self::parse_type)?;
            if self.eat(" -> ") {
                self.parse_type()?;
            }
            self.expect(" {")?;
            let path = self.parse_path()?;
            self.expect("}").map(|()| Head::Function(path.into()).into())
        } else if self.rest.starts_with(|first: char| first.is_ascii_digit() || first == '-') {
            Some(Head::Constant(self.parse_number()?).into())
        } else if ["dyn ", "unsafe ", "extern ", "{"].iter().any(|word| self.rest.starts_with(word))
        {
            None
        } else {
            let path = self.parse_path()?;
            Some(self.convert_to_type(path))
        }
    }

    fn convert_to_type(&self, path: Path) -> Type {
        if path.self_type.is_some() {
            return Head::Projection(path.into()).into();
        }
        if let [Segment { name, arguments }] = &path.segments[..]
            && arguments.is_empty()
        {
            if self.names.ambiguous_names.contains(&**name) || matches!(&**name, "true" | "false") {
                return Type::unknown(name);
            } else if self.names.local_types.get(&**name) != Some(&false) {
                return Head::from_primitive_name(name)
                    .unwrap_or(Head::Parameter(name.clone()))
                    .into();
            }
        }
        self.convert_to_nominal_type(&path)
    }

    /// Converts the path of a struct, an enum or a trait.
    fn convert_to_nominal_type(&self, path: &Path) -> Type {
        let full_name = path.join_names();
        let mut arguments = path.segments[path.segments.len() - 1].arguments.clone();
        let head = match &path.segments[..] {
            [.., module, last] if path.starts_in_std() => {
                if !self.names.local_types.contains_key(&full_name) {
                    // This enum lists its variants in the opposite order to `hash_map::Entry`.
                    if (&*module.name, &*last.name) == ("btree_map", "Entry") {
                        arguments.push(Head::Constant(1).into());
                    }
                    Head::from_std_name(&module.name, &last.name)
                } else if &*path.segments[0].name == "std" {
                    Head::Unknown(full_name.into())
                } else {
                    Head::Named(full_name.into())
                }
            }
            _ => Head::Named(full_name.into()),
        };
        head.apply(arguments)
    }

    pub(super) fn parse_path(&mut self) -> Option<Path> {
        let is_in_model = self.names.is_model;
        let mut path =
            Path { self_type: None, trait_type: None, segments: Vec::new(), is_in_model };
        loop {
            if self.parse_impl_segment(&mut path).is_none() {
                if !self.eat("<") {
                    self.parse_segment(&mut path)?;
                } else if let Some(segment) = path.segments.last_mut() {
                    segment.arguments = self.parse_generic_arguments()?;
                } else {
                    path.self_type = Some(self.parse_type()?);
                    if self.eat(" as ") {
                        let trait_path = self.parse_path()?;
                        path.trait_type = Some(self.convert_to_nominal_type(&trait_path));
                    }
                    self.expect(">")?;
                }
            }
            if !self.eat("::") {
                return (!path.segments.is_empty()).then_some(path);
            }
        }
    }

    fn parse_segment(&mut self, path: &mut Path) -> Option<()> {
        let start = self.rest;
        let name: Rc<str> = if self.eat("{") || self.eat("promoted[") {
            self.take_while(|character| character.is_alphanumeric() || character == '#');
            self.expect("}").or_else(|| self.expect("]"))?;
            start[..start.len() - self.rest.len()].into()
        } else {
            self.parse_identifier()?.into()
        };
        // An added module of a `no_std` crate declares `extern crate std`.
        if &*name == "std"
            && path.segments.last().is_some_and(|parent| parent.name.starts_with(ADDED_ITEM_PREFIX))
        {
            path.segments.clear();
        }
        let arguments = if self.eat("<") { self.parse_generic_arguments()? } else { Vec::new() };
        path.segments.push(Segment { name, arguments });
        Some(())
    }

    /// Parses `<impl Type>` or `<impl Trait for Type>`, which replaces the segments before it.
    /// Consumes nothing if the input is an `impl Trait` argument, as in `f::<impl Into<u8>>`.
    fn parse_impl_segment(&mut self, path: &mut Path) -> Option<()> {
        let mut parser = *self;
        parser.expect("<impl ")?;
        let mut trait_parser = parser;
        let trait_path = trait_parser.parse_path().filter(|_| trait_parser.eat(" for "));
        if trait_path.is_some() {
            parser = trait_parser;
        }
        let self_type = parser.parse_type()?;
        parser.expect(">")?;
        let member = parser.rest.strip_prefix("::")?;
        if member.starts_with('{') || member.starts_with("promoted[") {
            return None;
        }
        *self = parser;
        path.segments.clear();
        path.trait_type = trait_path.map(|trait_path| self.convert_to_nominal_type(&trait_path));
        if let (Head::Named(name), None) = (&self_type.head, &path.trait_type) {
            let segments =
                name.split("::").map(|name| Segment { name: name.into(), arguments: Vec::new() });
            path.segments.extend(segments);
            path.segments.last_mut()?.arguments = self_type.arguments.to_vec();
        } else {
            path.self_type = Some(self_type);
        }
        Some(())
    }

    /// Parses the arguments after `<`, and omits lifetimes.
    fn parse_generic_arguments(&mut self) -> Option<Vec<Type>> {
        let arguments = self.parse_list(">", |parser| match parser.eat("'") {
            true => parser.parse_identifier().map(|_| None),
            false => parser.parse_type().map(Some),
        });
        Some(arguments?.into_iter().flatten().collect())
    }
}
