//! One GPU's memory over its history: the chart, and any one moment of it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::history::{Block, Event, History, MIB, Refusal};
use super::layout::Range;
use super::stacks::{Phase, Stacks};
use super::steps;
use crate::trace::{
    Band, Bands, BlockView, Chart, ChartPoint, DeviceMemory, Inspection, Moment, MomentView, Origin, SegmentView, Site,
    Totals,
};

/// With fewer steps than this, the chart shows the history in so many parts.
pub const LEAST_STEPS: usize = 4;
const PARTS: usize = 100;
/// The smaller origins of a view are folded into one.
const MOST_ORIGINS: usize = 200;
/// Past this many blocks, a view joins the neighbours of one band.
const MOST_BLOCKS: usize = 20_000;

/// An allocation that failed.
#[derive(Clone, Copy)]
pub struct Failure {
    pub refusal: Refusal,
    pub passed: u32,
    pub allocated: u64,
    pub reserved: u64,
}

impl Failure {
    /// The most that could be reserved.
    pub fn room(&self) -> u64 {
        self.reserved + self.refusal.free
    }
}

/// Moments are given by how many events have passed.
pub struct Timeline {
    pub history: History,
    /// The end of each step but the last.
    pub ends: Vec<u32>,
    /// No frame was seen to go round a loop.
    pub steps_are_repeats: bool,
    pub chart: Chart,
    /// The moment that each of the chart's points shows.
    shown: Vec<u32>,
    peak: u32,
    last_allocation: u32,
    /// The last one, leaving out cuDNN's tries that the run outlived.
    pub failure: Option<Failure>,
    pub failed_tries: usize,
}

fn aged(band: Band) -> Band {
    match band {
        Band::Graph => Band::RetainedGraphs,
        Band::Other => Band::RetainedTensors,
        _ => band,
    }
}

impl Timeline {
    pub fn new(history: History, stacks: &Stacks) -> Timeline {
        let ((ends, steps_are_repeats), chart) =
            (steps::ends(&history, stacks), Chart { device: history.device, ..Chart::default() });
        let last_allocation = history.blocks.iter().map(|block| block.born).max().unwrap_or(0);
        let mut timeline = Timeline {
            history,
            ends,
            steps_are_repeats,
            chart,
            shown: Vec::new(),
            peak: 0,
            last_allocation,
            failure: None,
            failed_tries: 0,
        };
        timeline.draw(stacks);
        timeline
    }

    pub fn steps(&self) -> usize {
        self.ends.len() + 1
    }

    pub fn step_at(&self, passed: u32) -> u32 {
        self.ends.partition_point(|&end| end < passed) as u32
    }

    /// Whether any allocation follows this moment.
    pub fn goes_on(&self, passed: u32) -> bool {
        passed < self.last_allocation
    }

    /// Whether a refusal was of cuDNN's scratch memory, which it did without.
    pub fn is_try(&self, refusal: &Refusal, passed: u32, stacks: &Stacks) -> bool {
        stacks.get(refusal.stack).in_cudnn && self.goes_on(passed)
    }

    /// A block's band in the step that made it, and whether that changes when the step ends. The first step's data is
    /// not told from what the script set up.
    fn first_band(&self, block: &Block, stacks: &Stacks) -> (Band, bool) {
        match stacks.get(block.stack).phase {
            Phase::Workspace => (Band::Workspace, false),
            Phase::Weights => (Band::Parameters, false),
            Phase::Backward => (Band::Gradients, false),
            Phase::Optimizer => (Band::OptimizerState, false),
            Phase::Forward => (Band::Graph, true),
            Phase::Other => (Band::Other, self.ends.first().is_some_and(|&end| block.born > end)),
        }
    }

    pub fn band(&self, block: &Block, step: u32, stacks: &Stacks) -> Band {
        let (band, ages) = self.first_band(block, stacks);
        if ages && step > 0 && block.born <= self.ends[step as usize - 1] { aged(band) } else { band }
    }

    /// The end of each of the chart's columns but the last.
    pub fn cuts(&self) -> Vec<u32> {
        let events = self.history.events.len();
        let parts = PARTS.min(events).max(1);
        if self.steps() >= LEAST_STEPS {
            self.ends.clone()
        } else {
            (1..parts).map(|part| (part * events / parts) as u32).collect()
        }
    }

