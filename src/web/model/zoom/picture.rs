//! One frame of the chart: what a viewport shows, at the detail of its pixels.

use std::ops::Range;

use super::Viewport;
use crate::trace::{Band, Bands, Instant, Occurrence, Phase, STEP, Timeline};
use crate::web::model::plot::{Column, Plot};

/// A picture's columns count from 0 to this, from its left edge to its right.
pub const WIDE: u32 = 10_000;
/// An allocation has edges if it is so many pixels tall, and can be pointed at if it is so many.
const LEAST_DRAWN: f64 = 2.5;
const LEAST_POINTED: f64 = 0.2;
/// With fewer pixels to a step than this, the edges of allocations would be all that one saw.
const ROOMY_STEP: f64 = 200.0;

/// The order of the bands inside steps, from the bottom. A band that changes often would shake all those above it.
pub const STEADY_FIRST: [Band; 8] = [
    Band::Workspace,
    Band::Parameters,
    Band::OptimizerState,
    Band::RetainedGraphs,
    Band::RetainedTensors,
    Band::Gradients,
    Band::Graph,
    Band::Other,
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lens {
    pub view: Viewport,
    /// The bytes at the top of the chart.
    pub top: f64,
    /// In pixels.
    pub width: f64,
    pub height: f64,
}

impl Lens {
    /// Where so many steps are, within the picture.
    pub fn x(&self, steps: f64) -> u32 {
        (self.view.share(steps).clamp(0.0, 1.0) * f64::from(WIDE)).round() as u32
    }

    pub fn x_of(&self, place: u64) -> u32 {
        self.x(place as f64 / STEP as f64)
    }

    pub fn pixels(&self, x: u32) -> f64 {
        f64::from(x) / f64::from(WIDE) * self.width
    }

    pub fn step_width(&self) -> f64 {
        self.width / self.view.width()
    }

    /// What can be seen of columns that count steps.
    fn project(&self, columns: &[Column]) -> Vec<Column> {
        let moved = |it: &Column| Column { from: self.x(it.from.into()), to: self.x(it.to.into()), ..it.clone() };
        columns.iter().map(moved).filter(|it| it.from < it.to).collect()
    }
}

/// An allocation while it is in one band. Within a band the older ones lie lower, and the small ones on top.
#[derive(Clone, Debug, PartialEq)]
pub struct Strip {
    pub allocation: u32,
    pub bytes: u64,
    pub has_edges: bool,
    /// Its stretches from left to right, each with the bytes under it.
    pub runs: Vec<(Range<u32>, u64)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Picture {
    pub lens: Lens,
    pub ends: Vec<Column>,
    pub ghost: Vec<Column>,
    /// Empty if there is no timeline. Where that does not reach, these are the steps' ends.
    pub inside: Vec<Column>,
    /// The fullest instant under each pixel, by its place in the timeline.
    pub instants: Vec<(Range<u32>, usize)>,
    pub phases: Vec<(Range<u32>, Phase)>,
    /// Empty unless the picture is roomy, or is pointed at.
    pub strips: Vec<Strip>,
    /// The first of `instants` that is highest.
    pub peak: Option<(u32, Instant)>,
    pub failures: Vec<u32>,
}

impl Picture {
    pub fn new(plot: &Plot, timeline: Option<&Timeline>, lens: Lens, is_pointed_at: bool) -> Picture {
        let (columns, ghost) = plot.columns_for(lens.view);
        let (ends, ghost) = (lens.project(columns), lens.project(ghost));
        let (inside, instants, phases, strips, peak, failures) = Default::default();
        let mut picture = Picture { lens, ends, ghost, inside, instants, phases, strips, peak, failures };
        timeline.inspect(|timeline| picture.look_inside(timeline, is_pointed_at));
        if picture.failures.is_empty() {
            // A timeline gives a failure its own place, unless it is a recording's.
            let middles = plot.out_of_memory.iter().map(|&step| f64::from(step) + 0.5);
            let middles = middles.filter(|&it| (0.0..=1.0).contains(&lens.view.share(it))).map(|it| lens.x(it));
            let is_exact = timeline.is_some_and(|it| it.instants.iter().any(is_refusal));
            picture.failures = middles.filter(|_| !is_exact).collect();
        }
        picture
    }

    fn look_inside(&mut self, timeline: &Timeline, is_pointed_at: bool) {
        let (lens, all) = (self.lens, &timeline.instants);
        let end = lens.x_of(timeline.window.to.min(timeline.end));
        let [from, to] = [lens.view.from, lens.view.to].map(|steps| (steps * STEP as f64) as u64);
        let visible =
            all.partition_point(|it| it.when.at <= from).saturating_sub(1)..all.partition_point(|it| it.when.at < to);
        let mut last_pixel = None;
        for index in visible {
            let instant = &all[index];
            // Thinning may have left out the window's first events.
            let start = if index == 0 { instant.when.at.min(timeline.window.from) } else { instant.when.at };
            let range = lens.x_of(start)..all.get(index + 1).map_or(end, |next| lens.x_of(next.when.at));
            // A wide instant is never hidden by a narrow one that is fuller.
            let pixel = Some(lens.pixels(range.start) as u32).filter(|_| lens.pixels(range.len() as u32) < 1.0);
            match self.instants.last_mut().filter(|_| pixel.is_some() && pixel == last_pixel) {
                Some((whole, fullest)) => {
                    whole.end = range.end;
                    *fullest = if instant.bands.total() > all[*fullest].bands.total() { index } else { *fullest };
                }
                None => self.instants.push((range.clone(), index)),
            }
            last_pixel = pixel;
            self.failures.extend(is_refusal(instant).then_some(range.start.midpoint(range.end)));
            match self.phases.last_mut().filter(|last| last.1 == instant.when.phase) {
                Some((whole, _)) => whole.end = range.end,
                None => self.phases.push((range, instant.when.phase)),
            }
        }
        self.failures.dedup_by_key(|x| lens.pixels(*x) as u32 / 4);
        self.phases.retain(|(range, phase)| *phase != Phase::Other && !range.is_empty());
        let Some(start) = self.instants.first().map(|first| first.0.start) else { return };
        let highest = self.instants.iter().rev().max_by_key(|it| all[it.1].bands.total());
        self.peak = highest.map(|(range, index)| (range.start.midpoint(range.end), all[*index]));

        let before =
            self.ends.iter().filter(|it| it.from < start).map(|it| Column { to: it.to.min(start), ..it.clone() });
        let after = self.ends.iter().filter(|it| it.to > end).map(|it| Column { from: it.from.max(end), ..it.clone() });
        let within = self.instants.iter().map(|(range, index)| {
            let Instant { bands, reserved, .. } = all[*index];
            Column { from: range.start, to: range.end, bands, reserved, ..Column::default() }
        });
        self.inside = before.chain(within).chain(after).collect();
        if is_pointed_at || self.is_roomy() {
            self.stack(timeline, is_pointed_at);
        }
    }

    /// Whether there is room to draw the edges of allocations.
    pub fn is_roomy(&self) -> bool {
        self.lens.step_width() >= ROOMY_STEP || self.instants.len() as f64 * 3.0 <= self.lens.width
    }

    fn stack(&mut self, timeline: &Timeline, is_pointed_at: bool) {
        let instants = Vec::from_iter(self.instants.iter().map(|it| &timeline.instants[it.1]));
        let floor = |it: &&Instant| {
            let mut floors = Bands::default();
            STEADY_FIRST.windows(2).for_each(|pair| floors[pair[1]] = floors[pair[0]] + it.bands[pair[0]]);
            floors
        };
        let mut floors = Vec::from_iter(instants.iter().map(floor));
        let [drawn, pointed] =
            [LEAST_DRAWN, LEAST_POINTED].map(|pixels| (self.lens.top / self.lens.height * pixels) as u64);
        let of_size =
            |sizes: Range<u64>| (0..).zip(&timeline.allocations).filter(move |it| sizes.contains(&it.1.bytes));
        for (allocation, it) in of_size(drawn..u64::MAX).chain(of_size(pointed..if is_pointed_at { drawn } else { 0 }))
        {
            let ends = it.bands.iter().skip(1).map(|next| next.0).chain([it.freed.map_or(u64::MAX, |freed| freed.at)]);
            for (&(from, band), to) in it.bands.iter().zip(ends) {
                let [first, last] = [from, to].map(|place| instants.partition_point(|it| it.when.at < place));
                let mut runs = Vec::<(Range<u32>, u64)>::new();
                for ((range, _), floors) in self.instants.iter().zip(&mut floors).take(last).skip(first) {
                    match runs.last_mut().filter(|run| run.1 == floors[band]) {
                        Some(run) => run.0.end = range.end,
                        None => runs.push((range.clone(), floors[band])),
                    }
                    floors[band] += it.bytes;
                }
                self.strips.extend((!runs.is_empty()).then_some(Strip {
                    allocation,
                    bytes: it.bytes,
                    has_edges: it.bytes >= drawn,
                    runs,
                }));
            }
        }
    }

    pub fn instant_at(&self, x: u32) -> Option<usize> {
        self.instants.iter().find(|it| it.0.contains(&x)).map(|it| it.1)
    }

    pub fn allocation_at(&self, x: u32, bytes: u64) -> Option<u32> {
        let is_there = |strip: &&Strip| {
            strip.runs.iter().any(|(range, floor)| range.contains(&x) && (*floor..floor + strip.bytes).contains(&bytes))
        };
        self.strips.iter().find(is_there).map(|strip| strip.allocation)
    }
}

fn is_refusal(instant: &Instant) -> bool {
    matches!(instant.what, Occurrence::Refused(_))
}
