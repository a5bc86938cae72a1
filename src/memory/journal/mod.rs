//! All that happened to one GPU's blocks, in order. Modelled runs, snapshots and recordings each write one, and the
//! chart reads it [a window](window) at a time.

mod window;

use std::collections::HashMap;
use std::hash::Hash;

use crate::trace::{Band, Bands, Cause, Phase, STEP, Site};

/// A block lists this many of the nodes that saved it.
const MOST_SAVERS: usize = 3;
/// An update is at least this part of its step, so that one which allocates nothing can be seen.
const LEAST_UPDATE: u64 = 10;

/// Keeps equal values once. The default is number 0.
struct Table<T> {
    values: Vec<T>,
    numbers: HashMap<T, u32>,
}

impl<T: Clone + Default + Eq + Hash> Default for Table<T> {
    fn default() -> Self {
        Table { values: vec![T::default()], numbers: [(T::default(), 0)].into() }
    }
}

impl<T: Clone + Eq + Hash> Table<T> {
    fn number(&mut self, value: T) -> u32 {
        *self.numbers.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() as u32 - 1
        })
    }

    fn get(&self, number: u32) -> &T {
        &self.values[number as usize]
    }
}

/// Blocks and readings are given by their places.
#[derive(Clone, Copy)]
enum Change {
    Make(u32, Band),
    Free(u32),
    Move(u32, Band),
    Read(u32),
    /// So many KiB.
    Refuse(u32),
    Wait,
    /// A wait of this weight.
    Widen(u32),
}

#[derive(Clone, Copy)]
struct Entry {
    /// Known once its step has ended. A change of band has the place of the event before it.
    at: u64,
    change: Change,
    phase: Phase,
    cause: u32,
}

impl Entry {
    fn is_event(&self) -> bool {
        !matches!(self.change, Change::Move(..))
    }
}

/// Its times are places among the entries.
struct Life {
    bytes: u64,
    /// The band of one that is older than the journal.
    older: Option<Band>,
    made: u32,
    freed: Option<u32>,
    tensor: u32,
    savers: u32,
}

#[derive(Default)]
pub struct Journal {
    entries: Vec<Entry>,
    lives: Vec<Life>,
    readings: Vec<Bands>,
    /// The reserved bytes from each of these entries on.
    reserved: Vec<(u32, u64)>,
    causes: Table<Cause>,
    texts: Table<String>,
    /// How many entries there were when the last step ended, and how many steps have.
    closed: usize,
    steps: u64,
    /// The last event of this step that has a phase and a place.
    marked: Option<usize>,
    /// What the next entries are put down to.
    now: (Phase, u32),
    is_cut: bool,
}

impl Journal {
    pub fn entries(&self) -> usize {
        self.entries.len()
    }

    /// Stands for the last event until its step has ended, and it has a place.
    pub fn bookmark(&self) -> usize {
        self.entries.iter().rposition(Entry::is_event).unwrap_or(0)
    }

    pub fn place_of(&self, bookmark: usize) -> Option<u64> {
        Some(self.entries.get(bookmark)?.at)
    }

    pub fn cause(&mut self, site: Site, detail: &str) -> u32 {
        self.causes.number(Cause { site, detail: detail.to_owned() })
    }

    /// What follows happens in this phase, and by this [`Journal::cause`].
    pub fn during(&mut self, phase: Phase, cause: u32) {
        self.now = (phase, cause);
    }

    fn add(&mut self, change: Change) {
        self.entries.push(Entry { at: 0, change, phase: self.now.0, cause: self.now.1 });
    }

    fn life(&mut self, bytes: u64, older: Option<Band>) -> u32 {
        self.lives.push(Life { bytes, older, made: self.entries.len() as u32, freed: None, tensor: 0, savers: 0 });
        self.lives.len() as u32 - 1
    }

    /// A block that was there before the first entry. Gives its number.
    pub fn inherit(&mut self, bytes: u64, band: Band) -> u32 {
        self.life(bytes, Some(band))
    }

    /// Gives the block's number.
    pub fn make(&mut self, bytes: u64, band: Band) -> u32 {
        let block = self.life(bytes, None);
        self.add(Change::Make(block, band));
        block
    }

    /// A block that loses its roles on the way out stays in its band until it goes. What an expression of forward
    /// frees as it ends is a part of forward too.
    pub fn free(&mut self, block: u32) {
        while let [.., Entry { change: Change::Move(moved, _), .. }] = self.entries[self.closed..]
            && moved == block
        {
            self.entries.pop();
        }
        self.lives[block as usize].freed = Some(self.entries.len() as u32);
        let last = self.entries[self.closed..].iter().rfind(|entry| entry.is_event());
        if last.is_some_and(|last| (last.phase, self.now) == (Phase::Forward, (Phase::Other, last.cause))) {
            self.now.0 = Phase::Forward;
        }
        self.add(Change::Free(block));
    }

    pub fn move_to(&mut self, block: u32, band: Band) {
        self.add(Change::Move(block, band));
    }

    pub fn refuse(&mut self, bytes: u64) {
        self.add(Change::Refuse(bytes.div_ceil(1024).try_into().unwrap_or(u32::MAX)));
    }

    /// For a source that knows of no blocks.
    pub fn read(&mut self, bands: Bands) {
        self.add(Change::Read(self.readings.len() as u32));
        self.readings.push(bands);
    }

