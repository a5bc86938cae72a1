//! SVG geometry for the charts.
//!
//! Paths are drawn on a square that is stretched to fit, and labels are placed by percentage, so that nothing needs
//! measuring and a resize costs no redraw.

use std::fmt::Write;

use yew::prelude::*;

use crate::web::model::plot::Column;
use crate::web::model::zoom::picture::Strip;

pub const SIDE: f64 = 10_000.0;

/// Maps steps `0..span` from left to right, and values `bottom..top` upwards.
#[derive(Clone, Copy)]
pub struct Scale {
    pub span: u32,
    pub bottom: f64,
    pub top: f64,
}

impl Scale {
    fn x(self, step: f64) -> i32 {
        (step / f64::from(self.span) * SIDE).round() as i32
    }

    fn y(self, value: f64) -> i32 {
        ((self.top - value) / (self.top - self.bottom) * SIDE).round() as i32
    }

    pub fn y_percent(self, value: u64) -> String {
        format!("{}%", f64::from(self.y(value as f64)) * 100.0 / SIDE)
    }

    /// A staircase along the tops of `columns`.
    pub fn stairs(self, columns: &[Column], value: impl Fn(&Column) -> u64) -> String {
        let mut path = String::new();
        for level in columns.chunk_by(|a, b| value(a) == value(b)) {
            let (column, y) = (&level[0], self.y(value(&level[0]) as f64));
            _ = if path.is_empty() {
                write!(path, "M{} {y}", self.x(column.from.into()))
            } else {
                write!(path, "V{y}")
            };
            _ = write!(path, "H{}", self.x(level[level.len() - 1].to.into()));
        }
        path
    }

    /// The staircase, filled down to the axis.
    pub fn area(self, columns: &[Column], value: impl Fn(&Column) -> u64) -> String {
        let close = |first: &Column| format!("{}V{SIDE}H{}Z", self.stairs(columns, value), self.x(first.from.into()));
        columns.first().map(close).unwrap_or_default()
    }

    /// A line through the middles of the columns that have a value. One alone is a dot.
    pub fn line(self, columns: &[Column], value: impl Fn(&Column) -> Option<f64>) -> String {
        let mut path = String::new();
        for (column, value) in columns.iter().filter_map(|column| Some((column, value(column)?))) {
            let (x, y) = (self.x(f64::midpoint(column.from.into(), column.to.into())), self.y(value));
            _ = if path.is_empty() { write!(path, "M{x} {y}h0") } else { write!(path, "L{x} {y}") };
        }
        path
    }

    /// The sides and the top of an allocation and, if it is `closed`, its bottom too.
    pub fn outline(self, Strip { bytes, runs, .. }: &Strip, closed: bool) -> String {
        let (x, y) = (|x: u32| self.x(x.into()), |bytes: u64| self.y(bytes as f64));
        let mut path = format!("M{} {}", x(runs[0].0.start), y(runs[0].1));
        for (range, floor) in runs {
            _ = write!(path, "V{}H{}", y(floor + bytes), x(range.end));
        }
        for (range, floor) in runs.iter().rev().take(if closed { runs.len() } else { 1 }) {
            _ = write!(path, "V{}H{}", y(*floor), x(if closed { range.start } else { range.end }));
        }
        path
    }

    /// Upright lines between the columns, which make bars of them.
    pub fn gaps(self, columns: &[Column]) -> String {
        let gap =
            |column: &Column| format!("M{} {SIDE}V{}", self.x(column.from.into()), self.y(column.bands.total() as f64));
        columns.iter().skip(1).map(gap).collect()
    }
}

/// Where the middle of `step` is, across a chart of `span` steps.
pub fn x_percent(step: u32, span: u32) -> String {
    format!("{:.3}%", (f64::from(step) + 0.5) * 100.0 / f64::from(span))
}

/// The square that a [`Scale`]'s paths are drawn on.
pub fn stretched(paths: Html) -> Html {
    html! { <svg viewBox={format!("0 0 {SIDE} {SIDE}")} preserveAspectRatio="none">{ paths }</svg> }
}
