//! Picks the steps at which to look for growth.

use std::collections::BTreeMap;

use crate::explain::record::allocated;
use crate::trace::{Step, StepKind};

/// Each costs three walks of the heap.
pub const MOST_SERIES: usize = 10;

/// Steps that are alike: those of one run of a loop, or the last of each of its runs.
#[derive(Clone, Debug)]
pub struct Series<'a> {
    pub members: Vec<&'a Step>,
    /// The loop's steps, in all runs that are of this kind.
    all: Vec<u32>,
    pub across_epochs: bool,
    pub trains: bool,
    /// The places in `members` of the first and the last sample.
    window: [usize; 2],
    pub focus: Option<Focus>,
}

/// The window has been fitted to the gains of one holder.
#[derive(Clone, Debug)]
pub struct Focus {
    pub identity: String,
    /// How many times it gains in the window.
    pub gains: u64,
    /// It gains from the start, as far as its rhythm allows.
    pub is_early: bool,
}

pub fn totals(step: &Step) -> [u64; 3] {
    [allocated(&step.memory).total(), step.memory.host_bytes, step.memory.nodes]
}

impl<'a> Series<'a> {
    pub fn loop_line(&self) -> u32 {
        self.members[0].loop_line
    }

    /// Whether its steps only make tensors.
    pub fn is_plain(&self) -> bool {
        self.members[0].kind == StepKind::Plain
    }

    pub fn end(&self) -> u32 {
        self.members[self.members.len() - 1].index
    }

    /// An early step, past the warm-up if there are enough; one in the middle; and the last.
    pub fn samples(&self) -> [u32; 3] {
        let [first, last] = self.window;
        [first, (first + last) / 2, last].map(|place| self.members[place].index)
    }

    /// The widest gap between the indices of two members.
    pub fn spacing(&self) -> u32 {
        self.members.windows(2).map(|pair| pair[1].index - pair[0].index).max().unwrap_or(1)
    }

    /// What its members are to the reader. A loop that tests a model between rounds of training goes over epochs.
    pub fn unit(&self) -> &'static str {
        if self.across_epochs || (self.spacing() > 1 && !self.trains) { "epoch" } else { "step" }
    }

    /// The numbers of the first and the last sample, in that unit. An iteration that runs no model is no member.
    pub fn numbers(&self) -> [u64; 2] {
        let count = |step: &Step| if self.across_epochs { step.epoch.unwrap_or(0) } else { step.iteration };
        let gap = |pair: &[&Step]| u64::from(count(pair[1]).saturating_sub(count(pair[0])).max(1));
        let start = u64::from(count(self.members[0]));
        self.window.map(|place| start + self.members[..=place].windows(2).map(gap).sum::<u64>())
    }

    /// How many units lie between those two.
    pub fn period(&self) -> u64 {
        let [first, last] = self.numbers();
        last - first
    }

    /// How many steps of the loop do.
    pub fn steps(&self) -> u64 {
        let [first, _, last] = self.samples().map(|sample| self.all.partition_point(|&index| index <= sample));
        (last - first) as u64
    }

    /// How many times a leak has added to its pile between them.
    pub fn gains(&self) -> u64 {
        self.focus.as_ref().map_or((self.window[1] - self.window[0]) as u64, |focus| focus.gains)
    }

    /// The place of the first member to end in or after a step.
    pub fn place_of(&self, step: u32) -> usize {
        self.members.partition_point(|member| member.index < step)
    }

    pub fn narrowed(&self, window: [usize; 2], focus: Focus) -> Self {
        Series { window, focus: Some(focus), ..self.clone() }
    }

    pub fn is_like(&self, other: &Series) -> bool {
        self.across_epochs == other.across_epochs && self.end() == other.end()
    }

    fn new(members: &[&'a Step], all: &[&Step], across_epochs: bool) -> Option<([u64; 3], Self)> {
        let last = members.len().checked_sub(1).filter(|&last| last >= 2)?;
        let first = usize::from(last > 2);
        let middle = (first + last) / 2;
        let rise: [u64; 3] = std::array::from_fn(|which| {
            let figure = |step: &&Step| totals(step)[which];
            let low = members[first..=middle].iter().map(figure).min().unwrap_or(0);
            members[middle + 1..].iter().map(figure).max().unwrap_or(0).saturating_sub(low)
        });
        let series = Series {
            members: members.to_vec(),
            all: all.iter().map(|step| step.index).collect(),
            across_epochs,
            trains: trains(all),
            window: [first, last],
            focus: None,
        };
        (rise != [0; 3]).then_some((rise, series))
    }
}

fn trains(steps: &[&Step]) -> bool {
    steps.iter().any(|step| step.kind == StepKind::Training)
}

/// The series in which some total ends higher than it began. Whether that is a leak, only the heap can say.
pub fn rising(steps: &[Step]) -> Vec<Series<'_>> {
    let mut loops: BTreeMap<u32, Vec<&Step>> = BTreeMap::new();
    steps.iter().for_each(|step| loops.entry(step.loop_line).or_default().push(step));
    let mut found = Vec::new();
    for all in loops.values() {
        // One loop may train in some runs and validate in others.
        let (training, other): (Vec<_>, Vec<_>) =
            all.chunk_by(|earlier, later| earlier.iteration < later.iteration).partition(|run| trains(run));
        for runs in [training, other] {
            let longest = runs.iter().max_by_key(|run| run.len()).copied().unwrap_or_default();
            let mut ends: Vec<&Step> = runs.iter().filter_map(|run| run.last().copied()).collect();
            // A last epoch that was cut short is not like the others.
            if runs.len() > 3 && runs[runs.len() - 1].len() < runs[runs.len() - 2].len() {
                ends.pop();
            }
            let all = runs.concat();
            found.extend(Series::new(longest, &all, false).into_iter().chain(Series::new(&ends, &all, true)));
        }
    }
    found.sort_by_key(|(rise, _)| std::cmp::Reverse(*rise));
    found.into_iter().take(MOST_SERIES).map(|(_, series)| series).collect()
}
