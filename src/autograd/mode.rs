//! The switches that decide whether and how ops are recorded.

use std::cell::{Cell, RefCell};

use super::{Packer, autocast};

thread_local! {
    static GRAD: Cell<bool> = const { Cell::new(true) };
    static INFERENCE: Cell<bool> = const { Cell::new(false) };
    static PACKERS: RefCell<Vec<Packer>> = const { RefCell::new(Vec::new()) };
}

pub fn grad_enabled() -> bool {
    GRAD.get()
}

/// Gives the setting that it replaced.
pub fn set_grad_enabled(enabled: bool) -> bool {
    GRAD.replace(enabled)
}

pub fn with_grad<R>(enabled: bool, run: impl FnOnce() -> R) -> R {
    let before = set_grad_enabled(enabled);
    let result = run();
    set_grad_enabled(before);
    result
}

pub fn inference() -> bool {
    INFERENCE.get()
}

pub fn set_inference(enabled: bool) -> bool {
    INFERENCE.replace(enabled)
}

pub fn push_packer(packer: Packer) {
    PACKERS.with_borrow_mut(|packers| packers.push(packer));
}

pub fn pop_packer() -> Option<Packer> {
    PACKERS.with_borrow_mut(Vec::pop)
}

pub(super) fn packer() -> Option<Packer> {
    PACKERS.with_borrow(|packers| packers.last().cloned())
}

/// Undoes whatever a script left switched on, or tied in a knot.
pub fn reset() {
    drop(PACKERS.take());
    autocast::reset();
    super::node::dismantle();
    GRAD.set(true);
    INFERENCE.set(false);
}
