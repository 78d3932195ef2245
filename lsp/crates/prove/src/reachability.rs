//! The clauses that define the reachable states.
//!
//! The predicate takes an object's integers and Booleans, and the sizes and sums of its tables. In
//! the finer view it also takes one arbitrary key of each type and the tables' cells at that key, so
//! an invariant can constrain all cells. A clause then assumes it once for each key that it reads.

use logic::{Atom, Clause, Predicate, System, Term};

use crate::Result;
use crate::executor::{SymbolicExecutor, Table, Value, Variables};
use crate::layout::{Layout, TableLayout};
use crate::translation::TypeTranslation;

/// The index of the predicate for reachable states.
pub(crate) const REACHABLE: usize = 0;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum View {
    Sizes,
    Cells,
}

/// An object in an arbitrary reachable state.
pub(crate) struct Object {
    pub value: Value,
    pub variables: Vec<Term>,
}

/// A clause in both views, with what is needed to explain it.
pub(crate) struct Rule {
    pub title: String,
    pub clauses: [Clause; 2],
    /// The calls that it represents: operations with their arguments.
    pub calls: Vec<(usize, Vec<Value>)>,
}

/// One way to reach a state: `output` is reachable if `inputs` are and `condition` holds.
pub(crate) struct Step<'s> {
    pub title: String,
    pub inputs: &'s [Object],
    pub condition: Term,
    pub output: &'s Value,
    pub call: Option<(usize, Vec<Value>)>,
}

pub(crate) struct Reachability<'a> {
    pub translation: &'a TypeTranslation<'a>,
    /// Has the clauses of the loops in the rules.
    pub executor: SymbolicExecutor<'a>,
    /// Of the finer view. Those of the coarser one come first.
    pub parameters: Vec<Term>,
    pub coarse_parameter_count: usize,
    pub rules: Vec<Rule>,
}

/// Tables that have the same type of key, each with its layout in the object.
type TableGroup<'v> = Vec<(&'v TableLayout, &'v Table)>;

impl<'a> Reachability<'a> {
    pub(crate) fn new(translation: &'a TypeTranslation<'a>) -> Result<Reachability<'a>> {
        let mut executor = SymbolicExecutor::new(translation.program, false);
        executor.system.predicates.push(Predicate {
            name: "reachable".into(),
            parameters: Vec::new(),
            span: 0..0,
        });
        let Object { value, variables: mut parameters } =
            translation.create_object(&mut executor, "");
        let coarse_parameter_count = parameters.len();
        for tables in group_tables(&value, &translation.layout) {
            let mut variables = Variables::untyped();
            executor.create_symbolic(&tables[0].0.key, "key", &mut variables);
            for (layout, table) in tables {
                let name = format!("{}.at_key", executor.get_unknown_table(table).name);
                executor.create_symbolic(
                    &Layout::option(layout.value.clone()),
                    &name,
                    &mut variables,
                );
            }
            parameters.extend(variables.terms);
        }
        let mut rules = Vec::new();
        translation.visit_steps(&mut executor, &mut |executor, step| {
            let clauses = translation.build_clauses(
                executor,
                step.inputs,
                step.condition,
                Some(step.output),
            )?;
            rules.push(Rule { title: step.title, clauses, calls: Vec::from_iter(step.call) });
            Ok(())
        })?;
        Ok(Reachability { translation, executor, parameters, coarse_parameter_count, rules })
    }

    /// Returns the rules, then the query if there is one, and then the clauses of `executor`'s loops.
    pub(crate) fn build_system(
        &self,
        executor: &SymbolicExecutor,
        query: Option<&Rule>,
        view: View,
    ) -> System {
        let mut system = executor.system.clone();
        let count =
            if view == View::Sizes { self.coarse_parameter_count } else { self.parameters.len() };
        system.predicates[REACHABLE].parameters = self.parameters[..count].to_vec();
        system.clauses.splice(
            ..0,
            self.rules.iter().chain(query).map(|rule| rule.clauses[view as usize].clone()),
        );
        system
    }

    pub(crate) fn has_cells(&self) -> bool {
        self.parameters.len() > self.coarse_parameter_count
    }
}

