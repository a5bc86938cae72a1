//! Follows the iterations that are open, and decides what each one was when it ends.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use rustpython_vm::builtins::PyCode;

use super::work::Work;
use super::{Knowledge, LoopCode};
use crate::compute::Sample;
use crate::explain::facts::{Course, Lap, Turn};
use crate::python::collector::Effort;
use crate::python::frames;
use crate::tensor::session::{Halt, Session};
use crate::trace::{Step, StepKind};

/// Nothing marks the end of a loop. Between its iterations only the loops of its iterator run, and those are few.
const LOOPS_KEPT: usize = 32;

/// When something happened in a pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct Time {
    /// How many iterations had begun.
    pub clock: u64,
    /// How many steps and epochs had ended.
    pub spans: u64,
}

/// An iteration that was a step or an epoch, or was on its way to being one when an exception cut it short.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub site: u32,
    /// The clock just after it began.
    pub began: u64,
    pub cut_short: bool,
}

#[derive(Default)]
pub struct Ended {
    /// With its loss, which may still be on the GPU.
    pub step: Option<(Step, Option<Sample>)>,
    pub span: Option<Span>,
    pub ends_on_value: bool,
    /// It does not depend on any guess, so every pass runs the collector at the same points.
    pub effort: Effort,
}

/// One run of a loop, from its first iteration to its last.
#[derive(Default)]
struct Loop {
    site: u32,
    /// It runs as a part of a model or a library, so it has no steps.
    inert: bool,
    /// How many frames were running.
    depth: usize,
    /// Those that have begun, and those that were left out.
    iterations: u64,
    /// Its facts so far, and their place in the course once it has had a step.
    facts: Lap,
    lap: Option<usize>,
    /// The next storage and node, when its last iteration ended. Fetching a batch is a part of the next one.
    mark: u64,
    first_node: u64,
    /// Those of its last forward iteration.
    operands: Option<Vec<u64>>,
}

#[derive(Default)]
struct Iteration {
    /// Which of its parent's `loops` it belongs to.
    of: usize,
    began: u64,
    /// The exception that was being handled when it began.
    handling: Option<usize>,
    /// How many guesses the pass had made by then.
    guesses: u64,
    work: Work,
    has_steps: bool,
    /// The latest loops that were entered directly within it.
    loops: Vec<Loop>,
    /// The nodes of the forward steps nested in it, in order, with their loops' sites.
    forward_nodes: Vec<(Range<u64>, u32)>,
}

pub struct Tracker {
    session: Rc<Session>,
    pub code: HashMap<u32, LoopCode>,
    pub course: Course,
    knowledge: Knowledge,
    /// Whether to give the pass up when its steps prove wrong.
    restarts: bool,
    /// The script itself, then the open iterations from the outside in.
    open: Vec<Iteration>,
    time: Time,
    backward_passes: u64,
    nodes_seen: u64,
    effort: Effort,
}

/// Whether loops that run under this code are a part of a model, a data set or an optimizer.
fn hides_loops(code: &PyCode) -> bool {
    let name = code.obj_name.as_str();
    // Decorators such as `@torch.no_grad()` only pass the call on, as do launchers such as `mp.spawn` and `click`.
    let passes_on = matches!(name, "wrapper" | "inner") || name.starts_with("decorate_");
    let is_in = |folders: &[&str]| folders.iter().any(|folder| code.source_path().as_str().starts_with(folder));
    name == "forward"
        || (is_in(&["torch/", "torchvision/"]) && !is_in(&["torch/multiprocessing", "torch/distributed"]) && !passes_on)
}

/// Whether a loop that starts now has no steps.
pub fn is_hidden() -> bool {
    frames::any(hides_loops)
}

impl Tracker {
    pub fn new(session: Rc<Session>, knowledge: Knowledge, restarts: bool) -> Self {
        Self {
            session,
            code: HashMap::new(),
            course: Course::default(),
            knowledge,
            restarts,
            open: vec![Iteration::default()],
            time: Time::default(),
            backward_passes: 0,
            nodes_seen: 0,
            effort: Effort::default(),
        }
    }

    pub fn time(&self) -> Time {
        self.time
    }

    /// The loops that are in an iteration, from the outside in.
    pub fn open_sites(&self) -> Vec<u32> {
        (1..self.open.len()).filter_map(|level| Some(self.loop_at(level)?.site)).collect()
    }

    pub fn backward_passes(&self) -> u64 {
        self.backward_passes + u64::from(self.session.activity.borrow().backward_passes)
    }

