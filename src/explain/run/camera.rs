//! Follows the autograd nodes of one step in a rerun. It keeps plain data only, so every lifetime is as without it.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use crate::autograd::{Deed, Node, Witness, call_witness, live_nodes};
use crate::explain::facts::{Block, NodeSketch, Reel, SavedSketch, Shot, allocated};
use crate::tensor::session::{self, Halt, Session};
use crate::trace::{Beat, GpuAtFrame};

/// With more than this, the rerun is given up.
pub const MAX_SHOTS: usize = 20_000;

pub struct Camera {
    step: u32,
    is_rolling: Cell<bool>,
    take: RefCell<Take>,
}

#[derive(Default)]
struct Take {
    reel: Reel,
    /// Of the live nodes.
    places: HashMap<*const Node, usize>,
    /// For each shot, where each GPU's journal had got to.
    bookmarks: Vec<Vec<usize>>,
    /// For the next shot.
    changes: Vec<(usize, Option<Vec<SavedSketch>>)>,
    /// How many allocations and updates there had been at the last shot.
    work: (u64, usize),
}

fn work(session: &Session) -> (u64, usize) {
    (session.landmarks().allocations, session.ledger.borrow().training.updates.len())
}

impl Take {
    /// Notes what a node holds now, and gives its place.
    fn note(&mut self, node: &Node) -> usize {
        let place = self.places.get(&std::ptr::from_ref(node)).copied().unwrap_or_else(|| self.add(node));
        let saved = Vec::from_iter(node.saved().iter().map(|saved| {
            let block = saved.tensor().and_then(|tensor| {
                let storage = &tensor.storage;
                Some(Block { serial: storage.serial(), size: storage.block.get()?.size, band: storage.band() })
            });
            SavedSketch { name: saved.name, shape: saved.shape.to_vec(), is_freed: saved.is_freed(), block }
        }));
        self.changes.push((place, Some(saved)));
        place
    }

    fn add(&mut self, node: &Node) -> usize {
        let parents = Vec::from_iter(node.edges.iter().flatten().map(|edge| {
            let known = self.places.get(&std::ptr::from_ref(&*edge.node)).copied();
            known.unwrap_or_else(|| self.note(&edge.node))
        }));
        let (nodes, leaf) = (&mut self.reel.nodes, node.leaf().map(|leaf| leaf.tensor().storage.serial()));
        let (&Node { sequence, site, step, .. }, call) = (node, node.call.clone());
        nodes.push(NodeSketch { name: node.name.to_string(), sequence, site, step, call, leaf, parents });
        self.places.insert(node, nodes.len() - 1);
        nodes.len() - 1
    }

    fn shoot(&mut self, what: Beat, session: &Session) {
        let (memory, changes) = (session.snapshot(false), std::mem::take(&mut self.changes));
        let gpus = memory.devices.iter().map(|it| GpuAtFrame { bands: it.bands, reserved: it.reserved, place: None });
        self.reel.shots.push(Shot {
            what,
            site: session.site(),
            bands: allocated(&memory),
            gpus: gpus.collect(),
            changes,
        });
        let mut bookmarks = Vec::new();
        session.tell_scribes(|scribe| bookmarks.push(scribe.bookmark()));
        self.bookmarks.push(bookmarks);
        self.work = work(session);
        if self.reel.shots.len() > MAX_SHOTS {
            session.halt(Halt::Requested);
        }
    }
}

impl Camera {
    pub fn new(step: u32) -> Camera {
        Camera { step, is_rolling: Cell::new(false), take: RefCell::default() }
    }

    pub(super) fn between_steps(self: &Rc<Self>, session: &Session) {
        call_witness(self.clone());
        if session.steps() == self.step && !self.is_rolling.replace(true) {
            let mut take = self.take.borrow_mut();
            live_nodes().iter().for_each(|node| _ = take.note(node));
            take.shoot(Beat::Began, session);
        }
    }

    pub(super) fn after_statement(&self, session: &Session) {
        let mut take = self.take.borrow_mut();
        if self.is_rolling.get() && session.module.get() == 0 && !session.in_backward.get() {
            let bands = take.reel.shots.last().map(|shot| shot.bands);
            if !take.changes.is_empty()
                || take.work != work(session)
                || bands != Some(allocated(&session.snapshot(false)))
            {
                take.shoot(Beat::Statement, session);
            }
        }
    }

    pub(super) fn stop(&self, session: &Session) {
        if self.is_rolling.replace(false) {
            self.take.borrow_mut().shoot(Beat::Ended, session);
        }
    }

    /// The script has ended or been halted, and the journals know where their events lie.
    pub(super) fn ended(&self, session: &Session) {
        let (journals, Take { reel, bookmarks, .. }) = (session.take_journals(), &mut *self.take.borrow_mut());
        for (shot, bookmarks) in reel.shots.iter_mut().zip(bookmarks) {
            for ((gpu, journal), bookmark) in shot.gpus.iter_mut().zip(&journals).zip(bookmarks) {
                gpu.place = journal.place_of(*bookmark);
            }
        }
    }

    pub fn reel(&self) -> Reel {
        self.take.take().reel
    }
}

impl Witness for Camera {
    fn sees(&self, deed: Deed, node: &Node) {
        if !self.is_rolling.get() {
            return;
        }
        let mut take = self.take.borrow_mut();
        if deed == Deed::Dropped {
            let place = take.places.remove(&std::ptr::from_ref(node));
            return take.changes.extend(place.map(|place| (place, None)));
        }
        // The nodes that we make to stand in for one of PyTorch's fused kernels are no part of its graph.
        let Some(session) = session::running().filter(|session| !session.unaccounted.get()) else { return };
        let place = take.note(node) as u32;
        let what = match deed {
            Deed::Ran => Beat::Ran(place),
            _ if session.in_backward.get() => Beat::Remade(place),
            _ => Beat::Made(place),
        };
        take.shoot(what, &session);
    }
}
