//! Sort-checks the operators of arrays, bit-vectors, floating point, strings and sequences. Those
//! without a built-in meaning become an [`Op::Apply`] of their text.

use super::call::Call;
use super::sorts::{Head, indices};
use super::term::Elaborator;
use super::{Result, arithmetic, bit_vectors};
use crate::syntax::{Error, Kind, Node, excerpt};
use logic::{Number, Op, Sort, Term};

/// The sorts of an operator's arguments, `>` and its result; `*` repeats the last argument.
///
/// `B`ool, `I`nt, `R`eal, `S`tring, regular `L`anguage and rounding `M`ode are fixed. All of one
/// call's `V` are the same bit-vector sort, and likewise `F` for floats, `Q` for sequences and `A`
/// for arrays; `E` is the element of the sequence. `1` is one bit.
fn signature(name: &str) -> Option<&'static str> {
    Some(match name {
        "bvadd" | "bvmul" | "bvand" | "bvor" | "bvxor" | "bvsub" | "bvxnor" => "V*>V",
        "bvudiv" | "bvurem" | "bvsdiv" | "bvsrem" | "bvsmod" | "bvshl" | "bvlshr" | "bvashr"
        | "bvnand" | "bvnor" | "bvudiv_i" | "bvurem_i" | "bvsdiv_i" | "bvsrem_i" | "bvsmod_i"
        | "ext_rotate_left" | "ext_rotate_right" => "VV>V",
        "bvnot" | "bvneg" => "V>V",
        "bvult" | "bvule" | "bvugt" | "bvuge" | "bvslt" | "bvsle" | "bvsgt" | "bvsge"
        | "bvuaddo" | "bvsaddo" | "bvumulo" | "bvsmulo" | "bvusubo" | "bvssubo" | "bvsdivo"
        | "bvumul_noovfl" | "bvsmul_noovfl" | "bvsmul_noudfl" => "VV>B",
        "bvnego" => "V>B",
        "bvcomp" => "VV>1",
        "bvredor" | "bvredand" => "V>1",
        "bv2nat" | "bv2int" | "ubv_to_int" | "sbv_to_int" => "V>I",

        "RNE"
        | "RNA"
        | "RTP"
        | "RTN"
        | "RTZ"
        | "roundNearestTiesToEven"
        | "roundNearestTiesToAway"
        | "roundTowardPositive"
        | "roundTowardNegative"
        | "roundTowardZero" => ">M",
        "fp.abs" | "fp.neg" => "F>F",
        "fp.add" | "fp.sub" | "fp.mul" | "fp.div" => "MFF>F",
        "fp.fma" => "MFFF>F",
        "fp.sqrt" | "fp.roundToIntegral" => "MF>F",
        "fp.rem" | "fp.min" | "fp.max" => "FF>F",
        "fp.leq" | "fp.lt" | "fp.geq" | "fp.gt" | "fp.eq" => "FF*>B",
        "fp.isNormal" | "fp.isSubnormal" | "fp.isZero" | "fp.isInfinite" | "fp.isNaN"
        | "fp.isNegative" | "fp.isPositive" => "F>B",
        "fp.to_real" => "F>R",

        "str.++" | "seq.++" => "Q*>Q",
        "str.len" | "seq.len" => "Q>I",
        "str.at" | "seq.at" => "QI>Q",
        "seq.nth" => "QI>E",
        "str.substr" | "seq.extract" => "QII>Q",
        "str.prefixof" | "str.suffixof" | "str.contains" | "seq.prefixof" | "seq.suffixof"
        | "seq.contains" => "QQ>B",
        "str.indexof" | "seq.indexof" => "QQI>I",
        "str.replace" | "str.replace_all" | "seq.replace" | "seq.replace_all" => "QQQ>Q",
        "seq.last_indexof" => "QQ>I",
        "str.from_ubv" | "str.from_sbv" => "V>S",
        "str.<" | "str.<=" => "SS*>B",
        "str.replace_re" | "str.replace_re_all" => "SLS>S",
        "str.is_digit" => "S>B",
        "str.to_code" | "str.to_int" | "str.to.int" | "str.to-int" => "S>I",
        "str.from_code" | "str.from_int" | "int.to.str" | "str.from-int" => "I>S",
        "str.to_re" | "str.to.re" | "seq.to.re" => "S>L",
        "str.in_re" | "str.in.re" | "seq.in.re" => "SL>B",
        "re.none" | "re.nostr" | "re.all" | "re.allchar" => ">L",
        "re.++" | "re.union" | "re.inter" | "re.diff" => "L*>L",
        "re.*" | "re.+" | "re.opt" | "re.comp" | "re.complement" | "re.reverse" => "L>L",
        "re.range" => "SS>L",

        "union" | "intersection" | "setminus" => "A*>A",
        "complement" => "A>A",
        "subset" => "AA>B",
        _ => return None,
    })
}

