//! Claims in doc comments, with their conditions as operations of the driver.

use std::path::Path;

use commute::Role;
use files::SourceLocation;
use ra_ap_syntax::{AstNode, NodeOrToken, SyntaxKind};

use super::operation::{Access, Operation, Parameter};
use super::resolved_type::ResolvedType;
use super::template::{RECEIVER, format_placeholder};

use super::members::Member;
use super::{ClaimedLaw, Subject};
use crate::Error;
use crate::outline::{Declaration, DeclarationKind, Positions};
use crate::source::{Crate, Files, SourceFile, Target, suggest_name};
use crate::syntax::{self, Function, Type};

/// The reason that stands if a claimed law gets no result.
const UNCHECKED_LAW: &str = "the law was not checked, because of the time limit or because the type \
    has no constructor or merge that can be called";

#[derive(Clone, Debug)]
pub struct Claim {
    pub method: String,
    /// Which of the method's claims this is.
    pub ordinal: usize,
    /// The variant of the method's operation enum that the claim is restricted to.
    pub variant: Option<String>,
    /// Set if it claims a law. For convergence, `method` is the name of the type.
    pub law: Option<ClaimedLaw>,
    /// The other method or variant, or the name of `law`.
    pub other: String,
    /// Rust, in which the variables of `method` end in 1 and those of `other` in 2.
    pub condition: Option<String>,
    /// Of the doc line.
    pub location: SourceLocation,
    /// How it is checked, or why it cannot be.
    pub check: Result<commute::Claim, String>,
}

/// Adds the operation that evaluates the claim's condition, if it has one.
fn create_check(
    operations: &mut Vec<Operation>,
    names: [&str; 2],
    condition: Option<&str>,
) -> Result<commute::Claim, String> {
    let find = |name: &str| {
        let found = operations
            .iter()
            .position(|op| matches!(op.role, Role::Method | Role::Variant) && op.name == name);
        found.ok_or_else(|| {
            let methods = operations.iter().filter(|operation| operation.role == Role::Method);
            let suggestion = suggest_name(name, methods.map(|method| method.name.as_str()));
            format!(
                "`{name}` is not a method that can be learned{}",
                suggestion.unwrap_or_default()
            )
        })
    };
    let methods = [find(names[0])?, find(names[1])?];
    let mut claim = commute::Claim { methods, predicate: None, reads_result: [false; 2] };
    let Some(condition) = condition else { return Ok(claim) };
    let (body, mentioned) =
        replace_receivers(condition).ok_or("its condition is not a Rust expression")?;

    let (mut arguments, mut results) = (Vec::new(), Vec::new());
    for (call, method) in methods.map(|method| &operations[method]).into_iter().enumerate() {
        let (names, result) = method.variables(call + 1);
        arguments.extend(names.into_iter().zip(method.parameters.iter().map(|p| p.ty.referent())));
        let is_known = !method
            .owned_result()
            .any(&|ty| matches!(ty, ResolvedType::Formatted | ResolvedType::Object(_)));
        let result = result.filter(|name| is_known && mentioned.contains(name));
        claim.reads_result[call] = result.is_some();
        results.extend(result.map(|name| (name, method.owned_result())));
    }
    let variables = arguments.into_iter().chain(results);
    let parameters: Vec<Parameter> =
        variables.map(|(name, ty)| Parameter { name, ty, is_generic: false }).collect();
    let bindings = parameters
        .iter()
        .enumerate()
        .map(|(index, p)| format!("let {} = {}; ", p.name, format_placeholder(index)));
    let template = format!("{{ {}let holds: bool = {body}; holds }}", bindings.collect::<String>());
    claim.predicate = Some(operations.len());
    let predicate =
        Operation::new("claim", Role::Predicate, Access::Shared, template, ResolvedType::Bool);
    operations.push(Operation { parameters, ..predicate });
    Ok(claim)
}

