//! Times every feature through the command line and through LSP, on small and large inputs:
//! `cargo bench --bench interfaces [-- FILTER]`. It prints a Markdown table.

#[allow(dead_code)]
#[path = "../e2e/client.rs"]
mod client;

use std::fmt::Write;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use client::{
    COUNTER, Client, Document, Workspace, create_nonterminating_horn_problem, string, wait_until,
};

const MAP: &str = include_str!("../examples/map.rs");

/// Many small loops, which are far more work to read and to show than to solve.
fn generate_horn_file(bytes: usize) -> String {
    let (mut text, mut index) = (String::new(), 0);
    while text.len() < bytes {
        index += 1;
        _ = writeln!(text, "(declare-fun p{index} (Int Int) Bool)\n(assert (p{index} 0 0))");
        for step in 1..=8 {
            _ = writeln!(
                text,
                "(assert (forall ((x Int) (y Int) (u Int) (v Int))\n  (=> (and (p{index} x y) \
                 (let ((d (+ x {step}))) (and (= u d) (>= v (+ y {step})))))\n      (p{index} u v))))"
            );
        }
    }
    text + "(assert (forall ((x Int) (y Int)) (=> (p2 x y) (<= x y))))\n(check-sat)\n"
}

/// The map, a type with 45 methods and so 1,035 pairs, and functions that use the map.
fn generate_rust_file(lines: usize) -> String {
    let mut text = format!("{MAP}#[derive(Default)]\npub struct Wide(u8);\nimpl Wide {{\n");
    text += "    pub fn set(&mut self, v: u8) {\n        self.0 = v;\n    }\n";
    for index in 1..45 {
        _ = writeln!(text, "    pub fn get_{index}(&self) -> u8 {{\n        self.0\n    }}");
    }
    text += "}\n";
    for index in 0..(lines - text.lines().count()) / 5 {
        _ = writeln!(text, "pub fn use_{index}(map: &mut Map, key: i64) -> Option<i64> {{");
        text +=
            "    let old = map.get(key).map_or(0, |old| old + 1);\n    map.put(key, old)\n}\n\n";
    }
    text
}

fn measure_duration(action: impl FnOnce()) -> Duration {
    let start = Instant::now();
    action();
    start.elapsed()
}

/// Takes `runs` samples, or as many as fit in three seconds, and gives them as a row's cells.
fn measure(runs: usize, mut sample: impl FnMut(usize) -> Duration) -> (usize, String) {
    let start = Instant::now();
    let is_within_budget = |run: &usize| *run == 0 || start.elapsed() < Duration::from_secs(3);
    let mut times: Vec<_> = (0..runs).take_while(is_within_budget).map(&mut sample).collect();
    times.sort();
    let get_percentile =
        |percent: usize| times[(times.len() * percent).div_ceil(100) - 1].as_secs_f64() * 1e3;
    (
        times.len(),
        format!("{} | {:.2} | {:.2}", times.len(), get_percentile(50), get_percentile(99)),
    )
}

fn print_row(description: &str, runs: usize, sample: impl FnMut(usize) -> Duration) {
    println!("| {description} | {} | |", measure(runs, sample).1);
}

/// Returns the CPU time of the server's main thread in milliseconds. It is available only on Linux.
fn get_cpu_time(client: &Client) -> f64 {
    let counters = std::fs::read_to_string(format!("/proc/{}/schedstat", client.process.id()));
    let nanoseconds = counters.ok().and_then(|it| it.split(' ').next()?.parse::<f64>().ok());
    nanoseconds.unwrap_or(f64::NAN) / 1e6
}

/// A row that also has the server's CPU time for each run, which other load does not change.
fn print_request_row(
    description: &str,
    client: &mut Client,
    mut sample: impl FnMut(&mut Client) -> Duration,
) {
    let before = get_cpu_time(client);
    let (runs, cells) = measure(300, |_| sample(client));
    println!("| {description} | {cells} | {:.2} |", (get_cpu_time(client) - before) / runs as f64);
}

