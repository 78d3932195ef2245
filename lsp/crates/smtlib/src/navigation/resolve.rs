//! Finds what each name refers to, a command at a time.

use super::SymbolKind;
use super::record::Resolver;
use crate::syntax::{Kind, Node, Tokens, excerpt};
use logic::{Span, deep};

/// Shorter or more deeply nested terms get no folding range.
const MIN_FOLD_LINE_COUNT: usize = 3;
const MAX_FOLD_DEPTH: usize = 6;

impl<'a> Resolver<'a> {
    pub(super) fn visit_command(&mut self, command: Node<'_, 'a>) {
        let range = command.range();
        self.scan_unparsed_text(range.start);
        self.parsed_length = range.end;
        self.add_fold(range.clone(), 2);
        let keyword = Tokens::starting_at(self.text, range.start + 1)
            .next()
            .map_or(range.clone(), |(_, word)| word);
        self.symbols.command_names.push(range.start + 1..keyword.end);
        match command.kind() {
            Kind::Assert | Kind::Rule => self.visit_clause(command, keyword),
            Kind::CheckSat | Kind::CheckSatAssuming | Kind::Query => {
                command.children().take(1).for_each(|requested| self.visit_term(requested, 0));
                self.add_item(
                    &self.text[keyword.clone()],
                    self.get_argument_text(command, &keyword),
                    SymbolKind::Check,
                    range,
                    keyword,
                );
            }
            Kind::GetValue | Kind::Eval => self.visit_term(command.first(), 0),
            Kind::Push | Kind::Pop => self.visit_level(command),
            Kind::Reset => {
                self.levels.clear();
                self.close_scope(0, range.start);
            }
            Kind::SetOption if command.first().first().text().starts_with(":global-decl") => {
                self.global_declarations = command.first().text().ends_with("true");
            }
            Kind::OtherCommand => {
                command
                    .descendants()
                    .skip(2)
                    .filter(|node| node.kind() == Kind::Symbol)
                    .for_each(|name| self.refer(name, false));
            }
            Kind::DeclareDatatype | Kind::DeclareDatatypes => self.visit_datatypes(command),
            Kind::DeclareSort | Kind::DefineSort => {
                self.with_sort_parameters(command, |this| {
                    command.children().skip(2).for_each(|sort| this.visit_sort(sort))
                });
                self.declare(command, command.first(), SymbolKind::Sort);
            }
            Kind::DeclareConst | Kind::DeclareFun | Kind::DeclareRel | Kind::DeclareVar => {
                let is_relation = command.kind() == Kind::DeclareRel;
                command
                    .children()
                    .skip(1)
                    .take(if is_relation { 1 } else { 2 })
                    .for_each(|sort| self.visit_sort(sort));
                let kind = match command.children().last().map(Node::name) {
                    _ if command.kind() == Kind::DeclareVar => SymbolKind::Variable,
                    range if is_relation || range == Some("Bool") => SymbolKind::Predicate,
                    _ => SymbolKind::Function,
                };
                self.declare(command, command.first(), kind);
            }
            Kind::DefineConst | Kind::DefineFun => {
                self.visit_function(command, command.children().last());
                self.declare(command, command.first(), SymbolKind::Function);
            }
            Kind::DefineFunRec => {
                self.declare(command, command.first(), SymbolKind::Function);
                self.visit_function(command, command.children().last());
            }
            Kind::DefineFunsRec => {
                let [signatures, bodies] = command.parts();
                signatures
                    .children()
                    .for_each(|it| self.declare(it, it.first(), SymbolKind::Function));
                let mut bodies = bodies.children();
                signatures
                    .children()
                    .for_each(|signature| self.visit_function(signature, bodies.next()));
            }
            _ => {}
        }
        for (label, range) in std::mem::take(&mut self.labels) {
            self.define(label, range.clone(), SymbolKind::Function, "", range.start);
        }
    }

