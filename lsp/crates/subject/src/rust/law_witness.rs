//! The witness of a law as Rust statements that end in an assertion, and as a sequence diagram.

use std::collections::BTreeSet;

use commute::{Action, LawWitness, ReplicaCall, Reply};

use super::literal::literal;
use super::owned::Conversion;
use super::script::ScriptWriter;
use crate::table::{Access, Subject};

const REPLICA_NAMES: [&str; 4] = ["a", "b", "c", "d"];
const MAX_SHOWN_RESULT_LENGTH: usize = 40;

pub struct RenderedWitness {
    pub code: String,
    /// The variable of each replica.
    pub replica_names: Vec<String>,
    /// The calls of the first execution, after its constructors.
    pub events: Vec<WitnessEvent>,
}

pub struct WitnessEvent {
    /// An index into [`RenderedWitness::replica_names`].
    pub replica: usize,
    pub text: String,
    /// The index of the event that this one receives a message or a state from.
    pub source_event: Option<usize>,
}

/// Writes one execution.
#[derive(Default)]
struct ExecutionWriter {
    lines: Vec<String>,
    events: Vec<WitnessEvent>,
    /// For each message so far: its index, its event, and whether its variable is a list.
    messages: Vec<(usize, usize, bool)>,
    /// The expression of each observation, with a comment that shows its result.
    observations: Vec<(String, String)>,
}

impl Subject {
    /// `None` if an argument has no literal.
    pub fn render_law_witness(&self, witness: &LawWitness) -> Option<RenderedWitness> {
        let calls = || witness.executions.iter().flatten();
        let replicas: Vec<usize> =
            calls().map(|call| call.replica).collect::<BTreeSet<_>>().into_iter().collect();
        let mut writers = Vec::new();
        for execution in &witness.executions {
            let mut writer = ExecutionWriter::default();
            execution.iter().try_for_each(|call| writer.write_call(self, &replicas, call))?;
            writers.push(writer);
        }
        let mut lines = Vec::new();
        let mut names = ["left", "right"].into_iter();
        let has_panic = calls().any(|call| call.reply == Some(Reply::Panicked));
        for writer in &writers {
            match &writer.observations[..] {
                [(expression, comment)] if writers.len() > 1 => {
                    lines.push(format!("let {} = {{", names.next()?));
                    lines.extend(writer.lines.iter().map(|line| format!("    {line}")));
                    lines.extend([format!("    {expression}{comment}"), "};".into()]);
                }
                observations => {
                    lines.extend(writer.lines.iter().cloned());
                    for (expression, comment) in observations {
                        lines.push(format!("let {} = {expression};{comment}", names.next()?));
                    }
                }
            }
        }
        lines.extend((!has_panic).then(|| "assert_ne!(left, right);".into()));
        let mut script = ScriptWriter::new(self);
        calls().for_each(|call| script.add_requirements(&self.operations[call.call.operation]));
        script.push_line(lines.join("\n"));
        Some(RenderedWitness {
            code: script.finish(),
            replica_names: REPLICA_NAMES[..replicas.len()]
                .iter()
                .map(|&name| name.into())
                .collect(),
            events: writers.swap_remove(0).events,
        })
    }
}

impl ExecutionWriter {
    /// `replicas` are the indices of all replicas of the witness, in the order of their names.
    fn write_call(
        &mut self,
        subject: &Subject,
        replicas: &[usize],
        call: &ReplicaCall,
    ) -> Option<()> {
        let find_column = |replica: usize| replicas.iter().position(|&other| other == replica);
        let column = find_column(call.replica)?;
        let name = REPLICA_NAMES[column];
        let user_call = subject.replicas.user_calls.get(&call.call.operation);
        let operation =
            user_call.map_or(&subject.operations[call.call.operation], |it| &it.operation);
        let arguments = operation.parameters.iter().zip(call.call.arguments.iter());
        let arguments =
            arguments.map(|(it, value)| literal(&it.ty, value, it.is_generic, &mut |_, _| None));
        let arguments: Vec<String> = arguments.collect::<Option<_>>()?;
        let format_call = |last_argument: Option<&str>| {
            operation
                .call(name, &[&arguments[..], last_argument.map(String::from).as_slice()].concat())
        };
        let format_statement = |expression: String| match operation.access {
            Access::Replace => format!("{name} = {expression};"),
            _ => format!("{expression};"),
        };
        // The column names the receiver, and an arrow stands for borrowing or cloning.
        let format_label = |last_argument: Option<&str>| {
            let text =
                format_call(last_argument).replace(".clone()", "").replace(".to_string()", "");
            text.strip_prefix(&format!("{name}.")).unwrap_or(&text).to_string()
        };
        let (mut text, mut source_event) = (String::new(), None);
        let statement = match call.action {
            Action::Construct => {
                self.lines.push(format!("let mut {name} = {};", format_call(None)));
                return Some(());
            }
            Action::Update => {
                text = format_label(None);
                format_statement(format_call(None))
            }
            Action::Produce(index) => {
                let extraction = user_call?.extraction.as_ref()?;
                self.messages.push((index, self.events.len(), extraction.is_iterator));
                let variable = format!("op{}", self.messages.len());
                let collect = if extraction.is_iterator { ".collect::<Vec<_>>()" } else { "" };
                text = format!("{variable} = {}", format_label(None));
                format!("let {variable} = {}{}{collect};", format_call(None), extraction.suffix)
            }
            Action::Consume(index) => {
                let position = self.messages.iter().position(|message| message.0 == index)?;
                let (_, event, is_list) = self.messages[position];
                let variable = format!("op{}", position + 1);
                (text, source_event) = (format_label(Some(&variable)), Some(event));
                match is_list {
                    true => format!(
                        "for op in &{variable} {{ {}; }}",
                        format_call(Some("op")).replace("&op", "op")
                    ),
                    false => format_statement(format_call(Some(&variable))),
                }
            }
            Action::Merge(source) => {
                let source_column = find_column(source)?;
                text = format_label(Some(REPLICA_NAMES[source_column]));
                source_event = self.events.iter().rposition(|event| event.replica == source_column);
                format_statement(format_call(Some(REPLICA_NAMES[source_column])))
            }
            Action::Observe => format!("{};", format_call(None)),
        };
        match (&call.reply, call.action) {
            (Some(Reply::Panicked), action) => {
                text =
                    if action == Action::Observe { format_label(None) } else { text } + " panics";
                let closure = format!("std::panic::AssertUnwindSafe(|| {{ {statement} }})");
                self.lines.push(format!("assert!(std::panic::catch_unwind({closure}).is_err());"));
            }
            (Some(reply), Action::Observe) => {
                let result =
                    literal(&operation.owned_result(), reply.value()?, false, &mut |_, _| None)
                        .map(|result| result.replace("vec!", "").replace(".to_string()", ""))
                        .filter(|result| result.len() <= MAX_SHOWN_RESULT_LENGTH);
                let format_result = |prefix: &str| {
                    result.as_ref().map(|it| format!("{prefix}{it}")).unwrap_or_default()
                };
                text = format_label(None) + &format_result(" -> ");
                let expression = Conversion::FOR_ASSERTION
                    .convert(&operation.result, &format_call(None), false)
                    .0;
                self.observations.push((expression, format_result(" // ")));
            }
            _ => self.lines.push(statement),
        }
        self.events.push(WitnessEvent { replica: column, text, source_event });
        Some(())
    }
}