    pub fn enter(&mut self, site: u32, items: Option<u64>) {
        let inert = is_hidden();
        if !inert {
            self.collect_work();
        }
        let (mark, first_node) = (self.session.mark(), self.session.nodes_made.get());
        let facts =
            Lap { site: self.code[&site].site, items, is_library: self.code[&site].is_library, ..Lap::default() };
        let entered = Loop { site, inert, facts, depth: frames::depth(), mark, first_node, ..Loop::default() };
        let loops = &mut self.innermost().loops;
        loops.retain(|earlier| earlier.site != site);
        loops.drain(..loops.len().saturating_sub(LOOPS_KEPT));
        loops.push(entered);
    }

    pub fn begin(&mut self, site: u32, handling: Option<usize>) {
        let loops = &mut self.innermost().loops;
        let of = loops.iter().rposition(|entered| entered.site == site).unwrap_or_else(|| {
            // A generator that was made elsewhere is feeding some other loop.
            loops.push(Loop { site, inert: true, depth: frames::depth(), ..Loop::default() });
            loops.len() - 1
        });
        self.time.clock += 1;
        let guesses = self.session.ledger.borrow().guesses_made;
        self.open.push(Iteration { of, began: self.time.clock, handling, guesses, ..Iteration::default() });
    }

    /// Closes the comprehensions that an exception has left. They have no `finally` to do it.
    pub fn caught(&mut self) {
        let depth = frames::depth();
        while self.loop_at(self.open.len() - 1).is_some_and(|at| at.depth >= depth && self.code[&at.site].is_expression)
        {
            self.close();
        }
    }

    pub fn end(&mut self, site: u32, handling: Option<usize>) -> Ended {
        let Some(level) = (1..self.open.len()).rfind(|&level| self.loop_at(level).is_some_and(|at| at.site == site))
        else {
            return Ended::default();
        };
        while self.open.len() > level + 1 {
            self.close();
        }
        if self.current_loop().inert {
            self.close();
            return Ended::default();
        }
        self.collect_work();
        let cut_short = handling != self.innermost().handling;
        let step = if cut_short { None } else { self.take_step(site) };
        let iteration = self.innermost();
        let counts = iteration.has_steps || (cut_short && iteration.work.kind().is_some());
        let (span, guesses) = (counts.then_some(Span { site, began: iteration.began, cut_short }), iteration.guesses);
        let ends_on_value = self.code[&site].may_leave && self.session.ledger.borrow().guesses_made > guesses;
        self.time.spans += u64::from(counts);
        let (mark, first_node) = (self.session.mark(), self.session.nodes_made.get());
        let current = self.current_loop();
        let (number, has_steps_before) = (current.iterations, current.lap.is_some());
        (current.iterations, current.mark, current.first_node) = (number + 1, mark, first_node);
        let lap = self.facts(self.open.len() - 2, site).expect("the loop is open");
        (lap.is_cut, lap.ends_on_value) = (cut_short, lap.ends_on_value || ends_on_value);
        lap.idle.extend((!counts && has_steps_before).then_some(number));
        match lap.ran.last_mut() {
            Some(ran) if ran.end == number => ran.end += 1,
            _ => lap.ran.push(number..number + 1),
        }
        self.close();
        Ended { step, span, ends_on_value, effort: std::mem::take(&mut self.effort) }
    }

    /// The facts of a loop that was entered at a level.
    fn facts(&mut self, level: usize, site: u32) -> Option<&mut Lap> {
        let entered = self.open[level].loops.iter_mut().rfind(|entered| entered.site == site)?;
        Some(if let Some(lap) = entered.lap { &mut self.course.laps[lap] } else { &mut entered.facts })
    }

    /// Between two iterations of a loop, leaves out so many or, with `None`, all the rest. It has this many `items`.
    pub fn skip(&mut self, site: u32, count: Option<u64>, items: Option<u64>) {
        if let Some(lap) = self.facts(self.open.len() - 1, site) {
            (lap.items, lap.is_cut) = (items, count.is_none());
        }
        let entered = self.innermost().loops.iter_mut().rfind(|entered| entered.site == site);
        entered.into_iter().for_each(|entered| entered.iterations += count.unwrap_or(0));
    }

    /// Adds a step to the course, with any lap around it that has had none.
    fn note_step(&mut self, kind: StepKind) {
        let mut turn = None;
        for level in 1..self.open.len() {
            let of = self.open[level].of;
            let (entered, laps) = (&mut self.open[level - 1].loops[of], &mut self.course.laps);
            let lap = *entered.lap.get_or_insert_with(|| {
                laps.push(Lap { parent: turn, ..std::mem::take(&mut entered.facts) });
                laps.len() - 1
            });
            laps[lap].last_step = self.session.steps();
            laps[lap].trains |= kind == StepKind::Training;
            turn = Some(Turn { lap, iteration: entered.iterations });
        }
        self.course.steps.extend(turn);
    }

