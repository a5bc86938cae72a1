//! A run for the page: shapes first, so that the chart draws at once, then the diagnosis, and then values.

use std::cell::RefCell;
use std::rc::Rc;

use super::diagnose;
use super::run::{Arithmetic, Run, emitter};
use crate::compute::Gpu;
use crate::python::Script;
use crate::trace::{Answer, Event, Settings};

/// The script's name in tracebacks.
pub(super) const NAME: &str = "script.py";

/// Runs a script, and gives `sink` every event up to `Done`. Values are computed on `gpu`, or else on the CPU.
pub fn play(source: &str, settings: &Settings, gpu: Option<Gpu>, sink: Box<dyn FnMut(Event)>) {
    let emit = emitter(sink);
    diagnose(NAME, source, settings, gpu, Some(&emit));
    emit(Event::Done);
}

/// The events with which [`play`] begins, up to the end of the chart.
pub(super) fn chart(source: &str, settings: &Settings) -> Answer {
    let events = Rc::new(RefCell::new(Vec::new()));
    let heard = events.clone();
    let sink = move |event| heard.borrow_mut().push(serde_json::to_string(&event).expect("an event is plain data"));
    let mut run = Run::new(Script::new(NAME, source), settings);
    match run.trace(&Arithmetic::None, Some(&emitter(Box::new(sink)))) {
        Ok(_) => Answer::Chart(events.take()),
        Err(halt) => Answer::Unknown(run.describe(&halt)),
    }
}
