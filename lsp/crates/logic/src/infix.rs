//! Prints terms for people: `x + 1 <= n && (done => x == 0)`.

use crate::{BitVectorOp, Linear, Number, Op, Relation, Sort, Term, Terms, deep};

/// How tightly an expression holds together.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Open,
    Implication,
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Atom,
}

/// `term` in at most `limit` characters, ending in `…` if it is cut. What is cut is not visited,
/// apart from the rest of a sum, so a term that shares much costs no more.
pub fn infix(terms: &Terms, term: Term, limit: usize) -> String {
    within(terms, term, limit, Level::Open)
}

/// The conjuncts of `formula`, shortest first, ready to be joined by `&&`. After about `limit`
/// characters, a last `…` stands for the rest.
pub fn conjuncts(terms: &mut Terms, formula: Term, limit: usize) -> Vec<String> {
    /// Enough of a conjunct to tell the short from the long.
    const PREFIX_LENGTH: usize = 80;
    let mut parts = terms.conjuncts(formula);
    if parts.len() < 2 {
        return vec![infix(terms, formula, limit)];
    }
    parts.sort_by_cached_key(|&part| infix(terms, part, PREFIX_LENGTH).len());
    let (mut texts, mut used) = (Vec::new(), 0);
    for part in parts {
        if used >= limit {
            texts.push("…".to_owned());
            break;
        }
        let text = within(terms, part, limit, Level::And);
        used += text.len();
        texts.push(text);
    }
    texts
}

fn within(terms: &Terms, term: Term, limit: usize, context: Level) -> String {
    let mut writer = Writer { terms, out: String::new(), room: limit.saturating_add(1) };
    writer.term(term, context);
    if writer.room == 0 {
        writer.out = writer.out.chars().take(limit.saturating_sub(1)).chain(['…']).collect();
    }
    writer.out
}

struct Writer<'a> {
    terms: &'a Terms,
    out: String,
    room: usize,
}

/// A term, and `false` if it is to be shown negated.
type Signed = (Term, bool);

