//! A run for the page: shapes first, so that the chart draws at once, and then values.

use super::VALUE_BUDGET;
use super::pass::{Arithmetic, Run, emitter};
use crate::compute::Gpu;
use crate::python::Script;
use crate::tensor::session::Halt;
use crate::trace::{Compute, Event, Settings};

/// The script's name in tracebacks.
const NAME: &str = "script.py";

/// Runs a script, and gives `sink` every event up to `Done`. Values are computed on `gpu`, or else on the CPU.
pub fn play(source: &str, settings: &Settings, gpu: Option<Gpu>, sink: Box<dyn FnMut(Event)>) {
    let emit = emitter(sink);
    let mut run = Run::new(Script::new(NAME, source), settings, VALUE_BUDGET, true);
    let mut pass = |arithmetic| run.pass(&arithmetic, &emit).map(|finished| emit(Event::Finished(finished.outcome)));
    let mut result = pass(Arithmetic::None);
    if result.is_ok() && settings.compute != Compute::Shapes {
        result = match gpu.map(|gpu| pass(Arithmetic::Gpu(gpu))) {
            None | Some(Err(Halt::Backend(_))) => pass(Arithmetic::Cpu),
            Some(result) => result,
        };
    }
    if let Err(halt) = result {
        emit(Event::ValuesSkipped(run.describe(&halt)));
    }
    emit(Event::Done);
}
