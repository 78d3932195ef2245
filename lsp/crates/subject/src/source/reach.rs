//! The code that a type can reach: what its behaviour depends on, and the constants in it.
//!
//! An item is taken to reach every item whose name it mentions. That is an over-approximation,
//! and needs no types.

use std::collections::VecDeque;

use commute::{Constants, IntSort};
use rustc_hash::FxHashSet;

use super::Crate;
use crate::digest;
use crate::syntax::{Kind, Number, Type};

const MAX_CONSTANT_COUNT: usize = 16;
/// The greatest distance from the type at which constants are collected.
const MAX_CONSTANT_DISTANCE: usize = 6;

impl Crate {
    /// Returns the items reached from `start`, nearest first, with their distances.
    fn find_reachable_items(&self, start: impl Iterator<Item = usize>) -> Vec<(usize, usize)> {
        let mut queue: VecDeque<(usize, usize)> = start.map(|item| (item, 0)).collect();
        let (mut reached, mut visited, mut names) =
            (Vec::new(), FxHashSet::default(), FxHashSet::default());
        while let Some((item, distance)) = queue.pop_front() {
            if !visited.insert(item) {
                continue;
            }
            reached.push((item, distance));
            // Implementing a trait does not reach its other implementations.
            queue.extend(self.get_impl_blocks(item).iter().map(|&block| (block, distance + 1)));
            let mentioned = self.items[item].contents.names.iter().map(String::as_str);
            let mut pending: Vec<&str> = mentioned.rev().collect();
            while let Some(name) = pending.pop() {
                if names.insert(name) {
                    queue.extend(self.named(name).iter().map(|&named| (named, distance + 1)));
                    pending
                        .extend(self.renamed.get(name).into_iter().flatten().map(String::as_str));
                }
            }
        }
        reached
    }

    /// Returns a digest of all that could change what the `start` items do, or their claims.
    pub(crate) fn fingerprint(&self, start: &[usize]) -> u64 {
        let is_ambient = |&index: &usize| match &self.items[index].kind {
            Kind::Ambient { .. } => true,
            // A blanket `impl`, or one for a foreign type or for `dyn`, is reached without its name.
            Kind::Impl { .. } => self.get_impl_target(index).is_none(),
            _ => self.items[index].contents.has_impl,
        };
        let ambient = (0..self.items.len()).filter(is_ambient);
        let mut reached: Vec<usize> = self
            .find_reachable_items(start.iter().copied().chain(ambient))
            .iter()
            .map(|r| r.0)
            .collect();
        reached.sort_unstable();
        // Even a private import is visible to child modules.
        let is_import = |&index: &usize| matches!(self.items[index].kind, Kind::Use(_));
        let items = reached.into_iter().chain((0..self.items.len()).filter(is_import));
        let describe = |index: usize| {
            let claims = self.items[index].get_functions().flat_map(|f| {
                f.claims.iter().map(|c| (&f.name, &c.variant, &c.other, &c.condition))
            });
            (
                self.get_module_path(self.item_modules[index]),
                self.items[index].contents.digest,
                claims.collect::<Vec<_>>(),
            )
        };
        digest(&(self.environment_digest, items.map(describe).collect::<Vec<_>>()))
    }

    pub(crate) fn evaluate(&self, number: &Number) -> Option<(i128, Option<IntSort>)> {
        let named = |name: &str| {
            let free = self.named(name).iter().find_map(|&item| match &self.items[item].kind {
                Kind::Constant(number) => number.as_ref(),
                _ => None,
            });
            free.or_else(|| {
                self.items.iter().find_map(|item| match &item.kind {
                    Kind::Impl { constants, .. } => {
                        constants.iter().find(|(own, _)| own == name).map(|c| &c.1)
                    }
                    _ => None,
                })
            })
        };
        number.value(&named, 0)
    }

