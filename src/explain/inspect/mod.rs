//! Turns a heap into holders and paths: for the page's views, and for the rules.

mod costs;
mod graph;
mod holders;
mod holdings;
mod owners;
mod paths;

pub use graph::{MAX_NODES, film};
pub use holdings::{Holding, Member, Seen, Tie};

use self::owners::Owners;
use super::facts::{Heap, allocated};
use crate::trace::{Band, Inspection};

/// All that the views show of a moment, but its statements.
pub fn inspection(heap: Heap) -> Inspection {
    let (owners, workspace) = (Owners::find(&heap), allocated(&heap.memory)[Band::Workspace]);
    let (holders, by_storage) = holders::holders(&heap, &owners, workspace);
    Inspection {
        moment: heap.moment,
        site: heap.site,
        step: heap.step,
        holders,
        graph: graph::graph(&heap, &owners),
        lines: costs::lines(&heap),
        statements: Vec::new(),
        modules: costs::modules(&heap, &owners, workspace),
        segments: heap.segments.into_iter().map(|segments| costs::segments(segments, &by_storage)).collect(),
        memory: heap.memory,
    }
}

/// What the rules see of a moment.
pub fn seen(heap: Heap) -> Seen {
    let holdings = holdings::holdings(&heap, &Owners::find(&heap));
    let Heap { moment, site, step, storages_made, memory, collects, is_loading, .. } = heap;
    Seen { moment, site, step, storages_made, memory, collects, is_loading, holdings }
}
