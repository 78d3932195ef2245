//! An LSP client that drives the real server over stdio.

use std::collections::HashMap;
use std::fs;
use std::io::{BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use lsp_server::{Message, Notification, Request, Response};
use serde_json::{Value, json};
use tower_lsp_server::ls_types::Uri;

/// The time after which a test fails as hung.
const TIMEOUT: Duration = Duration::from_secs(180);

/// A temporary directory with its own cache. Its name contains a space and a non-ASCII letter.
pub(crate) struct Workspace(tempfile::TempDir);

impl Workspace {
    pub(crate) fn new() -> Workspace {
        Workspace(tempfile::Builder::new().prefix("speclens é ").tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    pub(crate) fn speclens(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_speclens"));
        command.current_dir(self.0.path()).env("SPECLENS_CACHE", self.path("cache"));
        command
    }

    pub(crate) fn server(&self) -> Client {
        Client::start(self.speclens(), Value::Null)
    }
}

/// An open document, as the editor holds it.
pub(crate) struct Document {
    pub uri: String,
    pub text: String,
    pub version: i32,
}

impl Document {
    pub(crate) fn id(&self) -> Value {
        json!({ "uri": self.uri })
    }

    pub(crate) fn get_position(&self, offset: usize) -> Value {
        let before = &self.text[..offset];
        let line = before.rsplit('\n').next().unwrap();
        json!({ "line": before.matches('\n').count(), "character": line.encode_utf16().count() })
    }

    /// The position of the `^` in `needle`, or else of its start, at its first occurrence.
    pub(crate) fn find_position(&self, needle: &str) -> Value {
        let start = self.text.find(&needle.replace('^', "")).expect(needle);
        self.get_position(start + needle.find('^').unwrap_or(0))
    }

    pub(crate) fn create_position_params(&self, needle: &str) -> Value {
        json!({ "textDocument": self.id(), "position": self.find_position(needle) })
    }

    pub(crate) fn get_full_range(&self) -> Value {
        json!({ "start": self.get_position(0), "end": self.get_position(self.text.len()) })
    }

    pub(crate) fn get_offset(&self, position: &Value) -> usize {
        let number = |name: &str| position[name].as_u64().unwrap() as usize;
        let start: usize = self.text.split_inclusive('\n').take(number("line")).map(str::len).sum();
        let units: Vec<u16> = self.text[start..].encode_utf16().take(number("character")).collect();
        start + String::from_utf16(&units).unwrap().len()
    }

    pub(crate) fn slice(&self, range: &Value) -> &str {
        &self.text[self.get_offset(&range["start"])..self.get_offset(&range["end"])]
    }

    /// The text after a workspace edit.
    pub(crate) fn apply_workspace_edit(&self, edit: &Value) -> String {
        let mut edits = list(edit["changes"][&self.uri].clone());
        edits.sort_by_key(|edit| self.get_offset(&edit["range"]["start"]));
        let mut text = self.text.clone();
        for edit in edits.iter().rev() {
            let span =
                self.get_offset(&edit["range"]["start"])..self.get_offset(&edit["range"]["end"]);
            text.replace_range(span, edit["newText"].as_str().unwrap());
        }
        text
    }
}

pub(crate) fn list(value: Value) -> Vec<Value> {
    serde_json::from_value::<Option<_>>(value).unwrap().unwrap_or_default()
}

pub(crate) fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub(crate) struct Client {
    pub process: Child,
    log: tempfile::NamedTempFile,
    incoming: Receiver<Message>,
    next_id: i32,
    /// The last diagnostics published for each document.
    published: HashMap<String, Value>,
    /// All other requests and notifications from the server.
    pub received_messages: Vec<(String, Value)>,
    /// The response to `workspace/configuration`.
    pub configuration: Value,
}

impl Client {
    pub(crate) fn start(speclens: Command, options: Value) -> Client {
        let refresh = json!({ "refreshSupport": true });
        let capabilities = json!({
            "window": { "workDoneProgress": true, "showDocument": { "support": true } },
            "workspace": { "codeLens": refresh, "inlayHint": refresh },
        });
        Client::initialize(
            speclens,
            json!({ "capabilities": capabilities, "initializationOptions": options }),
        )
    }

    pub(crate) fn initialize(mut speclens: Command, params: Value) -> Client {
        let server = speclens.args(["lsp", "--stdio"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut process = server.stderr(log.as_file().try_clone().unwrap()).spawn().unwrap();
        let mut output = BufReader::new(process.stdout.take().unwrap());
        let (sender, incoming) = mpsc::channel();
        thread::spawn(move || {
            while let Ok(Some(message)) = Message::read(&mut output) {
                let _ = sender.send(message);
            }
        });
        let mut client = Client {
            process,
            log,
            incoming,
            next_id: 0,
            published: HashMap::new(),
            received_messages: Vec::new(),
            configuration: Value::Null,
        };
        client.request("initialize", params);
        client.notify("initialized", json!({}));
        client
    }

    fn send(&mut self, message: impl Into<Message>) {
        message.into().write(self.process.stdin.as_mut().unwrap()).unwrap();
    }

    /// Sends `body` as it is, whether or not it is valid JSON.
    pub(crate) fn send_raw(&mut self, body: &str) {
        write!(
            self.process.stdin.as_mut().unwrap(),
            "Content-Length: {}\r\n\r\n{body}",
            body.len()
        )
        .unwrap();
    }

    pub(crate) fn read_log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub(crate) fn notify(&mut self, method: &str, params: Value) {
        self.send(Notification::new(method.into(), params));
    }

    /// Sends a request and returns its id, without waiting for the answer.
    pub(crate) fn send_request(&mut self, method: &str, params: Value) -> i32 {
        self.next_id += 1;
        self.send(Request::new(self.next_id.into(), method.into(), params));
        self.next_id
    }

    /// The result, or the message of the error.
    pub(crate) fn try_request(&mut self, method: &str, params: Value) -> Result<Value, String> {
        let id = self.send_request(method, params).into();
        loop {
            match self.incoming.recv_timeout(TIMEOUT).expect("timed out waiting for a response") {
                Message::Response(response) if response.id == id => {
                    return response.response_result.map_err(|error| error.message);
                }
                Message::Response(_) => {}
                Message::Request(Request { id, method, params }) => {
                    let result = match method.as_str() {
                        "window/showDocument" => json!({ "success": true }),
                        "workspace/configuration" => json!([self.configuration]),
                        _ => Value::Null,
                    };
                    self.send(Response::new_ok(id, result));
                    self.received_messages.push((method, params));
                }
                Message::Notification(Notification { method, params }) => {
                    if method == "textDocument/publishDiagnostics" {
                        self.published.insert(string(&params["uri"]), params);
                    } else {
                        self.received_messages.push((method, params));
                    }
                }
            }
        }
    }

    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        self.try_request(method, params).expect(method)
    }

    pub(crate) fn execute(&mut self, command: &str, arguments: Value) -> Value {
        self.request(
            "workspace/executeCommand",
            json!({"command": command, "arguments": arguments}),
        )
    }

    pub(crate) fn configure(&mut self, settings: Value) {
        self.notify(
            "workspace/didChangeConfiguration",
            json!({"settings": {"speclens": settings}}),
        );
    }

    pub(crate) fn open(&mut self, path: &Path) -> Document {
        let uri = Uri::from_file_path(path).unwrap().as_str().to_owned();
        self.open_buffer(&uri, "", &fs::read_to_string(path).unwrap())
    }

    pub(crate) fn open_buffer(&mut self, uri: &str, language_id: &str, text: &str) -> Document {
        let (uri, text) = (uri.to_owned(), text.to_owned());
        let item = json!({ "uri": uri, "languageId": language_id, "version": 1, "text": text });
        self.published.remove(&uri);
        self.notify("textDocument/didOpen", json!({ "textDocument": item }));
        Document { uri, text, version: 1 }
    }

    pub(crate) fn close(&mut self, document: &Document) {
        self.notify("textDocument/didClose", json!({ "textDocument": document.id() }));
    }

    pub(crate) fn edit(
        &mut self,
        document: &mut Document,
        span: std::ops::Range<usize>,
        new: &str,
    ) {
        let range = json!({ "start": document.get_position(span.start), "end": document.get_position(span.end) });
        document.text.replace_range(span, new);
        document.version += 1;
        let id = json!({ "uri": document.uri, "version": document.version });
        let changes = json!([{ "range": range, "text": new }]);
        self.notify(
            "textDocument/didChange",
            json!({"textDocument": id, "contentChanges": changes}),
        );
    }

    /// Replaces the first occurrence of `old`.
    pub(crate) fn replace(&mut self, document: &mut Document, old: &str, new: &str) {
        let start = document.text.find(old).expect(old);
        self.edit(document, start..start + old.len(), new);
    }

    pub(crate) fn get_hover(&mut self, document: &Document, needle: &str) -> String {
        string(
            &self.request("textDocument/hover", document.create_position_params(needle))["contents"]
                ["value"],
        )
    }

    pub(crate) fn get_lenses(&mut self, document: &Document) -> Vec<Value> {
        list(self.request("textDocument/codeLens", json!({ "textDocument": document.id() })))
    }

    pub(crate) fn get_lens_titles(&mut self, document: &Document) -> Vec<String> {
        self.get_lenses(document).iter().map(|lens| string(&lens["command"]["title"])).collect()
    }

    /// Runs the command of the first lens whose title starts with `title`.
    pub(crate) fn click_lens(&mut self, document: &Document, title: &str) {
        let lenses = self.get_lenses(document);
        let mut commands = lenses.iter().map(|lens| &lens["command"]);
        let lens = commands.find(|lens| string(&lens["title"]).starts_with(title)).expect(title);
        self.execute(&string(&lens["command"]), lens["arguments"].clone());
    }

    pub(crate) fn get_hints(&mut self, document: &Document) -> Vec<Value> {
        let params = json!({ "textDocument": document.id(), "range": document.get_full_range() });
        list(self.request("textDocument/inlayHint", params))
    }

    pub(crate) fn get_actions(&mut self, document: &Document, needle: &str) -> Vec<Value> {
        let range = json!({ "start": document.find_position(needle), "end": document.find_position(needle) });
        let params =
            json!({"textDocument": document.id(), "range": range, "context": {"diagnostics": []}});
        list(self.request("textDocument/codeAction", params))
    }

    pub(crate) fn get_status(&mut self, document: &Document) -> Value {
        self.execute("speclens.status", json!([document.uri]))
    }

    /// Waits until the document's work is done, and returns its diagnostics.
    pub(crate) fn wait_for_diagnostics(&mut self, document: &Document) -> Vec<Value> {
        wait_until("the job's end", || (self.get_status(document)["busy"] == false).then_some(()));
        // The server flushes pending notifications before it handles the next request.
        wait_until("diagnostics", || {
            self.get_status(document);
            let published = self.published.get(&document.uri)?;
            (published["version"] == document.version)
                .then(|| list(published["diagnostics"].clone()))
        })
    }

    /// Returns the number of jobs that have reported progress.
    pub(crate) fn count_started_jobs(&self) -> usize {
        self.received_messages
            .iter()
            .filter(|(method, _)| method == "window/workDoneProgress/create")
            .count()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        // The server recovers from panics, so they appear only in its log.
        let log = self.read_log();
        assert!(thread::panicking() || !log.contains("panicked"), "{log}");
    }
}

pub(crate) fn wait_until<T>(description: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(start.elapsed() < TIMEOUT, "timed out waiting for {description}");
        thread::sleep(Duration::from_millis(1).max(start.elapsed() / 50));
    }
}

pub(crate) const COUNTER: &str = include_str!("../examples/counter.smt2");
pub(crate) const OVERDRAFT: &str = include_str!("../examples/overdraft.smt2");

/// Returns the pigeonhole problem for 16 pigeons and 15 holes, which takes resolution exponential
/// time.
pub(crate) fn create_nonterminating_horn_problem() -> String {
    let holes = |pigeon: usize| (0..15).map(move |hole| format!("p{pigeon}_{hole}"));
    let variables: String = (0..16).flat_map(holes).map(|it| format!("({it} Bool)")).collect();
    let mut body = String::new();
    for pigeon in 0..16 {
        body += &format!("(or {})\n", holes(pigeon).collect::<Vec<_>>().join(" "));
        for (a, b) in (0..pigeon).flat_map(|other| holes(pigeon).zip(holes(other))) {
            body += &format!("(not (and {a} {b}))");
        }
    }
    format!(
        "(declare-fun fit () Bool)\n(assert (forall ({variables}) (=> (and {body}) fit)))\n\
         (assert (=> fit false))\n(check-sat)\n"
    )
}
