//! Refuses a recording whose parts do not fit together, so that nothing later needs to doubt an index.

use super::format::{Kept, Look, Memory, Stored, Thing, Via};

/// No GPU has so many bytes, and sums of a great many such figures still fit in 64 bits.
const MOST_BYTES: u64 = 1 << 44;
pub const MOST_CLOCK: u64 = 1 << 39;
const MOST_STEPS: usize = 100_000;
const MOST_LOOKS: usize = 4000;
const MOST_GPUS: usize = 64;
const MOST_FILES: usize = 10_000;
const MOST_DEPTH: usize = 64;

fn need(is_so: bool, what: &'static str) -> Result<(), &'static str> {
    if is_so { Ok(()) } else { Err(what) }
}

impl Stored {
    fn is_memory(&self, memory: &Memory) -> bool {
        memory.len() <= self.gpus.len() && memory.iter().flatten().all(|&bytes| bytes < MOST_BYTES)
    }

    fn are_sites(&self, sites: impl IntoIterator<Item = usize>) -> bool {
        sites.into_iter().all(|site| site < self.sites.len())
    }

    /// Says which part is wrong.
    pub fn check(&self) -> Result<(), &'static str> {
        let files = self.sites.iter().map(|site| site.0).chain(self.sources.iter().map(|line| line.0));
        need(files.max().is_some_and(|most| most < self.files.len()) && self.files.len() <= MOST_FILES, "files")?;
        need(self.gpus.len() <= MOST_GPUS && self.gpus.iter().all(|gpu| gpu.1 < MOST_BYTES), "GPUs")?;
        self.check_course()?;
        let limits = self.stores.iter().filter_map(|store| Some(store.limit?.1));
        let sizes = || self.stores.iter().flat_map(|store| &store.sizes);
        need(self.are_sites(self.stores.iter().map(|it| it.site).chain(limits)), "stores")?;
        need(sizes().all(|size| size.1 < MOST_BYTES), "stores")?;
        need(self.are_sites(self.values.iter().map(|it| it.site)), "values")?;
        need(self.storages.iter().all(|it| self.are_sites([it.site, it.call]) && it.born < MOST_CLOCK), "storages")?;
        need(self.are_sites(self.backwards.iter().map(|it| it.site)), "backward passes")?;
        need(self.are_sites(self.failure.iter().map(|it| it.site).chain([self.unrun])), "errors")?;
        for it in self.refusal.iter() {
            let is_known = usize::from(it.device) < it.memory.len() && self.is_memory(&it.memory);
            need(is_known && self.are_sites([it.site]) && it.tried < 1 << 56, "errors")?;
        }
        for it in self.fault.iter() {
            let sites = it.crossings.iter().map(|it| it.1).chain([it.site, it.made, it.spoiled]);
            let mut stores = it.crossings.iter().filter_map(|it| it.2);
            need(self.are_sites(sites) && stores.all(|store| store < self.stores.len()), "errors")?;
        }
        need(self.looks.len() <= MOST_LOOKS && self.looks.iter().all(|look| self.is_look(look)), "heaps")
    }

    fn check_course(&self) -> Result<(), &'static str> {
        let mut depths = Vec::new();
        for lap in &self.laps {
            let depth = lap.parent.map_or(Some(&0), |(parent, _)| depths.get(parent)).map(|depth| depth + 1);
            depths.push(depth.filter(|&depth| depth <= MOST_DEPTH && self.are_sites([lap.site])).ok_or("loops")?);
        }
        need(self.steps.len() <= MOST_STEPS && self.steps.is_sorted_by(|a, b| a.ended < b.ended), "steps")?;
        let mut reached = vec![0; self.laps.len()];
        for step in &self.steps {
            need(step.lap < self.laps.len() && self.is_memory(&step.memory) && step.ended < MOST_CLOCK, "steps")?;
            need(step.readings.iter().all(|it| self.are_sites([it.1]) && self.is_memory(&it.2)), "steps")?;
            let turns = std::iter::successors(Some((step.lap, step.iteration)), |turn| self.laps[turn.0].parent);
            for (lap, iteration) in turns {
                need(std::mem::replace(&mut reached[lap], iteration) <= iteration, "steps")?;
            }
        }
        Ok(())
    }

    fn is_look(&self, look: &Look) -> bool {
        let is_thing = |place: usize| place < look.things.len();
        let is_store = |store: usize| store < self.stores.len();
        let is_kept = |kept: &Option<Kept>| {
            kept.is_none_or(|it| is_store(it.store) && self.are_sites([it.caller]) && it.clock < MOST_CLOCK)
        };
        let is_via = |via: &Via| match via {
            Via::Keyed(key) => is_thing(*key),
            Via::Cache(site) => self.are_sites([*site]),
            Via::Shows(_, bytes, saved) => *bytes < MOST_BYTES && saved.as_ref().is_none_or(|name| name.len() < 100),
            _ => true,
        };
        let is_whole = |thing: &Thing| match thing {
            Thing::Node(node) => {
                self.are_sites([node.site])
                    && node.leaf.is_none_or(is_thing)
                    && node.kept_by.is_none_or(is_store)
                    && node.saved.iter().all(|saved| saved.0.len() < 100 && saved.3.is_none_or(is_thing))
            }
            Thing::Storage(_, bytes, ..) => *bytes < MOST_BYTES,
            _ => true,
        };
        let mut blocks = look.segments.iter().flat_map(|segment| &segment.blocks);
        self.is_memory(&look.memory)
            && self.are_sites([look.site])
            && look.clock < MOST_CLOCK
            && look.things.iter().all(is_whole)
            && look.links.iter().all(|it| is_thing(it.from) && is_thing(it.to) && is_via(&it.via) && is_kept(&it.kept))
            && look.scopes.iter().flatten().all(|it| is_thing(it.thing) && is_kept(&it.kept))
            && look.others.iter().all(|(_, thing, via, kept)| is_thing(*thing) && is_via(via) && is_kept(kept))
            && look.segments.iter().all(|it| it.device < self.gpus.len() && it.address < 1 << 62)
            && blocks.try_fold(0u64, |sum, block| sum.checked_add(block.0)).is_some_and(|sum| sum < MOST_BYTES)
    }
}
