//! Turns one of a recording's looks into the heap that `inspect` reads.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::format::{self, BlockState, Clock, Look};
use super::{Recording, clock_of, serial};
use crate::explain::facts::{Heap, Kept, Link, NodeFacts, Root, SavedFacts, StorageFacts, Stores, Thing, Vertex, Via};
use crate::trace::{Band, BlockView, DeviceMemory, File, HolderKind, Hop, Moment, Name, SegmentView, Site, Snapshot};

/// The holder of the blocks at which the probe found no tensor.
pub const UNATTRIBUTED: &str = "unattributed";

/// Names of saved tensors are few, and are kept for good as paths are.
fn lasting(name: &str) -> &'static str {
    File::at(name).0
}

/// Marks the nodes that lead to a parameter that an optimizer has.
fn mark_training(look: &Look, things: &mut [Thing]) {
    let mut children = vec![Vec::new(); things.len()];
    look.links.iter().filter(|it| matches!(it.via, format::Via::Graph)).for_each(|it| children[it.to].push(it.from));
    let is_trained = |leaf: Vertex| matches!(look.things[leaf], format::Thing::Tensor(.., true));
    let leads = |at: &Vertex| matches!(&things[*at], Thing::Node(node) if node.leaf.is_some_and(is_trained));
    let mut waiting = Vec::from_iter((0..things.len()).filter(leads));
    while let Some(at) = waiting.pop() {
        if let Thing::Node(node) = &mut things[at]
            && !std::mem::replace(&mut node.trains, true)
        {
            waiting.extend(&children[at]);
        }
    }
}

/// The probe knows the statement that saved a tensor, and not the op. The rules tell ops by their sites, so the tensors
/// that one run of a statement has saved get sites that end a column apart. So does a model's state, since one call of a
/// trainer makes that and all else.
fn tell_ops_apart(things: &mut [Thing]) {
    let storages =
        things.iter_mut().filter_map(|it| if let Thing::Storage(storage) = it { Some(storage) } else { None });
    let mut saved = Vec::new();
    for storage in storages {
        match storage.band {
            Band::Graph | Band::RetainedGraphs => saved.push(storage),
            Band::Parameters | Band::Gradients | Band::OptimizerState => {
                storage.call.end_column = storage.call.end_column.saturating_add(1);
            }
            _ => {}
        }
    }
    saved.sort_by_key(|it| (clock_of(it.serial), it.site, std::cmp::Reverse(it.bytes)));
    for run in saved.chunk_by_mut(|a, b| (clock_of(a.serial), a.site) == (clock_of(b.serial), b.site)) {
        (0..).zip(run).for_each(|(op, it)| it.site.end_column = it.site.end_column.saturating_add(op));
    }
}

impl Recording {
    pub(super) fn moment(&self, look: &Look) -> Moment {
        match look.moment {
            format::Moment::Step => Moment::Step(self.step_at(look.clock)),
            format::Moment::Peak => Moment::Peak,
            format::Moment::OutOfMemory => Moment::OutOfMemory,
            format::Moment::End => Moment::End,
        }
    }

    fn kept(&self, kept: Option<format::Kept>) -> Option<Kept> {
        let kept = kept?;
        let (storages, nodes) =
            if kept.is_hook { (u64::MAX, u64::MAX) } else { (serial(kept.clock + 1, 0), kept.sequence) };
        let step = if kept.is_dated { self.step_at(kept.clock) } else { u32::MAX };
        Some(Kept {
            store: self.store_places[kept.store],
            step,
            storages,
            nodes,
            caller: self.sites[kept.caller].known(),
        })
    }

    fn via(&self, via: &format::Via) -> Via {
        Via::Named(match via {
            format::Via::Graph => return Via::Graph,
            format::Via::Keyed(key) => return Via::Keyed(*key),
            format::Via::Shows(shape, bytes, saved) => {
                return Via::Shows { shape: shape.clone(), bytes: *bytes, saved: saved.as_deref().map(lasting) };
            }
            format::Via::Variable(name) => Hop::Variable(name.clone()),
            format::Via::Local(function, name) => Hop::Local { function: function.clone(), name: name.clone() },
            format::Via::Traceback => Hop::Traceback,
            format::Via::Grad => Hop::Grad,
            format::Via::Hook(table) => Hop::Hook(table.clone()),
            format::Via::Cache(site) => Hop::Cache(self.sites[*site]),
            format::Via::Attribute(name) => Hop::Attribute(name.clone()),
            format::Via::Item(key) => Hop::Item(key.clone()),
            format::Via::Object(class) => Hop::Object(class.clone()),
            format::Via::Deque(len, maxlen) => Hop::Deque { len: *len, maxlen: *maxlen },
            format::Via::Saved(name) => Hop::Saved(name.clone()),
        })
    }

