//! Prints terms as SMT-LIB, with `let` for what is shared, so that text grows as the term does.

use std::borrow::Cow;
use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::read::is_builtin;
use logic::deep;
use logic::{Number, Op, Predicate, Sort, Term, TermMap, Terms};

/// Shared terms of up to this many symbols read better in place.
const MAX_REPEATED_SIZE: usize = 12;

/// `name` as a symbol, between bars if it needs them.
pub fn quoted(name: &str) -> Cow<'_, str> {
    const RESERVED: [&str; 9] =
        ["!", "_", "as", "exists", "forall", "lambda", "let", "match", "par"];
    let simple = |byte: u8| byte.is_ascii_alphanumeric() || b"~!@$%^&*_-+=<>.?/".contains(&byte);
    let numeric = name.strip_prefix('-').unwrap_or(name).starts_with(|c: char| c.is_ascii_digit());
    if name.is_empty() || numeric || !name.bytes().all(simple) || RESERVED.contains(&name) {
        format!("|{name}|").into()
    } else {
        name.into()
    }
}

/// `(define-fun p ((x Int)) Bool ...)`.
pub fn definition(terms: &Terms, predicate: &Predicate, invariant: Term) -> String {
    let printer = smtlib(terms, &predicate.parameters);
    let (name, binders) = (quoted(&predicate.name), printer.binders(&predicate.parameters));
    format!("(define-fun {name} {binders} Bool\n  {})", printer.term(invariant))
}

/// A printer that calls `variables` by their own names. It numbers any other variable.
pub fn smtlib<'a>(terms: &'a Terms, variables: &[Term]) -> Printer<'a> {
    let mut printer = Printer { terms, names: TermMap::default(), taken: FxHashSet::default() };
    for &variable in variables {
        let name = terms.name(variable);
        if !is_builtin(name) && printer.taken.insert(name) {
            printer.names.insert(variable, quoted(name));
        }
    }
    printer
}

pub struct Printer<'a> {
    terms: &'a Terms,
    names: TermMap<Cow<'a, str>>,
    taken: FxHashSet<&'a str>,
}

