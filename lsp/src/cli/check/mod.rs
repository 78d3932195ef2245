//! `speclens check`. Standard output is z3's, or JSON. Messages for people go to standard error.

mod batch;
mod console;

use std::io::{self, Read as _, Write as _};
use std::path::{Path, PathBuf};

use crate::cli::{CheckArgs, Status, Switch};
#[cfg(feature = "neural")]
use analysis::check::network::read_model;
use analysis::check::{Event, OutputTarget, Request, SIZE_LIMIT};
use analysis::job::{self, Budget};
use console::Console;

pub(crate) fn check(args: CheckArgs) -> Status {
    let common = &args.common;
    let outcome = args.model.as_deref().map(read_model).transpose().and_then(|model| {
        let template = Request {
            path: PathBuf::new(),
            text: String::new(),
            backend: args.backend,
            neural: args.neural == Switch::On,
            model,
            output_target: if common.json { OutputTarget::Json } else { OutputTarget::Terminal },
            seed: common.seed,
            jobs: common.jobs(),
            budget: Budget::from_timeout(common.timeout),
            cache: common.cache(),
        };
        match &args.paths[..] {
            [path] if !path.is_dir() => Ok(check_file(load_request(path, &template)?)),
            paths => Ok(batch::check_files(super::find_scripts(paths)?, template)),
        }
    });
    outcome.unwrap_or_else(|error| {
        eprintln!("{error}");
        Status::BadInput
    })
}

#[cfg(not(feature = "neural"))]
fn read_model(path: &Path) -> Result<Vec<u8>, files::Error> {
    Err(files::Error::new(path, "this speclens was built without the network"))
}

/// Returns the display path and the text of the script at `path`, where `-` is standard input.
pub(super) fn read_script(path: &Path) -> Result<(PathBuf, String), files::Error> {
    if path != "-" {
        return Ok((path.into(), files::read(path, SIZE_LIMIT)?));
    }
    let path = Path::new("<stdin>");
    match io::read_to_string(io::stdin().take(SIZE_LIMIT as u64 + 1)) {
        Ok(text) if text.len() <= SIZE_LIMIT => Ok((path.into(), text)),
        Ok(_) => Err(files::Error::new(path, files::describe_size_limit(SIZE_LIMIT))),
        Err(error) => Err(files::Error::new(path, error)),
    }
}

fn load_request(path: &Path, template: &Request) -> Result<Request, files::Error> {
    let (path, text) = read_script(path)?;
    Ok(Request { path, text, ..template.clone() })
}

/// Checks one script in this process, and prints each result as it arrives.
fn check_file(request: Request) -> Status {
    let (is_json, backend, budget) =
        (request.output_target == OutputTarget::Json, request.backend, request.budget);
    let mut console = Console::new(request.path.clone(), request.text.clone(), !is_json);
    // A closed pipe, as after `| head`, is not an error.
    let print_event = |console: &mut Console, event| match event {
        Event::Printed(text) if !is_json => _ = io::stdout().write_all(text.as_bytes()),
        event => _ = io::stderr().write_all(console.record_event(event).as_bytes()),
    };
    let work = move |emit: &mut (dyn FnMut(Event) + Send)| analysis::check::run(&request, emit);
    if let Err(stop) = job::supervise(budget, work, |event| print_event(&mut console, event)) {
        for event in console.create_missing_results(backend, &stop) {
            print_event(&mut console, event);
        }
    }
    let status = console.get_status();
    if is_json && status != Status::BadInput {
        #[derive(serde::Serialize)]
        struct Report<T> {
            results: T,
        }
        let json = serde_json::to_string(&Report { results: console.results }).expect("plain data");
        _ = writeln!(io::stdout(), "{json}");
    }
    status
}