    fn draw(&mut self, stacks: &Stacks) {
        let History { blocks, events, layout, .. } = &self.history;
        let (by_step, cuts) = (self.steps() >= LEAST_STEPS, self.cuts());
        let (mut layout, mut bands, mut young, mut requested) =
            (layout.clone(), Bands::default(), Bands::default(), 0u64);
        let mut count = |block: &Block, step: u32, sign: i64, bands: &mut Bands, young: &mut Bands| {
            let (band, change) = (self.band(block, step, stacks), sign * block.size as i64);
            bands[band] = bands[band].saturating_add_signed(change);
            if self.first_band(block, stacks) == (band, true) {
                young[band] = young[band].saturating_add_signed(change);
            }
            requested = requested.saturating_add_signed(sign * block.requested as i64);
            requested
        };
        let older = self.history.live(0).map(|block| count(block, 0, 1, &mut bands, &mut young));
        let mut requested = older.last().unwrap_or(0);

        let (mut chart, mut shown) = (Chart { by_step, ..self.chart.clone() }, Vec::new());
        let (mut peak, mut peak_requested, mut step) = ((bands.total(), 0), requested, 0);
        let (mut failure, mut failed_tries) = (None, 0);
        // The fullest moment since the last point, and what was reserved then.
        let mut fullest = (bands, 0, layout.reserved);
        for passed in 0..=events.len() as u32 {
            if cuts.get(shown.len()) == Some(&passed) || passed == events.len() as u32 {
                let (bands, at, reserved) = if by_step { (bands, passed, layout.reserved) } else { fullest };
                let memory = DeviceMemory { bands, peak: fullest.0, reserved, limit: 0 };
                chart.points.push(ChartPoint { step: shown.len() as u32, memory, ..ChartPoint::default() });
                shown.push(at);
                fullest.0 = Bands::default();
            }
            if self.ends.get(step as usize) == Some(&passed) {
                for band in [Band::Graph, Band::Other] {
                    let bytes = std::mem::take(&mut young[band]);
                    bands[band] -= bytes;
                    bands[aged(band)] += bytes;
                }
                step += 1;
            }
            let Some(event) = events.get(passed as usize) else { break };
            match *event {
                Event::Alloc(place) => requested = count(&blocks[place as usize], step, 1, &mut bands, &mut young),
                Event::Free(place) => requested = count(&blocks[place as usize], step, -1, &mut bands, &mut young),
                Event::Refused(refusal) if self.is_try(&refusal, passed, stacks) => failed_tries += 1,
                Event::Refused(refusal) => {
                    failure = Some(Failure {
                        refusal,
                        passed: passed + 1,
                        allocated: bands.total(),
                        reserved: layout.reserved,
                    });
                    chart.out_of_memory.push(shown.len() as u32);
                }
                _ => event.change(&mut layout),
            }
            let allocated = bands.total();
            if allocated > fullest.0.total() || fullest.0.total() == 0 {
                fullest = (bands, passed + 1, layout.reserved);
            }
            peak = if allocated > peak.0 { (allocated, passed + 1) } else { peak };
            peak_requested = peak_requested.max(requested);
        }
        chart.out_of_memory.dedup();
        chart.out_of_memory.drain(..chart.out_of_memory.len().saturating_sub(32));
        chart.points.iter_mut().for_each(|point| point.memory.limit = failure.map_or(0, |it| it.room()));
        chart.totals = Totals {
            peak_allocated: peak.0,
            end_allocated: bands.total(),
            end_reserved: layout.reserved,
            peak_requested: Some(peak_requested),
            end_requested: Some(requested),
        };
        (self.chart, self.shown, self.peak, self.failure, self.failed_tries) =
            (chart, shown, peak.1, failure, failed_tries);
    }

    pub fn view(&self, moment: Moment, stacks: &Stacks) -> Option<MomentView> {
        let passed = match moment {
            Moment::Step(step) | Moment::Statement { step, .. } => *self.shown.get(step as usize)?,
            Moment::Peak => self.peak,
            Moment::OutOfMemory => self.failure?.passed,
            Moment::End => self.history.events.len() as u32,
        };
        let step = self.step_at(passed);
        let mut live = Vec::from_iter(self.history.live(passed).map(|block| (block, self.band(block, step, stacks))));
        live.sort_by_key(|(block, _)| block.address);

        let (mut bands, mut origins) = (Bands::default(), BTreeMap::<u32, Origin>::new());
        for &(block, band) in &live {
            let number = stacks.get(block.stack).origin;
            let origin = origins.entry(number).or_insert_with(|| {
                let (site, detail) = stacks.origins[number as usize].clone();
                Origin { site, detail, ..Origin::default() }
            });
            bands[band] += block.size;
            origin.bands[band] += block.size;
            origin.blocks += 1;
        }
        let mut origins = Vec::from_iter(origins.into_values());
        origins.sort_by_key(|origin| Reverse(origin.bands.total()));
        origins.truncate(MOST_ORIGINS);

        let layout = self.history.layout_after(passed);
        let segments = layout.segments().into_iter().map(|range| segment(range, &live, stacks)).collect();
        let mut inspection =
            Inspection { step: self.shown.partition_point(|&at| at < passed) as u32, ..Inspection::at(moment) };
        let device = usize::from(self.history.device);
        let limit = self.failure.map_or(0, |it| it.room());
        inspection.memory.devices.resize(device, DeviceMemory::default());
        inspection.memory.devices.push(DeviceMemory { bands, peak: bands, reserved: layout.reserved, limit });
        inspection.segments.resize(device, Vec::new());
        inspection.segments.push(segments);
        Some(MomentView { device: Some(self.history.device), inspection, origins })
    }
}

/// `live` is by address.
fn segment(range: Range, live: &[(&Block, Band)], stacks: &Stacks) -> SegmentView {
    let [from, to] = [range.address, range.end()].map(|address| live.partition_point(|it| it.0.address < address));
    let view = |size, band, site| BlockView { size, band, count: 1, site, storage: None, holder: None };
    let (mut blocks, mut next) = (Vec::new(), range.address);
    for &(block, band) in &live[from..to] {
        let end = (block.address + block.size).clamp(next, range.end());
        blocks.push(view(block.address.saturating_sub(next), None, Site::default()));
        blocks.push(view(end - block.address.max(next), Some(band), stacks.site(block.stack)));
        next = end;
    }
    blocks.push(view(range.end() - next, None, Site::default()));
    blocks.retain(|block| block.size > 0);
    blocks.dedup_by(|next, first| {
        let joins = live.len() > MOST_BLOCKS && first.band == next.band;
        if joins {
            (first.size, first.count) = (first.size + next.size, first.count + 1);
            first.site = if first.site == next.site { first.site } else { Site::default() };
        }
        joins
    });
    let is_small = |it: &[(&Block, Band)]| it.first().is_some_and(|(block, _)| block.size <= MIB);
    SegmentView {
        address: range.address,
        size: range.size,
        small_pool: range.size <= 2 * MIB || is_small(&live[from..to]),
        blocks,
    }
}