impl Printer<'_> {
    pub fn term(&self, term: Term) -> String {
        let mut out = String::new();
        self.scope(term, &mut out);
        out
    }

    /// `((x Int) (y Real))`.
    pub fn binders(&self, variables: &[Term]) -> String {
        let binder =
            |&v: &Term| format!("({} {})", self.term(v), self.terms.sort_text(self.terms.sort(v)));
        format!("({})", variables.iter().map(binder).collect::<Vec<_>>().join(" "))
    }

    fn numbered(&self, stem: &str, term: Term, out: &mut String) {
        let start = out.len();
        _ = write!(out, "{stem}!{}", term.index());
        while self.taken.contains(&out[start..]) {
            out.push('_');
        }
    }

    /// A term under its own `let`s. They stop at binders, whose variables they could not see.
    fn scope(&self, root: Term, out: &mut String) {
        let mut shared = FxHashSet::default();
        let layers =
            if self.terms.args(root).is_empty() { Vec::new() } else { self.shared_layers(root) };
        for layer in &layers {
            out.push_str("(let (");
            for (position, &term) in layer.iter().enumerate() {
                out.push_str(if position == 0 { "(" } else { " (" });
                self.numbered("t", term, out);
                out.push(' ');
                self.write(term, &shared, out);
                out.push(')');
            }
            out.push_str(") ");
            shared.extend(layer);
        }
        self.write(root, &shared, out);
        out.extend(layers.iter().map(|_| ')'));
    }

    /// The subterms worth a name, in layers that each use only earlier ones.
    fn shared_layers(&self, root: Term) -> Vec<Vec<Term>> {
        let open_args =
            |term| if self.terms.bound(term).is_empty() { self.terms.args(term) } else { &[] };
        let (mut uses, mut found, mut next) = (TermMap::<u32>::default(), vec![root], 0);
        while let Some(&term) = found.get(next) {
            for &arg in open_args(term).iter().filter(|&&arg| !self.terms.args(arg).is_empty()) {
                if *uses.entry(arg).and_modify(|count| *count += 1).or_insert(1) == 1 {
                    found.push(arg);
                }
            }
            next += 1;
        }
        found.sort_unstable();
        let (mut layers, mut measures) = (Vec::<Vec<Term>>::new(), FxHashMap::default());
        for term in found {
            let own = if self.terms.bound(term).is_empty() { 1 } else { MAX_REPEATED_SIZE + 1 };
            let parts =
                open_args(term).iter().map(|arg| measures.get(arg).copied().unwrap_or((1, 0)));
            let (mut size, mut layer) = parts
                .fold((own, 0), |(size, layer), (s, l): (usize, usize)| (size + s, layer.max(l)));
            if size > MAX_REPEATED_SIZE && uses.get(&term).is_some_and(|&count| count > 1) {
                layers.resize(layers.len().max(layer + 1), Vec::new());
                layers[layer].push(term);
                (size, layer) = (1, layer + 1);
            }
            measures.insert(term, (size, layer));
        }
        layers
    }

    fn write(&self, term: Term, shared: &FxHashSet<Term>, out: &mut String) {
        if shared.contains(&term) {
            return self.numbered("t", term, out);
        }
        let terms = self.terms;
        let mut args = terms.args(term);
        let swapped;
        let theory_operator = terms.format_theory_operator(term);
        let name = match terms.op(term) {
            Op::True => "true",
            Op::False => "false",
            Op::Number(_) => {
                return write_number(
                    terms.as_number(term).expect("a number"),
                    terms.sort(term),
                    out,
                );
            }
            Op::Var(_) => match self.names.get(&term) {
                Some(name) => name,
                None => return self.numbered("v", term, out),
            },
            Op::Not if terms.op(args[0]) == Op::Le && !shared.contains(&args[0]) => {
                args = terms.args(args[0]);
                ">"
            }
            Op::Not => "not",
            Op::And => "and",
            Op::Or => "or",
            Op::Ite => "ite",
            Op::Eq => "=",
            Op::Le => "<=",
            Op::Add => "+",
            Op::Mul if terms.as_number(args[0]) == Some(&Number::MINUS_ONE) => {
                args = &args[1..];
                "-"
            }
            Op::Mul => "*",
            Op::Div if terms.sort(term) == Sort::Int => "div",
            Op::Div => "/",
            Op::Mod => "mod",
            Op::ToReal => "to_real",
            Op::ToInt => "to_int",
            Op::Forall => "forall",
            Op::Exists => "exists",
            _ => theory_operator.as_deref().expect("an operator of another theory"),
        };
        let name = match (name, args) {
            // The engine keeps `x >= 0` as `x > -1`.
            (">", &[left, right])
                if terms.sort(right) == Sort::Int
                    && let Some(bound) = terms.as_number(right) =>
            {
                out.push_str("(>= ");
                deep(|| self.write(left, shared, out));
                out.push(' ');
                write_number(&(bound + &Number::ONE), Sort::Int, out);
                return out.push(')');
            }
            ("<=" | ">", &[left, right]) if terms.as_number(left).is_some() => {
                swapped = [right, left];
                args = &swapped;
                if name == "<=" { ">=" } else { "<" }
            }
            _ => name,
        };
        if args.is_empty() {
            return out.push_str(name);
        }
        out.extend(["(", name]);
        match terms.bound(term) {
            [] => args.iter().for_each(|&arg| {
                out.push(' ');
                deep(|| self.write(arg, shared, out));
            }),
            variables => {
                out.extend([" ", &self.binders(variables), " "]);
                deep(|| self.scope(args[variables.len()], out));
            }
        }
        out.push(')');
    }
}

fn write_number(value: &Number, sort: Sort, out: &mut String) {
    let size = value.abs();
    let text = match sort {
        Sort::Int => size.to_string(),
        _ if size.is_integer() => format!("{size}.0"),
        _ => format!("(/ {}.0 {}.0)", size.numerator(), size.denominator()),
    };
    if value.is_negative() { out.extend(["(- ", &text, ")"]) } else { out.push_str(&text) }
}
