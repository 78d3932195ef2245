//! Formulas as Rust expressions over owned values.

use commute::{Atom, Formula, Operand, Relation, Source, Step, Term};

use super::literal::literal;
use super::{owned, receiver, tuple};
use crate::table::{Operation, ResolvedType, Subject};

impl Subject {
    /// A formula about two calls of `methods`. The variables of each end in its one of `numbers`.
    pub fn condition(&self, formula: &Formula, methods: [usize; 2], numbers: [usize; 2]) -> String {
        Writer { subject: self, calls: Some((methods, numbers)) }.format_formula(formula, false)
    }

    /// A formula about observers without arguments, which are written without `self.`.
    pub fn invariant(&self, formula: &Formula) -> String {
        Writer { subject: self, calls: None }.format_formula(formula, false)
    }
}

struct Writer<'a> {
    subject: &'a Subject,
    calls: Option<([usize; 2], [usize; 2])>,
}

/// A term as an expression, which is an `Option` if the term may be absent.
struct Expression {
    text: String,
    ty: ResolvedType,
    is_optional: bool,
}

impl Writer<'_> {
    fn format_formula(&self, formula: &Formula, is_in_conjunction: bool) -> String {
        let all = |parts: &[Formula], is_and: bool| {
            let parts = parts.iter().map(|part| match part {
                Formula::And(_) if !is_and => format!("({})", self.format_formula(part, false)),
                _ => self.format_formula(part, is_and),
            });
            parts.collect::<Vec<_>>().join(if is_and { " && " } else { " || " })
        };
        match formula {
            Formula::And(parts) if parts.is_empty() => "true".into(),
            Formula::Or(parts) if parts.is_empty() => "false".into(),
            Formula::And(parts) => all(parts, true),
            Formula::Or(parts) if is_in_conjunction => format!("({})", all(parts, false)),
            Formula::Or(parts) => all(parts, false),
            Formula::Literal { atom: Atom::Related(relation, left, right), holds } => {
                self.format_relation(*relation, [left, right], *holds, is_in_conjunction)
            }
            Formula::Literal { atom, holds } => self.format_literal(atom, *holds),
            Formula::Iff(left, right) => {
                let sides = [left, right].map(|side| self.format_formula(side, false));
                sides
                    .map(|side| if side.contains(' ') { format!("({side})") } else { side })
                    .join(" == ")
            }
        }
    }

    fn format_literal(&self, atom: &Atom, holds: bool) -> String {
        let negate_if_needed = |text: String| if holds { text } else { format!("!{text}") };
        match atom {
            Atom::Related(relation, left, right) => {
                self.format_relation(*relation, [left, right], holds, true)
            }
            Atom::Equal(term, Operand::Constant(value))
                if !term.may_be_absent() && self.format_term(term).ty == ResolvedType::Bool =>
            {
                let text = self.format_term(term).text;
                if holds == (value.as_int() != 0) { text } else { format!("!{text}") }
            }
            Atom::Equal(term, other) => {
                let operator = if holds { "==" } else { "!=" };
                let mirrored = || {
                    if let Operand::Term(second) = other {
                        self.format_guard(second, &Operand::Term(term.clone()))
                    } else {
                        None
                    }
                };
                if let Some(test) = self.format_guard(term, other).or_else(mirrored) {
                    return negate_if_needed(test);
                }
                match other {
                    // `r1 == Some(v1)` reads better than its mirror image.
                    Operand::Term(second) if is_result(second) && !is_result(term) => {
                        self.format_comparison(second, operator, &Operand::Term(term.clone()))
                    }
                    _ => self.format_comparison(term, operator, other),
                }
            }
            Atom::Less(Operand::Term(term), other) => {
                self.format_comparison(term, if holds { "<" } else { ">=" }, other)
            }
            Atom::Less(constant, Operand::Term(term)) => {
                self.format_comparison(term, if holds { ">" } else { "<=" }, constant)
            }
            Atom::Less(Operand::Constant(a), Operand::Constant(b)) => {
                ((a < b) == holds).to_string()
            }
            Atom::IsEmpty(term) if !term.may_be_absent() => {
                negate_if_needed(format!("{}.is_empty()", receiver(&self.format_term(term).text)))
            }
            Atom::IsEmpty(term) => {
                let (root, ty) = self.format_source(&term.source);
                let (pattern, access, _) = format_binding_pattern(&ty, &term.path, "ref x");
                negate_if_needed(format!("matches!({root}, {pattern} if x{access}.is_empty())"))
            }
            Atom::Is(term, variant) => {
                let Expression { mut text, ty, is_optional } = self.format_term(term);
                // Which variant a result is can be asked without owning it.
                if let (Source::Observer { operation, arguments }, []) =
                    (&term.source, &term.path[..])
                {
                    text =
                        self.format_observer_call(&self.subject.operations[*operation], arguments);
                }
                let method_index = usize::from((*variant == 0) != holds);
                match ty {
                    ResolvedType::Option(_) if !is_optional => {
                        format!("{}.{}()", receiver(&text), ["is_none", "is_some"][method_index])
                    }
                    ResolvedType::Result(_) if !is_optional => {
                        format!("{}.{}()", receiver(&text), ["is_ok", "is_err"][method_index])
                    }
                    _ => {
                        let (root, root_type) = self.format_source(&term.source);
                        let current = format_variant_pattern(&ty, *variant, None);
                        negate_if_needed(format!(
                            "matches!({root}, {})",
                            format_path_pattern(&root_type, &term.path, &current).0
                        ))
                    }
                }
            }
        }
    }

    fn format_relation(
        &self,
        relation: Relation,
        terms: [&Term; 2],
        holds: bool,
        is_in_conjunction: bool,
    ) -> String {
        let [left, right] = terms.map(|term| self.format_term(term));
        let (left_receiver, right_receiver) = (receiver(&left.text), receiver(&right.text));
        let negation = if holds { "" } else { "!" };
        let format_key = |list: &Expression, item: &str, field: Option<usize>| match field {
            Some(field) => format!("{item}{}", format_field_access(list.ty.parts()[0], field).0),
            None => format!("*{item}"),
        };
        let get_bound = |term: &Term, field| {
            Operand::Term(Term {
                path: [&term.path[..], &[Step::Field(field)]].concat(),
                ..term.clone()
            })
        };
        // Each entry says that its first operand precedes its second, or may equal it.
        let format_bounds = |bounds: [(Operand, Operand, bool); 2]| {
            let literals = bounds.map(|(low, high, may_equal)| Formula::Literal {
                atom: if may_equal { Atom::Less(high, low) } else { Atom::Less(low, high) },
                holds: holds != may_equal,
            });
            let connective = if holds { Formula::And } else { Formula::Or };
            self.format_formula(&connective(literals.into()), is_in_conjunction)
        };
        match relation {
            Relation::StartsWith => {
                format!("{negation}{left_receiver}.starts_with(&*{})", right.text)
            }
            Relation::Covers { is_inclusive } if !matches!(left.ty, ResolvedType::Range { is_inclusive: actual, .. } if actual == is_inclusive) =>
            {
                let point = Operand::Term(terms[1].clone());
                format_bounds([
                    (get_bound(terms[0], 0), point.clone(), true),
                    (point, get_bound(terms[0], 1), is_inclusive),
                ])
            }
            Relation::Covers { .. } | Relation::Contains { field: None } => {
                format!("{negation}{left_receiver}.contains(&{})", right.text)
            }
            Relation::Contains { field } => {
                format!(
                    "{negation}{left_receiver}.iter().any(|x| {} == {})",
                    format_key(&left, "x", field),
                    right.text
                )
            }
            Relation::Intersects { fields: [None, None] } => {
                format!("{negation}{left_receiver}.iter().any(|x| {right_receiver}.contains(x))")
            }
            Relation::Intersects { fields } => format!(
                "{negation}{left_receiver}.iter().any(|x| {right_receiver}.iter().any(|y| {} == {}))",
                format_key(&left, "x", fields[0]),
                format_key(&right, "y", fields[1])
            ),
            Relation::Overlaps { is_inclusive } => format_bounds([
                (get_bound(terms[0], 0), get_bound(terms[1], 1), is_inclusive),
                (get_bound(terms[1], 0), get_bound(terms[0], 1), is_inclusive),
            ]),
        }
    }

    /// An equality as `matches!`, where a term inside a variant would otherwise need a `match`.
    fn format_guard(&self, term: &Term, other: &Operand) -> Option<String> {
        let current = Some(self.format_term(term))
            .filter(|current| current.is_optional && current.text.starts_with("(match "))?;
        let other = match other {
            Operand::Term(other) => {
                Some(self.format_term(other)).filter(|other| !other.is_optional)?.text
            }
            Operand::Constant(value) => literal(&current.ty, value, false, &mut |_, _| None)?,
        };
        let (root, ty) = self.format_source(&term.source);
        let (pattern, access, _) = format_binding_pattern(&ty, &term.path, "x");
        (!current.text.starts_with("(match &"))
            .then(|| format!("matches!({root}, {pattern} if x{access} == {other})"))
    }

    /// An observer's call as it is, if it returns an optional tuple of scalars, some of them borrowed.
    /// That is shorter than its owned form. The types are those of the fields.
    fn format_borrowed_tuple(&self, term: &Term) -> Option<(String, &[ResolvedType])> {
        let Source::Observer { operation, arguments } = &term.source else { return None };
        let operation = &self.subject.operations[*operation];
        let ResolvedType::Option(some) = &operation.result else { return None };
        let ResolvedType::Tuple(fields) = &**some else { return None };
        let is_scalar = |ty: &ResolvedType| {
            matches!(
                ty,
                ResolvedType::Bool
                    | ResolvedType::Char
                    | ResolvedType::Int(_)
                    | ResolvedType::Float { .. }
            )
        };
        let is_plain = |field: &ResolvedType| match field {
            ResolvedType::Reference { is_mutable: false, to } => is_scalar(to),
            _ => is_scalar(field),
        };
        fields
            .iter()
            .all(is_plain)
            .then(|| (self.format_observer_call(operation, arguments), &fields[..]))
    }

    fn format_comparison(&self, term: &Term, operator: &str, other: &Operand) -> String {
        if let Operand::Term(other) = other
            && term.path.len() == 1
            && other.path.len() == 1
            && let Some(((left, left_fields), (right, right_fields))) =
                self.format_borrowed_tuple(term).zip(self.format_borrowed_tuple(other))
            && left_fields == right_fields
        {
            return format!("{left} {operator} {right}");
        }
        let left = self.format_term(term);
        let right = match other {
            Operand::Term(term) => self.format_term(term),
            Operand::Constant(value) => {
                let is_plain_text = left.ty == ResolvedType::String
                    && !left.is_optional
                    && operator.ends_with("=")
                    && !operator.starts_with(['<', '>']);
                let ty = if is_plain_text { &ResolvedType::Str } else { &left.ty };
                let text = literal(ty, value, false, &mut |_, _| None).unwrap_or_default();
                Expression { text, ty: ResolvedType::Bool, is_optional: false }
            }
        };
        let is_optional = left.is_optional || right.is_optional;
        let wrap_in_option =
            |side: Expression| match (is_optional && !side.is_optional, side.ty.is_copy()) {
                (false, _) => side.text,
                (true, true) => format!("Some({})", side.text),
                (true, false) => format!("Some({}.clone())", receiver(&side.text)),
            };
        format!("{} {operator} {}", wrap_in_option(left), wrap_in_option(right))
    }

    fn format_source(&self, source: &Source) -> (String, ResolvedType) {
        let operations = &self.subject.operations;
        match (source, self.calls) {
            (&Source::Argument { call, index }, Some((methods, numbers))) => {
                let operation = &operations[methods[call]];
                (
                    operation.variables(numbers[call]).0.swap_remove(index),
                    operation.parameters[index].ty.referent(),
                )
            }
            (&Source::Result { call }, Some((methods, numbers))) => {
                let operation = &operations[methods[call]];
                (operation.variables(numbers[call]).1.unwrap_or_default(), operation.owned_result())
            }
            (Source::Observer { operation, arguments }, _) => {
                let operation = &operations[*operation];
                let text = owned::expression(
                    &operation.result,
                    &self.format_observer_call(operation, arguments),
                );
                (
                    if text.starts_with("match ") { format!("({text})") } else { text },
                    operation.owned_result(),
                )
            }
            _ => unreachable!("an invariant mentions only observers"),
        }
    }

    fn format_observer_call(&self, operation: &Operation, arguments: &[Term]) -> String {
        let arguments = arguments.iter().zip(&operation.parameters).map(|(term, parameter)| {
            let text = self.format_term(term).text;
            match &parameter.ty {
                ResolvedType::Reference { .. } => format!("&{text}"),
                ty if ty.is_copy() => text,
                _ => format!("{}.clone()", receiver(&text)),
            }
        });
        let call = operation.call("self", &arguments.collect::<Vec<_>>());
        if self.calls.is_some() { call } else { call.trim_start_matches("self.").into() }
    }

    fn format_term(&self, term: &Term) -> Expression {
        if let (Some((call, fields)), [_, Step::Field(index)]) =
            (self.format_borrowed_tuple(term), &term.path[..])
        {
            let star = if fields[*index].is_owned() { "" } else { "*" };
            let text = format!("{call}.map(|x| {star}x.{index})");
            return Expression { text, ty: fields[*index].referent(), is_optional: true };
        }
        let (mut text, mut ty) = self.format_source(&term.source);
        let mut path = &term.path[..];
        while let [Step::Field(field), rest @ ..] = path {
            let (access, inner) = format_field_access(&ty, *field);
            (text, ty, path) = (format!("{}{access}", receiver(&text)), inner, rest);
        }
        if path.is_empty() {
            return Expression { text, ty, is_optional: false };
        }
        let (pattern, access, inner) = format_binding_pattern(&ty, path, "x");
        let is_shallow = path[1..].iter().all(|step| matches!(step, Step::Field(_)));
        let text = match (&ty, path) {
            (ResolvedType::Option(_), [_]) => text,
            (ResolvedType::Option(_), _) if is_shallow && ty.is_copy() => {
                format!("{}.map(|x| x{access})", receiver(&text))
            }
            (ResolvedType::Result(_), [Step::Payload { variant, .. }]) if ty.is_copy() => {
                format!("{}.{}()", receiver(&text), ["ok", "err"][*variant])
            }
            _ if inner.is_copy()
                && (ty.is_copy()
                    || format_path_pattern(&ty, &path[..=find_last_variant(path)], "")
                        .1
                        .is_copy()) =>
            {
                format!("(match {text} {{ {pattern} => Some(x{access}), _ => None }})")
            }
            _ => format!("(match &{text} {{ {pattern} => Some(x{access}.clone()), _ => None }})"),
        };
        Expression { text, ty: inner, is_optional: true }
    }
}