    /// Shows memory as it stands.
    pub fn wait(&mut self) {
        self.add(Change::Wait);
    }

    /// So many bytes are reserved as of the last entry.
    pub fn reserve(&mut self, bytes: u64) {
        if self.reserved.last().map_or(0, |last| last.1) != bytes {
            self.reserved.push((self.entries.len().saturating_sub(1) as u32, bytes));
        }
    }

    pub fn describe(&mut self, block: u32, tensor: String) {
        self.lives[block as usize].tensor = self.texts.number(tensor);
    }

    pub fn saved(&mut self, block: u32, saver: &str) {
        let life = &mut self.lives[block as usize];
        let mut savers = Vec::from_iter(self.texts.get(life.savers).split_terminator(", "));
        if savers.len() < MOST_SAVERS && !savers.contains(&saver) {
            savers.push(saver);
            life.savers = self.texts.number(savers.join(", "));
        }
    }

    /// Outside backward, an op that makes a node is a part of forward, and so is the output that it has just allocated.
    pub fn node_made(&mut self, site: Site) {
        let last = self.entries[self.closed..].iter_mut().rfind(|entry| entry.is_event());
        if let Some(entry) = last.filter(|it| it.phase == Phase::Other && self.causes.get(it.cause).site == site) {
            entry.phase = Phase::Forward;
        }
    }

    /// How much of its step's width an event takes, if its size tells. Large blocks would be lost among the many small
    /// ones if all took the same, and the small ones if it went by their bytes.
    fn weight(&self, entry: &Entry) -> Option<u64> {
        let root = |bytes: u64| (bytes as f64).cbrt().round() as u64 + 1;
        match entry.change {
            Change::Make(block, _) => Some(root(self.lives[block as usize].bytes)),
            Change::Free(block) => Some(root(self.lives[block as usize].bytes).div_ceil(2)),
            Change::Refuse(kib) => Some(root(u64::from(kib) << 10)),
            Change::Widen(weight) => Some(weight.into()),
            Change::Move(..) | Change::Read(_) | Change::Wait => None,
        }
    }

    /// Widens the update that is ending, if it is narrow.
    pub fn end_update(&mut self) {
        let events = self.entries[self.closed..].iter().rev().filter_map(|it| Some((it.phase, self.weight(it)?)));
        let own: u64 = events.clone().take_while(|it| it.0 == Phase::Update).map(|it| it.1).sum();
        let before = events.skip_while(|it| it.0 == Phase::Update).take_while(|it| it.0 != Phase::Update);
        let least = before.filter(|it| it.0 != Phase::Other).map(|it| it.1).sum::<u64>() / LEAST_UPDATE;
        if own < least {
            self.add(Change::Widen((least - own).try_into().unwrap_or(u32::MAX)));
        }
    }

    /// What has happened since the last step, up to the making of this block, was before the loop.
    pub fn set_up_until(&mut self, block: u32) {
        let entries = self.entries.get_mut(self.closed..=self.lives[block as usize].made as usize);
        entries.into_iter().flatten().filter(|it| it.phase == Phase::Other).for_each(|it| it.phase = Phase::Setup);
    }

    pub fn end_step(&mut self) {
        self.end_part();
        self.marked = None;
    }

    /// Ends a column, and gives its entries their places. What lies between two events of one phase, within a step, is
    /// of that phase too.
    pub fn end_part(&mut self) {
        if self.entries[self.closed..].iter().all(|entry| !entry.is_event()) {
            self.wait();
        }
        let events = self.entries[self.closed..].iter().filter(|entry| entry.is_event());
        let weights = Vec::from_iter(events.map(|entry| self.weight(entry)));
        let usual = (weights.iter().flatten().sum::<u64>() / weights.len() as u64).max(1);
        let whole: u64 = weights.iter().map(|weight| weight.unwrap_or(usual)).sum();
        // Each event has one place to itself, however light it is.
        let (start, shared) = (self.steps * STEP, u128::from(STEP - weights.len() as u64));
        let (mut at, mut count, mut passed) = (start, 0, 0);
        let entries = &mut self.entries;
        for index in self.closed..entries.len() {
            let phase = entries[index].phase;
            if entries[index].is_event() {
                at = start + count as u64 + (u128::from(passed) * shared / u128::from(whole)) as u64;
                (passed, count) = (passed + weights[count].unwrap_or(usual), count + 1);
                if phase != Phase::Other
                    && let Some(last) = self.marked.replace(index).filter(|&last| entries[last].phase == phase)
                {
                    entries[last..index].iter_mut().for_each(|entry| entry.phase = phase);
                }
            }
            entries[index].at = at;
        }
        (self.closed, self.steps) = (self.entries.len(), self.steps + 1);
    }

    /// Ends a step at its last failed allocation, as the chart does if the step never ends.
    pub fn end_at_refusal(&mut self) {
        if let Some(last) = self.entries[self.closed..].iter().rposition(|it| matches!(it.change, Change::Refuse(_))) {
            self.entries.truncate(self.closed + last + 1);
        }
        self.end_step();
    }

    /// The run goes on, and the journal has only the steps that have ended.
    pub fn cut(&mut self) {
        self.entries.truncate(self.closed);
        self.is_cut = true;
    }
}
