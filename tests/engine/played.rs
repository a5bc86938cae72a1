//! Runs scripts as the page does, and keeps the events.

use std::cell::RefCell;
use std::rc::Rc;

use memgrad::compute::Gpu;
use memgrad::explain::{Planner, play};
use memgrad::trace::{Compute, Event, Fit, Outcome, Settings, Step, Stream, Toggle};

/// The events of one pass, from its `Started`.
pub struct Pass(pub Vec<Event>);

impl Pass {
    pub fn outcome(&self) -> &Outcome {
        let finished =
            self.0.iter().find_map(|event| if let Event::Finished(outcome) = event { Some(outcome) } else { None });
        finished.expect("the pass finished")
    }

    pub fn is_provisional(&self) -> bool {
        self.0.iter().any(|event| matches!(event, Event::Provisional { .. }))
    }

    pub fn output(&self, wanted: Stream) -> String {
        let texts = self.0.iter().filter_map(|event| match event {
            Event::Output(stream, text) if *stream == wanted => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    pub fn steps(&self) -> Vec<&Step> {
        self.0.iter().filter_map(|event| if let Event::Step(step) = event { Some(step) } else { None }).collect()
    }

    pub fn toggles(&self) -> &[Toggle] {
        let last = self.0.iter().rev().find_map(|event| if let Event::Toggles(all) = event { Some(all) } else { None });
        last.map_or(&[], Vec::as_slice)
    }
}

pub fn passes(source: &str, compute: Compute) -> Vec<Pass> {
    passes_on(source, &Settings { compute, ..Settings::default() }, None)
}

pub fn passes_on(source: &str, settings: &Settings, gpu: Option<Gpu>) -> Vec<Pass> {
    let events = Rc::new(RefCell::new(Vec::new()));
    let log = events.clone();
    play(source, settings, gpu, Box::new(move |event| log.borrow_mut().push(event)));
    let events = events.take();
    assert_eq!(events.last(), Some(&Event::Done));
    events.chunk_by(|_, next| !matches!(next, Event::Started(_))).map(|events| Pass(events.to_vec())).collect()
}

/// The pass on shapes that stands.
pub fn shapes(source: &str) -> Pass {
    passes(source, Compute::Shapes).pop().expect("there is a pass")
}

/// The planner's answer, as far as the largest batch.
pub fn largest_batch(source: &str, settings: &Settings) -> Fit {
    let mut planner = Planner::new("script.py", source, settings);
    let has_batch = |fit: &Fit| fit.message.contains("batch") || fit.pending.is_none();
    (0..).map(|parts| planner.after(parts).clone()).find(has_batch).expect("the planner ends")
}