fn benchmark_command_line() {
    let workspace = Workspace::new();
    let run = |arguments: &str| {
        let mut speclens = workspace.speclens();
        measure_duration(|| {
            assert!(speclens.args(arguments.split(' ')).output().unwrap().status.success())
        })
    };
    workspace.write("counter.smt2", COUNTER);
    print_row("`check counter.smt2 --no-cache`", 100, |_| run("check counter.smt2 --no-cache"));
    print_row("`check counter.smt2`, cached", 100, |_| run("check counter.smt2"));
    for kilobytes in [50, 500, 5000] {
        workspace.write("large.smt2", &generate_horn_file(kilobytes * 1000));
        print_row(&format!("`check`, {kilobytes} kB"), 5, |_| run("check large.smt2 --no-cache"));
    }
    workspace.write("map.rs", MAP);
    print_row("`learn map.rs`, empty cache", 3, |_| {
        std::fs::remove_dir_all(workspace.path("cache")).unwrap();
        run("learn map.rs")
    });
    print_row("`learn map.rs`, cached", 50, |_| run("learn map.rs"));
    workspace.write("large.rs", &generate_rust_file(5000));
    print_row("`learn --type Map`, 5,000 lines", 3, |_| {
        run("learn large.rs --type Map --no-cache")
    });
}

fn wait_for_current_result(client: &mut Client, file: &Document) {
    wait_until("a current result", || {
        let titles = client.get_lens_titles(file);
        let is_result =
            |title: &&String| title.starts_with("safe") || title.starts_with("commutes");
        titles.iter().find(is_result).filter(|title| !title.contains("stale")).map(drop)
    });
}

fn benchmark_editing() {
    let workspace = Workspace::new();
    print_row("start and `initialize`", 50, |_| measure_duration(|| drop(workspace.server())));
    for (name, text, old) in
        [("counter.smt2", COUNTER, "(>= n "), ("map.rs", MAP, "self.entries.len()")]
    {
        let path = workspace.write(name, text);
        print_row(&format!("open `{name}` to result, empty cache"), 3, |_| {
            let _ = std::fs::remove_dir_all(workspace.path("cache"));
            let mut client = workspace.server();
            let file = client.open(&path);
            let first = measure_duration(|| wait_for_current_result(&mut client, &file));
            client.wait_for_diagnostics(&file);
            first
        });
        let mut client = workspace.server();
        print_row(&format!("open `{name}` to result, cached"), 20, |_| {
            let file = client.open(&path);
            measure_duration(|| wait_for_current_result(&mut client, &file))
        });
        let mut file = client.open(&path);
        print_row(&format!("keystroke in `{name}` to result"), 20, |run| {
            let new =
                if name == "map.rs" { format!("{old} + {run}") } else { format!("{old}{run}") };
            client.wait_for_diagnostics(&file);
            client.replace(&mut file, old, &new);
            measure_duration(|| wait_for_current_result(&mut client, &file))
        });
        client.wait_for_diagnostics(&file);
        report_idle(&client, name);
    }
}

fn report_idle(client: &Client, description: &str) {
    std::thread::sleep(Duration::from_millis(1500));
    let before = get_cpu_time(client);
    std::thread::sleep(Duration::from_secs(1));
    let status = std::fs::read_to_string(format!("/proc/{}/status", client.process.id()));
    let memory = status.iter().flat_map(|it| it.lines()).find_map(|it| it.strip_prefix("VmRSS:"));
    let (memory, used) = (memory.unwrap_or("unknown").trim(), get_cpu_time(client) - before);
    println!("| a second idle with {description}: {memory} resident | | | | {used:.2} |");
}

fn measure_response_time(client: &mut Client, method: &str, params: &Value) -> Duration {
    let mut response = Value::Null;
    measure_duration(|| {
        response = client.request(&format!("textDocument/{method}"), params.clone())
    })
}

