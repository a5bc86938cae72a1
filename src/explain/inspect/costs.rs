//! Device memory by address, by line and by module.

use std::collections::{BTreeMap, HashMap};

use rustpython_vm::AsObject;

use super::heap::{Heap, Thing, Vertex, Via};
use super::owners::Owners;
use super::paths;
use crate::memory::{BlockState, Pool};
use crate::tensor::Device;
use crate::tensor::session::Session;
use crate::trace::{Band, Bands, BlockView, LineCost, ModuleCost, SegmentView};

/// With more blocks than this on a GPU, like neighbours are joined.
const MAX_BLOCKS: usize = 4000;

pub fn segments(session: &Session, holders: &HashMap<u64, u32>) -> Vec<Vec<SegmentView>> {
    let storages = session.live_storages();
    let on_gpu = |gpu: u8| {
        let by_address: HashMap<u64, _> = storages
            .iter()
            .filter(|storage| storage.device == Device::Cuda(gpu))
            .filter_map(|storage| Some((storage.block?.address, storage)))
            .collect();
        let (card, mut segments) = (session.card(gpu), Vec::<SegmentView>::new());
        let (crowded, mut open) = (by_address.len() > MAX_BLOCKS, None);
        for block in card.allocator.blocks().filter(|block| block.state != BlockState::Unmapped) {
            // The mapped stretches of an expandable segment are shown as segments of their own.
            if open.replace((block.segment, block.address + block.size)) != Some((block.segment, block.address)) {
                segments.push(SegmentView {
                    address: block.address,
                    size: 0,
                    small_pool: block.segment.pool == Pool::Small,
                    blocks: Vec::new(),
                });
            }
            let storage = by_address.get(&block.address);
            let view = BlockView {
                size: block.size,
                band: (block.state != BlockState::Free)
                    .then(|| storage.map_or(Band::Workspace, |storage| storage.band())),
                count: 1,
                line: storage.map_or(0, |storage| storage.line),
                storage: storage.map(|storage| storage.serial()),
                holder: storage.and_then(|storage| holders.get(&storage.serial()).copied()),
            };
            let Some(segment) = segments.last_mut() else { continue };
            segment.size += block.size;
            match segment
                .blocks
                .last_mut()
                .filter(|last| crowded && (last.band, last.holder) == (view.band, view.holder))
            {
                Some(last) => (last.size, last.count) = (last.size + view.size, last.count + 1),
                None => segment.blocks.push(view),
            }
        }
        segments
    };
    (0..session.gpu_count() as u8).map(on_gpu).collect()
}

pub fn lines(session: &Session) -> Vec<LineCost> {
    let allocated = session.bytes_by_line();
    let mut lines: BTreeMap<u32, LineCost> = allocated
        .into_iter()
        .map(|(line, allocated)| (line, LineCost { line, allocated, ..LineCost::default() }))
        .collect();
    for storage in session.live_storages() {
        let Some(block) = storage.block else { continue };
        let cost = lines.entry(storage.line).or_insert(LineCost { line: storage.line, ..LineCost::default() });
        cost.kept += block.size;
        if matches!(storage.band(), Band::RetainedGraphs | Band::RetainedTensors) {
            cost.retained += block.size;
        }
    }
    lines.into_values().collect()
}

/// The storages within a few links of a vertex, not counting those behind another module or behind the graph.
fn storages_near(heap: &mut Heap, vertex: Vertex, depth: u32, found: &mut dyn FnMut(u64)) {
    for link in heap.links(vertex) {
        let to = heap.link(link).to;
        match &heap.things[to] {
            Thing::Storage(storage) => found(storage.serial()),
            Thing::Variable(_) if depth > 0 => storages_near(heap, to, depth - 1, found),
            _ => {}
        }
    }
}

/// Weights, their gradients and their optimizer state go to the module that has them; the rest to the one that made them.
pub fn modules(heap: &mut Heap, owners: &Owners, session: &Session, workspace: u64) -> Vec<ModuleCost> {
    let mut by_id: HashMap<usize, Vertex> = HashMap::new();
    let mut owned: HashMap<u64, Vertex> = HashMap::new();
    for &vertex in &owners.order {
        if let Thing::Object(object) = &heap.things[vertex]
            && heap.python.is_module(object)
        {
            by_id.insert(object.get_id(), vertex);
            storages_near(heap, vertex, 2, &mut |serial| _ = owned.entry(serial).or_insert(vertex));
        }
    }
    for link in owners.order.iter().flat_map(|&vertex| heap.links(vertex)).collect::<Vec<_>>() {
        if let (Via::Keyed(key), state) = (&heap.link(link).via, heap.link(link).to)
            && let Thing::Variable(parameter) = &heap.things[*key]
            && let Some(&module) = owned.get(&parameter.tensor().storage.serial())
        {
            storages_near(heap, state, 1, &mut |serial| _ = owned.insert(serial, module));
        }
    }
    let mut totals: BTreeMap<Option<Vertex>, Bands> = BTreeMap::new();
    totals.entry(None).or_default()[Band::Workspace] = workspace;
    for storage in session.live_storages() {
        let module = owned.get(&storage.serial()).or(by_id.get(&storage.module)).copied();
        totals.entry(module).or_default()[storage.band()] += storage.block.map_or(0, |block| block.size);
    }
    let describe = |(module, bands): (Option<Vertex>, Bands)| match module.map(|vertex| (vertex, &heap.things[vertex]))
    {
        Some((vertex, Thing::Object(object))) => ModuleCost {
            path: paths::write(&paths::hops_to(heap, owners, vertex)),
            class: object.class().name().to_string(),
            bands,
        },
        _ => ModuleCost { path: String::new(), class: String::new(), bands },
    };
    let mut modules: Vec<ModuleCost> =
        totals.into_iter().filter(|(_, bands)| bands.total() > 0).map(describe).collect();
    modules.sort_by_key(|module| std::cmp::Reverse(module.bands.total()));
    modules
}
