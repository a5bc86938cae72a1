//! Holds each step back until its loss has come from the GPU, so that no step waits for a read-back of its own.

use std::cell::RefCell;
use std::collections::VecDeque;

use super::pass::Emit;
use crate::compute::Sample;
use crate::tensor::session::{self, Halt};
use crate::trace::{Event, Step};

pub struct Outbox {
    emit: Emit,
    waiting: RefCell<VecDeque<(Step, Option<Sample>)>>,
}

impl Outbox {
    pub fn new(emit: Emit) -> Outbox {
        Outbox { emit, waiting: RefCell::default() }
    }

    pub fn add_step(&self, step: Step, loss: Option<Sample>) {
        self.waiting.borrow_mut().push_back((step, loss));
        self.release(Sample::is_due);
    }

    /// For an event whose place among the steps matters.
    pub fn send(&self, event: Event) {
        self.flush();
        (self.emit)(event);
    }

    pub fn flush(&self) {
        self.release(|_| true);
    }

    fn release(&self, is_due: impl Fn(&Sample) -> bool) {
        let next = || self.waiting.borrow_mut().pop_front_if(|(_, loss)| loss.as_ref().is_none_or(&is_due));
        while let Some((step, loss)) = next() {
            let halt = |error: crate::compute::Error| session::current().halt(Halt::Backend(error.to_string()));
            let loss = loss.and_then(|loss| loss.value().map_err(halt).ok());
            let diverged = loss.is_some_and(|loss| !loss.is_finite());
            (self.emit)(Event::Step(Step { loss: loss.filter(|_| !diverged), diverged, ..step }));
        }
    }
}
