//! Runs a script and says what it does: its steps, who holds its memory, what is wrong, and how to fix it.

mod breath;
mod diagnose;
mod examiner;
mod fit;
mod fix;
mod fragment;
mod inspect;
mod markers;
mod outline;
mod pace;
mod pass;
mod play;
mod print;
mod record;
mod snapshot;
mod steps;
mod syntax;
mod toggles;
mod verdict;

pub use breath::between_iterations;
pub use diagnose::diagnose;
pub use examiner::Examiner;
pub use fit::largest_batch;
pub use fragment::local_files;
pub use pass::{Arithmetic, Run};
pub use play::play;
pub use print::{Printed, print};
pub use snapshot::snapshot;
pub use verdict::{composition, count, size};

/// The real memory that tensor values may take. A browser gives the whole worker 2 GiB.
pub const VALUE_BUDGET: u64 = if cfg!(target_arch = "wasm32") { 1 << 30 } else { 4 << 30 };

/// Unless values are asked for, a model that has more than this in use at once stays on shapes: it would compute for minutes.
const FULL_SIZE: u64 = 1 << 30;
