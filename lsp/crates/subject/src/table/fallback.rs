//! Simplifies or disables an operation after a compile error in its glue.
//!
//! Each error gives up one assumption, the least useful first, so an operation fails only a bounded
//! number of times.

use std::sync::Arc;

use commute::Role;

use super::operation::{Access, Effect, Operation};
use super::resolved_type::ResolvedType;
use super::{Executor, SkippedAbility, Subject};

impl Subject {
    /// Reacts to the error `message` in the operation at `index`.
    pub(crate) fn reject(&mut self, index: usize, message: &str) {
        if self.operations[index].role == Role::Unused {
            return;
        } else if message.contains("`tokio`") || message.contains("`runtime` is private") {
            return self.use_plain_executor();
        }
        let operation = &mut self.operations[index];
        let (name, old_result) = (operation.name.clone(), operation.owned_result());
        let is_method = matches!(operation.role, Role::Method | Role::Variant);
        let lacks_debug = message.contains("Debug") && operation.result.contains_opaque();
        let gap = format!("a part of the result of `{name}` has no `Debug`, so it is not compared");
        if lacks_debug && is_method {
            operation.result.rewrite(&|ty| {
                if *ty == ResolvedType::Opaque {
                    *ty = ResolvedType::View(Arc::default());
                }
            });
            self.gaps.push(gap);
        } else if lacks_debug || !keep_first_constructors(operation) {
            let has_structure =
                operation.result != ResolvedType::Opaque && !operation.result.is_owned();
            match operation.effect {
                Effect::Retain { .. } if is_method => operation.effect = Effect::Evaluate,
                _ if is_method && has_structure && !self.gaps.contains(&gap) => {
                    operation.result = ResolvedType::Opaque;
                }
                _ => return self.disable(index, message),
            }
        }
        let source = self.operations[index].clone();
        for operation in &mut self.operations {
            operation.follow_source(index, &source);
        }
        for claim in self.claims.iter_mut().filter(|_| source.owned_result() != old_result) {
            if let Ok(check) = &claim.check
                && (0..2).any(|call| check.methods[call] == index && check.reads_result[call])
            {
                claim.check = Err(format!("its condition cannot read the result of `{name}`"));
            }
        }
    }

    fn disable(&mut self, index: usize, message: &str) {
        self.reject_simulation(index, message);
        let operation = &mut self.operations[index];
        let name = operation.name.clone();
        if operation.role == Role::Method {
            self.skipped
                .push((name.clone(), format!("cannot be called from the driver: {message}")));
            self.skipped_abilities.push(SkippedAbility {
                name: name.clone(),
                can_observe: operation.result != ResolvedType::UNIT,
                can_write: operation.access != Access::Shared || self.environment.has_hidden_writes,
            });
        }
        operation.role = Role::Unused;
        let source = operation.clone();
        for operation in &mut self.operations {
            operation.follow_source(index, &source);
        }
        for claim in &mut self.claims {
            match &claim.check {
                Ok(check) if check.predicate == Some(index) => {
                    claim.check = Err(format!("its condition does not compile: {message}"));
                }
                Ok(check) if check.methods.contains(&index) => {
                    claim.check = Err(format!("`{name}` is not a method that can be learned"));
                }
                _ => {}
            }
        }
    }

    /// For a crate that enables no runtime among tokio's features.
    fn use_plain_executor(&mut self) {
        let [old, new] =
            [self.environment.executor, Executor::Plain].map(|it| it.format_await("\0"));
        let [old, new] = [&old, &new].map(|call| call.trim_end_matches("\0)"));
        for operation in &mut self.operations {
            operation.template = operation.template.replace(old, new);
        }
        self.environment.executor = Executor::Plain;
    }

    /// Reacts to the error `message`, which concerns the type as a whole.
    pub(crate) fn abandon(&mut self, message: &str) {
        self.failure = Some(format!("`{}` does not compile: {message}", self.instance));
    }
}

impl Operation {
    /// If this operation reads or drops the live results of `source`, brings it up to date.
    fn follow_source(&mut self, source_index: usize, source: &Operation) {
        let (Effect::ReadRetained { source: index } | Effect::Release { source: index }) =
            self.effect
        else {
            return;
        };
        if index != source_index {
            return;
        } else if source.role == Role::Unused || source.effect == Effect::Evaluate {
            self.role = Role::Unused;
        } else if source.role != Role::Constructor {
            self.parameters = source.parameters.clone();
        }
        if let Effect::ReadRetained { .. } = self.effect {
            self.result = source.get_retained_list_type();
        }
    }
}

/// Keeps only the first way to construct each argument. Returns whether there were others.
fn keep_first_constructors(operation: &mut Operation) -> bool {
    let has_alternatives = |ty: &ResolvedType| matches!(ty, ResolvedType::Data(data) if !data.is_transparent() && data.variants.len() > 1);
    let is_changed =
        operation.parameters.iter().any(|parameter| parameter.ty.any(&has_alternatives));
    for parameter in &mut operation.parameters {
        parameter.ty.rewrite(&|ty| {
            if has_alternatives(ty)
                && let ResolvedType::Data(data) = ty
            {
                Arc::make_mut(data).variants.truncate(1);
            }
        });
    }
    is_changed
}
