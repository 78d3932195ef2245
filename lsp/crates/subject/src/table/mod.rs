//! The method table of a type: the operations that the driver can run, and why others are skipped.
//!
//! `members` lists functions and resolves their signatures, `type_resolver` classifies the types in
//! those, and `calls` turns a signature into a template. `assembly` collects the constructors,
//! methods, mutators and observers. The table is a guess that rustc checks: `fallback` simplifies
//! or disables each operation that does not compile.

mod arguments;
mod assembly;
mod calls;
mod claims;
mod closures;
mod constructors;
mod environment;
mod external_functions;
mod fallback;
mod generics;
mod members;
mod methods;
mod mutators;
mod naming;
mod observers;
mod operation;
mod replication;
mod resolved_type;
mod results;
mod selection;
mod standard_types;
mod template;
mod type_resolver;
mod variants;

pub use crate::syntax::ClaimedLaw;
pub use claims::{Claim, ClaimLine};
pub(crate) use environment::{Environment, Executor};
pub(crate) use members::is_boilerplate;
pub use operation::{Access, Operation, Parameter};
pub(crate) use operation::{Effect, SLEEP_MILLISECONDS};
pub(crate) use replication::ReplicaSettings;
pub use replication::ReplicaTable;
pub use resolved_type::{Data, DataKind, NamedType, ResolvedType, SequenceKind, Variant, View};
pub(crate) use template::fill_template;
pub use variants::VariantOperation;

use commute::{Constants, Interface, Role};

use crate::digest;
use crate::source::{Crate, Scope};
use crate::syntax::Type;
use type_resolver::TypeResolver;

/// One instance of a type.
#[derive(Clone, Debug)]
pub struct Subject {
    pub name: String,
    /// The name with its modules: `map::Map`.
    pub path: String,
    /// The name of its crate, if that is a library.
    pub library: Option<String>,
    /// The type with its arguments, as its own module can write it.
    pub instance: String,
    /// Changes with any edit that could change what is learned.
    pub fingerprint: u64,
    pub operations: Vec<Operation>,
    /// Methods and the reasons why they get no results.
    pub skipped: Vec<(String, String)>,
    /// Helpers, which may break the type's invariants, and so are never called.
    pub private: Vec<String>,
    /// What else the results do not cover, each as a sentence.
    pub gaps: Vec<String>,
    pub claims: Vec<Claim>,
    pub replicas: ReplicaTable,
    variants: Vec<VariantOperation>,
    /// Something else in the crate has the same name.
    pub has_namesake: bool,
    pub(crate) is_no_std: bool,
    constants: Constants,
    pub(crate) environment: Environment,
    skipped_abilities: Vec<SkippedAbility>,
    /// Why the type itself cannot be learned.
    failure: Option<String>,
    /// Why the first instance did not compile, which says more than the last error.
    first_failure: Option<String>,
    /// The type's item, the arguments that the user gave, and how many instances failed before.
    recipe: (usize, Vec<Type>, usize),
}

/// What the trials lack because a safe method is skipped.
#[derive(Clone, Debug)]
struct SkippedAbility {
    name: String,
    can_observe: bool,
    can_write: bool,
}

