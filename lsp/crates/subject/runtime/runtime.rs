//! The part of every driver that does not depend on the subject. It is compiled on the user's
//! machine, so it has no dependencies. `driver::protocol` describes the messages.

mod clock;
mod coverage;
mod equality;
mod instance;
mod io;
mod process_image;
mod replicas;
mod server;

pub use clock::*;
pub use instance::*;
pub use io::*;
pub use replicas::*;
pub use server::*;
