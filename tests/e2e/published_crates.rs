//! Learning from crates as they are published. Cargo fetches them.

use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use serde_json::Value;

use crate::client::{Workspace, list, string, wait_until};
use crate::learning::{learn, pair};
use crate::packages::count_files;

/// Returns the directory of a crate's source, and its version.
pub(crate) fn fetch_crate(
    workspace: &Workspace,
    name: &str,
    requirement: &str,
) -> (PathBuf, String) {
    workspace.write("fetch/src/lib.rs", "");
    let manifest = format!(
        "[package]\nname = 'fetch'\n[workspace]\nresolver = '3'\n[dependencies]\n{name} = '{requirement}'"
    );
    let manifest = workspace.write("fetch/Cargo.toml", &manifest);
    let output = Command::new("cargo")
        .args(["metadata", "--format-version=1", "--manifest-path"])
        .arg(manifest)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let packages =
        list(serde_json::from_slice::<Value>(&output.stdout).unwrap()["packages"].take());
    let package = packages.iter().find(|package| package["name"] == name).unwrap();
    (
        PathBuf::from(string(&package["manifest_path"])).with_file_name(""),
        string(&package["version"]),
    )
}

/// Returns the report on `methods` of the type `type_name`, without any configuration.
fn learn_methods(name: &str, version: &str, type_name: &str, methods: &str) -> Value {
    let workspace = Workspace::new();
    let (directory, _) = fetch_crate(&workspace, name, &format!("={version}"));
    let file_count = count_files(&directory);
    let mut reports = learn(&workspace, &directory, &["--type", type_name, "--methods", methods]);
    assert_eq!(count_files(&directory), file_count);
    reports.remove(0)
}

fn get_witness(report: &Value, first: &str, second: &str) -> String {
    pair(report, first, second)["witness"].as_str().unwrap_or_default().into()
}

/// Returns the witness for two calls of `method`.
fn learn_witness(name: &str, version: &str, type_name: &str, method: &str) -> String {
    get_witness(&learn_methods(name, version, type_name, method), method, method)
}

#[test]
fn a_mean_in_an_included_file_is_learned_through_its_traits() {
    let witness =
        get_witness(&learn_methods("average", "0.13.1", "Mean", "add,merge"), "add", "merge");
    assert!(witness.contains("s.add(") && witness.contains("s.merge(&other"), "{witness}");
}

#[test]
fn an_ip_range_takes_networks_of_a_dependency() {
    let report = learn_methods("iprange", "0.6.4", "IpRange", "add,remove");
    assert_eq!(report["instance"], "IpRange<ipnet::Ipv4Net>");
    let witness = get_witness(&report, "add", "remove");
    assert!(witness.contains("s.remove(ipnet::Ipv4Net::new"), "{witness}");
}

#[test]
fn a_ring_buffer_is_learned_although_one_constructor_can_abort() {
    let report = learn_methods("ringbuffer", "0.16.0", "AllocRingBuffer", "enqueue,dequeue,len");
    assert_eq!(report["skipped"], serde_json::json!([]));
    let witness = get_witness(&report, "enqueue", "dequeue");
    assert!(witness.contains("s.enqueue(") && witness.contains("s.dequeue()"), "{witness}");
}

#[test]
fn distinct_routes_of_a_router_can_conflict() {
    let report = learn_methods("matchit", "0.9.0", "Router", "insert");
    let condition = string(&pair(&report, "insert", "insert")["condition"]);
    assert!(
        condition.split(" || ").all(|cube| !["true", "route1 != route2"].contains(&cube)),
        "{condition}"
    );
}

#[test]
fn merging_sketches_lost_their_extremes_until_it_was_fixed() {
    let [broken, fixed] = ["0.3.0", "0.3.1"]
        .map(|version| learn_witness("sketches-ddsketch", version, "DDSketch", "merge"));
    let shows_extreme = |witness: &str| witness.contains("s.min()") || witness.contains("s.max()");
    assert!(shows_extreme(&broken), "{broken}");
    assert!(!shows_extreme(&fixed), "{fixed}");
}

#[test]
fn a_trie_dropped_a_key_pushed_after_its_extension_until_it_was_fixed() {
    let [broken, fixed] = ["0.4.0", "0.4.2"]
        .map(|version| learn_witness("trie-rs", version, "map::TrieBuilder", "push"));
    assert!(broken.contains("exact_match") && broken.contains("// None"), "{broken}");
    // Two values for one key still do not commute, but no key is lost.
    assert!(fixed.contains("exact_match") && !fixed.contains("// None"), "{fixed}");
}

#[test]
#[ignore = "takes minutes; prints the table in docs/learning-figures.md"]
fn coverage_and_times() {
    let workspace = Workspace::new();
    let types = "indexmap:IndexMap slab:Slab smallvec:SmallVec fixedbitset:FixedBitSet petgraph:UnionFind \
        priority-queue:PriorityQueue bimap:BiMap rangemap:RangeMap crdts:GSet crdts:GCounter dashmap:DashMap";
    println!(
        "| crate | instance | methods covered | pairs | seconds, build included |\n|:--|:--|--:|--:|--:|"
    );
    for (name, ty) in types.split_whitespace().filter_map(|entry| entry.split_once(':')) {
        let ((directory, version), start) = (fetch_crate(&workspace, name, "*"), Instant::now());
        let report = learn(&workspace, &directory, &["--type", ty]).remove(0);
        let seconds = start.elapsed().as_secs();
        let [covered, pairs] = ["methods", "pairs"].map(|field| list(report[field].clone()).len());
        let method_count = covered + list(report["skipped"].clone()).len();
        println!(
            "| {name} {version} | `{}` | {covered} of {method_count} | {pairs} | {seconds} |",
            string(&report["instance"])
        );
        assert!(covered * 5 >= method_count * 4);
        if matches!(ty, "IndexMap" | "DashMap") {
            let condition = string(&pair(&report, "insert", "insert")["condition"]);
            assert_eq!(
                condition.starts_with("key1 != key2 ||"),
                ty == "DashMap",
                "{ty}: {condition}"
            );
        }
    }
}

#[test]
#[ignore = "a measurement, for docs/learning-figures.md"]
fn time_from_the_build_to_the_first_hover() {
    let workspace = Workspace::new();
    let (directory, _) = fetch_crate(&workspace, "indexmap", "*");
    let mut client = workspace.server();
    let file = client.open(&directory.join("src/map.rs"));
    client.wait_for_diagnostics(&file);
    client.get_hover(&file, "pub fn ^swap_remove<");
    client.click_lens(&file, "Learn");
    // The server tells what its job is doing as soon as it is asked.
    wait_until("the build's end", || {
        string(&client.get_status(&file)["summary"]).starts_with("profiling").then_some(())
    });
    let built = Instant::now();
    let hover = wait_until("a result", || {
        Some(client.get_hover(&file, "pub fn ^swap_remove<")).filter(|it| it.contains("commute"))
    });
    println!("{:.2} s\n{hover}", built.elapsed().as_secs_f64());
}