    fn band(&self, roles: u8, born: Clock, now: Clock) -> Band {
        let step = self.stored.steps.get(self.step_at(born) as usize);
        let (is_earlier, has) = (step.is_some_and(|it| it.began < born && it.ended < now), |role| roles & role != 0);
        match is_earlier {
            _ if has(format::PARAMETER) => Band::Parameters,
            _ if has(format::GRADIENT) => Band::Gradients,
            _ if has(format::OPTIMIZER_STATE) => Band::OptimizerState,
            false if has(format::LEAF) => Band::Parameters,
            false if has(format::SAVED) => Band::Graph,
            false => Band::Other,
            true if has(format::SAVED) => Band::RetainedGraphs,
            true => Band::RetainedTensors,
        }
    }

    fn thing(&self, look: &Look, at: Vertex) -> Thing {
        match &look.things[at] {
            format::Thing::Object(label, has_attributes, class) => Thing::Object {
                label: label.clone(),
                has_attributes: *has_attributes,
                module: class.clone().map(|class| (at + 1, class)),
            },
            &format::Thing::Tensor(is_leaf, requires_grad, _) => Thing::Tensor { is_leaf, requires_grad },
            format::Thing::Node(node) => Thing::Node(NodeFacts {
                name: node.name.clone(),
                sequence: node.sequence,
                site: self.sites[node.site],
                step: self.step_at(node.clock),
                call: None,
                leaf: node.leaf,
                trains: false,
                kept_by: node.kept_by.map(|store| self.store_places[store]),
                saved: Vec::from_iter(node.saved.iter().map(|(name, shape, is_freed, storage)| SavedFacts {
                    name: lasting(name),
                    shape: shape.clone(),
                    is_freed: *is_freed,
                    storage: *storage,
                })),
            }),
            &format::Thing::Storage(number, bytes, address, roles) => {
                let known = self.storage(number);
                let born = known.map_or(look.clock, |it| it.born);
                let [site, call] =
                    known.map_or_else(Default::default, |it| [it.site, it.call].map(|it| self.sites[it]));
                Thing::Storage(StorageFacts {
                    serial: serial(born, number),
                    site,
                    call,
                    step: self.step_at(born),
                    module: 0,
                    len: bytes,
                    bytes,
                    block: address.map(|_| 0),
                    band: self.band(roles, born, look.clock),
                })
            }
        }
    }

    /// Gives each storage its block. Returns the segments, and the sizes of the blocks that are no storage's.
    fn allot(&self, look: &Look, things: &mut [Thing]) -> (Vec<Vec<SegmentView>>, Vec<u64>) {
        let address = |at: Vertex| if let format::Thing::Storage(_, 1.., it, _) = look.things[at] { it } else { None };
        let mut by_address: HashMap<u64, Vertex> =
            (0..things.len()).filter_map(|at| Some((address(at)?, at))).collect();
        let (mut all, mut strays) = (vec![Vec::new(); self.gpu_count()], Vec::new());
        for segment in &look.segments {
            let mut view =
                SegmentView { address: segment.address, size: 0, small_pool: segment.is_small, blocks: Vec::new() };
            for &(size, state) in &segment.blocks {
                let mut block =
                    BlockView { size, band: None, count: 1, site: Site::default(), storage: None, holder: None };
                match (state, by_address.remove(&(segment.address + view.size)).map(|at| &mut things[at])) {
                    (BlockState::Free, _) => {}
                    (_, Some(Thing::Storage(storage))) => {
                        storage.block = Some(size);
                        (block.band, block.site, block.storage) =
                            (Some(storage.band), storage.site, Some(storage.serial));
                    }
                    (BlockState::Workspace, _) => block.band = Some(Band::Workspace),
                    (BlockState::Used, _) => {
                        (block.band, block.storage) = (Some(Band::Other), Some(strays.len() as u64));
                        strays.push(size);
                    }
                }
                view.size += size;
                view.blocks.push(block);
            }
            all[segment.device].push(view);
        }
        (all, strays)
    }

