//! Reference entries for the predefined commands, binders, sorts and operators.

use super::SymbolKind;

/// Each line has a form, the sort of its result if it is a term, and a description. A form that
/// lists several names, separated by `,`, applies to each of them.
const REFERENCE: &str = "\
(assert formula) :: :: Adds a formula, or a Horn clause, to the assertions.
(check-sat) :: :: Checks the assertions. For Horn clauses, `sat` means safe.
(check-sat-assuming literals) :: :: Checks the assertions together with temporary assumptions.
(declare-const name sort) :: :: Declares an uninterpreted constant.
(declare-datatype name constructors) :: :: Declares an algebraic datatype.
(declare-datatypes sorts constructors) :: :: Declares mutually recursive algebraic datatypes.
(declare-fun name argument-sorts result-sort) :: :: Declares an uninterpreted function. With the result sort `Bool`, it is a predicate.
(declare-rel name argument-sorts) :: :: Declares a predicate for `rule` and `query`.
(declare-sort name arity) :: :: Declares an uninterpreted sort.
(declare-var name sort) :: :: Declares a variable that is universally quantified in each `rule`.
(define-fun name parameters result-sort body) :: :: Defines a function, which is expanded where it is used.
(define-fun-rec name parameters result-sort body) :: :: Defines a recursive function.
(define-sort name parameters sort) :: :: Defines an abbreviation for a sort.
(echo string) :: :: Prints a string.
(exit) :: :: Ends the script.
(get-model) :: :: Prints the model of the last check. For Horn clauses, these are the invariants.
(get-proof) :: :: Prints the refutation of the last check. It needs `:produce-proofs`.
(get-unsat-core) :: :: Prints named assertions that are unsatisfiable together. It needs `:produce-unsat-cores`.
(get-value terms) :: :: Prints the values of terms in the model of the last check.
(push levels) :: :: Opens assertion levels.
(pop levels) :: :: Removes assertion levels, with their assertions and declarations.
(query predicate) :: :: Checks whether the rules derive the predicate. `sat` means unsafe.
(rule clause name) :: :: Adds a Horn clause.
(set-info,set-option keyword value) :: :: Sets an attribute of the script, or an option of the solver.
(set-logic name) :: :: Selects the theories. `HORN` is for Horn clauses.
(forall variables formula) :: Bool :: True if the formula holds for all values of the variables.
(exists variables formula) :: Bool :: True if the formula holds for some values of the variables.
(let bindings term) :: :: Binds names to terms in parallel: a binding cannot use the others.
(match term cases) :: :: Selects the first case whose pattern matches a datatype value.
(! term attributes…) :: :: Annotates a term, for example with `:named`.
(as identifier sort) :: :: Gives an ambiguous identifier its sort.
Bool :: :: The sort of `true` and `false`.
Int :: :: The sort of the unbounded integers.
Real :: :: The sort of the real numbers.
String :: :: The sort of Unicode strings.
(Array index-sort element-sort) :: :: The sort of total maps. Arrays with the same elements are equal.
BitVec :: :: `(_ BitVec n)` is the sort of bit-vectors with `n` bits.
true,false :: Bool :: A truth value.
(not Bool) :: Bool :: Negation.
(and Bool…) :: Bool :: Conjunction.
(or Bool…) :: Bool :: Disjunction.
(xor Bool…) :: Bool :: Exclusive or.
(=> premise… conclusion) :: Bool :: Implication. It associates to the right.
(= T T…) :: Bool :: True if all arguments are equal.
(distinct T T…) :: Bool :: True if no two arguments are equal.
(ite condition then else) :: T :: If-then-else.
(<,<=,>,>= Number Number…) :: Bool :: Compares each argument with the next.
(+ Number…) :: Number :: Addition.
(- Number…) :: Number :: Subtraction, or with one argument negation.
(* Number…) :: Number :: Multiplication.
(/ Real Real…) :: Real :: Division. The result of a division by zero is unspecified.
(div Int Int) :: Int :: Euclidean division: `(div (- 7) 2)` is -4.
(mod Int Int) :: Int :: The Euclidean remainder, which is never negative.
(abs Number) :: Number :: The absolute value.
(to_real Int) :: Real :: Converts an integer to a real.
(to_int Real) :: Int :: Rounds down.
(is_int Real) :: Bool :: True if the argument is an integer.
(select array index) :: Element :: The element at an index.
(store array index element) :: Array :: The array with one element replaced.
(bvadd,bvsub,bvmul BitVec BitVec…) :: BitVec :: Wrapping arithmetic.
(bvneg BitVec) :: BitVec :: Two's complement negation.
(bvudiv,bvurem BitVec BitVec) :: BitVec :: Unsigned quotient and remainder. For a zero divisor they are all ones and the dividend.
(bvsdiv,bvsrem,bvsmod BitVec BitVec) :: BitVec :: Signed division. `bvsrem` has the sign of the dividend, `bvsmod` that of the divisor.
(bvand,bvor,bvxor BitVec BitVec…) :: BitVec :: A bitwise operation.
(bvnot BitVec) :: BitVec :: Bitwise complement.
(bvshl,bvlshr,bvashr value distance) :: BitVec :: Left shift, logical right shift and arithmetic right shift.
(bvult,bvule,bvugt,bvuge BitVec BitVec) :: Bool :: Unsigned comparison.
(bvslt,bvsle,bvsgt,bvsge BitVec BitVec) :: Bool :: Signed comparison.
(concat BitVec BitVec…) :: BitVec :: Concatenation, with the most significant bits first.
extract :: :: `((_ extract high low) v)` is the bits `high` down to `low` of `v`.
(str.++ String…) :: String :: Concatenation.
(str.len String) :: Int :: The number of characters.";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub name: String,
    /// A parameter that ends in `…` can be repeated. `None` for a name that is not applied.
    pub parameters: Option<Vec<String>>,
    /// Empty for a command or a sort.
    pub result: String,
    /// Markdown. Empty for a symbol of the script.
    pub description: &'static str,
}