pub(crate) fn is_builtin(name: &str) -> bool {
    const OTHERS: [&str; 6] = ["select", "store", "concat", "fp", "seq.unit", "lambda"];
    arithmetic::OPERATORS.contains(&name) || OTHERS.contains(&name) || signature(name).is_some()
}

impl Elaborator<'_, '_> {
    pub(super) fn literal(&mut self, node: Node) -> Term {
        let digits = node.text().len().saturating_sub(2) as u32;
        let sort = match node.kind() {
            Kind::Hexadecimal => self.sort(Head::BitVec(4 * digits)),
            Kind::Binary => self.sort(Head::BitVec(digits)),
            _ => self.environment.named_sort(self.terms, "String"),
        };
        let radix = if node.kind() == Kind::Hexadecimal { 16 } else { 2 };
        match sort {
            Sort::BitVec(width)
                if let Some(value) = Number::from_digits(&node.text()[2..], radix) =>
            {
                self.terms.create_bit_vector(&value, width)
            }
            _ => self.opaque(node.text(), sort, &[]),
        }
    }

    pub(super) fn foreign(&mut self, call: &mut Call) -> Result<Option<Term>> {
        let sort = match (call.name, call.ascribed) {
            ("select" | "store", _) => {
                let sort = self.array_access(call)?;
                if matches!(self.terms.sort(call.args[0]), Sort::Array(_)) {
                    let op = if call.name == "select" { Op::Select } else { Op::Store };
                    return Ok(Some(self.terms.apply(op, sort, &call.args)));
                }
                sort
            }
            ("const" | "seq.empty", Some(sort)) => {
                let shape = self.environment.shape(sort).cloned();
                match shape.as_ref().map(|shape| (&shape.head, shape.args.last())) {
                    Some((Head::Array, Some(&element))) if call.name == "const" => {
                        call.arity(1)?;
                        self.all_of_sort(call, element)?;
                    }
                    Some((Head::Named(_), _)) if call.name != "const" => call.arity(0)?,
                    _ => {
                        return Err(call
                            .node
                            .error(format!("`{}` cannot have this sort", call.name)));
                    }
                }
                if matches!(sort, Sort::Array(_)) {
                    return Ok(Some(self.terms.apply(Op::ConstArray, sort, &call.args)));
                }
                let text = format!("(as {} {})", call.name, self.terms.sort_text(sort));
                return Ok(Some(self.opaque(&text, sort, &call.args)));
            }
            ("concat", _) => {
                call.at_least(1)?;
                let widths = (0..call.args.len()).map(|position| self.width(call, position));
                let width = widths.sum::<Result<u64>>()?;
                self.bit_vector(call, width)?
            }
            ("fp", _) => {
                call.arity(3)?;
                let [_, exponent, significand] =
                    [0, 1, 2].map(|position| self.width(call, position));
                self.sort(Head::Float(exponent? as u32, (significand? + 1) as u32))
            }
            ("seq.unit", _) => {
                call.arity(1)?;
                let element = vec![self.terms.sort(call.args[0])];
                self.environment.make_sort(self.terms, Head::Named("Seq".to_owned()), element)
            }
            ("str.indexof" | "seq.indexof", _) if call.args.len() == 2 => {
                self.by_signature(call, "QQ>I")?
            }
            (name, _) => match signature(name) {
                Some(signature) => self.by_signature(call, signature)?,
                None => return Ok(None),
            },
        };
        // z3 prints the `_i` forms of division in models, for a divisor that is not zero.
        let name = call.name.trim_end_matches("_i");
        let term = bit_vectors::apply_operator(self.terms, name, &[], sort, &call.args);
        Ok(Some(term.unwrap_or_else(|| self.opaque(name, sort, &call.args))))
    }

