//! Learns a pair of methods variant by variant, where one of them takes an operation enum.
//!
//! Each pair of variants is a case with formulas of its own. The formulas of the methods are not
//! learned separately: they are `match` expressions with the cases' formulas as arms.

use commute::{Case, Driver, Error, Learned, TypeProfile, Witness};
use subject::rust::{mentions_variable, replace_variables};
use subject::table::Subject;

use super::describe;
use super::report::{Call, Claim, Evidence, Pair};

pub(super) struct LearnedPair {
    pub methods: [usize; 2],
    /// The result for `methods`, or for each pair of their variants.
    pub cases: Vec<([usize; 2], Learned)>,
    /// The results that only claims need, because they are about all variants of a method at once.
    claimed: Vec<Learned>,
}

/// `counterexamples` have calls of `methods`, in that order.
pub(super) fn learn_pair(
    subject: &Subject,
    profile: &TypeProfile,
    driver: &mut dyn Driver,
    methods: [usize; 2],
    counterexamples: &[Case],
) -> Result<LearnedPair, Error> {
    let [rows, columns] = methods.map(|method| {
        let variants = subject.list_variants(method);
        if variants.is_empty() {
            vec![method]
        } else {
            variants.iter().map(|it| it.operation).collect()
        }
    });
    let all_pairs = rows.iter().flat_map(|&row| columns.iter().map(move |&column| [row, column]));
    let mut cases = Vec::new();
    for operations in all_pairs.filter(|[row, column]| methods[0] != methods[1] || row <= column) {
        let own_counterexamples = counterexamples.iter().filter_map(|case| {
            let mut calls = case.calls.each_ref().map(|call| subject.convert_to_variant_call(call));
            if calls[0].operation != operations[0] {
                calls.reverse();
            }
            (calls.each_ref().map(|call| call.operation) == operations)
                .then(|| Case { calls, ..case.clone() })
        });
        let own_counterexamples: Vec<Case> = own_counterexamples.collect();
        cases.push((operations, profile.learn_pair(driver, operations, &own_counterexamples)?));
    }
    let get_method = |operation| subject.find_variant(operation).map_or(operation, |it| it.method);
    let is_same_pair = |[a, b]: [usize; 2], other: [usize; 2]| [a, b] == other || [b, a] == other;
    let mut learned_pairs: Vec<[usize; 2]> =
        cases.iter().map(|(operations, _)| *operations).collect();
    let mut claimed = Vec::new();
    for claim in &profile.interface().claims {
        if is_same_pair(claim.methods.map(get_method), methods)
            && !learned_pairs.iter().any(|&other| is_same_pair(claim.methods, other))
        {
            let operations =
                if is_same_pair(claim.methods, methods) { methods } else { claim.methods };
            let suspects = if operations == methods { counterexamples } else { &[] };
            claimed.push(profile.learn_pair(driver, operations, suspects)?);
            learned_pairs.push(operations);
        }
    }
    Ok(LearnedPair { methods, cases, claimed })
}

impl LearnedPair {
    pub(super) fn iter_witnesses(&self) -> impl Iterator<Item = &Witness> {
        self.claimed
            .iter()
            .chain(self.cases.iter().map(|(_, learned)| learned))
            .flat_map(Learned::iter_witnesses)
    }

    pub(super) fn describe_claims(&self, subject: &Subject) -> Vec<Claim> {
        let results = self.cases.iter().map(|(_, learned)| learned).chain(&self.claimed);
        results.flat_map(|learned| describe::describe_checked_claims(subject, learned)).collect()
    }

    pub(super) fn describe(&self, subject: &Subject) -> Pair {
        let describe_case = |(operations, learned): &(_, Learned)| {
            describe::describe_pair(subject, *operations, learned)
        };
        let mut cases: Vec<Pair> = self.cases.iter().map(describe_case).collect();
        if self.cases[0].0 == self.methods {
            return cases.remove(0);
        }
        let [first, second] = [0, 1]
            .map(|index| describe::describe_call(subject, self.methods[index], index + 1, None));
        let mut pair = Pair {
            first,
            second,
            coverage_percent: None,
            other_witnesses: Vec::new(),
            ..cases[0].clone()
        };
        pair.cases = cases;
        pair.combine_cases();
        pair
    }
}

impl Pair {
    /// Derives the formulas, the evidence and the witnesses of the methods from their `cases`.
    pub(super) fn combine_cases(&mut self) {
        self.condition = self.format_match(|case| &case.condition);
        self.argument_condition = self.format_match(|case| &case.argument_condition);
        self.precondition =
            Some(self.format_match(|case| case.precondition.as_deref().unwrap_or("false")))
                .filter(|precondition| precondition != "false");
        let cases = || self.cases.iter();
        self.trials = cases().map(|case| case.trials).sum();
        self.witness = cases().filter_map(|case| case.witness.clone()).min_by_key(String::len);
        self.overflow_witness = cases().find_map(|case| case.overflow_witness.clone());
        self.reason = (cases().find_map(|case| case.reason.clone()))
            .filter(|_| self.condition == "false" && self.witness.is_none());
        self.evidence =
            if self.reason.is_some() { Evidence::Inconclusive } else { Evidence::Tested };
        self.precondition_evidence = self.evidence;
        let create_claim = |other: &Call| {
            (self.condition == "true").then(|| format!("/// Commutes with `{}`.", other.method))
        };
        (self.first.claim, self.second.claim) =
            (create_claim(&self.second), create_claim(&self.first));
    }