    fn visit_clause(&mut self, command: Node<'_, 'a>, keyword: Span) {
        self.last_predicate = None;
        self.visit_term(command.first(), 0);
        let named = command.children().nth(1).map(|name| (name.name(), name.range()));
        let detail = self.last_predicate.map(excerpt).unwrap_or_default();
        let (name, name_range) =
            named.or(self.labels.last().cloned()).unwrap_or((&self.text[keyword.clone()], keyword));
        self.add_item(name, detail, SymbolKind::Clause, command.range(), name_range);
    }

    fn visit_level(&mut self, command: Node) {
        let mut level_count = command
            .children()
            .next()
            .map_or(1, |level_count| level_count.text().parse().unwrap_or(0));
        if command.kind() == Kind::Push {
            return self.levels.push((self.trail.len(), level_count));
        }
        while let Some((mark, pushed)) = self.levels.pop_if(|_| level_count > 0) {
            if !self.global_declarations {
                self.close_scope(mark, command.range().start);
            }
            self.levels.extend((pushed > level_count).then(|| (mark, pushed - level_count)));
            level_count = level_count.saturating_sub(pushed);
        }
    }

    fn visit_datatypes(&mut self, command: Node<'_, 'a>) {
        for node in command.descendants() {
            let name = node.children().next().filter(|name| name.kind() == Kind::Symbol);
            if let (Kind::DeclareDatatype | Kind::Arity | Kind::Datatype, Some(name)) =
                (node.kind(), name)
            {
                self.declare(node, name, SymbolKind::Sort);
            }
        }
        self.with_sort_parameters(command, |this| {
            for datatype in command.children().filter(|node| node.kind() == Kind::Datatype) {
                let selectors = datatype.descendants().filter(|node| node.kind() == Kind::Selector);
                this.with_sort_parameters(datatype, |this| {
                    selectors.for_each(|it| this.visit_sort(it.parts::<2>()[1]))
                });
            }
        });
        for node in command.descendants() {
            match node.kind() {
                Kind::Constructor => self.declare(node, node.first(), SymbolKind::Constructor),
                Kind::Selector => self.declare(node, node.first(), SymbolKind::Selector),
                _ => {}
            }
        }
    }

    fn with_sort_parameters(&mut self, node: Node<'_, 'a>, inside: impl FnOnce(&mut Self)) {
        let mark = self.trail.len();
        for list in node.children().filter(|child| child.kind() == Kind::Parameters) {
            list.children().for_each(|name| {
                self.define(name.name(), name.range(), SymbolKind::Sort, "", list.range().end)
            });
        }
        inside(self);
        self.close_scope(mark, node.range().end);
    }

    /// `signature` has a name, perhaps variables, and a sort.
    fn visit_function(&mut self, signature: Node<'_, 'a>, body: Option<Node<'_, 'a>>) {
        let variables = signature.children().find(|child| child.kind() == Kind::Variables);
        signature
            .children()
            .skip(1 + usize::from(variables.is_some()))
            .take(1)
            .for_each(|sort| self.visit_sort(sort));
        body.into_iter().for_each(|body| self.visit_scoped(variables, body, 0));
    }

    /// `body`, in the scope of a list of variables or bindings.
    fn visit_scoped(&mut self, list: Option<Node<'_, 'a>>, body: Node<'_, 'a>, depth: usize) {
        let entries = || {
            list.into_iter()
                .flat_map(Node::children)
                .map(|entry| (entry.kind(), entry.parts::<2>()))
        };
        for (kind, [_, second]) in entries() {
            if kind == Kind::Binding {
                self.visit_term(second, depth)
            } else {
                self.visit_sort(second)
            }
        }
        let (mark, from) = (self.trail.len(), list.map_or(0, |list| list.range().end));
        for (kind, [name, second]) in entries() {
            let detail = if kind == Kind::Binding { "" } else { second.text() };
            self.define(name.name(), name.range(), SymbolKind::Variable, detail, from);
        }
        self.visit_term(body, depth);
        self.close_scope(mark, body.range().end);
    }

