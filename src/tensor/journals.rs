//! Tells the GPUs' journals what their allocators can't know. Only a pass that the chart has asked for keeps them.

use std::rc::Rc;

use super::session::Session;
use super::{DType, Device, Storage};
use crate::memory::{Block, Journal, Scribe};
use crate::trace::{Phase, Site};

impl Session {
    /// Call it before the script starts.
    pub fn start_journals(self: &Rc<Self>) {
        self.has_journals.set(true);
        for index in 0..self.gpu_count() as u8 {
            let session = Rc::downgrade(self);
            let context = move || session.upgrade().map(|session| session.context()).unwrap_or_default();
            self.card(index).scribe = Some(Scribe::new(Box::new(context)).into());
        }
    }

    /// One for each GPU, or none if they were not started. Nothing more is written.
    pub fn take_journals(&self) -> Vec<Journal> {
        self.has_journals.set(false);
        (0..self.gpu_count() as u8).filter_map(|index| Some(self.card(index).scribe.take()?.finish())).collect()
    }

    fn context(&self) -> (Phase, Site) {
        let phase = match () {
            () if self.in_backward.get() => Phase::Backward,
            () if self.module.get() != 0 => Phase::Forward,
            () if self.in_update.get() => Phase::Update,
            () => Phase::Other,
        };
        (phase, self.site())
    }

    /// Calls `note` with each GPU's scribe, if there are any. It must drop no tensor.
    pub fn tell_scribes(&self, mut note: impl FnMut(&mut Scribe)) {
        for index in (0..self.gpu_count() as u8).take_while(|_| self.has_journals.get()) {
            self.card(index).scribe.as_deref_mut().into_iter().for_each(&mut note);
        }
    }

    /// An optimizer's step begins or ends. Gives whether one was under way.
    pub fn swap_in_update(&self, is_in: bool) -> bool {
        if !is_in {
            self.tell_scribes(Scribe::end_update);
        }
        self.in_update.replace(is_in)
    }
}

impl Storage {
    fn tell_scribe(&self, note: impl FnOnce(&mut Scribe, &Block)) {
        if self.session.has_journals.get()
            && let (Device::Cuda(index), Some(block)) = (self.device, self.block.get())
            && let Some(scribe) = &mut self.session.card(index).scribe
        {
            note(scribe, &block);
        }
    }

    /// Notes the tensor that it was made for.
    pub(super) fn note_shape(&self, shape: &[u64], dtype: DType) {
        self.tell_scribe(|scribe, block| {
            scribe.describe(block, Some(self.serial()), format!("{} {shape:?}", dtype.name()));
        });
    }

    pub(super) fn note_scratch(&self) {
        self.tell_scribe(|scribe, block| scribe.describe(block, None, "A kernel's scratch memory".into()));
    }

    pub fn note_saver(&self, node: &str, name: &str) {
        self.tell_scribe(|scribe, block| scribe.saved(block, &format!("{node}.{name}")));
    }
}
