//! The worker process in which the server runs a job, and both ends of its protocol.
//!
//! The server writes one [`JobRequest`] and then any number of [`Focus`] updates. The worker
//! responds with [`Message`]s. Each is one line of JSON. When its standard input closes because the
//! server has exited, the worker kills its own process tree.

use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::thread;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::sync::watch;
use tokio::task::spawn_blocking;

use crate::cli::Status;
use analysis::job::{self, Budget, Stop};
use analysis::{cache, check, learn};

#[derive(Serialize, Deserialize)]
pub(crate) struct JobRequest {
    pub task: Task,
    pub budget: Budget,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Task {
    Learn(learn::Request),
    Check(check::Request),
    /// Trains the network on the queries that this check stored in the cache.
    Train(check::Request),
}

impl JobRequest {
    /// Returns the training job that may follow this job.
    pub(crate) fn create_training_job(&self) -> Option<JobRequest> {
        let Task::Check(request) = &self.task else { return None };
        Some(JobRequest { task: Task::Train(request.clone()), budget: self.budget })
    }
}

/// The type and the method under the user's pointer.
pub(crate) type Focus = Option<(String, String)>;

#[derive(Serialize, Deserialize)]
pub(crate) enum Event {
    Learn(Box<learn::Event>),
    Check(check::Event),
}

#[derive(Serialize, Deserialize)]
enum Message {
    Event(Event),
    End(Result<(), Stop>),
}

/// The entry point of `speclens worker`.
pub(crate) fn serve() -> Status {
    platform::lower_priority();
    let mut line = String::new();
    let job_request =
        io::stdin().read_line(&mut line).ok().and_then(|_| serde_json::from_str(&line).ok());
    let Some(JobRequest { task, budget }) = job_request else { return Status::BadInput };
    drop(line);

    let (start, is_learning) = (std::time::Instant::now(), matches!(task, Task::Learn(_)));
    let focus = match &task {
        Task::Learn(request) => request.focus.clone(),
        Task::Check(_) | Task::Train(_) => Default::default(),
    };
    thread::spawn(move || {
        for line in io::stdin().lines().map_while(Result::ok) {
            *focus.lock().unwrap() = serde_json::from_str::<Focus>(&line).unwrap_or_default();
        }
        platform::kill_tree(std::process::id());
    });

    let work = move |emit: &mut (dyn FnMut(Event) + Send)| match task {
        Task::Learn(request) => learn::run(&request, &mut |event| emit(Event::Learn(event.into()))),
        Task::Check(request) => check::run(&request, &mut |event| {
            // The server has already parsed the text.
            let is_editor = request.output_target == check::OutputTarget::Editor;
            if !(is_editor && matches!(event, check::Event::Outline(_))) {
                emit(Event::Check(event));
            }
        }),
        Task::Train(_request) => {
            #[cfg(feature = "neural")]
            check::network::train_on_queries(_request);
        }
    };
    // A write fails only if the server has exited, which the stdin thread handles.
    let send =
        |message| drop(io::stdout().write_all(&encode_json_line(&message).unwrap_or_default()));
    let job_result = job::supervise(budget, work, |event| send(Message::Event(event)));
    // Learning returns normally at its deadline, which must be reported as a timeout.
    let exceeded_timeout = budget.time.filter(|&time| is_learning && start.elapsed() >= time);
    let job_result = job_result.and(exceeded_timeout.map_or(Ok(()), |time| Err(Stop::Time(time))));
    send(Message::End(job_result));
    platform::kill_tree(std::process::id());
    Status::Done
}

/// Runs `job_request` in a new worker. Dropping the future kills the worker's process tree.
pub(crate) async fn run(
    job_request: JobRequest,
    focus: watch::Receiver<Focus>,
    on_event: impl FnMut(Event),
) -> Result<(), Stop> {
    communicate_with_worker(job_request, focus, on_event)
        .await
        .unwrap_or_else(|error| Err(Stop::Crash(error.to_string())))
}

async fn communicate_with_worker(
    job_request: JobRequest,
    mut focus: watch::Receiver<Focus>,
    mut on_event: impl FnMut(Event),
) -> io::Result<Result<(), Stop>> {
    // Resolved once, because Linux returns a different path after the executable is replaced.
    static PROGRAM: LazyLock<std::path::PathBuf> =
        LazyLock::new(|| std::env::current_exe().unwrap_or_else(|_| "speclens".into()));
    let mut command = Command::new(&*PROGRAM);
    platform::isolate(command.arg("worker").stdin(Stdio::piped()).stdout(Stdio::piped()));
    // Without a cache, builds use a temporary directory, which a killed worker cannot remove.
    let lacks_build_cache =
        matches!(job_request.task, Task::Learn(_)) && cache::create_directory("builds").is_none();
    let temporary_directory = lacks_build_cache.then(tempfile::tempdir).transpose()?;
    command.envs(temporary_directory.iter().map(|directory| ("TMPDIR", directory.path())));
    let mut child = tokio::process::Command::from(command).spawn()?;
    let process_tree = child.id().map(ProcessTreeGuard);
    let mut input = child.stdin.take().expect("the stream is piped");
    let mut lines = BufReader::new(child.stdout.take().expect("the stream is piped")).lines();

    // A write fails only if the worker has exited, and its exit status is the better error.
    let job_request = spawn_blocking(move || encode_json_line(&job_request)).await??;
    let _ = input.write_all(&job_request).await;
    drop(job_request);
    loop {
        tokio::select! {
            line = lines.next_line() => {
                let Some(line) = line? else { break };
                // Parsing a large model on the event loop would delay other requests.
                match spawn_blocking(move || serde_json::from_str(&line)).await? {
                    Ok(Message::Event(event)) => on_event(event),
                    Ok(Message::End(job_result)) => return Ok(job_result),
                    Err(error) if error.is_eof() => break,
                    Err(error) => return Err(error.into()),
                }
            }
            Ok(()) = focus.changed() => {
                let line = encode_json_line(&*focus.borrow_and_update())?;
                let _ = input.write_all(&line).await;
            }
        }
    }
    drop(process_tree);
    Ok(Err(Stop::Crash(format!(
        "the worker process exited unexpectedly ({})",
        child.wait().await?
    ))))
}

/// Kills a process tree on drop. It must be dropped before the root is reaped, after which the PID
/// may be reused.
struct ProcessTreeGuard(u32);

impl Drop for ProcessTreeGuard {
    fn drop(&mut self) {
        platform::kill_tree(self.0);
    }
}

fn encode_json_line(value: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}
