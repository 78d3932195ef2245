//! Every route to a state, every observer and every kind of argument, on the types in `tests/idioms`.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::get_condition;
use crate::client::{Workspace, list, string};
use crate::learning::{check_generated_code, errors, learn, pair, run};

fn get_fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/idioms").join(name)
}

/// Returns the reports on `methods`, once their formulas have compiled and their witnesses passed.
fn learn_fixture(name: &str, methods: &str) -> Vec<Value> {
    let (workspace, path) = (Workspace::new(), get_fixture_path(name));
    let reports = learn(&workspace, &path, &["--methods", methods]);
    check_generated_code(&workspace, &std::fs::read_to_string(path).unwrap(), &reports);
    reports
}

fn find_report<'a>(reports: &'a [Value], type_name: &str) -> &'a Value {
    let report = reports.iter().find(|report| report["name"] == type_name);
    report.unwrap_or_else(|| panic!("no report on {type_name}"))
}

fn assert_witness_contains(report: &Value, [first, second]: [&str; 2], expected: &str) {
    let pair = pair(report, first, second);
    let witness = pair["witness"].as_str().unwrap_or_default();
    assert!(witness.contains(expected), "{}: expected `{expected}` in {pair}", report["name"]);
}

#[test]
fn each_route_reaches_a_state_that_no_other_does() {
    let reports = learn_fixture("states.rs", "reset,get");
    for (type_name, route) in [
        ("ByTryFrom", "::try_from("),
        ("ByFromStr", "::from_str("),
        ("ByFromIterator", "::from_iter("),
        ("ByBuilder", ".build()"),
        ("ByFreeConstructor", "functions::open("),
        ("ByFreeWriter", "functions::store("),
        ("ByArc", "::shared("),
        ("ByConstant", "::ONE"),
        ("ByWrappedSuccessor", "s.next()"),
        ("ByOperator", ".bitor("),
        ("ByIndexMut", "] = "),
        ("ByIterMut", "in s.iter_mut()"),
        ("ByGuard", "= s.peek_mut()"),
        ("ByEntry", "Entry::Vacant("),
        ("ByTransaction", ".commit()"),
        ("ByVariant", "::Full {"),
        ("ByStandardEntry", ".or_insert("),
        ("ByLock", "*s.lock() = "),
        ("BySharedCell", ".borrow_mut() = "),
        ("ByTime", "from_millis(250)"),
        ("ByWallClock", "from_millis(1100)"),
    ] {
        assert_witness_contains(find_report(&reports, type_name), ["reset", "get"], route);
    }
    assert_eq!(get_condition(find_report(&reports, "Unreachable"), "reset", "get"), "true");
}

#[test]
fn each_observer_shows_an_order_that_no_other_does() {
    let reports =
        learn_fixture("observers.rs", "push,try_acquire,forget,expired,take,redeem,redeemed");
    for (type_name, observer) in [
        ("ByConversion", "String::from(&s)"),
        ("ByAsRef", "::as_ref(&s)"),
        ("ByFreeFunction", "into_items(s)"),
        ("ByPrinter", ".print(&s)"),
        ("ByWriter", "s.write_to("),
        ("ByTextWriter", "s.render("),
        ("ByBuffer", "s.copy_to("),
        ("ByPredicate", "s.count("),
        ("ByFold", "s.with_items("),
        ("BySnapshot", "s.snapshot()"),
        ("ByOwnEquality", "seen != seen_swapped"),
        ("ByDerivedEquality", "seen != seen_swapped"),
        ("ByCallback", "s.listen("),
        ("BySender", ".try_iter()"),
        ("BySubscription", ".try_next()"),
        ("ByListInMap", "s.iter()"),
    ] {
        let report = find_report(&reports, type_name);
        assert_witness_contains(report, ["push", "push"], observer);
        assert_eq!(get_condition(report, "push", "push"), "item1 == item2", "{type_name}");
    }
    for type_name in ["SetInList", "Heap"] {
        assert_eq!(get_condition(find_report(&reports, type_name), "push", "push"), "true");
    }
    let [semaphore, leases, dispenser] =
        ["Semaphore", "Leases", "Dispenser"].map(|name| find_report(&reports, name));
    assert_witness_contains(
        semaphore,
        ["try_acquire", "try_acquire"],
        "let live2 = s.try_acquire()",
    );
    assert_witness_contains(leases, ["forget", "expired"], "drop(live1)");
    assert_witness_contains(dispenser, ["take", "take"], "s.take()");
    assert_witness_contains(dispenser, ["redeem", "redeemed"], "s.redeem(h1)");
    assert!(string(&dispenser["gaps"][0]).contains("`adder` has no `Debug`"), "{dispenser}");
}

