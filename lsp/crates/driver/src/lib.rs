//! Runs a driver executable in a confined process, and exchanges experiments and outcomes with it.
//!
//! The protocol is independent of the language of the subject. The process publishes the running
//! experiment and operation in shared memory, so a timeout or a crash is attributed to a call, and
//! the experiments before it are run again in a new process.

mod coverage_map;
pub mod protocol;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use commute::{
    AbnormalTermination, BatchResult, Error, Experiment, Interface, Outcome, RunOption, TraceKind,
};
use platform::{Process, Received};

use coverage_map::CoverageMap;
use protocol::{Encoder, Tracing};

/// The processor time that one experiment may take. It does not depend on the machine's load.
const CPU_TIMEOUT: Duration = Duration::from_millis(250);
/// How long all threads of an experiment may be blocked, as in a deadlock.
const BLOCKED_TIMEOUT: Duration = Duration::from_millis(500);
/// What the process reports as its running operation while it drops objects.
const NO_OPERATION: u64 = u64::MAX;

/// A built driver.
pub struct Executable {
    path: PathBuf,
    coverage_map: OnceLock<CoverageMap>,
}

impl Executable {
    pub fn new(path: PathBuf) -> Executable {
        Executable { path, coverage_map: OnceLock::new() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A driver for the subject at index `subject` of the build. Its process ends with the thread
    /// that first used it, so each thread needs its own.
    pub fn driver(&self, subject: usize, interface: Arc<Interface>) -> Driver<'_> {
        Driver { executable: self, subject, interface, connection: None, is_isolated: false }
    }

    /// The map is empty if the executable is not instrumented.
    fn load_coverage_map(&self) -> &CoverageMap {
        self.coverage_map.get_or_init(|| {
            let bytes = std::fs::read(&self.path).unwrap_or_default();
            CoverageMap::parse(&bytes).unwrap_or_default()
        })
    }
}

pub struct Driver<'a> {
    executable: &'a Executable,
    subject: usize,
    interface: Arc<Interface>,
    connection: Option<(Process, Encoder)>,
    /// Whether the process was started for [`RunOption::ResetGlobalState`].
    is_isolated: bool,
}

/// The index of the experiment, and the operation, at which a process hung or crashed.
struct ProcessFailure {
    experiment_index: usize,
    operation: usize,
    cause: AbnormalTermination,
}

impl commute::Driver for Driver<'_> {
    fn run_traced(
        &mut self,
        mut batch: &[Experiment],
        options: &[RunOption],
        trace_kind: Option<TraceKind>,
    ) -> Result<BatchResult, Error> {
        // The global state is reset to that of a process in which no call has run.
        let is_isolated = options.contains(&RunOption::ResetGlobalState);
        if std::mem::replace(&mut self.is_isolated, is_isolated) != is_isolated {
            self.connection = None;
        }
        let tracing =
            trace_kind.map(|kind| Tracing { kind, map: self.executable.load_coverage_map() });
        // Resetting leaks memory, so an old process can crash through no fault of the call.
        let mut may_retry = is_isolated && self.connection.is_some();
        let mut termination = None;
        loop {
            let answer = self.exchange(batch, options, tracing);
            let failure = match answer.map_err(|error| Error::Driver(error.to_string()))? {
                Ok(mut result) => {
                    result.outcomes.extend(termination);
                    return Ok(result);
                }
                Err(failure) => failure,
            };
            self.connection = None;
            let ProcessFailure { experiment_index, operation, cause } = failure;
            if !(std::mem::take(&mut may_retry) && cause == AbnormalTermination::Crash) {
                batch = &batch[..experiment_index];
                termination = Some(Outcome::Terminated { operation, cause });
            }
        }
    }
}

impl Driver<'_> {
    fn exchange(
        &mut self,
        batch: &[Experiment],
        options: &[RunOption],
        tracing: Option<Tracing>,
    ) -> io::Result<Result<BatchResult, ProcessFailure>> {
        if batch.is_empty() {
            return Ok(Ok(BatchResult::default()));
        }
        let (process, encoder) = match &mut self.connection {
            Some(connection) => connection,
            none => none
                .insert((Process::start(&self.executable.path, self.subject)?, Encoder::default())),
        };
        process.send(encoder.encode_request(batch, options, tracing))?;
        let cause = match wait_for_answer(process)? {
            Ok(answer) => {
                let result = protocol::decode_answer(&self.interface, batch, tracing, &answer);
                return result.map(Ok).ok_or_else(|| io::Error::other("its answer is malformed"));
            }
            Err(cause) => cause,
        };
        let [experiment_number, operation] = process.progress()?;
        let experiment_index = (experiment_number as usize).wrapping_sub(1);
        let operation = batch.get(experiment_index).map(|experiment| match operation {
            NO_OPERATION => experiment.state.constructor.operation,
            _ => operation as usize,
        });
        match operation.filter(|&operation| operation < self.interface.operations.len()) {
            Some(operation) => Ok(Err(ProcessFailure { experiment_index, operation, cause })),
            None => Err(io::Error::other("it ended outside of any call")),
        }
    }
}

/// Waits until `process` answers, ends, or exceeds a timeout within one experiment.
fn wait_for_answer(process: &mut Process) -> io::Result<Result<Vec<u64>, AbnormalTermination>> {
    let (mut watched_experiment, mut start, mut start_cpu_time) =
        (0, Instant::now(), Duration::ZERO);
    let (mut last_activity, mut last_cpu_time) = (start, Duration::ZERO);
    loop {
        match process.receive()? {
            Received::Message(answer) => return Ok(Ok(answer)),
            Received::Closed => return Ok(Err(AbnormalTermination::Crash)),
            Received::Nothing => {}
        }
        let [experiment, _] = process.progress()?;
        // Where the system reports no processor time, wall time stands in with a wide margin.
        let (cpu_time, is_runnable) =
            process.usage().unwrap_or((start_cpu_time + start.elapsed() / 8, true));
        if experiment != watched_experiment || experiment == 0 {
            (watched_experiment, start, start_cpu_time) = (experiment, Instant::now(), cpu_time);
        }
        if is_runnable || cpu_time != last_cpu_time {
            (last_activity, last_cpu_time) = (Instant::now(), cpu_time);
        }
        if cpu_time - start_cpu_time > CPU_TIMEOUT
            || last_activity.max(start).elapsed() > BLOCKED_TIMEOUT
        {
            return Ok(Err(AbnormalTermination::Timeout));
        }
    }
}
