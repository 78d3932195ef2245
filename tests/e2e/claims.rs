//! Claims in doc comments, on the command line.

use crate::client::{Workspace, string};
use crate::learning::{MAP, errors, learn, pair, run};

#[test]
fn a_claim_holds_is_refuted_or_cannot_be_checked() {
    let workspace = Workspace::new();
    let claiming = |claim: &str| {
        let path = workspace.write(
            "map.rs",
            &MAP.replace("    pub fn get", &format!("    /// {claim}\n    pub fn get")),
        );
        let output = run(&workspace, &path, &["--methods", "put,get"]);
        (output.status.code().unwrap(), errors(&output).replace(&*path.to_string_lossy(), "FILE"))
    };
    let learned = learn(&workspace, &workspace.write("map.rs", MAP), &["--methods", "put,get"]);
    let line = string(&pair(&learned[0], "put", "get")["second"]["claim"]);
    assert_eq!(line, "/// Commutes with `put` when `k2 != k1 || r2 == Some(v2)`.");
    assert_eq!(claiming(&line[4..]), (0, String::new()));

    let (status, message) = claiming("Commutes with `put` when `k1 != k2 || v2 == 4711`.");
    assert_eq!(status, 1);
    assert!(
        message.starts_with("FILE:14:5: error: `get` does not commute with `put`"),
        "{message}"
    );
    assert!(message.contains(", 4711);"), "{message}");

    let (status, message) = claiming("Commutes with `put` when `key != 0`.");
    assert_eq!(status, 2);
    assert!(
        message.starts_with("FILE:14:5: error: the claim cannot be checked")
            && message.contains("`key`"),
        "{message}"
    );
}

#[test]
fn a_claim_that_was_not_put_to_the_test_does_not_pass() {
    let no_constructor = "pub struct Register(u8);
        impl Register {
            /// Commutes with `set`.
            pub fn set(&mut self, v: u8) { self.0 = v }
        }";
    let namesake = "#[derive(Default)] pub struct Register(u64);
        pub trait Apply<T> { fn apply(&mut self, t: T); }
        impl Apply<u8> for Register { fn apply(&mut self, t: u8) { self.0 = self.0.max(t.into()) } }
        impl Apply<u32> for Register {
            /// Commutes with `apply`.
            fn apply(&mut self, t: u32) { self.0 = t.into() }
        }
        impl Register { pub fn get(&self) -> u64 { self.0 } }";
    let panicking =
        MAP.replace("    pub fn put", "/// Commutes with `get` when `None.unwrap()`.\npub fn put");
    let workspace = Workspace::new();

    for (source, reason) in
        [(no_constructor, "no constructor"), (namesake, "another method"), (&panicking, "panics")]
    {
        let output = run(&workspace, &workspace.write("claim.rs", source), &[]);
        assert_eq!(output.status.code(), Some(2), "{source}");
        assert!(errors(&output).contains(reason), "{}", errors(&output));
    }
}

#[test]
fn a_claim_is_read_inside_a_macro_and_not_refuted_by_what_only_debug_shows() {
    let source = "#[derive(Debug, Default)] pub struct Bag(Vec<u8>);
        macro_rules! same { ($($t:tt)*) => { $($t)* } }
        macro_rules! getter { ($n:ident) => { pub fn $n(&self) -> usize { self.0.len() } } }
        impl Bag {
            getter!(size);
            /// Commutes with `Bag::add`.
            pub fn add(&mut self, x: u8) { self.0.push(x) }
            same! {
                /// Commutes with `add`.
                #[inline]
                pub fn has(&self, x: u8) -> bool { self.0.contains(&x) }
            }
        }";
    let workspace = Workspace::new();
    let errors = errors(&run(&workspace, &workspace.write("bag.rs", source), &[]));
    assert_eq!(errors.matches("error:").count(), 1, "{errors}");
    assert!(errors.contains("`has` does not commute with `add`"), "{errors}");
}
