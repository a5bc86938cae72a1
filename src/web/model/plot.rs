//! A scene, reduced to what a screen can show: a few hundred columns, however many steps there are.

use std::ops::Range;

use super::format;
use super::playback::Scene;
use super::recording::{Point, Recording};
use super::zoom::{Focus, Viewport};
use crate::trace::{Bands, STEP};

pub const MAX_COLUMNS: u32 = 400;

/// The steps `from..to`. Each figure is the highest among them, so that no spike is lost.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Column {
    pub from: u32,
    pub to: u32,
    pub bands: Bands,
    pub peak: u64,
    pub reserved: u64,
    pub nodes: u64,
    pub host_bytes: u64,
    /// The last one computed.
    pub loss: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Plot {
    /// The width of the chart, in steps.
    pub span: u32,
    pub columns: Vec<Column>,
    pub ghost: Vec<Column>,
    pub losses: Vec<Column>,
    /// What the GPU can hold, if that is near enough to draw.
    pub limit: Option<u64>,
    /// The steps in which an allocation failed.
    pub out_of_memory: Vec<u32>,
    /// The bytes at the top of the chart, and between its grid lines.
    pub top: u64,
    pub grid: u64,
    /// Finer columns and ghost for the steps that the chart has zoomed to.
    near: Option<(Range<u32>, Vec<Column>, Vec<Column>)>,
}

impl Plot {
    pub fn new(scene: Scene, device: usize) -> Plot {
        // While steps stream in, the previous run's length is the best guess at this one's, and holds the axis still.
        let span = scene.memory.span().max(scene.expected_steps).max(1);
        let reduce = |recording| columns(recording, 0..span, device);
        let (columns, ghost) = (reduce(scene.memory), scene.ghost.map(reduce).unwrap_or_default());
        let losses = if std::ptr::eq(scene.losses, scene.memory) { columns.clone() } else { reduce(scene.losses) };

        let errors = scene.memory.out_of_memory.iter().filter(|error| usize::from(error.device) == device);
        let out_of_memory: Vec<u32> = errors.map(|error| error.steps_before).collect();
        let drawn = columns.iter().map(|column| column.peak.max(column.reserved));
        let highest = drawn.chain(ghost.iter().map(|column| column.bands.total())).max().unwrap_or(0);
        let limit = scene.memory.points().last().map(|last| last.device(device).limit);
        let limit = limit.filter(|&limit| limit > 0 && (limit / 2 <= highest || !out_of_memory.is_empty()));

        let highest = highest.max(limit.unwrap_or(0)).max(1 << 20);
        let top = highest + highest / 12;
        Plot { span, columns, ghost, losses, limit, out_of_memory, top, grid: grid_under(top), near: None }
    }

    /// With finer columns for the steps in focus, if its own have several steps each.
    pub fn focused(self, scene: Scene, device: usize, focus: Option<Focus>) -> Plot {
        let near = focus.filter(|_| self.span > MAX_COLUMNS).map(|Focus { from, to, .. }| {
            let steps = (from / STEP) as u32..(to.div_ceil(STEP) as u32).min(self.span);
            let reduce = |recording| columns(recording, steps.clone(), device);
            (steps.clone(), reduce(scene.memory), scene.ghost.map(reduce).unwrap_or_default())
        });
        Plot { near, ..self }
    }

    /// The finest columns and ghost that there are for a view.
    pub fn columns_for(&self, view: Viewport) -> (&[Column], &[Column]) {
        let near =
            self.near.as_ref().filter(|near| f64::from(near.0.start) <= view.from && view.to <= f64::from(near.0.end));
        near.map_or((&self.columns, &self.ghost), |near| (&near.1, &near.2))
    }

    /// The bytes at the top of a view, which leave room for the peak's label.
    pub fn top_for(&self, view: Viewport) -> u64 {
        let is_seen = |from: u32, to: u32| f64::from(from) < view.to && view.from < f64::from(to);
        let most = |columns: &[Column], figure: fn(&Column) -> u64| {
            columns.iter().filter(|it| is_seen(it.from, it.to)).map(figure).max().unwrap_or(0)
        };
        let (columns, ghost) = self.columns_for(view);
        let peak = most(columns, |it| it.peak);
        // A large cache would flatten the steps that were zoomed to. The legend still gives its size.
        let reserved =
            Some(most(columns, |it| it.reserved)).filter(|&it| it <= 2 * peak || view.width() >= f64::from(self.span));
        let highest = reserved.unwrap_or(0).max(most(ghost, |it| it.bands.total())).max(peak);
        let has_failed = self.out_of_memory.iter().any(|&step| is_seen(step, step + 1));
        let limit = self.limit.filter(|limit| limit / 2 <= highest || has_failed);
        let highest = highest.max(limit.unwrap_or(0)).max(1 << 20);
        (highest + highest / 12).max(peak + peak / 6)
    }

    /// The steps to label.
    pub fn ticks(&self) -> impl Iterator<Item = u32> {
        (0..self.span).step_by(round_interval(u64::from(self.span).div_ceil(6)) as usize)
    }
}

/// The bytes between the grid lines of a chart with this top.
pub fn grid_under(top: u64) -> u64 {
    let highest = top - top / 13;
    let (unit, _) = format::unit(highest / 2);
    round_interval(highest.div_ceil(6 * unit)) * unit
}

/// The first of 1, 2, 5, 10, 20, 50... that is at least `least`.
pub fn round_interval(least: u64) -> u64 {
    let decade = 10u64.pow(least.max(1).ilog10());
    [1, 2, 5].into_iter().map(|digit| digit * decade).find(|&interval| interval >= least).unwrap_or(10 * decade)
}

fn columns(recording: &Recording, steps: Range<u32>, device: usize) -> Vec<Column> {
    let width = (steps.len() as u32).div_ceil(MAX_COLUMNS).max(1);
    let end = steps.end.min(recording.span());
    let [first, last] =
        [steps.start.min(end), end].map(|step| recording.points().partition_point(|point| point.step < step));
    let visible = &recording.points()[first..last];
    let merge = |points: &[Point]| {
        let from = points[0].step / width * width;
        let mut column = Column { from, to: from.saturating_add(width).min(end), ..Column::default() };
        for Point { memory, loss, .. } in points {
            if let Some(memory) = memory.devices.get(device) {
                if memory.bands.total() >= column.bands.total() {
                    column.bands = memory.bands;
                }
                column.peak = column.peak.max(memory.peak.total());
                column.reserved = column.reserved.max(memory.reserved);
            }
            column.nodes = column.nodes.max(memory.nodes);
            column.host_bytes = column.host_bytes.max(memory.host_bytes);
            column.loss = loss.or(column.loss);
        }
        column
    };
    visible.chunk_by(|a, b| a.step / width == b.step / width).map(merge).collect()
}