    pub(super) fn indexed(&mut self, call: &mut Call) -> Result<Term> {
        let identifier = call.identifier;
        let words: Vec<&str> = identifier.children().map(Node::text).collect();
        let text = format!("(_ {})", words.join(" "));
        let unknown = || identifier.error(format!("unknown operator `{}`", excerpt(&text)));
        if let ("divisible", Some(Ok(divisor))) =
            (call.name, words.get(1).map(|word| word.parse::<Number>()))
        {
            if words.len() > 2 || !divisor.is_integer() || !divisor.is_positive() {
                return Err(identifier.error("the divisor must be a positive numeral"));
            }
            self.by_signature(call, "I>B")?;
            let (divisor, zero) = (self.terms.int(divisor), self.terms.int(0));
            let remainder = self.terms.modulo(call.args[0], divisor);
            return Ok(self.terms.eq(remainder, zero));
        }
        let numerals = if call.name == "char" {
            Vec::new()
        } else {
            indices(identifier).map_err(|_| unknown())?
        };
        let is_numeral =
            |digits: &str| !digits.is_empty() && digits.bytes().all(|b| b.is_ascii_digit());
        let sort = match (call.name, &numerals[..]) {
            (name, &[width]) if name.strip_prefix("bv").is_some_and(is_numeral) => {
                call.arity(0)?;
                let sort = self.bit_vector(call, width.into())?;
                if let (Sort::BitVec(_), ..=arithmetic::MAX_DIGITS) = (sort, name.len())
                    && let Some(value) = Number::from_digits(&name[2..], 10)
                {
                    return Ok(self.terms.create_bit_vector(&value, width));
                }
                sort
            }
            ("extract", &[high, low]) => {
                call.arity(1)?;
                if low > high || u64::from(high) >= self.width(call, 0)? {
                    return Err(identifier.error("these bits are not in the argument"));
                }
                self.bit_vector(call, u64::from(high - low) + 1)?
            }
            ("zero_extend" | "sign_extend" | "repeat", &[by]) => {
                call.arity(1)?;
                let (width, by) = (self.width(call, 0)?, u64::from(by));
                self.bit_vector(call, if call.name == "repeat" { width * by } else { width + by })?
            }
            ("rotate_left" | "rotate_right", [_]) => self.by_signature(call, "V>V")?,
            ("bit2bool", [_]) => self.by_signature(call, "V>B")?,
            ("int2bv" | "nat2bv" | "int_to_bv" | "fp.to_ubv" | "fp.to_sbv", &[width]) => {
                self.by_signature(call, if call.name.starts_with("fp") { "MF>B" } else { "I>B" })?;
                self.bit_vector(call, width.into())?
            }
            ("+zero" | "-zero" | "+oo" | "-oo" | "NaN", &[exponent, significand]) => {
                call.arity(0)?;
                self.sort(Head::Float(exponent, significand))
            }
            ("to_fp" | "to_fp_unsigned", &[exponent, significand]) => {
                let forms = ["MF>B", "MV>B", "V>B", "MRI>B", "MR>B"];
                let mut fits = forms.map(|form| self.by_signature(call, form)).into_iter();
                fits.find(Result::is_ok).unwrap_or_else(|| self.by_signature(call, "MR>B"))?;
                self.sort(Head::Float(exponent, significand))
            }
            ("re.^", [_]) | ("re.loop", [_] | [_, _]) => self.by_signature(call, "L>L")?,
            ("char", _) => self.by_signature(call, ">S")?,
            ("at-most" | "at-least", [_]) | ("pble" | "pbge" | "pbeq", _) => {
                self.by_signature(call, "B*>B")?
            }
            _ => return Err(unknown()),
        };
        let term = bit_vectors::apply_operator(self.terms, call.name, &numerals, sort, &call.args);
        Ok(term.unwrap_or_else(|| self.opaque(&text, sort, &call.args)))
    }

