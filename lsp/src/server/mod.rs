//! The language server. No other module depends on LSP types.
//!
//! All state is in one [`Workspace`], which only the runtime's single thread accesses, and never
//! across an `await`. Handlers read or modify it and return; `scheduler` then starts the work that
//! the modifications require. Parsing runs on other threads, and jobs run in other processes.

mod capabilities;
mod commands;
mod document;
mod file_watcher;
mod handlers;
mod language;
mod plain_text;
mod position_mapping;
mod rust;
mod scheduler;
mod settings;
mod smt;
mod text;
mod transport;
mod view;
mod workspace;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::{Notify, oneshot};
use tower_lsp_server::{Client, LspService};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use analysis::job::{self, Stop};
use transport::{MessageFilter, relay_messages};
use workspace::Workspace;

#[derive(Clone)]
struct Server {
    client: Client,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    workspace: Mutex<Workspace>,
    /// Wakes the scheduler.
    changed: Notify,
    /// Wakes the requests that wait for a parse.
    parse_finished: Notify,
}

impl Server {
    /// Runs `action` on the workspace. If it panics, the default value is returned.
    fn with_workspace<T: Default>(&self, action: impl FnOnce(&mut Workspace) -> T) -> T {
        let mut workspace = self.shared.workspace.lock().unwrap_or_else(PoisonError::into_inner);
        catch_unwind(AssertUnwindSafe(|| action(&mut workspace))).unwrap_or_default()
    }

    fn update_workspace<T: Default>(&self, action: impl FnOnce(&mut Workspace) -> T) -> T {
        self.shared.changed.notify_one();
        self.with_workspace(action)
    }
}

/// Runs `work` on a new thread. Unlike a pool thread, it retains no freed memory afterwards.
async fn run_on_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Stop> {
    let (sender, result) = oneshot::channel();
    let thread = std::thread::Builder::new().stack_size(job::STACK);
    thread.spawn(|| sender.send(work()).is_ok()).map_err(|error| Stop::Crash(error.to_string()))?;
    result.await.map_err(|_| Stop::Crash("see the server log".into()))
}

/// Logs to stderr, which editors show or store, at the level that `SPECLENS_LOG` names.
fn install_logger() {
    let level = std::env::var("SPECLENS_LOG").ok().and_then(|level| level.parse().ok());
    let level = level.unwrap_or(LevelFilter::INFO);
    let filter =
        Targets::new().with_target("speclens", level).with_default(level.min(LevelFilter::ERROR));
    let layer =
        tracing_subscriber::fmt::layer().with_writer(std::io::stderr).log_internal_errors(false);
    tracing_subscriber::registry()
        .with(layer.without_time().with_target(false))
        .with(filter)
        .init();
}

/// Serves one client on stdin and stdout.
pub(crate) fn run() -> ! {
    const PIPE_CAPACITY: usize = 1 << 20;
    install_logger();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        // A thread retains its freed memory until it exits.
        .thread_keep_alive(std::time::Duration::from_millis(500))
        .build()
        .expect("failed to create the tokio runtime");
    let (service, socket) = LspService::build(|client| Server { client, shared: Arc::default() })
        .custom_method("window/workDoneProgress/cancel", Server::cancel_progress)
        .finish();
    let (input, input_writer) = tokio::io::duplex(PIPE_CAPACITY);
    let (output, output_reader) = tokio::io::duplex(PIPE_CAPACITY);
    let filter = Arc::new(MessageFilter::default());
    let input_filter = filter.clone();
    runtime.spawn(relay_messages(tokio::io::stdin(), input_writer, move |body| {
        input_filter.repair_incoming(body)
    }));
    // Requests that wait for the parse of a large file must not block other requests.
    let server = tower_lsp_server::Server::new(input, output, socket).concurrency_level(1024);
    let output_relay =
        relay_messages(output_reader, tokio::io::stdout(), |body| filter.restore_outgoing(body));
    _ = runtime.block_on(async { tokio::join!(server.serve(service), output_relay) });
    // Exit without joining the stdin thread. Workers exit when their input closes.
    std::process::exit(0)
}