/// Returns `condition` with a placeholder for each `self`, and the names in it, if it is one expression.
fn replace_receivers(condition: &str) -> Option<(String, Vec<String>)> {
    let expression =
        syntax::parse_expression(condition).filter(|_| !condition.contains(['\0', '\r']))?;
    let (mut body, mut names) = (String::new(), Vec::new());
    for token in expression.syntax().descendants_with_tokens().filter_map(NodeOrToken::into_token) {
        match token.kind() {
            SyntaxKind::SELF_KW => body += RECEIVER,
            _ => body += token.text(),
        }
        names.extend((token.kind() == SyntaxKind::IDENT).then(|| token.text().to_string()));
    }
    Some((body, names))
}

impl Subject {
    pub(super) fn add_claims(&mut self, krate: &Crate, members: &[Member]) {
        self.add_type_claims(krate);
        for member in members {
            let Some(origin) = member.origin else { continue };
            self.add_function_claims(krate, members, member, (origin, member.function));
            // A claim in a trait is about each of its implementations.
            if let Some(Type::Local(definition, _)) = member.of_trait
                && definition != origin
                && let Some(declared) = krate.items[definition]
                    .get_functions()
                    .find(|it| it.name == member.function.name)
            {
                self.add_function_claims(krate, members, member, (definition, declared));
            }
        }
    }

    fn add_type_claims(&mut self, krate: &Crate) {
        let (item, name) = (self.recipe.0, &self.name);
        let doc_lines = &krate.items[item].doc_lines;
        for (ordinal, claim) in syntax::claims::read_claims(name, doc_lines).into_iter().enumerate()
        {
            if matches!(claim.law, Some(ClaimedLaw::Convergence(_))) {
                self.fingerprint = crate::digest(&(self.fingerprint, ordinal, &claim.other));
                self.claims.push(Claim {
                    method: name.clone(),
                    ordinal,
                    variant: None,
                    law: claim.law,
                    other: claim.other,
                    condition: None,
                    location: krate.locate_doc_line(item, name, doc_lines, claim.line_index),
                    check: Err(UNCHECKED_LAW.into()),
                });
            }
        }
    }

    pub(super) fn claims_convergence(&self) -> bool {
        self.claims.iter().any(|claim| matches!(claim.law, Some(ClaimedLaw::Convergence(_))))
    }

    pub(super) fn claims_merge_law(&self, method: &str) -> bool {
        self.claims.iter().any(|claim| claim.law.is_some() && claim.method == method)
    }

    /// Adds the claims about `member` in the docs of `function`, which is in the item at `item`.
    fn add_function_claims(
        &mut self,
        krate: &Crate,
        members: &[Member],
        member: &Member,
        (item, function): (usize, &Function),
    ) {
        let name = &function.name;
        // Traits can give a type several methods of one name.
        let is_shadowed = self.method(name).is_some_and(|index| {
            self.operations[index].definition.as_ref() != Some(&member.function.range)
        });
        let first_ordinal =
            self.claims.iter().filter(|it| it.method == *name).map(|it| it.ordinal + 1).max();
        for (ordinal, claim) in (first_ordinal.unwrap_or(0)..).zip(&function.claims) {
            let other =
                claim.other.strip_prefix(&format!("{}::", self.name)).unwrap_or(&claim.other);
            let variant = claim.variant.as_ref().and_then(|it| self.resolve_variant(it, name));
            let variant = variant.filter(|it| self.operations[it.method].name == *name);
            let own_name = variant.map_or(name, |it| &self.operations[it.operation].name).clone();
            let variant = variant.map(|it| it.name.clone());
            let other_variant = self.resolve_variant(other, name);
            let other =
                &other_variant.map_or(other, |it| &self.operations[it.operation].name).to_string();
            let is_confirmed = match claim.law {
                Some(_) => {
                    self.method(name).is_some_and(|index| self.operations[index].takes_one_object())
                }
                None if claim.variant.is_some() => variant.is_some(),
                None => members.iter().any(|member| member.function.name == *other),
            };
            if claim.is_tentative && !is_confirmed {
                continue;
            }
            let condition = claim.condition.as_deref();
            self.claims.push(Claim {
                method: name.clone(),
                ordinal,
                variant,
                law: claim.law,
                other: other.into(),
                condition: claim.condition.clone(),
                location: krate.locate_doc_line(item, name, &function.doc_lines, claim.line_index),
                check: match is_shadowed {
                    true => Err(format!(
                        "another method called `{name}` is learned in place of this one"
                    )),
                    false if claim.law.is_some() => Err(UNCHECKED_LAW.into()),
                    false => create_check(&mut self.operations, [&own_name, other], condition),
                },
            });
            // A claim can fail at a number that only it mentions.
            let words =
                condition.unwrap_or_default().split(|it: char| !it.is_alphanumeric() && it != '_');
            let numbers = words.filter_map(|word| word.replace('_', "").parse::<i128>().ok());
            self.constants.ints.extend(numbers.filter(|&number| number > 1));
        }
    }
}

