//! Measures the loops of one pass, and says when each ends.

use std::collections::HashMap;
use std::rc::Rc;

use super::instrument::Sites;
use super::periods::Periodic;
use super::{Cap, GLANCE, Key, LONG, Mode, Pace, REACH, SHARE};
use crate::explain::pass::Emit;
use crate::python::Script;
use crate::tensor::session::{Halt, Session};
use crate::trace::{Event, Shortening};

#[derive(Default)]
struct Loop {
    key: Key,
    may_leave: bool,
    /// It is chosen at the second busy iteration, since the first also warms up.
    cap: Option<Cap>,
    /// The effort of that iteration.
    cost: u64,
    is_nested: bool,
    has_period: bool,
    /// The iterations of all its runs: those that were busy, and the rest.
    busy: u64,
    idle: u64,
    was_cut: bool,
    /// The length and kind of the items that it is about to be entered with.
    coming: (Option<u64>, bool),
    lap: Lap,
}

/// One run of a loop. An iteration is busy if it has steps, or took a batch from a DataLoader.
#[derive(Default)]
struct Lap {
    is_active: bool,
    length: Option<u64>,
    is_loader: bool,
    done: u64,
    busy: u32,
    /// The effort so far when it was entered, and when its last iteration ended.
    entered: u64,
    latest: u64,
    /// The current iteration has a busy loop in it.
    nests: bool,
    /// The bytes allocated on each GPU, halfway to the cap.
    halfway: Vec<u64>,
}

impl Loop {
    /// A loop that is nearly done is left to finish.
    fn outlasts(&self, cap: u32) -> bool {
        self.lap.length.is_none_or(|length| length + u64::from(self.lap.busy) > self.lap.done + u64::from(cap) * 3 / 2)
    }
}

pub struct Pacer {
    session: Rc<Session>,
    emit: Emit,
    given: Pace,
    loops: HashMap<u32, Loop>,
    tests: HashMap<u32, Periodic>,
    /// The effort of all busy iterations, and the effort so far when the last of any iterations ended.
    spent: u64,
    latest: u64,
    iterations: u64,
    proved_long: bool,
    affordable: Option<Key>,
    pub shortenings: Vec<Shortening>,
}

impl Pacer {
    pub fn new(session: Rc<Session>, emit: Emit, given: Pace) -> Self {
        let (loops, tests, spent, latest, iterations, proved_long, affordable, shortenings) = Default::default();
        Self { session, emit, given, loops, tests, spent, latest, iterations, proved_long, affordable, shortenings }
    }

    pub fn is_on(&self) -> bool {
        self.given.mode != Mode::Full
    }

    pub fn shortens(&self) -> bool {
        self.given.shortens()
    }

    pub fn add(&mut self, sites: Sites, script: &Script) {
        let loops =
            sites.loops.into_iter().map(|(site, key, may_leave)| (site, Loop { key, may_leave, ..Loop::default() }));
        self.loops.extend(loops);
        for (site, end) in sites.tests {
            self.tests.entry(site).or_default().last_line = script.line_of_site(end);
        }
    }

    /// What the next pass starts with. The choices of one that was given up rest on wrong steps, and are dropped.
    pub fn finish(&self) -> Pace {
        let mut pace = self.given.clone();
        if self.proved_long {
            pace.mode = Mode::Shortened;
        } else if self.shortens() && self.session.halted() != Some(Halt::Requested) {
            // An edited script has yet to learn that a loop over time steps is a part of a step, and must not cut it meanwhile.
            let cap = |each: &Loop| each.cap.or((each.busy == 0 && each.idle > 2).then_some(Cap::WHOLE));
            for (key, cap) in self.loops.values().filter_map(|each| Some((each.key, cap(each)?))) {
                let known = pace.caps.entry(key).or_insert(cap);
                known.granted = known.granted.or(cap.granted);
            }
            pace.affordable = self.affordable;
        }
        pace
    }

    fn effort(&self) -> u64 {
        self.session.mark() + self.session.nodes_made.get()
    }