/// `(name parameter…) result`.
impl std::fmt::Display for Signature {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let call = match &self.parameters {
            Some(parameters) => {
                format!("({})", [std::slice::from_ref(&self.name), parameters].concat().join(" "))
            }
            None => self.name.clone(),
        };
        formatter.write_str(format!("{call} {}", self.result).trim_end())
    }
}

pub fn find_builtin(name: &str) -> Option<Signature> {
    REFERENCE.lines().find_map(|line| {
        let mut fields = line.splitn(3, "::").map(str::trim);
        let (form, result, description) = (fields.next()?, fields.next()?, fields.next()?);
        let mut words = form.trim_matches(['(', ')']).split(' ');
        words.next()?.split(',').any(|it| it == name).then(|| Signature {
            name: name.into(),
            parameters: form.starts_with('(').then(|| words.map(String::from).collect()),
            result: result.into(),
            description,
        })
    })
}

impl Signature {
    /// Reads the signature of the symbol of `kind` that the list `declaration` declares.
    pub fn from_declaration(declaration: &str, kind: SymbolKind) -> Option<Signature> {
        let split = |list: &str| {
            let elements = super::iter_elements(list, 0..list.len());
            Vec::from_iter(
                elements.map(|range| Vec::from_iter(list[range].split_whitespace()).join(" ")),
            )
        };
        let (name, parameters, result) = match (kind, &split(declaration)[..]) {
            (SymbolKind::Selector, [name, sort]) => {
                (name.clone(), vec!["value".into()], sort.clone())
            }
            (SymbolKind::Constructor, [name, fields @ ..]) => {
                (name.clone(), fields.to_vec(), String::new())
            }
            (
                SymbolKind::Predicate | SymbolKind::Function,
                [keyword, name, parameters, rest @ ..],
            ) if keyword.contains("-fun") || keyword == "declare-rel" => {
                let result = rest
                    .first()
                    .filter(|_| keyword != "declare-rel")
                    .map_or("Bool", String::as_str);
                (name.clone(), split(parameters), result.into())
            }
            _ => return None,
        };
        Some(Signature { name, parameters: Some(parameters), result, description: "" })
    }
}