    fn array_access(&mut self, call: &mut Call) -> Result<Sort> {
        call.at_least(2)?;
        let array = self.terms.sort(call.args[0]);
        let shape =
            self.environment.shape(array).filter(|shape| shape.head == Head::Array).cloned();
        let shape = shape.ok_or_else(|| self.wrong_family(call, 0, "an array"))?;
        let writes = call.name == "store";
        call.arity(shape.args.len() + usize::from(writes))?;
        for (position, (arg, &sort)) in call.args[1..].iter_mut().zip(&shape.args).enumerate() {
            *arg = self.coerce(*arg, sort, || Call::argument_span(call.node, position + 1))?;
        }
        Ok(if writes { array } else { shape.args[shape.args.len() - 1] })
    }

    fn by_signature(&mut self, call: &mut Call, signature: &str) -> Result<Sort> {
        let (domain, range) = signature.split_once('>').expect("a signature has a result");
        let letters = domain.trim_end_matches('*').as_bytes();
        if domain.ends_with('*') {
            call.at_least(letters.len())
        } else {
            call.arity(letters.len())
        }?;
        let mut family = None;
        for position in 0..call.args.len() {
            let letter = letters[position.min(letters.len() - 1)];
            let sort = match self.fixed_sort(letter).or(family) {
                Some(sort) => sort,
                None => *family.insert(self.get_family_sort(letter, call, position)?),
            };
            call.args[position] = self
                .coerce(call.args[position], sort, || Call::argument_span(call.node, position))?;
        }
        let element = |sort| self.environment.shape(sort)?.args.first().copied();
        let family = if range == "E" { family.and_then(element) } else { family };
        self.fixed_sort(range.as_bytes()[0])
            .or(family)
            .ok_or_else(|| self.wrong_family(call, 0, "a sequence"))
    }

    fn fixed_sort(&mut self, letter: u8) -> Option<Sort> {
        Some(match letter {
            b'B' => Sort::Bool,
            b'I' => Sort::Int,
            b'R' => Sort::Real,
            b'1' => self.sort(Head::BitVec(1)),
            b'S' => self.environment.named_sort(self.terms, "String"),
            b'L' => self.environment.named_sort(self.terms, "RegLan"),
            b'M' => self.environment.named_sort(self.terms, "RoundingMode"),
            _ => return None,
        })
    }

    fn get_family_sort(&self, family: u8, call: &Call, position: usize) -> Result<Sort> {
        let sort = self.terms.sort(call.args[position]);
        let expected = match (family, self.environment.shape(sort).map(|shape| &shape.head)) {
            (b'V', Some(Head::BitVec(_)))
            | (b'F', Some(Head::Float(..)))
            | (b'A', Some(Head::Array)) => return Ok(sort),
            (b'Q', Some(Head::Named(name))) if name == "String" || name == "Seq" => {
                return Ok(sort);
            }
            (b'V', _) => "a bit-vector",
            (b'F', _) => "a floating-point number",
            (b'A', _) => "a set",
            _ => "a string or sequence",
        };
        Err(self.wrong_family(call, position, expected))
    }

    fn width(&self, call: &Call, position: usize) -> Result<u64> {
        match self.environment.shape(self.terms.sort(call.args[position])).map(|shape| &shape.head)
        {
            Some(&Head::BitVec(width)) => Ok(width.into()),
            _ => Err(self.wrong_family(call, position, "a bit-vector")),
        }
    }

    fn bit_vector(&mut self, call: &Call, width: u64) -> Result<Sort> {
        match u32::try_from(width) {
            Ok(width @ 1..) => Ok(self.sort(Head::BitVec(width))),
            _ => Err(call.node.error(format!("a bit-vector cannot have {width} bits"))),
        }
    }

    fn wrong_family(&self, call: &Call, position: usize, expected: &str) -> Error {
        self.mismatch(
            Call::argument_span(call.node, position),
            expected,
            self.terms.sort(call.args[position]),
        )
    }

    fn sort(&mut self, head: Head) -> Sort {
        self.environment.make_sort(self.terms, head, Vec::new())
    }

    fn opaque(&mut self, text: &str, sort: Sort, args: &[Term]) -> Term {
        let symbol = self.terms.symbol(text);
        self.terms.apply(Op::Apply(symbol), sort, args)
    }
}