    fn note(&mut self, shortening: Shortening) {
        if !self.shortenings.contains(&shortening) {
            self.shortenings.push(shortening.clone());
            (self.emit)(Event::Shortened(shortening));
        }
    }

    pub(super) fn sized(&mut self, site: u32, length: Option<u64>, is_loader: bool) {
        self.loops.entry(site).and_modify(|each| each.coming = (length, is_loader));
    }

    /// Tells whether the loop may be ended early.
    pub(super) fn enter(&mut self, site: u32, is_hidden: bool) -> bool {
        let now = self.effort();
        let Some(each) = self.loops.get_mut(&site) else { return false };
        let (length, is_loader) = std::mem::take(&mut each.coming);
        each.lap = Lap { is_active: !is_hidden, length, is_loader, entered: now, latest: now, ..Lap::default() };
        !is_hidden && self.shortens()
    }

    /// An iteration has ended, inside those of the loops that `open` gives, from the outside in.
    pub fn end(&mut self, site: u32, has_steps: bool, open: impl FnOnce() -> Vec<u32>) {
        let now = self.effort();
        let Some(each) = self.loops.get_mut(&site).filter(|each| each.lap.is_active) else { return };
        let (cost, nests) = (now - std::mem::replace(&mut each.lap.latest, now), std::mem::take(&mut each.lap.nests));
        each.lap.done += 1;
        if !(has_steps || each.lap.is_loader || nests) {
            each.idle += 1;
            return;
        }
        (each.busy, each.lap.busy) = (each.busy + 1, each.lap.busy + 1);
        self.spent += cost.min(now - std::mem::replace(&mut self.latest, now)).max(1);
        self.iterations += 1;
        let mut open = open();
        if let Some(parent) = open.last().and_then(|parent| self.loops.get_mut(parent)) {
            parent.lap.nests = true;
        }
        if self.shortens() {
            self.choose_cap(site, cost, nests, !open.is_empty());
        } else {
            open.push(site);
            if self.spent > GLANCE && self.spent + self.least_left(&open) > LONG {
                self.proved_long = true;
                self.session.halt(Halt::Requested);
            }
        }
    }

    /// The effort that the open loops are sure to need yet, if they go on as they began.
    fn least_left(&self, open: &[u32]) -> u64 {
        let (now, mut left) = (self.effort(), 0u64);
        for (depth, each) in open.iter().rev().filter_map(|site| self.loops.get(site)).enumerate() {
            // The innermost is between iterations, and the others are in one.
            let begun = each.lap.done + u64::from(depth > 0);
            let usual = (now - each.lap.entered).saturating_add(left) / begun.max(1);
            let to_come = each.lap.length.filter(|_| !each.may_leave).map_or(0, |length| length.saturating_sub(begun));
            // A first iteration may have done much else, such as a validation.
            let is_typical = depth > 0 || each.lap.done > 2;
            left = left.saturating_add(usual.saturating_mul(if is_typical { to_come } else { 0 })).min(u64::MAX / 2);
        }
        left
    }

    fn allocated(&self) -> Vec<(u64, u64)> {
        self.session.snapshot(false).devices.iter().map(|device| (device.bands.total(), device.limit)).collect()
    }

    fn choose_cap(&mut self, site: u32, cost: u64, nests: bool, is_nested: bool) {
        let allocated = self.allocated();
        let each = self.loops.get_mut(&site).expect("the loop has just ended an iteration");
        if each.cap.is_none() && each.lap.busy == 2 {
            // Growth shows in four iterations: one to warm up, and three to compare.
            let (share, least, most) = match (is_nested, nests) {
                (false, false) => (SHARE, 10, 250),
                (false, true) => (SHARE, 4 + u64::from(each.has_period), 12),
                (true, false) => (SHARE / 10, 4, 25),
                (true, true) => (SHARE / 10, 4, 6),
            };
            let usual = match self.given.mode {
                Mode::Shortest => 4 + u64::from(each.has_period),
                _ => (share / cost.max(1)).clamp(least, most),
            };
            let usual = self.given.caps.get(&each.key).map_or(usual as u32, |cap| cap.usual);
            (each.cap, each.cost, each.is_nested) = (Some(Cap { usual, granted: None }), cost.max(1), is_nested);
        }
        if each.cap.is_some_and(|cap| each.lap.busy == cap.usual / 2) {
            each.lap.halfway = allocated.into_iter().map(|(bytes, _)| bytes).collect();
        }
    }

