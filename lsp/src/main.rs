//! The `speclens` program. `docs/architecture.md` has the map.

mod cli;
mod render;
mod server;
mod worker;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use cli::{Cli, Command, Status};

/// Sampling allocates many small values, for which the system allocator is much slower.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    if let Some(arguments) = cli::z3::find_arguments() {
        return cli::z3::run(arguments);
    }
    match Cli::parse().command {
        Command::Learn(args) => cli::learn::learn(args),

        Command::Check(args) => cli::check::check(args),
        Command::Fmt(args) => cli::format::format_files(args),
        Command::Z3 => unreachable!("z3's arguments are parsed before clap runs"),

        #[cfg(feature = "neural")]
        Command::Train(args) => cli::train::command(args),

        Command::Lsp { .. } => server::run(),
        Command::Worker => worker::serve(),
        Command::Completions { shell } => {
            clap_complete::generate(shell, &mut Cli::command(), "speclens", &mut std::io::stdout());
            Status::Done
        }
    }
    .into()
}
