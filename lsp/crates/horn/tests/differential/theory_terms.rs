//! Random terms of arrays, datatypes, bit-vectors and uninterpreted functions, as text.

use fastrand::Rng;

pub(crate) const DATATYPES: &str = "\
(declare-datatypes ((Color 0)) (((red) (green) (blue))))
(declare-datatypes ((Pair 0)) (((pair (first Int) (second Color)))))
(declare-datatypes ((Stack 1)) ((par (T) ((push (top T) (rest (Stack T))) (empty)))))
(declare-datatypes ((Tree 0) (Forest 0))
  (((leaf (label Bool)) (node (children Forest))) ((none) (some (tree Tree) (trees Forest)))))
(declare-datatypes ((Buffer 0)) (((buffer (data (Array Int Int)) (size Int)))))
(declare-datatypes ((Packet 0)) (((packet (header (_ BitVec 4)) (is_valid Bool)))))
";

/// An operator, its result sort and its argument sorts.
type Signature = (String, String, Vec<String>);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Theory {
    Arrays,
    Datatypes,
    BitVectors,
    /// Arrays and datatypes nested in each other.
    Combined,
}

pub(crate) struct TermGenerator {
    pub rng: Rng,
    /// The sorts that variables may have.
    pub sorts: Vec<String>,
    /// Names and sorts.
    pub variables: Vec<(String, String)>,
    signatures: Vec<Signature>,
}

fn format_bit_vector_sort(width: u32) -> String {
    format!("(_ BitVec {width})")
}

impl TermGenerator {
    /// With `has_partial_selectors`, a selector may be applied to another constructor.
    pub(crate) fn new(rng: Rng, theory: Theory, has_partial_selectors: bool) -> TermGenerator {
        let (sorts, variables, signatures) = Default::default();
        let mut generator = TermGenerator { rng, sorts, variables, signatures };
        generator.add_operators("+ -", "Int", &["Int", "Int"]);
        generator.add_operators("<= <", "Bool", &["Int", "Int"]);
        match theory {
            Theory::Arrays => generator.add_arrays(&[
                ["Int", "Int"],
                ["Int", "Bool"],
                ["Int", "(Array Int Int)"],
                ["(Array Int Int)", "Int"],
            ]),
            Theory::Datatypes => generator.add_datatypes(has_partial_selectors),
            Theory::BitVectors => generator.add_bit_vectors(),
            Theory::Combined => {
                generator.add_datatypes(has_partial_selectors);
                generator.add_arrays(&[
                    ["Int", "Int"],
                    ["Int", "Pair"],
                    ["Buffer", "Color"],
                    ["(Stack Int)", "Buffer"],
                ]);
                generator.add_constructor(
                    "Buffer",
                    "buffer",
                    &[["data", "(Array Int Int)"], ["size", "Int"]],
                    true,
                );
            }
        }
        generator.sorts =
            generator.signatures.iter().map(|signature| signature.1.clone()).collect();
        generator.sorts.sort();
        generator.sorts.dedup();
        for sort in generator.sorts.clone() {
            generator.add_operators("ite", &sort, &["Bool", &sort, &sort]);
        }
        generator
    }

    pub(crate) fn add_operators(&mut self, names: &str, result: &str, args: &[&str]) {
        names.split(' ').for_each(|name| self.add_operator(name, result, args));
    }

    fn add_operator(&mut self, name: &str, result: &str, args: &[&str]) {
        self.signatures.push((
            name.into(),
            result.into(),
            args.iter().map(|&arg| arg.into()).collect(),
        ));
    }

    /// Adds the first of the index and element sorts `choices`, and a random one.
    fn add_arrays(&mut self, choices: &[[&str; 2]]) {
        for [index, element] in [choices[0], choices[self.rng.usize(..choices.len())]] {
            let array = &format!("(Array {index} {element})");
            self.add_operator(&format!("(as const {array})"), array, &[element]);
            self.add_operators("store store", array, &[array, index, element]);
            self.add_operators("select select", element, &[array, index]);
        }
    }

    fn add_constructor(
        &mut self,
        sort: &str,
        name: &str,
        fields: &[[&str; 2]],
        has_selectors: bool,
    ) {
        let field_sorts = Vec::from_iter(fields.iter().map(|field| field[1]));
        self.add_operator(&format!("(as {name} {sort})"), sort, &field_sorts);
        if !sort.starts_with('(') {
            self.add_operator(&format!("(_ is {name})"), "Bool", &[sort]);
        }
        for [selector, field_sort] in fields.iter().filter(|_| has_selectors) {
            self.add_operator(selector, field_sort, &[sort]);
        }
    }

    fn add_datatypes(&mut self, has_selectors: bool) {
        for color in ["red", "green", "blue"] {
            self.add_constructor("Color", color, &[], true);
        }
        self.add_constructor("Pair", "pair", &[["first", "Int"], ["second", "Color"]], true);
        self.add_constructor("(Stack Int)", "empty", &[], true);
        self.add_constructor(
            "(Stack Int)",
            "push",
            &[["top", "Int"], ["rest", "(Stack Int)"]],
            has_selectors,
        );
        if self.rng.bool() {
            self.add_constructor("Tree", "leaf", &[["label", "Bool"]], has_selectors);
            self.add_constructor("Tree", "node", &[["children", "Forest"]], has_selectors);
            self.add_constructor("Forest", "none", &[], true);
            self.add_constructor(
                "Forest",
                "some",
                &[["tree", "Tree"], ["trees", "Forest"]],
                has_selectors,
            );
        }
    }