#[test]
fn no_method_is_skipped_for_its_arguments() {
    let (workspace, path) = (Workspace::new(), get_fixture_path("arguments.rs"));
    let reports = learn(&workspace, &path, &[]);
    check_generated_code(&workspace, &std::fs::read_to_string(path).unwrap(), &reports);
    for report in &reports {
        assert_eq!(report["skipped"], json!([]), "{}", report["name"]);
    }
    for (type_name, first, second, expected) in [
        ("Closures", "retain", "retain", "true"),
        ("Closures", "retain", "sort_by", "true"),
        ("Closures", "update", "map", "false"),
        ("Closures", "sort_by", "sort_by", "false"),
        ("Futures", "set", "set", "value1 == value2"),
        ("Futures", "get", "load", "false"),
        ("Standard", "path", "any_path", "path1 == path2"),
        ("Standard", "time", "time", "time1 == time2"),
        ("Standard", "range", "range", "range1 == range2"),
        ("Implementors", "generic", "generic", "false"),
        ("Implementors", "boxed", "boxed", "false"),
        ("Bounded", "step", "get", "false"),
    ] {
        let condition = get_condition(find_report(&reports, type_name), first, second);
        assert_eq!(condition, expected, "{type_name}: {first}/{second}");
    }
    let variants = find_report(&reports, "Variants");
    assert_witness_contains(variants, ["apply", "get"], "Event::Set(");
    assert!(string(&variants["gaps"][0]).contains("`Event::Attach`"), "{variants}");
}

#[test]
fn dependencies_tokio_and_settings_supply_arguments_and_equality() {
    let workspace = Workspace::new();
    let read =
        |name: &str| std::fs::read_to_string(get_fixture_path("package").join(name)).unwrap();
    for name in
        ["Cargo.toml", "speclens.toml", "src/lib.rs", "model/Cargo.toml", "model/src/lib.rs"]
    {
        workspace.write(&format!("package/{name}"), &read(name));
    }
    let methods = "apply,toggle,rename,publish,unlock,store,read,add,halve,push,clear";
    let reports = learn(&workspace, &workspace.path("package"), &["--methods", methods]);
    for (type_name, first, second, expected) in [
        ("Bank", "toggle", "toggle", "account1 != account2"),
        ("Bank", "rename", "rename", "label1 == label2"),
        ("Broker", "publish", "publish", "event1 == event2"),
        ("Vault", "store", "read", "r2.is_none()"),
        ("Sum", "add", "add", "true"),
        ("Sum", "add", "halve", "tenths1 == 0"),
        ("Bag", "push", "push", "true"),
        ("Bag", "push", "clear", "false"),
    ] {
        let condition = get_condition(find_report(&reports, type_name), first, second);
        assert_eq!(condition, expected, "{type_name}: {first}/{second}");
    }
    assert_witness_contains(find_report(&reports, "Bank"), ["apply", "toggle"], "domain::Change::");

    let pairs = reports.iter().flat_map(|report| list(report["pairs"].clone()));
    let tests = pairs.enumerate().filter_map(|(index, pair)| {
        Some(format!("#[test] fn witness_{index}() {{\n{}\n}}\n", pair["witness"].as_str()?))
    });
    workspace.write("package/src/lib.rs", &(read("src/lib.rs") + &tests.collect::<String>()));
    let mut command = Command::new("cargo");
    command.args(["test", "--lib", "--target-dir=target"]).current_dir(workspace.path("package"));
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{}{}",
        errors(&output),
        String::from_utf8_lossy(&output.stdout)
    );
}

#[test]
fn invalid_settings_are_errors_at_their_line() {
    let workspace = Workspace::new();
    let path = workspace.write(
        "register.rs",
        "#[derive(Default)] pub struct T(u8); impl T { pub fn set(&mut self, value: u8) { self.0 = value } }",
    );
    for (settings, expected) in [
        ("[types.T]\nequality = { tolerance = -1.0 }", "`tolerance` must be at least 0"),
        ("[values.u8]\nexamples = ['1 +']", "`1 +` is not a Rust expression"),
        ("[values.u8]\ngenerator = '|n| n'", "closure with typed parameters"),
        ("\n[values.u8]", "expected a non-empty `examples`"),
        ("\n[types.T.parameters.'set.valeu']\nexamples = ['1']", "did you mean `set.value`?"),
        ("\n[values.Key]\nexamples = ['1']", "the code mentions no type `Key`"),
    ] {
        workspace.write("speclens.toml", settings);
        let output = run(&workspace, &path, &[]);
        let message = errors(&output);
        assert_eq!(output.status.code(), Some(2), "{settings}");
        assert!(message.contains("speclens.toml:2") && message.contains(expected), "{message}");
    }
}

#[test]
fn editing_a_free_function_that_builds_the_type_invalidates_its_results() {
    let workspace = Workspace::new();
    let conditions = ["0", "1"].map(|value| {
        let source = format!(
            "pub struct T(u8);
             impl T {{ pub fn reset(&mut self) -> u8 {{ std::mem::take(&mut self.0) }} }}
             pub fn open() -> T {{ T({value}) }}"
        );
        let reports = learn(&workspace, &workspace.write("register.rs", &source), &[]);
        pair(&reports[0], "reset", "reset")["witness"].is_string()
    });
    assert_eq!(conditions, [false, true]);
}