/// Times each request on `file` while a job keeps a core busy.
fn benchmark_requests(
    client: &mut Client,
    size: &str,
    file: &mut Document,
    needle: &str,
    methods: &[&str],
) {
    let line = file.find_position(needle)["line"].as_u64().unwrap();
    let screen = [line, line + 60].map(|line| json!({ "line": line, "character": 0 }));
    let params = json!({
        "textDocument": file.id(),
        "position": file.find_position(needle),
        "range": { "start": screen[0], "end": screen[1] },
        "context": { "diagnostics": [], "includeDeclaration": true, "triggerKind": 1 },
        "newName": "renamed",
    });
    for method in methods {
        print_request_row(&format!("`{method}`, {size}"), client, |it| {
            measure_response_time(it, method, &params)
        });
    }
    for method in methods
        .iter()
        .filter(|method| ["hover", "completion", "semanticTokens/range"].contains(method))
    {
        print_request_row(&format!("keystroke, then `{method}`, {size}"), client, |client| {
            std::thread::sleep(Duration::from_millis(20));
            client.edit(file, file.text.len()..file.text.len(), " ");
            measure_response_time(client, method, &params)
        });
    }
}

const SHARED_REQUESTS: [&str; 4] = ["hover", "codeLens", "inlayHint", "codeAction"];

fn benchmark_horn_requests() {
    let navigation = ["definition", "references", "rename", "completion", "semanticTokens/range"];
    let whole_file = ["documentSymbol", "foldingRange", "semanticTokens/full"];
    for kilobytes in [5, 5000] {
        let workspace = Workspace::new();
        let mut client = Client::start(workspace.speclens(), json!({"check": {"timeout": 100}}));
        let mut file =
            client.open(&workspace.write("large.smt2", &generate_horn_file(kilobytes * 1000)));
        print_row(&format!("open {kilobytes} kB to result"), 1, |_| {
            measure_duration(|| drop(client.wait_for_diagnostics(&file)))
        });
        assert_eq!(string(&client.get_status(&file)["summary"]), "safe");
        report_idle(&client, &format!("{kilobytes} kB"));
        client.open(&workspace.write("endless.smt2", &create_nonterminating_horn_problem()));
        let methods = [&SHARED_REQUESTS[..], &navigation, &whole_file].concat();
        benchmark_requests(
            &mut client,
            &format!("{kilobytes} kB"),
            &mut file,
            "(^p2 u v)",
            &methods,
        );
    }
}

fn benchmark_rust_requests() {
    let workspace = Workspace::new();
    let mut client = Client::start(workspace.speclens(), json!({ "learn": { "prove": false } }));
    let mut file = client.open(&workspace.write("large.rs", &generate_rust_file(5000)));
    print_row("open 5,000 lines to first result", 1, |_| {
        measure_duration(|| wait_for_current_result(&mut client, &file))
    });
    print_row("from there to all 1,045 pairs, unproved", 1, |_| {
        measure_duration(|| drop(client.wait_for_diagnostics(&file)))
    });
    report_idle(&client, "5,000 lines");
    client.open(&workspace.write("endless.smt2", &create_nonterminating_horn_problem()));
    benchmark_requests(&mut client, "5,000 lines", &mut file, "fn ^get_22", &SHARED_REQUESTS);
}

fn main() {
    let filter = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let groups: [(&str, fn()); 4] = [
        ("cli", benchmark_command_line),
        ("editing", benchmark_editing),
        ("horn", benchmark_horn_requests),
        ("rust", benchmark_rust_requests),
    ];
    println!("| | runs | median, ms | p99, ms | server CPU, ms |\n|---|--:|--:|--:|--:|");
    for (name, group) in groups {
        if filter.as_deref().is_none_or(|filter| filter == name) {
            group();
        }
    }
}
