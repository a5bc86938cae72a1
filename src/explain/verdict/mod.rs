//! Says what is wrong with a run, from its record and from inspections of its heap.

mod blame;
mod clear;
mod errors;
mod excuses;
mod focus;
mod growth;
mod held;
mod idle;
mod rates;
mod series;
mod words;

pub use clear::{all_clear, is_beyond_us, notes};
pub use words::{composition, count, list, size};

use self::series::Series;
use super::outline::{At, Outline};
use super::pass::{Arithmetic, Run};
use super::record::Record;
use crate::tensor::ledger::Fault;
use crate::tensor::session::Halt;
use crate::trace::{Finding, FindingKind, Inspection, Moment, Settings};

/// A finding, with what is needed to propose edits for it.
#[derive(Clone, Debug)]
pub struct Case {
    /// Its remedy is advice, until an edit is proven.
    pub finding: Finding,
    pub cause: Cause,
    /// Tells it from other findings, in an edited script too.
    pub identity: String,
    /// It is only a suspicion, and is reported if an edit shows that the memory was not needed.
    pub needs_proof: bool,
}

#[derive(Clone, Debug)]
pub enum Cause {
    Pile(Pile),
    /// A variable, by its store, that outlives its last use, as do the `others` that share its memory.
    /// `step` is a training step that it is dead in.
    Leftover {
        store: usize,
        others: Vec<usize>,
        step: Option<u32>,
    },
    /// An attribute, by its store, that keeps an intermediate result.
    Attribute(usize),
    /// A small view, by its store, of a large storage.
    View(usize),
    /// A graph that no backward follows, in a loop or else in a statement.
    UnusedGraph(At),
    /// A graph that `retain_graph=True` keeps after its last backward.
    RetainedGraph,
    /// A sum of losses, by its store, that waits for one backward.
    LateBackward(usize),
    Fault(Fault),
    OutOfMemory {
        fragmented: bool,
    },
    Exception,
}

/// Memory from many steps, in one holder.
#[derive(Clone, Debug, Default)]
pub struct Pile {
    /// Places in [`Outline::stores`] that may feed it, likeliest first.
    pub stores: Vec<usize>,
    /// The best store of each other pile that shares its graphs or its holder.
    pub partners: Vec<usize>,
    /// The identities of those that share so much that a fix must cure them too.
    pub shared_with: Vec<String>,
    pub what: Piled,
    pub loop_line: u32,
    /// Whether the loop's steps run backward.
    pub trains: bool,
    /// Whether the tensors come with graphs, emptied or not.
    pub has_nodes: bool,
    /// Whether it comes to more on the host than a machine may be taken to have.
    pub fills_host: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Piled {
    /// Graphs with their saved tensors.
    Graphs,
    /// Graphs that backward has emptied.
    Nodes,
    #[default]
    Tensors,
    /// Tensors that show a small part of their storages.
    Views,
    Exceptions,
    Cycle,
    GraphCycle,
}

/// What the rules look at.
pub struct Evidence<'a> {
    pub record: &'a Record,
    pub outline: &'a Outline<'a>,
    pub settings: &'a Settings,
    inspections: Vec<Inspection>,
}

impl Evidence<'_> {
    fn at(&self, moment: Moment) -> Option<&Inspection> {
        self.inspections.iter().find(|inspection| inspection.moment == moment)
    }

    fn sampled(&self, series: &Series) -> Option<[&Inspection; 3]> {
        let [first, middle, last] = series.samples().map(|step| self.at(Moment::Step(step)));
        Some([first?, middle?, last?])
    }
}

#[derive(Clone, Debug, Default)]
pub struct Verdict {
    /// Worst first.
    pub cases: Vec<Case>,
    /// Growth that is no fault, in a sentence each.
    pub harmless: Vec<String>,
}

/// Judges a pass of `run`. For the rerun of an edit, `suspicious` is off: only what is evident is looked for.
pub fn judge(
    run: &mut Run,
    arithmetic: &Arithmetic,
    (record, outline, settings): (&Record, &Outline, &Settings),
    suspicious: bool,
) -> Result<Verdict, Halt> {
    let mut series = series::rising(&record.steps);
    let mut seen = std::collections::HashSet::new();
    let mut inspect = |series: &[Series], others: Vec<Moment>| {
        let moments = series.iter().flat_map(|series| series.samples().map(Moment::Step)).chain(others);
        let moments: Vec<Moment> = moments.filter(|moment| seen.insert(*moment)).collect();
        if moments.is_empty() { Ok(Vec::new()) } else { run.inspect(arithmetic, &moments) }
    };
    let inspections = inspect(&series, if suspicious { held::moments(record) } else { Vec::new() })?;
    let mut evidence = Evidence { record, outline, settings, inspections };
    let focused = evidence.focused(&series);
    evidence.inspections.extend(inspect(&focused, Vec::new())?);
    series.extend(focused);

    let mut verdict = growth::find(&evidence, &series);
    let errors = errors::find(&evidence, &verdict.cases);
    if suspicious {
        let suspects = held::find(&evidence, &verdict.cases);
        verdict.cases.extend(suspects);
    }
    verdict.cases.extend(errors);
    verdict.cases.sort_by_key(|case| {
        // A leak comes before the out-of-memory error that it causes, and after any other.
        let rank = match (case.finding.kind, &case.cause) {
            (FindingKind::DeviceGrowth, _) => 1,
            (_, Cause::OutOfMemory { .. }) => 2,
            (FindingKind::Held, _) => 3,
            (FindingKind::HostGrowth, _) => 4,
            _ => 0,
        };
        (rank, std::cmp::Reverse(case.finding.bytes))
    });
    Ok(verdict)
}