    /// A `match` on the enum arguments. Arms with the same formula share one or-pattern.
    fn format_match(&self, get_formula: fn(&Pair) -> &str) -> String {
        if self.cases.iter().all(|case| get_formula(case) == "true") {
            return "true".into();
        }
        let has_mirror_image = |case: &&Pair| {
            self.first.method == self.second.method && case.first.variant != case.second.variant
        };
        let arms = self.cases.iter().filter(|case| get_formula(case) != "false").flat_map(|case| {
            let arm = Arm::new([&case.first, &case.second], get_formula(case), false);
            let mirrored = Some(case)
                .filter(has_mirror_image)
                .map(|_| Arm::new([&case.second, &case.first], get_formula(case), true));
            [arm].into_iter().chain(mirrored)
        });
        let arms: Vec<Arm> = arms.collect();
        // Beside an enum, an argument is matched only if a field has taken its name.
        let variables: Vec<String> = [&self.first.args[..], &self.second.args].concat();
        let is_matched =
            |index: usize| arms.iter().any(|arm| arm.patterns[index] != variables[index]);
        let matched_indices: Vec<usize> =
            (0..variables.len()).filter(|&index| is_matched(index)).collect();
        let format_tuple = |get_part: &dyn Fn(usize) -> String| match matched_indices[..] {
            [index] => get_part(index),
            _ => format!(
                "({})",
                matched_indices.iter().map(|&it| get_part(it)).collect::<Vec<_>>().join(", ")
            ),
        };
        let mut groups: Vec<(&Arm, Vec<String>)> = Vec::new();
        for arm in &arms {
            let pattern = format_tuple(&|index| {
                remove_unused_bindings(&arm.patterns[index], &arm.variables, &arm.formula)
            });
            match groups
                .iter_mut()
                .find(|(other, _)| (&other.formula, &other.types) == (&arm.formula, &arm.types))
            {
                Some((_, patterns)) => patterns.push(pattern),
                None => groups.push((arm, vec![pattern])),
            }
        }
        let lines = groups.iter().map(|(arm, patterns)| {
            format!("    {} => {},\n", patterns.join("\n    | "), arm.formula)
        });
        match lines.collect::<String>() {
            lines if lines.is_empty() => "false".into(),
            // The last arm also covers variants whose fields cannot be generated.
            lines => format!(
                "match {} {{\n{lines}    _ => false,\n}}",
                format_tuple(&|index| variables[index].clone())
            ),
        }
    }
}

/// One case, as an arm of the methods' `match`.
struct Arm {
    /// One for each argument of the two methods.
    patterns: Vec<String>,
    /// All that `patterns` bind.
    variables: Vec<String>,
    /// The types of the variables that `formula` mentions.
    types: Vec<String>,
    formula: String,
}

impl Arm {
    /// With `swaps_numbers`, the variables that end in 1 end in 2 instead, and vice versa.
    fn new(calls: [&Call; 2], formula: &str, swaps_numbers: bool) -> Arm {
        let is_variable = |name: &str| {
            calls.iter().any(|call| call.args.iter().chain(&call.result).any(|it| it == name))
        };
        let rename = |text: &str| {
            replace_variables(text, |name, _| {
                let other_number = if name.ends_with('1') { '2' } else { '1' };
                (swaps_numbers && is_variable(name))
                    .then(|| format!("{}{other_number}", &name[..name.len() - 1]))
            })
        };
        let bindings = || calls.iter().flat_map(|call| call.args.iter().zip(&call.arg_types));
        let mut types: Vec<String> = bindings()
            .filter(|(name, _)| mentions_variable(formula, name))
            .map(|(name, ty)| format!("{}: {ty}", rename(name)))
            .collect();
        types.sort();
        Arm {
            patterns: calls
                .iter()
                .flat_map(|call| call.argument_patterns())
                .map(|it| rename(it))
                .collect(),
            variables: bindings().map(|(name, _)| rename(name)).collect(),
            types,
            formula: rename(formula),
        }
    }
}

/// `pattern`, with wildcards for those of `variables` that `formula` does not mention.
pub fn remove_unused_bindings(pattern: &str, variables: &[String], formula: &str) -> String {
    let is_unused =
        |name: &str| variables.iter().any(|it| it == name) && !mentions_variable(formula, name);
    let pattern = replace_variables(pattern, |name, _| is_unused(name).then(|| "_".into()));
    // A field's pattern is a variable or a wildcard, so the braces do not nest.
    let Some((path, fields)) = pattern.strip_suffix(" }").and_then(|it| it.split_once(" { "))
    else {
        return pattern;
    };
    let mut bound_fields: Vec<&str> =
        fields.split(", ").filter(|field| !field.ends_with(": _")).collect();
    bound_fields.extend(fields.split(", ").any(|field| field.ends_with(": _")).then_some(".."));
    format!("{path} {{ {} }}", bound_fields.join(", "))
}
