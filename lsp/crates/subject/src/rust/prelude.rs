//! The statements that precede calls, both in the driver and in a witness.

use crate::table::{Executor, Operation, ResolvedType};

/// The variable that `Instant` arguments are relative to.
pub(crate) const ORIGIN: &str = "origin";

/// Polls a future, with longer and longer sleeps in between, for about four seconds.
const POLL_FUNCTION: &str = "\
fn block_on<F: std::future::Future>(RUNTIME_PARAMETERfuture: F) -> F::Output {
    let (mut future, mut delays) = (std::boxed::Box::pin(future), (0..32).map(|n| 1 << n >> 20));
    let mut poll = |context: &mut std::task::Context| {
        let status = future.as_mut().poll(context);
        if status.is_pending() {
            let milliseconds = delays.next().expect(\"the future never completes\");
            std::thread::sleep(std::time::Duration::from_millis(milliseconds));
            context.waker().wake_by_ref();
        }
        status
    };
    POLL_LOOP
}";

const PLAIN_POLL_LOOP: &str = "\
let context = &mut std::task::Context::from_waker(std::task::Waker::noop());
    loop {
        if let std::task::Poll::Ready(output) = poll(context) { return output; }
    }";

impl Executor {
    /// Returns the call of `block_on` that awaits `future`.
    pub(crate) fn format_await(self, future: &str) -> String {
        match self {
            Executor::Plain => format!("block_on({future})"),
            Executor::Tokio { .. } => format!("block_on(&runtime, {future})"),
        }
    }

    /// Returns the definition of `block_on`.
    pub(crate) fn format_block_on(self) -> String {
        let (parameter, poll_loop) = match self {
            Executor::Plain => ("", PLAIN_POLL_LOOP),
            Executor::Tokio { .. } => (
                "runtime: &tokio::runtime::Runtime, ",
                "runtime.block_on(std::future::poll_fn(&mut poll))",
            ),
        };
        POLL_FUNCTION.replace("RUNTIME_PARAMETER", parameter).replace("POLL_LOOP", poll_loop)
    }

    /// Returns the expression that creates the runtime, if there is one.
    pub(crate) fn format_runtime(self) -> Option<String> {
        let Executor::Tokio { has_timers } = self else { return None };
        let timers = if has_timers { ".enable_time()" } else { "" };
        Some(format!("tokio::runtime::Builder::new_current_thread(){timers}.build().unwrap()"))
    }
}

impl Operation {
    /// Returns whether an argument mentions [`ORIGIN`].
    pub(crate) fn needs_origin(&self) -> bool {
        let is_instant = |ty: &ResolvedType| matches!(ty, ResolvedType::Data(data) if data.ty.text == "std::time::Instant");
        self.parameters.iter().any(|parameter| parameter.ty.any(&is_instant))
    }
}
