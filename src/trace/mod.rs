//! What goes into a run and what comes out of it, as plain data.
//!
//! This is all that the page knows of the engine.

mod caveat;
mod diagnosis;
mod event;
mod film;
mod fit;
mod fragment;
mod gpu;
mod inspection;
mod layout;
mod query;
mod real_run;
mod settings;
mod shortening;
mod site;
mod size;
mod step;
mod timeline;
mod toggle;

pub use caveat::Caveat;
pub use diagnosis::{Change, Diagnosis, DiffLine, Figures, Finding, FindingKind, Fix, Remedy};
pub use event::{Backend, Event, Failure, OutOfMemory, Outcome, StandIn, Stream};
pub use film::{Beat, Film, Frame, GpuAtFrame, NodeChange};
pub use fit::{BatchLimit, BatchSize, Curve, Fit, Price, Variant};
pub use fragment::{Fragment, Mention};
pub use gpu::{GpuModel, GpuProfile};
pub use inspection::{
    BlockView, Cost, Graph, GraphCall, GraphNode, Held, Holder, HolderKind, Hop, Inspection, LineCost, ModuleCost,
    Moment, Name, Path, SavedView, SegmentView, Statement,
};
pub use layout::{FilesRead, Layout};
pub use query::{Answer, Query};
pub use real_run::{Chart, ChartPoint, MomentView, Origin, Question, RealRun, Replay, Reply, RunKind, Totals, Trial};
pub use settings::{Compute, Settings};
pub use shortening::Shortening;
pub use site::{File, Site};
pub use size::{format_size, parse_size};
pub use step::{Band, Bands, DeviceMemory, Snapshot, Step, StepKind};
pub use timeline::{Allocation, Cause, Instant, Occasion, Occurrence, Phase, STEP, Timeline, Window};
pub use toggle::{Keep, Toggle};