    /// The script has ended. Gives what the next pass should start with.
    pub fn finish(&mut self) -> Knowledge {
        for lap in Vec::from_iter((1..self.open.len()).filter_map(|level| self.loop_at(level)?.lap)) {
            self.course.laps[lap].is_cut = true;
        }
        if self.session.halted().is_none() {
            self.knowledge.settle();
            self.stands();
        }
        self.knowledge.clone()
    }

    fn innermost(&mut self) -> &mut Iteration {
        self.open.last_mut().expect("the script itself stays open")
    }

    /// The loop of the open iteration at a level. The script itself, at 0, has none.
    fn loop_at(&self, level: usize) -> Option<&Loop> {
        Some(&self.open[level.checked_sub(1)?].loops[self.open[level].of])
    }

    fn current_loop(&mut self) -> &mut Loop {
        let [.., parent, iteration] = &mut self.open[..] else { unreachable!("an iteration is open") };
        &mut parent.loops[iteration.of]
    }

    /// Hands what is left of the innermost iteration to the one around it.
    fn close(&mut self) {
        let iteration = self.open.pop().expect("an iteration is open");
        if let [_, .., parent] = &mut self.open[..] {
            parent.work.add(iteration.work);
            parent.has_steps |= iteration.has_steps;
            parent.forward_nodes.extend(iteration.forward_nodes);
        }
    }

    /// Whether the steps so far still stand. If not, gives the pass up.
    fn stands(&mut self) -> bool {
        let wrong = self.knowledge.take_contradiction() && self.restarts;
        if wrong {
            self.session.halt(Halt::Requested);
        }
        !wrong
    }

    /// Credits the innermost iteration with what the script has done since the last call.
    fn collect_work(&mut self) {
        let activity = self.session.take_activity();
        self.backward_passes += u64::from(activity.backward_passes);
        for &(first, last) in &activity.nodes_run {
            self.check_backward_through(first..last + 1);
        }
        let nodes = self.session.nodes_made.get();
        let work = Work::new(activity, nodes > std::mem::replace(&mut self.nodes_seen, nodes));
        self.effort = self.effort.max(work.effort());
        self.innermost().work.add(work);
        self.stands();
    }

    fn check_backward_through(&mut self, run: Range<u64>) {
        for level in 1..self.open.len() {
            let running = (level + 1 < self.open.len()).then(|| self.loop_at(level + 1)).flatten().map(|at| at.site);
            let steps = &self.open[level].forward_nodes;
            let from = steps.partition_point(|(nodes, _)| nodes.end <= run.start);
            for (_, site) in steps[from..].iter().take_while(|(nodes, _)| nodes.start < run.end) {
                if Some(*site) != running {
                    self.knowledge.differentiated(*site);
                }
            }
        }
    }

    /// Samples the innermost iteration, if it was a step, and takes its work.
    fn take_step(&mut self, site: u32) -> Option<(Step, Option<Sample>)> {
        let kind = self.innermost().work.kind()?;
        let level = self.open.len() - 1;
        let nested_forward = kind == StepKind::Forward && level > 1;
        if nested_forward {
            let operands = self.innermost().work.operands.clone();
            if let Some(earlier) = self.current_loop().operands.replace(operands.clone()) {
                self.knowledge.compared(site, operands.iter().any(|operand| earlier.contains(operand)));
            }
        }
        let admitted = self.knowledge.admits(site, kind);
        if !self.stands() || !admitted || self.session.halted().is_some() {
            return None;
        }
        let &mut Loop { mark, first_node, iterations, .. } = self.current_loop();
        let nodes = first_node..self.session.nodes_made.get();
        let iteration = self.innermost();
        if nested_forward && !nodes.is_empty() && iteration.forward_nodes.is_empty() {
            iteration.forward_nodes.push((nodes, site));
        }
        iteration.has_steps = true;
        let loss = std::mem::take(&mut iteration.work).loss();
        self.note_step(kind);
        let step = Step {
            index: self.session.steps(),
            site: self.code[&site].site,
            iteration: iterations as u32,
            epoch: self.loop_at(level - 1).map(|outer| outer.iterations as u32),
            kind,
            loss: None,
            diverged: false,
            memory: self.session.end_step(mark),
        };
        Some((step, loss))
    }
}
