//! Walks over terms. They visit a shared subterm once, and keep their stack on the heap.

use crate::{Op, Sort, Term, TermMap, TermSet, Terms};

impl Terms {
    /// Every subterm of `roots`, each after its arguments.
    pub fn subterms(&self, roots: impl IntoIterator<Item = Term>) -> Vec<Term> {
        self.subterms_until(roots, |_| false)
    }

    /// Like [`Terms::subterms`], without the terms that are `known` and what only they lead to.
    pub fn subterms_until(
        &self,
        roots: impl IntoIterator<Item = Term>,
        known: impl Fn(Term) -> bool,
    ) -> Vec<Term> {
        let mut seen = TermSet::default();
        let mut found: Vec<Term> =
            roots.into_iter().filter(|&root| !known(root) && seen.insert(root)).collect();
        let mut next = 0;
        while let Some(&term) = found.get(next) {
            found.extend(self.args(term).iter().filter(|&&arg| !known(arg) && seen.insert(arg)));
            next += 1;
        }
        found.sort_unstable();
        found
    }

    /// The variables of `roots`, bound ones included, oldest first.
    pub fn variables(&self, roots: impl IntoIterator<Item = Term>) -> Vec<Term> {
        let mut found = self.subterms(roots);
        found.retain(|&term| self.is_var(term));
        found
    }

    /// The variables of `roots` that no quantifier or `lambda` in them binds, oldest first.
    pub fn free_variables(&self, roots: impl IntoIterator<Item = Term>) -> Vec<Term> {
        let mut found = self.subterms(roots);
        let bound: TermSet = found.iter().flat_map(|&term| self.bound(term)).copied().collect();
        found.retain(|term| self.is_var(*term) && !bound.contains(term));
        found
    }

    /// The variables that `term` binds, if it is a quantifier or a `lambda`.
    pub fn bound(&self, term: Term) -> &[Term] {
        let args = self.args(term);
        match self.op(term) {
            Op::Forall | Op::Exists => &args[..args.len() - 1],
            Op::Apply(symbol) if self.text(symbol) == "lambda" => &args[..args.len() - 1],
            _ => &[],
        }
    }

    /// Replaces the keys of `map` in `root`, all at once. `map` also remembers the subterms
    /// rewritten on the way, so pass the same one to apply one substitution to many terms.
    pub fn substitute(&mut self, root: Term, map: &mut TermMap<Term>) -> Term {
        self.rewrite(root, map, |_, term| term)
    }

    /// Like [`Terms::substitute`], and passes each rebuilt subterm through `rule`.
    pub fn rewrite(
        &mut self,
        root: Term,
        map: &mut TermMap<Term>,
        mut rule: impl FnMut(&mut Terms, Term) -> Term,
    ) -> Term {
        if let Some(&done) = map.get(&root) {
            return done;
        }
        let (mut pending, mut args) = (vec![root], Vec::new());
        while let Some(&term) = pending.last() {
            let waiting = pending.len();
            args.clear();
            for &arg in self.args(term) {
                match map.get(&arg) {
                    Some(&image) => args.push(image),
                    None => pending.push(arg),
                }
            }
            if pending.len() > waiting {
                pending[waiting..].reverse();
                continue;
            }
            pending.pop();
            map.entry(term).or_insert_with(|| {
                let unchanged = args == self.args(term);
                let rebuilt = if unchanged {
                    term
                } else {
                    self.apply(self.op(term), self.sort(term), &args)
                };
                rule(self, rebuilt)
            });
        }
        map[&root]
    }

    /// `root` with `arguments` in place of `parameters`.
    pub fn instantiate(&mut self, root: Term, parameters: &[Term], arguments: &[Term]) -> Term {
        let mut map = parameters.iter().copied().zip(arguments.iter().copied()).collect();
        self.substitute(root, &mut map)
    }

    /// The distinct parts of a conjunction, through nesting and negated disjunctions.
    pub fn conjuncts(&mut self, formula: Term) -> Vec<Term> {
        let (mut pending, mut seen, mut parts) = (vec![formula], TermSet::default(), Vec::new());
        while let Some(part) = pending.pop() {
            if !seen.insert(part) {
                continue;
            }
            let (inner, positive) = self.polarity(part);
            match (self.op(inner), positive) {
                (Op::True, _) => {}
                (Op::And, true) | (Op::Or, false) => {
                    for position in (0..self.args(inner).len()).rev() {
                        pending.push(self.signed(self.args(inner)[position], positive));
                    }
                }
                _ => parts.push(part),
            }
        }
        parts
    }

    /// The first subterm of `roots` outside quantifier-free linear arithmetic and Booleans.
    pub fn outside_linear_arithmetic(&self, roots: impl IntoIterator<Item = Term>) -> Option<Term> {
        self.subterms(roots).into_iter().find(|&term| {
            let sort = self.sort(term);
            !self.has_built_in_operator(term) || sort != Sort::Bool && !sort.is_numeric()
        })
    }

    /// Whether a subterm of `roots` is an array or of a datatype.
    pub fn has_structured_subterm(&self, roots: impl IntoIterator<Item = Term>) -> bool {
        self.sorts().has_structured_sorts()
            && self.subterms(roots).into_iter().any(|term| self.sort(term).is_structured())
    }

    /// Returns `false` if `term` is a quantifier, an [`Op::Apply`], a product of variables, or a
    /// division by a variable or by zero.
    pub fn has_built_in_operator(&self, term: Term) -> bool {
        match self.op(term) {
            Op::Forall | Op::Exists | Op::Apply(_) => false,
            Op::Mul => self.as_number(self.args(term)[0]).is_some(),
            Op::Div | Op::Mod => self.as_number(self.args(term)[1]).is_some_and(|d| !d.is_zero()),
            _ => true,
        }
    }
}