impl Writer<'_> {
    fn put(&mut self, text: &str) {
        for character in text.chars().take(self.room) {
            self.out.push(if character.is_control() { ' ' } else { character });
            self.room -= 1;
        }
    }

    fn wrapped(&mut self, own: Level, context: Level, write: impl FnOnce(&mut Self)) {
        let (open, close) = if own < context { ("(", ")") } else { ("", "") };
        self.put(open);
        write(self);
        self.put(close);
    }

    fn term(&mut self, term: Term, context: Level) {
        self.signed((term, true), context);
    }

    fn list(&mut self, items: impl IntoIterator<Item = Signed>, separator: &str, context: Level) {
        for (position, item) in items.into_iter().enumerate() {
            self.put(if position == 0 { "" } else { separator });
            self.signed(item, context);
        }
    }

    fn signed(&mut self, (term, sign): Signed, context: Level) {
        if self.room > 0 {
            let (inner, positive) = self.terms.polarity(term);
            deep(|| self.unnegated(inner, positive == sign, context));
        }
    }

    fn unnegated(&mut self, term: Term, positive: bool, context: Level) {
        let terms = self.terms;
        let args = terms.args(term);
        let plain = || args.iter().map(|&arg| (arg, true));

        match terms.op(term) {
            op @ (Op::And | Op::Or) => {
                let parts = args.iter().map(|&arg| (arg, positive));
                if (op == Op::And) == positive {
                    self.wrapped(Level::And, context, |w| w.list(parts, " && ", Level::And));
                } else {
                    self.disjunction(parts, context);
                }
            }
            op @ (Op::Eq | Op::Le) if terms.sort(args[0]).is_numeric() => {
                self.wrapped(Level::Comparison, context, |w| {
                    let (left, right) = (args[0], args[1]);
                    match (op, positive) {
                        (Op::Eq, _) => w.comparison(
                            Linear::difference(terms, left, right),
                            Relation::Eq,
                            positive,
                        ),
                        (_, true) => {
                            w.comparison(Linear::difference(terms, left, right), Relation::Le, true)
                        }
                        (_, false) => {
                            w.comparison(Linear::difference(terms, right, left), Relation::Lt, true)
                        }
                    }
                })
            }
            Op::Eq => {
                let separator = if positive { " == " } else { " != " };
                self.wrapped(Level::Comparison, context, |w| {
                    w.list(plain(), separator, Level::Sum)
                });
            }
            Op::BitVector(op @ (BitVectorOp::Ule | BitVectorOp::Sle)) => {
                let relation = if positive { "<=" } else { ">" };
                let separator =
                    format!(" {relation}{} ", if op == BitVectorOp::Ule { 'u' } else { 's' });
                self.wrapped(Level::Comparison, context, |w| {
                    w.list(plain(), &separator, Level::Sum)
                });
            }
            Op::True | Op::False => {
                self.put(if (term == Term::TRUE) == positive { "true" } else { "false" })
            }
            _ if !positive => {
                self.put("!");
                self.unnegated(term, true, Level::Atom);
            }
            Op::Var(_) => self.name(terms.name(term)),
            Op::Mul if terms.as_number(args[0]).is_none() => {
                self.wrapped(Level::Product, context, |w| w.list(plain(), " * ", Level::Atom));
            }
            Op::Number(_) | Op::Add | Op::Mul => {
                let sum = Linear::from_term(terms, term);
                self.sum(sum.monomials(), &sum.constant, context);
            }
            op @ (Op::Div | Op::Mod) => {
                let name = if op == Op::Mod {
                    " mod "
                } else if terms.sort(term) == Sort::Int {
                    " div "
                } else {
                    " / "
                };
                self.wrapped(Level::Sum, context, |w| w.list(plain(), name, Level::Atom));
            }
            Op::BitVector(op @ (BitVectorOp::Add | BitVectorOp::Sub | BitVectorOp::Mul)) => {
                let (separator, level, right_level) = match op {
                    BitVectorOp::Add => (" + ", Level::Sum, Level::Sum),
                    BitVectorOp::Sub => (" - ", Level::Sum, Level::Product),
                    _ => (" * ", Level::Product, Level::Product),
                };
                self.wrapped(level, context, |w| {
                    w.term(args[0], level);
                    w.put(separator);
                    w.term(args[1], right_level);
                });
            }
            Op::ToReal => self.term(args[0], context),
            Op::Ite => self.wrapped(Level::Open, context, |w| {
                for ((word, &arg), level) in ["if ", " then ", " else "].iter().zip(args).zip([
                    Level::Or,
                    Level::Or,
                    Level::Open,
                ]) {
                    w.put(word);
                    w.term(arg, level);
                }
            }),
            _ => self.application(term, context),
        }
    }

    fn name(&mut self, name: &str) {
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || "_.!$@~?%".contains(c));
        let starts_well = name.starts_with(|c: char| !c.is_ascii_digit() && c != '!');
        self.put(&if is_plain && starts_well { name.to_owned() } else { format!("|{name}|") });
    }

    /// `!a || !b || c` reads better as `a && b => c`.
    fn disjunction(&mut self, parts: impl Iterator<Item = Signed> + Clone, context: Level) {
        let terms = self.terms;
        let is_premise = |&(part, sign): &Signed| {
            let (inner, positive) = terms.polarity(part);
            positive != sign && terms.op(inner) != Op::Le
        };
        let (premises, conclusions): (Vec<Signed>, Vec<Signed>) =
            parts.clone().partition(is_premise);
        if premises.is_empty() || conclusions.is_empty() {
            return self.wrapped(Level::Or, context, |w| w.list(parts, " || ", Level::Comparison));
        }
        self.wrapped(Level::Implication, context, |w| {
            w.list(premises.into_iter().map(|(part, sign)| (part, !sign)), " && ", Level::And);
            w.put(" => ");
            let level = if conclusions.len() == 1 { Level::Or } else { Level::Comparison };
            w.list(conclusions, " || ", level);
        });
    }

    /// Shows how `sum` compares with zero, with no negative coefficient on either side.
    fn comparison(&mut self, mut sum: Linear, mut relation: Relation, positive: bool) {
        let (mut left, mut right): (Vec<_>, Vec<_>) =
            sum.monomials().iter().cloned().partition(|(_, c)| c.is_positive());
        right.iter_mut().for_each(|(_, coefficient)| *coefficient = coefficient.abs());
        if relation != Relation::Eq && sum.is_integral(self.terms) {
            if relation == Relation::Lt {
                sum.constant += &Number::ONE;
            }
            let strict = sum.constant.is_one() && !left.is_empty() && !right.is_empty();
            (relation, sum.constant) =
                if strict { (Relation::Lt, Number::ZERO) } else { (Relation::Le, sum.constant) };
        }
        let flipped =
            left.is_empty() || relation == Relation::Eq && right.len() == 1 && left.len() > 1;
        let mut constant = -&sum.constant;
        if flipped {
            (left, right, constant) = (right, left, sum.constant);
        }
        self.sum(&left, &Number::ZERO, Level::Sum);
        self.put(match (relation, flipped) {
            (Relation::Eq, _) if positive => " == ",
            (Relation::Eq, _) => " != ",
            (Relation::Le, false) => " <= ",
            (Relation::Le, true) => " >= ",
            (Relation::Lt, false) => " < ",
            (Relation::Lt, true) => " > ",
        });
        self.sum(&right, &constant, Level::Sum);
    }

    fn sum(&mut self, monomials: &[(Term, Number)], constant: &Number, context: Level) {
        let level = match monomials {
            [(leaf, coefficient)] if constant.is_zero() && coefficient.is_one() => {
                return self.term(*leaf, context);
            }
            [] if constant.is_integer() && !constant.is_negative() => Level::Atom,
            [] => Level::Product,
            [_] if constant.is_zero() => Level::Product,
            _ => Level::Sum,
        };
        let mut parts: Vec<_> =
            monomials.iter().map(|(leaf, coefficient)| (Some(*leaf), coefficient)).collect();
        parts.extend((parts.is_empty() || !constant.is_zero()).then_some((None, constant)));
        if parts[0].1.is_negative() {
            parts.sort_by_key(|(_, coefficient)| coefficient.is_negative());
        }
        self.wrapped(level, context, |w| {
            for (position, (leaf, coefficient)) in parts.into_iter().enumerate() {
                w.put(
                    [["", "-"], [" + ", " - "]][position.min(1)]
                        [usize::from(coefficient.is_negative())],
                );
                let size = coefficient.abs();
                if leaf.is_none() || !size.is_one() {
                    w.put(&format!("{size}{}", if leaf.is_some() { " * " } else { "" }));
                }
                leaf.into_iter().for_each(|leaf| w.term(leaf, Level::Product));
            }
        });
    }

    fn application(&mut self, term: Term, context: Level) {
        let terms = self.terms;
        let theory_operator = terms.format_theory_operator(term);
        let name = match terms.op(term) {
            Op::Forall => "forall",
            Op::Exists => "exists",
            _ => theory_operator.as_deref().unwrap_or("floor"),
        };
        let plain = |args: &[Term]| Vec::from_iter(args.iter().map(|&arg| (arg, true)));
        match (name, terms.args(term)) {
            (_, [variables @ .., body]) if !terms.bound(term).is_empty() => {
                self.wrapped(Level::Open, context, |w| {
                    w.put(&format!("{name} "));
                    w.list(plain(variables), ", ", Level::Open);
                    w.put(": ");
                    w.term(*body, Level::Open);
                })
            }
            ("select" | "store", [array, rest @ ..]) => {
                let (indices, stored) = rest.split_at(rest.len() - usize::from(name == "store"));
                self.term(*array, Level::Atom);
                self.put("[");
                self.list(plain(indices), ", ", Level::Open);
                self.put(if stored.is_empty() { "" } else { " := " });
                self.list(plain(stored), "", Level::Open);
                self.put("]");
            }
            (_, args) => {
                self.put(&short_name(name));
                if !args.is_empty() {
                    self.put("(");
                    self.list(plain(args), ", ", Level::Open);
                    self.put(")");
                }
            }
        }
    }
}

/// `const` for `(as const (Array Int Int))`, `is-nil` for `(_ is nil)`, `extract[7,0]`.
fn short_name(function: &str) -> String {
    let mut words = function
        .strip_prefix('(')
        .unwrap_or_default()
        .split([' ', '(', ')'])
        .filter(|word| !word.is_empty());
    match (words.next(), words.next()) {
        (Some("as"), Some(name)) => name.to_owned(),
        (Some("_"), Some("is")) => format!("is-{}", words.next().unwrap_or_default()),
        (Some("_"), Some(name)) => {
            format!("{name}[{}]", Vec::from_iter(words).join(","))
        }
        _ => function.to_owned(),
    }
}