/// A doc line in the source that reads as a claim, whether or not a subject has it.
pub struct ClaimLine {
    /// The names of the documented declaration and of the type or trait around it.
    pub method: String,
    pub type_name: String,
    /// Its location, and the reason why no subject would have it.
    pub error: Error,
}

impl Crate {
    /// Returns the claims in the text of the file at `path`, or else of all files of the crate.
    pub fn find_claim_lines(&self, path: Option<&Path>) -> Vec<ClaimLine> {
        let files = self.files().iter().enumerate().filter(|(_, file)| {
            path.is_none_or(|path| path == file.path)
                && ["ommutes", "converge"].iter().any(|it| file.text.contains(it))
        });
        files
            .flat_map(|(index, file)| self.target.list_claims(file, self.get_declarations(index)))
            .collect()
    }
}

impl Target {
    /// Returns the claims in the root file of a target that is not compiled.
    pub fn find_root_claims(&self, files: &Files) -> Vec<ClaimLine> {
        let text = files.read(&self.root).ok().flatten().unwrap_or_default();
        let declarations = Positions::from_text(&text).declarations;
        self.list_claims(&SourceFile { path: self.root.clone(), text }, &declarations)
    }

    fn list_claims(&self, file: &SourceFile, declarations: &[Declaration]) -> Vec<ClaimLine> {
        let mut lines = Vec::new();
        for declaration in declarations {
            let parent = declaration.parent_index.map(|index| &declarations[index]);
            let is_type = declaration.kind == DeclarationKind::Data;
            let type_name =
                if is_type { &declaration.name } else { parent.map_or("", |parent| &parent.name) };
            let is_skipped = self.settings.types.get(type_name).is_some_and(|it| it.skip);
            let reason = match (&declaration.kind, self.get_skip_reason()) {
                (_, Some(reason)) => reason,
                _ if is_skipped => format!("speclens.toml skips `{type_name}`"),
                (DeclarationKind::Function { has_receiver: true }, _) => format!(
                    "`{}` is not a method of a type that is learned; if `cfg` leaves it out, speclens.toml can turn on its feature",
                    declaration.name
                ),
                (DeclarationKind::Data, _) => {
                    format!("`{}` is not a type that is learned", declaration.name)
                }
                _ => "it does not document a method that takes `self`".into(),
            };
            let claims = declaration.read_claims().into_iter().filter(|claim| !claim.is_tentative);
            lines.extend(claims.map(|claim| ClaimLine {
                method: declaration.name.clone(),
                type_name: type_name.into(),
                error: Error::from_offset(
                    &file.path,
                    &file.text,
                    declaration.doc_ranges[claim.line_index].start,
                    format!("the claim cannot be checked: {reason}"),
                ),
            }));
        }
        lines
    }
}
