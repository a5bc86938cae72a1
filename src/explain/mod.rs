//! Runs a script and says what it does: its steps, who holds its memory, what is wrong, and how to fix it.
//!
//! The stages are `run`, `inspect`, `judge` and `prove`. `docs/architecture.md` says what each may know.

mod analysis;
mod ceiling;
mod diagnose;
mod examiner;
mod facts;
mod film;
mod fit;
mod fragment;
mod inspect;
mod judge;
mod play;
mod print;
mod prove;
mod reading;
mod recording;
mod run;
mod sides;
mod snapshot;
mod thresholds;

pub use analysis::inspect;
pub use ceiling::highest;
pub use diagnose::diagnose;
pub use examiner::Examiner;
pub use fit::Planner;

pub use judge::{composition, count, size};
pub use play::play;
pub use print::{Printed, print};
pub use reading::files_read;
pub use recording::{PROBE, Recording, Rerun, Sources};
pub use run::{Arithmetic, Run, VALUE_BUDGET, between_iterations, on_progress};
pub use snapshot::snapshot;