    /// The heap, and the sizes of the blocks that it does not account for.
    pub(super) fn heap(&self, look: &Look) -> (Heap, Vec<u64>) {
        let mut things = Vec::from_iter((0..look.things.len()).map(|at| self.thing(look, at)));
        mark_training(look, &mut things);
        tell_ops_apart(&mut things);
        let (segments, strays) = self.allot(look, &mut things);
        let mut links = vec![Vec::new(); things.len()];
        for it in &look.links {
            let (via, kept) = (self.via(&it.via), self.kept(it.kept));
            links[it.from].push(Link { to: it.to, via, collectable: it.collectable, kept });
        }
        let variable = |it: &format::Variable| {
            let root = Root { vertex: it.thing, hop: Hop::Variable(it.name.clone()), kept: self.kept(it.kept) };
            (Name { name: it.name.clone(), function: it.function.clone() }, root)
        };
        let others = look.others.iter().filter_map(|(kind, vertex, via, kept)| {
            let Via::Named(hop) = self.via(via) else { return None };
            let kind = if matches!(kind, format::Other::Running) { HolderKind::Running } else { HolderKind::Library };
            Some((kind, Root { vertex: *vertex, hop, kept: self.kept(*kept) }))
        });
        let step = self.step_at(look.clock);
        let heap = Heap {
            moment: self.moment(look),
            site: self.sites[look.site],
            step,
            storages_made: serial(look.clock, 0),
            memory: measured(look, &things, &segments, step),
            scopes: look.scopes.iter().map(|scope| scope.iter().map(variable).collect()).collect(),
            others: others.collect(),
            things,
            links,
            segments,
            allocated: BTreeMap::new(),
            collects: look.collects,
            is_loading: look.is_loading,
            stores: Stores { all: self.stores.all.clone(), ..Stores::default() },
        };
        (heap, strays)
    }
}

fn measured(look: &Look, things: &[Thing], segments: &[Vec<SegmentView>], step: u32) -> Snapshot {
    let mut memory = Snapshot::default();
    for (gpu, segments) in segments.iter().enumerate() {
        let [_, peak, reserved, limit] = look.memory.get(gpu).copied().unwrap_or_default();
        let mut device = DeviceMemory { reserved, limit, ..DeviceMemory::default() };
        for block in segments.iter().flat_map(|segment| &segment.blocks) {
            block.band.into_iter().for_each(|band| device.bands[band] += block.size);
        }
        device.peak = device.bands;
        device.peak[Band::Other] += peak.saturating_sub(device.bands.total());
        memory.devices.push(device);
    }
    let mut steps = HashSet::new();
    for thing in things {
        match thing {
            Thing::Storage(storage) if storage.block.is_none() => memory.host_bytes += storage.bytes,
            Thing::Node(node) => {
                memory.nodes += 1;
                steps.extend(Some(node.step).filter(|&made| made < step && node.leaf.is_none()));
            }
            _ => {}
        }
    }
    Snapshot { retained_graphs: steps.len() as u32, ..memory }
}

/// Adds the blocks that the probe could not attribute, under a holder of their own. It is for the views, and no rule sees it.
pub fn with_strays((mut heap, strays): (Heap, Vec<u64>)) -> Heap {
    let holder = heap.things.len();
    heap.things.push(Thing::Object { label: UNATTRIBUTED.to_owned(), has_attributes: false, module: None });
    heap.links.push(Vec::new());
    for (serial, bytes) in (0..).zip(strays) {
        let (site, call, module) = Default::default();
        let (step, block, band) = (heap.step, Some(bytes), Band::Other);
        let via = Via::Shows { shape: vec![bytes], bytes, saved: None };
        heap.links[holder].push(Link { to: heap.things.len(), via, collectable: true, kept: None });
        heap.things.push(Thing::Storage(StorageFacts {
            serial,
            site,
            call,
            step,
            module,
            len: bytes,
            bytes,
            block,
            band,
        }));
        heap.links.push(Vec::new());
    }
    let root = Root { vertex: holder, hop: Hop::Variable(UNATTRIBUTED.to_owned()), kept: None };
    heap.scopes.push(vec![(Name { name: UNATTRIBUTED.to_owned(), function: None }, root)]);
    heap
}
