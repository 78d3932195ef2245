//! `speclens learn`.

use std::io::{self, IsTerminal, Write};

use crate::cli::{LearnArgs, Status};
use crate::render::code::indent_lines;
use crate::render::conflicts::render_conflict_module;
use crate::render::learn_markdown::render_document;
use crate::render::learn_terminal::render_report;
use crate::render::phrases::format_claimant;
use analysis::job::{self, Budget, Stop};
use analysis::learn::report::{Claim, ClaimVerdict, Report};
use analysis::learn::{Event, Request};

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Artifact {
    /// A Rust module with `Call` and `fn conflicts(&Call, &Call) -> bool`
    Conflicts,
}

pub(crate) fn learn(args: LearnArgs) -> Status {
    let common = &args.common;
    let request = Request {
        path: args.path.clone(),
        type_name: args.type_name.clone(),
        methods: args.methods.clone(),
        seed: common.seed,
        jobs: common.jobs(),
        timeout: common.timeout,
        cache: common.cache(),
        no_prove: args.no_prove,
        allows_unconfined: args.allow_unconfined,
        ..Request::default()
    };
    let (mut report, mut failure) = (Report::default(), None);
    let (mut expected, mut uncompiled) = (Vec::new(), Vec::new());

    let run_job = move |emit: &mut (dyn FnMut(Event) + Send)| analysis::learn::run(&request, emit);
    let termination =
        job::supervise(Budget::from_timeout(common.timeout), run_job, |event| match event {
            Event::Progress { message, total: 0, .. } => show_progress(&message),
            Event::Progress { message, done, total } => {
                show_progress(&format!("{message}: {done} of {total} pairs"))
            }
            Event::Expected(claims) => expected.extend(claims),
            Event::UncompiledClaims(errors) => uncompiled = errors,
            Event::Failed(error) => failure = Some(error.to_string()),
            event => report.apply(event),
        });
    show_progress("");
    report.errors.extend(uncompiled);
    if termination.is_err() {
        platform::kill_descendants();
    }
    let path = args.path.display();
    match termination {
        Err(stop @ (Stop::Crash(_) | Stop::Memory(_))) => {
            failure = Some(format!("{path}: error: {stop}"))
        }
        _ if failure.is_some() => {}
        _ if termination.is_err()
            || report.types.iter().any(|ty| ty.pairs.len() < ty.pair_count()) =>
        {
            eprintln!("{path}: warning: the time limit was reached, so some results are missing");
        }
        _ if report.types.is_empty() && report.errors.is_empty() => {
            eprintln!("{path}: no type with methods was found")
        }
        _ => {}
    }
    if let Some(failure) = failure {
        eprintln!("{failure}");
        return Status::BadInput;
    }
    let Some(text) = render_output(&args, &report) else {
        eprintln!("{path}: error: no pair was learned, so there is no conflict function");
        return Status::BadInput;
    };
    // A reader that has gone away, as after `| head`, is no error.
    let _ = io::stdout().write_all(text.as_bytes());
    let checked = report.types.iter().flat_map(|ty| &ty.claims);
    expected.retain(|claim| {
        checked.clone().all(|other| (&other.place, &other.other) != (&claim.place, &claim.other))
    });
    for warning in &report.warnings {
        eprintln!("{}: warning: {}", warning.location, warning.message);
    }
    report.errors.iter().for_each(|error| eprintln!("{error}"));
    match report_claims(checked.chain(&expected)) {
        Status::Done if !report.errors.is_empty() => Status::BadInput,
        status => status,
    }
}

/// `None` if code is requested and no type has a pair.
fn render_output(args: &LearnArgs, report: &Report) -> Option<String> {
    let types = report.types.iter();
    let sections: Vec<String> = match args.emit {
        Some(Artifact::Conflicts) => {
            let chosen = types.clone().rev().max_by_key(|ty| ty.list_cases().count())?;
            if types.filter(|ty| !ty.pairs.is_empty()).count() > 1 {
                let path = args.path.display();
                eprintln!(
                    "{path}: warning: the module is for `{}`; --type chooses another type",
                    chosen.path
                );
            }
            vec![render_conflict_module(chosen)?]
        }
        None if args.common.json => vec![serde_json::to_string(report).expect("plain data") + "\n"],
        None if args.markdown => types.map(render_document).collect(),
        None => types.map(|ty| render_report(ty, args.witnesses)).collect(),
    };
    Some(sections.join("\n"))
}

fn show_progress(message: &str) {
    if io::stderr().is_terminal() {
        eprint!("\r\x1b[K{message}");
    }
}

fn report_claims<'a>(claims: impl Iterator<Item = &'a Claim>) -> Status {
    let mut status = Status::Done;
    for claim in claims {
        let (location, method, other) = (&claim.place, format_claimant(claim), &claim.other);
        match &claim.verdict {
            ClaimVerdict::Holds { .. } => {}
            ClaimVerdict::Refuted { witness } => {
                let message = match claim.law {
                    Some(_) => format!("the claim of {other} for `{method}` is refuted"),
                    None => format!("`{method}` does not commute with `{other}` as claimed"),
                };
                eprint!("{location}: error: {message}:\n{}", indent_lines(witness, "    "));
                status = Status::Refuted;
            }
            ClaimVerdict::Invalid { reason } | ClaimVerdict::Inconclusive { reason } => {
                eprintln!("{location}: error: the claim cannot be checked: {reason}");
                status = if status == Status::Refuted { status } else { Status::BadInput };
            }
        }
    }
    status
}