    fn add_bit_vectors(&mut self) {
        let is_linear = self.rng.bool();
        let width = if is_linear && self.rng.bool() { 32 } else { self.rng.u32(2..7) };
        let [word, nibble, bit, wide] = &[width, 4, 1, width + 4].map(format_bit_vector_sort);
        self.add_operators("bvadd bvadd bvsub", word, &[word, word]);
        self.add_operators("bvnot bvneg", word, &[word]);
        // The argument sort `#` forces a literal.
        let operand = if is_linear { &format!("#{word}") } else { word };
        self.add_operators(
            "bvmul bvand bvshl bvlshr bvashr bvudiv bvurem bvsdiv bvsrem bvsmod",
            word,
            &[word, operand],
        );
        if !is_linear {
            self.add_operators("bvor bvxor bvnand bvnor bvxnor", word, &[word, word]);
        }
        self.add_operators(
            "bvule bvult bvuge bvugt bvsle bvslt bvsge bvsgt",
            "Bool",
            &[word, word],
        );
        self.add_operator("bvcomp", bit, &[word, word]);
        self.add_operators("bvredor bvredand", bit, &[word]);
        self.add_operator("concat", wide, &[word, nibble]);
        self.add_operator("(_ repeat 4)", nibble, &[bit]);
        let (low, distance) = (self.rng.u32(..=4), self.rng.u32(..9));
        self.add_operator(&format!("(_ extract {} {low})", low + width - 1), word, &[wide]);
        for side in ["left", "right"] {
            self.add_operator(&format!("(_ rotate_{side} {distance})"), word, &[word]);
        }
        for kind in ["zero", "sign"] {
            self.add_operator(&format!("(_ {kind}_extend 4)"), wide, &[word]);
        }
        self.add_constructor("Packet", "packet", &[["header", nibble], ["is_valid", "Bool"]], true);
        self.add_operators("ubv_to_int sbv_to_int", "Int", &[nibble]);
        self.add_operator("(_ int_to_bv 4)", nibble, &["Int"]);
    }

    pub(crate) fn sample_sort(&mut self) -> String {
        self.sorts[self.rng.usize(..self.sorts.len())].clone()
    }

    fn sample_literal(&mut self, sort: &str) -> Option<String> {
        Some(match sort.strip_prefix("(_ BitVec ").and_then(|rest| rest.strip_suffix(')')) {
            Some(width) => {
                let modulus = 1_u64 << width.parse::<u32>().unwrap();
                let center = [0, 0, modulus / 2, self.rng.u64(..modulus)][self.rng.usize(..4)];
                format!("(_ bv{} {width})", (center + modulus + self.rng.u64(..5) - 1) % modulus)
            }
            None if sort == "Int" => self.rng.u8(..3).to_string(),
            None if sort == "Bool" => self.rng.bool().to_string(),
            None => return None,
        })
    }

    pub(crate) fn sample_term(&mut self, sort: &str, depth: u8) -> String {
        if let Some(literal_sort) = sort.strip_prefix('#') {
            return self.sample_literal(literal_sort).unwrap();
        }
        if depth == 0 || self.rng.u8(..4) == 0 {
            let variables =
                Vec::from_iter(self.variables.iter().filter(|variable| variable.1 == sort));
            let variable = self.rng.choice(variables).map(|variable| variable.0.clone());
            if let Some(leaf) =
                variable.filter(|_| self.rng.u8(..5) > 0).or_else(|| self.sample_literal(sort))
            {
                return leaf;
            }
        }
        let mut signatures =
            Vec::from_iter(self.signatures.iter().filter(|signature| signature.1 == sort));
        if depth == 0 {
            // The first constructor of each sort is not recursive.
            signatures.retain(|signature| signature.0.starts_with("(as "));
            signatures.truncate(if sort == "Color" { 3 } else { 1 });
        }
        let (name, _, args) = self.rng.choice(signatures).unwrap().clone();
        let args =
            Vec::from_iter(args.iter().map(|arg| self.sample_term(arg, depth.saturating_sub(1))));
        if args.is_empty() { name } else { format!("({name} {})", args.join(" ")) }
    }

    /// A literal, or a disjunction of two.
    pub(crate) fn sample_formula(&mut self) -> String {
        let sort =
            self.rng.choice(&self.variables).map_or("Int".into(), |variable| variable.1.clone());
        let [left_depth, right_depth] = [self.rng.u8(..3), self.rng.u8(..4)];
        match self.rng.u8(..8) {
            0 => format!("(or {} {})", self.sample_formula(), self.sample_formula()),
            1 | 2 => self.sample_term("Bool", right_depth.max(2)),
            choice => {
                let relation = if choice < 6 { "=" } else { "distinct" };
                format!(
                    "({relation} {} {})",
                    self.sample_term(&sort, left_depth),
                    self.sample_term(&sort, right_depth)
                )
            }
        }
    }
}
