//! The part of a run that the chart shows, and the ways in which it moves.

use super::Focus;
use crate::trace::STEP;

/// In steps: step 3 is `3.0..4.0`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewport {
    pub from: f64,
    pub to: f64,
}

impl Viewport {
    pub fn whole(span: u32) -> Viewport {
        Viewport { from: 0.0, to: span.into() }
    }

    pub fn of_step(step: u32) -> Viewport {
        Viewport::whole(1).moved(step.into())
    }

    pub fn width(self) -> f64 {
        self.to - self.from
    }

    /// What is a share of the way across.
    pub fn at(self, share: f64) -> f64 {
        self.from + share * self.width()
    }

    pub fn share(self, steps: f64) -> f64 {
        (steps - self.from) / self.width()
    }

    pub fn moved(self, steps: f64) -> Viewport {
        Viewport { from: self.from + steps, to: self.to + steps }
    }

    /// Moved, and narrowed if need be, to lie within a run of `span` steps.
    pub fn within(self, span: u32) -> Viewport {
        let width = self.width().min(span.into());
        let from = self.from.clamp(0.0, f64::from(span) - width);
        Viewport { from, to: from + width }
    }

    /// With this width. What is a share of the way across stays there.
    pub fn resized(self, width: f64, share: f64) -> Viewport {
        let from = self.at(share) - share * width;
        Viewport { from, to: from + width }
    }

    /// Moved by whole steps until it has a part of `step`, and all of it if there is room.
    pub fn with_step(self, step: u32) -> Viewport {
        let step = f64::from(step);
        match self.width() < 2.0 {
            true if self.from < step + 1.0 && step < self.to => self,
            true => self.moved(step - self.at(0.5).floor()),
            false => self.moved((step - self.from).floor().min(0.0) + (step + 1.0 - self.to).ceil().max(0.0)),
        }
    }

    /// A share of the way to `target`. The width changes by a factor, so that a zoom is as even going out as going in.
    pub fn towards(self, target: Viewport, share: f64) -> Viewport {
        let width = self.width() * (target.width() / self.width()).powf(share);
        let change = target.width() - self.width();
        let share = if change.abs() > width * 1e-3 { (width - self.width()) / change } else { share };
        let from = self.from + (target.from - self.from) * share;
        Viewport { from, to: from + width }
    }

    /// No pixel would tell them apart.
    pub fn is_near(self, other: Viewport) -> bool {
        (self.from - other.from).abs().max((self.to - other.to).abs()) < other.width() * 1e-3
    }

    /// Its ends are multiples of a power of two, so that it stays the same while the view moves a little.
    pub fn focus(self, span: u32, is_inside: bool) -> Focus {
        let [from, to] = [self.from, self.to].map(|steps| (steps * STEP as f64) as u64);
        let unit = 1 << ((to - from) / 2).max(1).ilog2();
        let to = (to.div_ceil(unit) + 1) * unit;
        Focus { from: (from / unit).saturating_sub(1) * unit, to: to.min(u64::from(span) * STEP), is_inside }
    }
}