fn is_result(term: &Term) -> bool {
    !matches!(term.source, Source::Argument { .. })
}

fn format_field_access(ty: &ResolvedType, field: usize) -> (String, ResolvedType) {
    match ty {
        ResolvedType::Range { end, is_inclusive } => {
            let call = if *is_inclusive { "().clone()" } else { "" };
            (format!(".{}{call}", ["start", "end"][field]), (**end).clone())
        }
        ResolvedType::Data(data) => {
            let (name, ty) = &data.variants[0].fields[field];
            (format!(".{name}"), ty.clone())
        }
        _ => (format!(".{field}"), ty.parts()[field].clone()),
    }
}

fn find_last_variant(path: &[Step]) -> usize {
    path.iter().rposition(|step| matches!(step, Step::Payload { .. })).unwrap_or(0)
}

/// A pattern that follows `path` up to its last variant and has `binding` there, the field
/// accesses for the rest of the path, and the type at its end.
fn format_binding_pattern(
    ty: &ResolvedType,
    path: &[Step],
    binding: &str,
) -> (String, String, ResolvedType) {
    let last = 1 + find_last_variant(path);
    let (pattern, mut ty) = format_path_pattern(ty, &path[..last], binding);
    let mut accesses = String::new();
    for step in &path[last..] {
        let (Step::Field(field) | Step::Payload { field, .. }) = *step;
        let (access, inner) = format_field_access(&ty, field);
        (accesses, ty) = (accesses + &access, inner);
    }
    (pattern, accesses, ty)
}

