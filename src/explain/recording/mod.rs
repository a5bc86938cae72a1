//! Reads what the probe has recorded of a run under real PyTorch, as the facts that `inspect` and `judge` take.

mod check;
mod format;
mod heap;
mod proof;
mod readings;
mod trace;
mod verdict;

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;

use self::format::{Clock, Stored};
pub use self::proof::Rerun;
use super::facts::{Stores, Trace};
use crate::trace::{Backend, Event, File, Inspection, Site};

/// The text of `memgrad_probe.py`.
pub const PROBE: &str = include_str!("memgrad_probe.py");

const VERSION: u64 = 1;

/// The lines of the user's code that a recording has.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sources {
    /// The script's name, without a folder.
    pub script: String,
    /// By file and line number.
    pub lines: BTreeMap<File, BTreeMap<u32, String>>,
}

impl Sources {
    /// The code at a site, as far as its lines are there.
    fn quote(&self, site: Site) -> String {
        let lines = self.lines.get(&site.file).into_iter().flat_map(|lines| lines.range(site.line..));
        let parts = lines.take_while(|(line, _)| **line <= site.end_line).map(|(&line, text)| {
            let end = if line == site.end_line { text.len().min(site.end_column as usize) } else { text.len() };
            text.get(if line == site.line { site.column as usize } else { 0 }..end).unwrap_or_default()
        });
        Vec::from_iter(parts).join("\n")
    }
}

pub struct Recording {
    stored: Stored,
    sites: Vec<Site>,
    /// Places in the file's storages, by number.
    storages: HashMap<u64, usize>,
    stores: Stores,
    /// The place in `stores` of each of the file's.
    store_places: Vec<usize>,
    /// For each look, the GPU bytes that the probe could not attribute.
    strays: Vec<u64>,
    sources: Sources,
    trace: Trace,
}

/// Storages are ordered by when they were made, as the engine's are.
fn serial(clock: Clock, number: u64) -> u64 {
    // JavaScript reads these too, and has 53 bits.
    ((clock.min(1 << 32) + 1) << 20) | (number & 0xF_FFFF)
}

fn clock_of(serial: u64) -> Clock {
    (serial >> 20) - 1
}

impl Recording {
    /// What a recording starts with.
    pub const START: &[u8] = b"{\"memgrad_recording\":";
    pub const MAX_BYTES: usize = 64 << 20;

    /// Takes the JSON, already gunzipped.
    pub fn parse(bytes: &[u8]) -> Result<Recording, String> {
        let rest = bytes.strip_prefix(Self::START).ok_or("this is not a memgrad recording")?;
        if bytes.len() > Self::MAX_BYTES {
            return Err(format!("a recording may have at most {} MiB, unzipped", Self::MAX_BYTES >> 20));
        }
        match u64::deserialize(&mut serde_json::Deserializer::from_slice(rest)) {
            Ok(VERSION) => {}
            Ok(version) if version > VERSION => {
                return Err(format!("the recording is of version {version}, which takes a newer memgrad"));
            }
            _ => return Err("the recording is damaged: it has no version".to_owned()),
        }
        let stored: Stored = serde_json::from_slice(bytes).map_err(|error| match error.is_eof() {
            true => "the recording is cut short".to_owned(),
            false => format!("the recording is damaged near byte {}", error.column()),
        })?;
        stored.check().map_err(|part| format!("the recording is damaged: its {part} make no sense"))?;

        let files = Vec::from_iter(stored.files.iter().map(|path| File::at(path)));
        let site = |&(file, line, column, end_line, end_column): &(usize, _, _, _, _)| Site {
            file: files[file],
            line,
            column,
            end_line,
            end_column,
        };
        let mut sources = Sources { script: stored.script.clone(), lines: BTreeMap::new() };
        for (file, line, text) in &stored.sources {
            sources.lines.entry(files[*file]).or_default().insert(*line, text.clone());
        }
        let (stores, store_places, strays, trace) = Default::default();
        let sites = stored.sites.iter().map(site).collect();
        let storages = stored.storages.iter().enumerate().map(|(at, it)| (it.number, at)).collect();
        let mut recording = Recording { stored, sites, storages, stores, store_places, strays, sources, trace };
        (recording.stores, recording.store_places) = recording.ordered_stores();
        let heaps = recording.stored.looks.iter().map(|look| recording.heap(look));
        let (seen, strays): (Vec<_>, _) = heaps.map(|(heap, strays)| (heap.memory, strays.iter().sum::<u64>())).unzip();
        (recording.trace, recording.strays) = (recording.traced(&seen), strays);
        Ok(recording)
    }

    /// The events of a modelled run, from `Started` to `Done`.
    pub fn events(&self) -> Vec<Event> {
        let mut events = Vec::from_iter(self.trace.steps.iter().cloned().map(Event::Step));
        if let Some(refusal) = self.trace.refusal.clone() {
            events.insert(refusal.steps_before as usize, Event::OutOfMemory(refusal));
        }
        events.insert(0, Event::Started(Backend::Shapes));
        events.extend(self.trace.outcome.clone().map(Event::Finished));
        events.extend([Event::Diagnosis(self.diagnosis()), Event::Done]);
        events
    }

    /// One for each moment at which the probe looked at the heap, in order.
    pub fn inspections(&self) -> Vec<Inspection> {
        self.stored.looks.iter().map(|look| super::inspect::inspection(heap::with_strays(self.heap(look)))).collect()
    }

    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    /// The index of the step that was under way.
    fn step_at(&self, clock: Clock) -> u32 {
        self.stored.steps.partition_point(|step| step.ended < clock) as u32
    }

    fn storage(&self, number: u64) -> Option<&format::Storage> {
        Some(&self.stored.storages[*self.storages.get(&number)?])
    }

    /// The page draws one GPU even if none was used.
    fn gpu_count(&self) -> usize {
        self.stored.gpus.len().max(1)
    }
}