impl TypeTranslation<'_> {
    pub(crate) fn create_object(&self, executor: &mut SymbolicExecutor, name: &str) -> Object {
        let mut variables = Variables::typed();
        Object {
            value: executor.create_symbolic(&self.layout, name, &mut variables),
            variables: variables.terms,
        }
    }

    /// Returns why more states count as reachable than the crate's functions lead to.
    pub(crate) fn describe_exposure(&self) -> Option<String> {
        let fields =
            &self.program.get_declaration(&self.object_type).ok()?.variants.first()?.fields;
        let public_field = || {
            fields
                .iter()
                .find(|field| field.is_public)
                .map(|field| format!("the field `{}` is public", field.name))
        };
        self.transitions.as_ref().err().cloned().or_else(public_field)
    }

    /// Calls `visit` for each way to reach a state, while `executor` has the facts of that step.
    pub(crate) fn visit_steps(
        &self,
        executor: &mut SymbolicExecutor,
        visit: &mut dyn FnMut(&mut SymbolicExecutor, Step) -> Result<()>,
    ) -> Result<()> {
        for transition in self.transitions.iter().flatten() {
            executor.start_clause();
            let run = self.run_transition(executor, transition)?;
            for (condition, output) in &run.outputs {
                let call = transition.operation.map(|operation| (operation, run.arguments.clone()));
                visit(
                    executor,
                    Step {
                        title: format!("`{}`", transition.name()),
                        inputs: &run.inputs,
                        condition: *condition,
                        output,
                        call,
                    },
                )?;
            }
        }
        let Some(reason) = self.describe_exposure() else { return Ok(()) };
        executor.start_clause();
        let arbitrary =
            executor.create_symbolic(&self.layout.widen(), "new", &mut Variables::typed());
        if self.transitions.is_err() {
            let title = format!("Any state, since {reason}");
            return visit(
                executor,
                Step { title, inputs: &[], condition: Term::TRUE, output: &arbitrary, call: None },
            );
        }
        let before = self.create_object(executor, "");
        let fields =
            self.program.get_declaration(&self.object_type)?.variants[0].fields.iter().enumerate();
        let fields = fields.map(|(index, field)| {
            if field.is_public { &arbitrary } else { &before.value }.get_field(index).clone()
        });
        let (output, title) =
            (&Value::Record(fields.collect()), "Any write to the public fields".into());
        visit(
            executor,
            Step { title, inputs: &[before], condition: Term::TRUE, output, call: None },
        )
    }

    /// Returns, in both views, the clause that `output` is reachable if `inputs` are and `condition`
    /// holds. Without `output` it is a query.
    pub(crate) fn build_clauses(
        &self,
        executor: &mut SymbolicExecutor,
        inputs: &[Object],
        condition: Term,
        output: Option<&Value>,
    ) -> Result<[Clause; 2]> {
        let atom = |args| Atom { predicate: REACHABLE, args, span: 0..0 };
        let mut head = None;
        if let Some(output) = output {
            executor.flatten(output, &self.layout, Term::TRUE, head.insert(Vec::new()))?;
        }
        executor.instantiate_key_loops()?;
        let body = inputs
            .iter()
            .map(|object| atom(object.variables.clone()))
            .chain(executor.trace.atoms.clone());
        let coarse = executor.build_clause(body.collect(), condition, head.clone().map(atom));

        if let Some((output, head)) = output.zip(head.as_mut()) {
            for tables in group_tables(output, &self.layout) {
                let key =
                    executor.create_symbolic(&tables[0].0.key, "key", &mut Variables::untyped());
                flatten_cells(executor, &tables, &key, head)?;
            }
            executor.instantiate_key_loops()?;
        }
        let mut body = Vec::new();
        for object in inputs {
            let (groups, mut keys_by_group) =
                (group_tables(&object.value, &self.layout), Vec::new());
            for tables in &groups {
                let keys: &mut Vec<Value> = keys_by_group.push_mut(Vec::new());
                for (key, _) in
                    tables.iter().flat_map(|(_, table)| &executor.get_unknown_table(table).reads)
                {
                    keys.extend((!keys.contains(key)).then(|| key.clone()));
                }
                if keys.is_empty() {
                    keys.push(executor.create_symbolic(
                        &tables[0].0.key,
                        "key",
                        &mut Variables::untyped(),
                    ));
                }
            }
            for index in 0..keys_by_group.iter().map(Vec::len).max().unwrap_or(1) {
                let mut arguments = object.variables.clone();
                for (tables, keys) in groups.iter().zip(&keys_by_group) {
                    flatten_cells(executor, tables, &keys[index % keys.len()], &mut arguments)?;
                }
                body.push(atom(arguments));
            }
        }
        body.extend(executor.trace.atoms.clone());
        Ok([coarse, executor.build_clause(body, condition, head.map(atom))])
    }
}

fn flatten_cells(
    executor: &mut SymbolicExecutor,
    tables: &TableGroup,
    key: &Value,
    output: &mut Vec<Term>,
) -> Result<()> {
    executor.flatten(key, &tables[0].0.key, Term::TRUE, output)?;
    tables.iter().try_for_each(|(layout, table)| {
        let cell = executor.lookup(table, key)?;
        executor.flatten(&cell, &Layout::option(layout.value.clone()), Term::TRUE, output)
    })
}

/// Returns the tables that every object has, grouped by the layout of their keys.
fn group_tables<'v>(object: &'v Value, layout: &'v Layout) -> Vec<TableGroup<'v>> {
    let (mut pending, mut groups) = (vec![(object, layout)], Vec::<TableGroup>::new());
    while let Some(part) = pending.pop() {
        match part {
            (Value::Record(fields), Layout::Record(layouts)) => {
                pending.extend(fields.iter().zip(layouts.iter().map(|(_, layout)| layout)).rev())
            }
            (Value::Table(table), Layout::Table(layout)) => {
                match groups.iter_mut().find(|tables| tables[0].0.key == layout.key) {
                    Some(tables) => tables.push((layout, table)),
                    None => groups.push(vec![(layout, table)]),
                }
            }
            _ => {}
        }
    }
    groups
}
