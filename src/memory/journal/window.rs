//! Reads a window of a journal, thinned to a size that the page can take in within a frame or two.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::{Change, Entry, Journal, Life, Table};
use crate::trace::{Allocation, Band, Bands, Cause, Instant, Occasion, Occurrence, STEP, Timeline, Window};

/// A window with more events keeps the fullest of each of so many stretches.
const MOST_INSTANTS: usize = 2400;
/// Besides the blocks that its instants make and free, a window has up to so many, none under this part of its peak.
const MOST_LARGE: usize = 1500;
const LEAST_SHARE: u64 = 1000;

/// Memory after some of a journal's entries.
struct Replay<'a> {
    journal: &'a Journal,
    bands: Bands,
    /// Each block's band, once it has been made.
    blocks: Vec<Band>,
}

impl<'a> Replay<'a> {
    fn new(journal: &'a Journal) -> Replay<'a> {
        let mut bands = Bands::default();
        journal.lives.iter().for_each(|life| life.older.into_iter().for_each(|band| bands[band] += life.bytes));
        Replay { journal, bands, blocks: journal.lives.iter().map(|it| it.older.unwrap_or(Band::Other)).collect() }
    }

    fn apply(&mut self, entry: &Entry) {
        let (block, leaves, joins) = match entry.change {
            Change::Make(block, band) => (block as usize, false, Some(band)),
            Change::Free(block) => (block as usize, true, None),
            Change::Move(block, band) => (block as usize, true, Some(band)),
            Change::Read(reading) => return self.bands = self.journal.readings[reading as usize],
            Change::Refuse(_) | Change::Wait | Change::Widen(_) => return,
        };
        let bytes = self.journal.lives[block].bytes;
        self.bands[self.blocks[block]] -= if leaves { bytes } else { 0 };
        if let Some(band) = joins {
            self.bands[band] += bytes;
            self.blocks[block] = band;
        }
    }
}

impl Journal {
    pub fn window(&self, window: Window) -> Timeline {
        let entries = &self.entries[..self.closed];
        let start = entries[..entries.partition_point(|it| it.at <= window.from)].last().map_or(0, |it| it.at);
        let [first, last] = [start, window.to.max(start)].map(|at| entries.partition_point(|it| it.at < at));
        let mut replay = Replay::new(self);
        entries[..first].iter().for_each(|entry| replay.apply(entry));
        let opening = replay.blocks.clone();

        let is_thinned = entries[first..last].iter().filter(|it| it.is_event()).count() > MOST_INSTANTS;
        let width = window.to.saturating_sub(window.from);
        let stretch = if is_thinned { width.div_ceil(MOST_INSTANTS as u64).max(1) } else { 1 };
        let kept = self.fullest(first..last, &mut replay, stretch, width / STEP <= MOST_INSTANTS as u64 / 8);

        let (blocks, mut causes) = (self.blocks_at(&kept), Table::<Cause>::default());
        let mut occasion = |&Entry { at, phase, cause, .. }: &Entry| Occasion {
            at,
            phase,
            cause: causes.number(self.causes.get(cause).clone()),
        };
        let mut allocations = Vec::from_iter(blocks.keys().map(|&block| {
            let life = &self.lives[block as usize];
            let is_older = life.older.is_some() || (life.made as usize) < first;
            Allocation {
                bytes: life.bytes,
                tensor: self.texts.get(life.tensor).clone(),
                saved_by: self.texts.get(life.savers).clone(),
                made: entries.get(life.made as usize).filter(|_| life.older.is_none()).map(&mut occasion),
                freed: life.freed.and_then(|freed| entries.get(freed as usize)).map(&mut occasion),
                bands: Vec::from_iter(is_older.then_some((start, opening[block as usize]))),
            }
        }));
        for entry in &entries[first..last] {
            if let Change::Make(block, band) | Change::Move(block, band) = entry.change
                && let Some(&place) = blocks.get(&block)
            {
                let bands = &mut allocations[place as usize].bands;
                bands.pop_if(|last| last.0 == entry.at);
                bands.push((entry.at, band));
            }
        }
        let instant = |&(index, bands): &(usize, Bands)| {
            let what = match entries[index].change {
                Change::Make(block, _) => Occurrence::Made(blocks[&block]),
                Change::Free(block) => Occurrence::Freed(blocks[&block]),
                Change::Refuse(kib) => Occurrence::Refused(u64::from(kib) << 10),
                Change::Read(_) => Occurrence::Read,
                Change::Move(..) | Change::Wait | Change::Widen(_) => Occurrence::Nothing,
            };
            let is_known = |it: &(u32, u64)| entries.get(it.0 as usize).is_some_and(|it| it.at <= entries[index].at);
            let reserved = self.reserved[..self.reserved.partition_point(is_known)].last().map_or(0, |it| it.1);
            Instant { when: occasion(&entries[index]), what, bands, reserved }
        };
        let instants = kept.iter().map(instant).collect();
        let (end, is_cut) = (self.steps * STEP, self.is_cut);
        Timeline { window, instants, is_thinned, end, is_cut, allocations, causes: causes.values }
    }

    /// The fullest event of each stretch, by its entry, with the bands after it. With `by_step`, no stretch crosses a
    /// step's end, and each step's last event is kept too.
    fn fullest(
        &self,
        range: std::ops::Range<usize>,
        replay: &mut Replay,
        stretch: u64,
        by_step: bool,
    ) -> Vec<(usize, Bands)> {
        let (mut kept, mut open, mut next) = (Vec::<(usize, Bands)>::new(), None, range.start);
        for together in self.entries[range].chunk_by(|a, b| a.at == b.at) {
            together.iter().for_each(|entry| replay.apply(entry));
            let (at, event) = (together[0].at, together.iter().position(|it| it.is_event()).unwrap_or(0));
            let now = (next + event, replay.bands);
            next += together.len();
            let ends_step = by_step && self.entries[..self.closed].get(next).is_none_or(|it| it.at / STEP > at / STEP);
            let key = (!ends_step).then_some(at / stretch);
            match kept.last_mut().filter(|_| key.is_some() && key == open) {
                Some(best) if now.1.total() > best.1.total() => *best = now,
                Some(_) => {}
                None => kept.push(now),
            }
            open = key;
        }
        kept
    }

    /// The blocks to list with these events, each with its place in the list.
    fn blocks_at(&self, kept: &[(usize, Bands)]) -> BTreeMap<u32, u32> {
        let least = kept.iter().map(|it| it.1.total()).max().unwrap_or(0) / LEAST_SHARE;
        let is_seen = |life: &Life| {
            let next = kept.get(kept.partition_point(|it| it.0 < life.made as usize));
            next.is_some_and(|it| life.freed.is_none_or(|freed| it.0 < freed as usize))
        };
        let large = (0..).zip(&self.lives).filter(|(_, life)| life.bytes >= least && is_seen(life));
        let mut large = Vec::from_iter(large.map(|(block, life)| (Reverse(life.bytes), block)));
        large.sort_unstable();
        let subjects = kept.iter().filter_map(|it| match self.entries[it.0].change {
            Change::Make(block, _) | Change::Free(block) => Some(block),
            _ => None,
        });
        let blocks = BTreeSet::from_iter(large.iter().take(MOST_LARGE).map(|it| it.1).chain(subjects));
        blocks.into_iter().zip(0..).collect()
    }
}