impl Subject {
    fn new(krate: &Crate, recipe: (usize, Vec<Type>, usize)) -> Subject {
        let (item, module) = (recipe.0, krate.item_modules[recipe.0]);
        let name = krate.items[item].name.clone();
        let settings = krate.target.settings.types.get(&name).cloned().unwrap_or_default();
        let configured =
            settings.instance.as_deref().filter(|_| recipe.1.is_empty()).and_then(Type::parse);
        let configured = configured.map(|ty| krate.resolve(&ty, &Scope::from_module(module)));
        let given = configured.as_ref().map_or(&recipe.1[..], Type::arguments);
        let ty = generics::instantiate(krate, item, given, recipe.2);

        let mut constants = krate.collect_constants(item);
        let lengths = ty.all().into_iter().filter_map(|part| match part {
            Type::Verbatim(text) => text.parse::<i128>().ok(),
            _ => None,
        });
        let lengths: Vec<i128> = lengths.collect();
        let size = Type::named("usize", Vec::new()).int_sort();
        constants.thresholds.extend(lengths.iter().map(|&length| (length, size)));
        constants.ints.splice(..0, lengths);
        let instance = krate.print(&ty, module);
        let mut subject = Subject {
            path: [krate.get_module_path(module), vec![&name]].concat().join("::"),
            name,
            library: krate.get_library_name(),
            fingerprint: digest(&(
                krate.fingerprint(&members::list_root_items(krate, &ty)),
                &instance,
            )),
            instance,
            operations: Vec::new(),
            skipped: Vec::new(),
            private: Vec::new(),
            gaps: Vec::new(),
            claims: Vec::new(),
            replicas: ReplicaTable::default(),
            variants: Vec::new(),
            has_namesake: krate.named(&krate.items[item].name).len() > 1,
            is_no_std: krate.is_no_std(),
            constants,
            environment: Environment::new(krate, item, &ty, &settings),
            skipped_abilities: Vec::new(),
            failure: None,
            first_failure: None,
            recipe,
        };
        let mut members = members::list_members(krate, &ty);
        members.extend(members::list_deref_members(krate, &ty));
        let mut environment = subject.environment.clone();
        let mut resolver = TypeResolver {
            krate,
            subject: &ty,
            module,
            handles: Vec::new(),
            min_visibility: assembly::get_interface_visibility(
                &members,
                krate.items[item].visibility,
            ),
            settings: &settings,
            environment: &subject.environment.clone(),
        };
        resolver.find_handles(&members);
        environment.has_blocking_acquisition =
            environment.can_block && resolver.returns_guard_unconditionally(&members);
        let resolver = TypeResolver { environment: &environment, ..resolver };
        subject.add_operations(&resolver, &members);
        subject.add_variants();
        subject.add_claims(krate, &members);
        subject.add_replication(&resolver, &members, &settings);
        subject
    }

    /// Returns the same type with other arguments, if they were chosen for the user and some are left.
    pub(crate) fn create_next_instance(&self, krate: &Crate, error: &str) -> Option<Subject> {
        let (item, given, attempt) = self.recipe.clone();
        let next = (attempt < generics::FALLBACKS.len())
            .then(|| Subject::new(krate, (item, given, attempt + 1)))?;
        let failure = format!(
            "`{}` does not compile ({error}); --type can choose other arguments",
            self.instance
        );
        let first_failure = self.first_failure.clone().or(Some(failure));
        (next.instance != self.instance).then_some(Subject {
            fingerprint: self.fingerprint,
            first_failure,
            ..next
        })
    }

    /// Returns the names of the modules that lead to the type.
    pub fn get_module_path(&self) -> Vec<String> {
        let mut path: Vec<String> = self.path.split("::").map(String::from).collect();
        path.pop();
        path
    }

    /// Returns the index of the operation for the method called `name`.
    pub fn method(&self, name: &str) -> Option<usize> {
        self.operations
            .iter()
            .position(|operation| operation.role == Role::Method && operation.name == name)
    }

    /// Returns why there is nothing to learn, if that is known without running the driver.
    pub fn problem(&self) -> Option<&str> {
        let has_role = |role| self.operations.iter().any(|operation| operation.role == role);
        match (has_role(Role::Constructor), has_role(Role::Method)) {
            (true, true) if self.failure.is_none() => None,
            _ if self.first_failure.is_some() => self.first_failure.as_deref(),
            _ if self.failure.is_some() => self.failure.as_deref(),
            (false, _) => {
                Some("it has no constructor that can be called; speclens.toml can name one")
            }
            _ => Some("none of its methods can be called"),
        }
    }

    /// Its claims are those of [`Subject::claims`] that can be checked, in order.
    pub fn interface(&self) -> Interface {
        const ALLOCATION_VERBS: [&str; 3] = ["reserve", "shrink_to", "grow"];
        let is_allocating = |&index: &usize| {
            let name = self.operations[index].name.trim_start_matches("try_");
            // `reserve(seat)` of a booking system has no sibling that shrinks an allocation.
            let has_allocation =
                self.get_method_names().any(|it| ["shrink_to_fit", "capacity"].contains(&it));
            ALLOCATION_VERBS.iter().any(|verb| name.starts_with(verb)) && has_allocation
        };
        let list_skipped = |is_selected: fn(&SkippedAbility) -> bool| {
            self.skipped_abilities
                .iter()
                .filter(|it| is_selected(it))
                .map(|it| it.name.clone())
                .collect()
        };
        Interface {
            allocating: (0..self.operations.len()).filter(is_allocating).collect(),
            operations: self.operations.iter().map(Operation::describe).collect(),
            constants: self.constants.clone(),
            has_hidden_writes: self.environment.has_hidden_writes,
            skipped_observers: list_skipped(|ability| ability.can_observe),
            skipped_writers: list_skipped(|ability| ability.can_write),
            claims: self.claims.iter().filter_map(|claim| claim.check.clone().ok()).collect(),
        }
    }
}
