//! Picks the steps at which to look for growth.

use std::collections::BTreeMap;

use crate::explain::record::allocated;
use crate::trace::{Step, StepKind};

/// Each costs three walks of the heap.
const MOST_SERIES: usize = 10;

/// Steps that are alike: those of one run of a loop, or the last of each of its runs.
#[derive(Clone, Debug)]
pub struct Series {
    pub loop_line: u32,
    pub across_epochs: bool,
    pub trains: bool,
    /// Its steps only make tensors.
    pub is_plain: bool,
    /// An early step, past the warm-up if there are enough; one in the middle; and the last.
    pub samples: [u32; 3],
    /// How many members, and how many steps of the loop, lie between the first sample and the last.
    pub members: u64,
    pub steps: u64,
    /// The widest gap between the indices of two members.
    pub spacing: u32,
}

impl Series {
    /// What its members are to the reader. A loop that tests a model between rounds of training goes over epochs.
    pub fn unit(&self) -> &'static str {
        if self.across_epochs || (self.spacing > 1 && !self.trains) { "epoch" } else { "step" }
    }
}

fn totals(step: &Step) -> [u64; 3] {
    [allocated(&step.memory).total(), step.memory.host_bytes, step.memory.nodes]
}

/// The series in which some total ends higher than it began. Whether that is a leak, only the heap can say.
pub fn rising(steps: &[Step]) -> Vec<Series> {
    let mut loops: BTreeMap<u32, Vec<&Step>> = BTreeMap::new();
    steps.iter().for_each(|step| loops.entry(step.loop_line).or_default().push(step));
    let mut found = Vec::new();
    for all in loops.values() {
        let runs: Vec<&[&Step]> = all.chunk_by(|earlier, later| earlier.iteration < later.iteration).collect();
        let longest = runs.iter().max_by_key(|run| run.len()).copied().unwrap_or_default();
        let mut ends: Vec<&Step> = runs.iter().filter_map(|run| run.last().copied()).collect();
        // A last epoch that was cut short is not like the others.
        if runs.len() > 3 && runs[runs.len() - 1].len() < runs[runs.len() - 2].len() {
            ends.pop();
        }
        found.extend(series(longest, all, false).into_iter().chain(series(&ends, all, true)));
    }
    found.sort_by_key(|(rise, _)| std::cmp::Reverse(*rise));
    found.into_iter().take(MOST_SERIES).map(|(_, series)| series).collect()
}

fn series(members: &[&Step], all: &[&Step], across_epochs: bool) -> Option<([u64; 3], Series)> {
    let last = members.len().checked_sub(1).filter(|&last| last >= 2)?;
    let first = usize::from(last > 2);
    let middle = (first + last) / 2;
    let rise: [u64; 3] = std::array::from_fn(|which| {
        let figure = |step: &&Step| totals(step)[which];
        let low = members[first..=middle].iter().map(figure).min().unwrap_or(0);
        members[middle + 1..].iter().map(figure).max().unwrap_or(0).saturating_sub(low)
    });
    let samples = [first, middle, last].map(|place| members[place].index);
    let series = Series {
        loop_line: members[0].loop_line,
        across_epochs,
        trains: all.iter().any(|step| step.kind == StepKind::Training),
        is_plain: members[0].kind == StepKind::Plain,
        samples,
        members: (last - first) as u64,
        steps: all.iter().filter(|step| (samples[0] + 1..=samples[2]).contains(&step.index)).count() as u64,
        spacing: members.windows(2).map(|pair| pair[1].index - pair[0].index).max().unwrap_or(1),
    };
    (rise != [0; 3]).then_some((rise, series))
}