    /// Returns the literals in the code nearest to a type.
    pub(crate) fn collect_constants(&self, item: usize) -> Constants {
        fn extend_unique<T: PartialEq>(list: &mut Vec<T>, values: impl Iterator<Item = T>) {
            for value in values {
                if list.len() < MAX_CONSTANT_COUNT && !list.contains(&value) {
                    list.push(value);
                }
            }
        }
        let mut constants = Constants::default();
        let nearby_items = self
            .find_reachable_items([item].into_iter())
            .into_iter()
            .take_while(|r| r.1 <= MAX_CONSTANT_DISTANCE);
        for item in nearby_items.map(|(item, _)| &self.items[item]) {
            let contents = &item.contents;
            for (number, is_compared) in &contents.numbers {
                let value = self.evaluate(number).filter(|&(n, _)| n != 0);
                extend_unique(&mut constants.ints, value.map(|(n, _)| n).into_iter());
                extend_unique(
                    &mut constants.thresholds,
                    value.filter(|_| *is_compared).into_iter(),
                );
            }
            extend_unique(
                &mut constants.floats,
                contents.floats.iter().copied().filter(|&x| x != 0.0),
            );
            extend_unique(&mut constants.format_strings, contents.format_strings.iter().cloned());
            extend_unique(&mut constants.texts, contents.texts.iter().cloned());
            if matches!(item.kind, Kind::Data { .. } | Kind::Alias(_)) {
                let names = contents
                    .names
                    .iter()
                    .map(|name| name.trim_start_matches("Atomic").to_lowercase());
                let ints = names.filter_map(|name| Type::named(&name, Vec::new()).int_sort());
                extend_unique(
                    &mut constants.counts,
                    ints.filter(|int| int.bits <= 16).map(|int| int.max() as usize),
                );
            }
        }
        constants
    }

    /// Returns whether the code of `item` has the name of the type `target`, or of an alias of it.
    pub(crate) fn mentions_type(&self, item: usize, target: usize) -> bool {
        let target_name = &self.items[target].name;
        let is_alias = |&other: &usize| {
            matches!(self.items[other].kind, Kind::Alias(_))
                && self.items[other].contents.names.contains(target_name)
        };
        self.items[item].contents.names.iter().any(|name| {
            name == target_name
                || self.renamed.get(name).is_some_and(|originals| originals.contains(target_name))
                || self.named(name).iter().any(is_alias)
        })
    }

    /// Returns the names in the code that the type `item` reaches.
    pub(crate) fn get_reachable_names(&self, item: usize) -> FxHashSet<&str> {
        let items = self.find_reachable_items([item].into_iter()).into_iter();
        let names = items.flat_map(|(item, _)| &self.items[item].contents.names);
        // A renamed import stands for its original too.
        let with_originals =
            names.flat_map(|name| self.renamed.get(name).into_iter().flatten().chain([name]));
        with_originals.map(String::as_str).collect()
    }

    /// Returns whether a method that takes `&self` could change what later calls return.
    pub(crate) fn has_hidden_writes(&self, ty: &Type) -> bool {
        let Type::Local(item, _) = ty else { return true };
        let is_static = |&(item, _): &(usize, usize)| self.items[item].contents.has_static;
        self.find_reachable_items([*item].into_iter()).iter().any(is_static)
            || !self.is_immutable(ty)
    }

    /// Returns whether `ty` certainly has no interior mutability.
    pub(crate) fn is_immutable(&self, ty: &Type) -> bool {
        self.is_immutable_within(ty, &mut Vec::new())
    }

    fn is_immutable_within(&self, ty: &Type, visited: &mut Vec<usize>) -> bool {
        const IMMUTABLE_TYPES: [&str; 24] = [
            "bool",
            "char",
            "str",
            "f32",
            "f64",
            "String",
            "Vec",
            "VecDeque",
            "LinkedList",
            "BinaryHeap",
            "HashMap",
            "HashSet",
            "BTreeMap",
            "BTreeSet",
            "Option",
            "Result",
            "Box",
            "Rc",
            "Arc",
            "Range",
            "Reverse",
            "Wrapping",
            "PhantomData",
            "RandomState",
        ];
        let is_head_immutable = match ty {
            Type::Path { path, .. } => {
                (path.len() == 1 || path[0] == "std")
                    && (ty.int_sort().is_some() || IMMUTABLE_TYPES.contains(&ty.name()))
            }
            Type::Local(item, _) if visited.contains(item) => true,
            Type::Local(item, arguments) => {
                visited.push(*item);
                let Kind::Data { variants, .. } = &self.items[*item].kind else { return false };
                let scope = self.create_item_scope(*item, arguments);
                let mut fields = variants.iter().flat_map(|variant| &variant.fields);
                fields.all(|field| {
                    self.is_immutable_within(&self.resolve(&field.ty, &scope), visited)
                })
            }
            Type::Verbatim(text) => text.parse::<i128>().is_ok(),
            Type::Reference { .. } | Type::Tuple(_) | Type::Slice(_) | Type::Array(_) => true,
            _ => false,
        };
        is_head_immutable
            && ty.parts().into_iter().all(|part| self.is_immutable_within(part, visited))
    }
}
