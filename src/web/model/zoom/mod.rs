//! Zooming the chart, from the whole run down to single allocations.
//!
//! The chart moves its own [`Viewport`], and reports only a coarse [`Focus`], which changes seldom. Its owner keeps a
//! [`Closeup`], and fetches the timeline that the focus needs. No frame works on more than one timeline's instants.

pub mod caption;
pub mod picture;
#[cfg(test)]
mod tests;
mod viewport;

use std::rc::Rc;

pub use self::viewport::Viewport;
use crate::trace::{Bands, STEP, Site, Timeline, Window};

/// Besides the widest, so many of the latest timelines are kept.
const KEPT: usize = 4;

/// The places that the chart shows, and some more on each side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Focus {
    pub from: u64,
    pub to: u64,
    /// It shows what happens within steps, and not only their ends.
    pub is_inside: bool,
}

/// The instant that the user points at.
#[derive(Clone, Debug, PartialEq)]
pub struct Pointed {
    pub title: String,
    pub step: u32,
    pub bands: Bands,
    pub reserved: u64,
    /// The line that made the allocation.
    pub site: Option<Site>,
}

/// What the chart reports.
pub enum Gaze {
    Focus(Option<Focus>),
    Point(Option<Pointed>),
}

#[derive(Clone, Default)]
pub struct Closeup {
    pub focus: Option<Focus>,
    pub pointed: Option<Pointed>,
    /// Why no timeline will come.
    pub lack: Option<String>,
    device: u8,
    /// Oldest first.
    timelines: Vec<Rc<Timeline>>,
}

impl PartialEq for Closeup {
    fn eq(&self, other: &Closeup) -> bool {
        (self.focus, &self.pointed, &self.lack) == (other.focus, &other.pointed, &other.lack)
            && self.timelines.iter().map(Rc::as_ptr).eq(other.timelines.iter().map(Rc::as_ptr))
    }
}

impl Closeup {
    pub fn update(&mut self, gaze: Gaze) {
        match gaze {
            Gaze::Focus(focus) => (self.focus, self.pointed) = (focus, self.pointed.take().filter(|_| focus.is_some())),
            Gaze::Point(pointed) => self.pointed = pointed,
        }
    }

    /// The chart is now of another run.
    pub fn forget(&mut self) {
        (self.timelines, self.pointed, self.lack) = Default::default();
    }

    pub fn show_device(&mut self, device: u8) {
        if std::mem::replace(&mut self.device, device) != device {
            self.timelines.clear();
        }
    }

    /// The window to ask for.
    pub fn wanted(&self) -> Option<Window> {
        let Focus { from, to, .. } = self.focus.filter(|focus| focus.is_inside)?;
        let window = Window { device: self.device, from, to };
        let serves =
            |it: &Rc<Timeline>| it.window == window || (!it.is_thinned && it.window.from <= from && to <= it.window.to);
        (!self.timelines.iter().any(serves)).then_some(window)
    }

    pub fn add(&mut self, timeline: Timeline) {
        self.timelines.extend((timeline.window.device == self.device).then(|| timeline.into()));
        if self.timelines.len() > KEPT + 1 {
            let width = |it: &Rc<Timeline>| it.window.to - it.window.from;
            let is_widest = self.timelines.iter().all(|it| width(it) <= width(&self.timelines[0]));
            self.timelines.remove(usize::from(is_widest));
        }
    }

    /// The timeline that has most of a view, and of those the finest.
    pub fn timeline(&self, view: Viewport) -> Option<&Rc<Timeline>> {
        let [from, to] = [view.from, view.to].map(|steps| (steps * STEP as f64) as u64);
        let shared = |it: &Timeline| it.window.to.min(it.end).min(to).saturating_sub(it.window.from.max(from));
        let coarseness = |it: &Timeline| if it.is_thinned { it.window.to - it.window.from } else { 0 };
        let useful = self.timelines.iter().filter(|it| shared(it) > 0);
        useful.max_by_key(|it| (shared(it), std::cmp::Reverse(coarseness(it))))
    }
}
