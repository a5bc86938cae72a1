//! Freed arrays of values, kept for the next step. Given back, they would be cut up for the small objects of a leaking
//! graph, and the heap would grow by an array at every step.

use std::cell::RefCell;
use std::collections::VecDeque;

use super::buffer::with_vec;
use super::{Elem, Values};

const SMALLEST_BYTES: usize = 4 << 10;
const MOST_BYTES: usize = 32 << 20;
const MOST_ARRAYS: usize = 64;

thread_local! {
    /// Oldest first.
    static SPARES: RefCell<VecDeque<Values>> = const { RefCell::new(VecDeque::new()) };
}

fn bytes(values: &Values) -> usize {
    with_vec!(values, vec => size_of_val(&vec[..]))
}

pub fn keep(values: Values) {
    if (SMALLEST_BYTES..=MOST_BYTES / 2).contains(&bytes(&values)) {
        // It fails only while the thread ends.
        _ = SPARES.try_with(|spares| {
            let spares = &mut *spares.borrow_mut();
            spares.push_back(values);
            while spares.len() > MOST_ARRAYS || spares.iter().map(bytes).sum::<usize>() > MOST_BYTES {
                spares.pop_front();
            }
        });
    }
}

/// A spare of this very kind, with whatever it held.
pub fn take(elem: Elem, len: u64) -> Option<Values> {
    let fits = |values: &Values| values.elem() == elem && with_vec!(values, vec => vec.len() as u64 == len);
    SPARES.with_borrow_mut(|spares| spares.remove(spares.iter().rposition(fits)?))
}