    fn visit_term(&mut self, node: Node<'_, 'a>, depth: usize) {
        if node.kind() == Kind::Symbol {
            return self.refer(node, false);
        }
        if depth < MAX_FOLD_DEPTH {
            self.add_fold(node.range(), MIN_FOLD_LINE_COUNT);
        }
        deep(|| match node.kind() {
            Kind::Let | Kind::Forall | Kind::Exists | Kind::Lambda => {
                let [list, body] = node.parts();
                self.visit_scoped(Some(list), body, depth + 1);
            }
            Kind::Qualified => {
                let [identifier, sort] = node.parts();
                self.visit_term(identifier, depth + 1);
                self.visit_sort(sort);
            }
            Kind::Indexed if node.first().text() == "is" => {
                self.visit_term(node.parts::<2>()[1], depth + 1)
            }
            Kind::Indexed => {}
            Kind::Case => self.visit_case(node, depth + 1),
            Kind::Attribute => match node.children().collect::<Vec<_>>()[..] {
                [keyword, name] if keyword.text() == ":named" => {
                    self.labels.push((name.name(), name.range()))
                }
                [keyword, patterns] if keyword.text().ends_with("pattern") => {
                    self.visit_term(patterns, depth + 1)
                }
                _ => {}
            },
            _ => node.children().for_each(|child| self.visit_term(child, depth + 1)),
        });
    }

    fn visit_case(&mut self, case: Node<'_, 'a>, depth: usize) {
        let ([pattern, result], mark) = (case.parts(), self.trail.len());
        for (position, name) in
            pattern.descendants().filter(|node| node.kind() == Kind::Symbol).enumerate()
        {
            let known = self
                .in_scope
                .get(&(name.name(), false))
                .map(|&it| self.symbols.definitions[it as usize].kind);
            if position == 0 && known == Some(SymbolKind::Constructor) {
                self.refer(name, false);
            } else {
                self.define(
                    name.name(),
                    name.range(),
                    SymbolKind::Variable,
                    "",
                    pattern.range().end,
                );
            }
        }
        self.visit_term(result, depth);
        self.close_scope(mark, case.range().end);
    }

    fn visit_sort(&mut self, sort: Node<'_, 'a>) {
        sort.descendants()
            .filter(|node| node.kind() == Kind::Symbol)
            .for_each(|name| self.refer(name, true));
    }

    fn refer(&mut self, name: Node<'_, 'a>, is_sort: bool) {
        self.refer_to(name.name(), name.range(), is_sort);
    }

    /// A name that lasts until its level is popped. Overloads count as one name.
    fn declare(&mut self, declaration: Node<'_, 'a>, name: Node<'_, 'a>, kind: SymbolKind) {
        let has_body =
            matches!(declaration.kind(), Kind::DefineConst | Kind::DefineFun | Kind::DefineFunRec);
        let signature_length = declaration.children().count() - usize::from(has_body);
        let end =
            declaration.children().nth(signature_length - 1).map_or(0, |last| last.range().end);
        let is_datatype =
            matches!(declaration.kind(), Kind::Arity | Kind::Datatype | Kind::DeclareDatatype);
        let detail = if is_datatype { "" } else { self.text[name.range().end..end].trim() };
        if !self.refer_to(name.name(), name.range(), kind == SymbolKind::Sort) {
            self.define(name.name(), name.range(), kind, detail, name.range().start);
        }
        if kind != SymbolKind::Selector {
            self.add_item(name.name(), excerpt(detail), kind, declaration.range(), name.range());
        }
    }

    fn get_argument_text(&self, command: Node, keyword: &Span) -> String {
        excerpt(self.text[keyword.end..command.range().end - 1].trim())
    }
}
