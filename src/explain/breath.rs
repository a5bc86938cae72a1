//! Lets the host do its own work between the iterations of a script's loops.

use std::cell::Cell;

thread_local! {
    static BREATH: Cell<fn()> = const { Cell::new(|| ()) };
}

pub fn between_iterations(breath: fn()) {
    BREATH.set(breath);
}

pub(super) fn breathe() {
    BREATH.get()();
}
