//! A snapshot's history, as the chart zooms into it.

use std::collections::HashMap;

use super::history::{Block, Event};
use super::stacks::{self, Stacks};
use super::timeline::Timeline;
use crate::memory::Journal;
use crate::trace::Phase;

impl Timeline {
    /// Its steps are the chart's columns. A free has no stack, so it has no line, and only its neighbours' phase.
    pub fn journal(&self, stacks: &Stacks) -> Journal {
        let (history, mut journal, mut causes) = (&self.history, Journal::default(), HashMap::new());
        let mut during = |journal: &mut Journal, stack: u32| {
            let stack = stacks.get(stack);
            let (site, detail) = &stacks.origins[stack.origin as usize];
            let cause = *causes.entry(stack.origin).or_insert_with(|| journal.cause(*site, detail));
            let phase = match stack.phase {
                _ if stack.in_backward => Phase::Backward,
                stacks::Phase::Forward => Phase::Forward,
                stacks::Phase::Optimizer => Phase::Update,
                stacks::Phase::Weights => Phase::Setup,
                _ => Phase::Other,
            };
            journal.during(phase, cause);
        };
        let inherit =
            |block: &Block| (block.born == 0).then(|| journal.inherit(block.size, self.band(block, 0, stacks)));
        let mut numbers = Vec::from_iter(history.blocks.iter().map(inherit));
        // The blocks whose band may change when the step ends.
        let mut young = Vec::from_iter((0..numbers.len()).filter(|&place| numbers[place].is_some()));
        let (mut layout, mut step, mut cuts) = (history.layout.clone(), 0, self.cuts().into_iter().peekable());
        let end_column = if self.chart.by_step { Journal::end_step } else { Journal::end_part };
        journal.wait();
        journal.reserve(layout.reserved);
        for (passed, event) in (0..).zip(&history.events) {
            let opens_column = cuts.next_if_eq(&passed).inspect(|_| end_column(&mut journal)).is_some();
            journal.during(Phase::Other, 0);
            if opens_column && !matches!(event, Event::Alloc(_) | Event::Free(_)) {
                journal.wait();
            }
            let ends_step = self.ends.get(step as usize) == Some(&passed);
            step += u32::from(ends_step);
            match *event {
                Event::Alloc(place) => {
                    let block = &history.blocks[place as usize];
                    during(&mut journal, block.stack);
                    numbers[place as usize] = Some(journal.make(block.size, self.band(block, step, stacks)));
                    journal.reserve(layout.reserved);
                }
                Event::Free(place) => numbers[place as usize].take().into_iter().for_each(|it| journal.free(it)),
                Event::Refused(refusal) if !self.is_try(&refusal, passed, stacks) => {
                    during(&mut journal, refusal.stack);
                    journal.refuse(refusal.size);
                }
                _ => {
                    event.change(&mut layout);
                    journal.reserve(layout.reserved);
                }
            }
            for place in young.drain(..if ends_step { young.len() } else { 0 }) {
                let band = self.band(&history.blocks[place], step, stacks);
                numbers[place].inspect(|&number| journal.move_to(number, band));
            }
            young.extend(if let Event::Alloc(place) = *event { Some(place as usize) } else { None });
        }
        journal.end_step();
        journal
    }
}
