//! Runs a script and says what it does: its steps, and the places where a graph outlives one.

mod inspect;
mod markers;
mod pass;
mod play;
mod print;
mod steps;
mod syntax;
mod toggles;

pub use pass::{Arithmetic, Run};
pub use play::play;
pub use print::{Printed, print};

/// The real memory that tensor values may take. A browser gives the whole worker 2 GiB.
pub const VALUE_BUDGET: u64 = if cfg!(target_arch = "wasm32") { 1 << 30 } else { 4 << 30 };