fn format_path_pattern(
    ty: &ResolvedType,
    path: &[Step],
    innermost: &str,
) -> (String, ResolvedType) {
    let Some((step, rest)) = path.split_first() else { return (innermost.into(), ty.clone()) };
    let (variant, field) = match *step {
        Step::Field(field) => (0, field),
        Step::Payload { variant, field } => (variant, field),
    };
    let part = match ty {
        ResolvedType::Data(data) => &data.variants[variant].fields[field].1,
        ResolvedType::Result(parts) => &parts[variant],
        _ => ty.parts()[field.min(ty.parts().len() - 1)],
    };
    let (inner, end) = format_path_pattern(part, rest, innermost);
    (format_variant_pattern(ty, variant, Some((field, inner))), end)
}

/// A pattern for a variant, with wildcards for all fields but the given one.
fn format_variant_pattern(
    ty: &ResolvedType,
    variant: usize,
    given: Option<(usize, String)>,
) -> String {
    let fields = |count: usize| {
        let field = |index| {
            given.as_ref().filter(|(field, _)| *field == index).map_or("_", |(_, text)| text)
        };
        (0..count).map(|index| field(index).to_string()).collect::<Vec<_>>()
    };
    match ty {
        ResolvedType::Option(_) if variant == 0 => "None".into(),
        ResolvedType::Option(_) => format!("Some({})", fields(1).concat()),
        ResolvedType::Result(_) => format!("{}({})", ["Ok", "Err"][variant], fields(1).concat()),
        ResolvedType::Data(data) => {
            data.variants[variant].with(fields(data.variants[variant].fields.len()))
        }
        _ => tuple(fields(ty.parts().len())),
    }
}
