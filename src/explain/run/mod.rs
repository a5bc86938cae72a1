//! Executes a script, and emits the facts. This is the only stage that knows the interpreter.

mod adapt;
mod camera;
mod heap;
mod host;
mod inspector;
mod lookups;
mod markers;
mod outbox;
mod pace;
mod pass;
mod statements;
mod steps;
mod stores;
mod survey;
mod syntax;
mod toggles;
mod trace;

pub use camera::{Camera, MAX_SHOTS};
pub use host::{between_iterations, on_progress};
pub use inspector::Detail;
pub use pace::Pace;
pub use pass::{Arithmetic, Emit, Finished, Run, Scenario, emitter};
pub use survey::Surveying;
pub use trace::may_be_ours;

/// The real memory that tensor values may take. A browser gives the whole worker 2 GiB.
pub const VALUE_BUDGET: u64 = if cfg!(target_arch = "wasm32") { 1 << 30 } else { 4 << 30 };
