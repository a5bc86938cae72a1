//! A model of one GPU's memory as PyTorch manages it. No real memory is involved.

mod allocator;
mod attention;
mod card;
mod config;
mod expandable;
mod journal;
mod recorder;
mod reduction;
mod scribe;
mod snapshot;
mod stats;

pub use allocator::{Action, Allocator, Block, BlockState, Pool, Refusal, Segment};
pub use attention::AttentionSizes;
pub use card::{Card, Library, WorkspaceSizes};
pub use config::Config;
pub use journal::Journal;
pub use recorder::{Context, Frame, MAX_ENTRIES, Recorder};
pub use reduction::Reduction;
pub use scribe::Scribe;
pub use snapshot::{Historian, take_snapshot};
pub use stats::{Stat, Stats};

const MIB: u64 = 1 << 20;