    /// How many more iterations would fill a GPU, if the loop has that many and they are within reach.
    fn until_full(&self, each: &Loop, cap: u32) -> Option<u32> {
        let until = |((now, limit), then): ((u64, u64), &u64)| {
            limit.saturating_sub(now).checked_div(now.saturating_sub(*then) / u64::from(cap - cap / 2))
        };
        let needed = self.allocated().into_iter().zip(&each.lap.halfway).filter_map(until).min()? + 2;
        let has_them = each.lap.length.is_none_or(|length| each.lap.done + needed * 3 / 4 <= length);
        (has_them && needed.saturating_mul(each.cost) <= REACH).then_some(needed as u32)
    }

    /// Whether the loop goes on to another iteration.
    pub(super) fn more(&mut self, site: u32) -> bool {
        let Some(each) = self.loops.get(&site).filter(|each| each.lap.is_active) else { return true };
        let is_time = |cap: &Cap| each.lap.busy >= cap.usual && self.session.steps() >= self.given.floor;
        let Some(cap) = each.cap.filter(is_time) else { return true };
        let granted = cap.granted.or_else(|| self.given.caps.get(&each.key)?.granted);
        let granted = granted.unwrap_or_else(|| cap.usual + self.until_full(each, cap.usual).unwrap_or(0));
        let each = self.loops.get_mut(&site).expect("it was there just now");
        each.cap = Some(Cap { granted: Some(granted), ..cap });
        if each.lap.busy < granted || !each.outlasts(granted) {
            return true;
        }
        let (ran, of) = (each.lap.done, each.lap.length);
        self.affordable = of.filter(|length| length.saturating_mul(each.cost) <= REACH).map(|_| each.key);
        if !std::mem::replace(&mut each.was_cut, true) {
            self.note(Shortening::Loop { line: self.session.line(), ran, of });
        }
        false
    }

    pub(super) fn period(&mut self, site: u32, period: Option<u64>) {
        self.tests.entry(site).or_default().period = period.unwrap_or(0);
    }

    /// Whether a periodic test that is false should come true now. `open` are the loops around it, from the outside in.
    pub(super) fn hastens(&mut self, site: u32, remainder: u64, wanted: u64, open: &[u32]) -> bool {
        let around = || open.iter().filter_map(|site| self.loops.get(site));
        let will_be_cut =
            around().any(|each| each.cap.is_some_and(|cap| cap != Cap::WHOLE && each.outlasts(cap.usual)));
        let in_full = around().fold(1, |all: u64, each| all.saturating_mul(each.lap.length.unwrap_or(u64::MAX)));
        let innermost = open.last().and_then(|site| self.loops.get_mut(site)).filter(|each| each.lap.is_active);
        let (Some(each), Some(test)) = (innermost, self.tests.get_mut(&site)) else { return false };
        let waited = test.wait(remainder, wanted, self.iterations);
        each.has_period |= waited > 0 && test.period > 2;
        let Some(cap) = each.cap.filter(|_| will_be_cut && self.session.steps() >= self.given.floor) else {
            return false;
        };
        // Once an epoch for a loop in one, and otherwise five times. What comes round often enough is left alone.
        let every = if each.is_nested { cap.usual - 1 } else { (cap.usual / 5).max(1) };
        let often = if each.is_nested { every } else { every * 2 };
        if waited < every || test.period <= u64::from(often) || test.period > in_full {
            return false;
        }
        test.came_true();
        let (line, period) = (self.session.line(), test.period);
        let last_line = test.last_line.unwrap_or(line);
        self.note(Shortening::Branch { line, last_line, period, every });
        true
    }
}
