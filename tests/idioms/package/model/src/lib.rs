//! A dependency whose types have no public fields, or are reachable only through re-exports.

mod private {
    macro_rules! define_id {
        ($name:ident) => {
            #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
            pub struct $name(u16);
            impl $name {
                pub fn new(number: u16) -> Self { Self(number) }
            }
        };
    }
    define_id!(Account);

    pub enum Change { Open(Account), Close(Account) }

    #[derive(Clone, Debug, PartialEq)]
    pub struct Label(pub(crate) String);
}
pub use private::{Account, Change, Label};

#[cfg(feature = "parse")]
impl std::str::FromStr for Label {
    type Err = ();
    fn from_str(text: &str) -> Result<Self, ()> { Ok(Label(text.into())) }
}
