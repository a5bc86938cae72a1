//! Folds the events of successive runs into what is on screen.
//!
//! The first pass of a run draws as it streams. A later pass leaves that chart up, fills in the console and the
//! loss, and takes the chart's place when it finishes. A run that fails leaves the last good chart.

use std::mem;
use std::rc::Rc;

use super::caveats::Caveats;
use super::console::{Console, Transcript};
use super::recording::Recording;
use crate::trace::{Backend, Diagnosis, Event, Failure, FindingKind, Outcome, Site, Toggle};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Running,
    Done,
    Stopped,
    /// It was given up after so many seconds.
    TimedOut(u32),
    /// The worker died, for this reason.
    Crashed(String),
}

/// What the editor should do with its inline controls.
#[derive(Debug, PartialEq, Eq)]
pub struct FoundToggles {
    pub toggles: Vec<Toggle>,
    /// The script ran to its end, so any control that is not in the list is gone.
    pub complete: bool,
}

#[derive(Default)]
pub struct Playback {
    run: Run,
    /// A new run has yet to send anything. `run` is the last one, which stays on screen so that nothing flickers.
    starting: bool,
    /// The last chart worth keeping, and the one before it that differed.
    good: Option<Recording>,
    ghost: Option<Recording>,
    /// Some run of this script has been found to leak.
    leaked: bool,
}

#[derive(Default)]
struct Run {
    phase: Phase,
    pass: Option<Pass>,
    finished: Option<FinishedPass>,
    /// `Playback::good` comes from this run.
    charted: bool,
    values_skipped: Option<String>,
    caveats: Caveats,
    diagnosis: Option<Rc<Diagnosis>>,
    /// The pass with values took another course than the one on shapes.
    needs_values: bool,
    /// The loop that it was last seen in, if it has gone on for a while.
    site: Option<Site>,
}

struct Pass {
    backend: Backend,
    recording: Recording,
    console: Console,
    toggles: Vec<Toggle>,
}

struct FinishedPass {
    backend: Backend,
    console: Console,
    outcome: Outcome,
    provisional: bool,
}

/// The recordings to draw.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub memory: &'a Recording,
    pub losses: &'a Recording,
    pub ghost: Option<&'a Recording>,
    /// More steps may come.
    pub growing: bool,
    /// How many steps the run before had, while this one is growing.
    pub expected_steps: u32,
    /// It shows an earlier run, because this one gave no chart.
    pub stale: bool,
    /// It shows an earlier run, because this one has given no chart yet.
    pub waiting: bool,
}

/// How a run stands, for the status line.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Progress {
    pub phase: Phase,
    pub backend: Option<Backend>,
    pub steps: u32,
    /// Known once a pass has finished.
    pub total_steps: Option<u32>,
    pub outcome: Option<Outcome>,
    pub values_skipped: Option<String>,
    /// The loop that a first pass is in, or was in when it was stopped.
    pub site: Option<Site>,
}

impl Playback {
    pub fn start(&mut self) {
        self.starting = true;
    }

    /// The next run is of another script, which has nothing to be compared with.
    pub fn forget(&mut self) {
        *self = Playback::default();
    }

    fn current_run(&mut self) -> &mut Run {
        if mem::take(&mut self.starting) {
            self.run = Run::default();
        }
        &mut self.run
    }

    pub fn is_running(&self) -> bool {
        self.starting || self.run.phase == Phase::Running
    }

    /// Ends the run early. What it drew so far is kept.
    pub fn interrupt(&mut self, phase: Phase) {
        self.current_run().phase = phase;
        if !self.run.charted
            && let Some(pass) = self.run.pass.as_mut().filter(|pass| pass.recording.span() > 0)
        {
            let recording = mem::take(&mut pass.recording);
            self.keep(recording);
        }
    }

    pub fn note_site(&mut self, site: Site) {
        self.current_run().site = site.known();
    }

    pub fn forget_ghost(&mut self) {
        self.ghost = None;
    }

    pub fn apply(&mut self, event: Event) -> Option<FoundToggles> {
        let run = self.current_run();
        match event {
            Event::Started(backend) => {
                let (recording, (console, toggles)) = (Recording::new(backend != Backend::Shapes), Default::default());
                run.pass = Some(Pass { backend, recording, console, toggles });
            }
            Event::Output(stream, text) => run.pass.as_mut()?.console.write(stream, &text),
            Event::Step(step) => run.pass.as_mut()?.recording.add_step(step),
            Event::OutOfMemory(error) => run.pass.as_mut()?.recording.add_out_of_memory(error),
            Event::Provisional(site) => _ = run.pass.as_mut()?.recording.provisional.get_or_insert(site),
            Event::Toggles(toggles) => {
                run.pass.as_mut()?.toggles.clone_from(&toggles);
                return Some(FoundToggles { toggles, complete: false });
            }
            Event::Finished(outcome) => return self.finish_pass(outcome),
            Event::ValuesSkipped(reason) => {
                run.values_skipped = Some(reason);
                if run.finished.is_some() {
                    run.pass = None;
                }
            }
            Event::Diagnosis(diagnosis) => {
                let grows = |kind| matches!(kind, FindingKind::DeviceGrowth | FindingKind::HostGrowth);
                let leaks = diagnosis.findings.iter().any(|finding| grows(finding.kind));
                run.diagnosis = Some(diagnosis.into());
                self.leaked |= leaks;
            }
            Event::Shortened(shortening) => run.caveats.shorten(shortening),
            Event::Read(_) => {}
            Event::Done => self.interrupt(Phase::Done),
        }
        None
    }

    fn finish_pass(&mut self, outcome: Outcome) -> Option<FoundToggles> {
        let Pass { backend, mut recording, console, toggles } = self.run.pass.take()?;
        let provisional = recording.provisional.is_some();
        let complete = outcome.failure.is_none();
        // Running out of memory is a result, and any other error a mishap: its chart shows only for want of another.
        let is_result = outcome.failure.as_ref().is_none_or(is_out_of_memory);
        if is_result || self.run.charted || (self.good.is_none() && recording.span() > 0) {
            recording.finish(outcome.memory.clone());
            self.keep(recording);
        }
        self.run.needs_values = backend != Backend::Shapes
            && self.run.finished.as_ref().is_some_and(|it| it.provisional || it.outcome.failure.is_none() != complete);
        self.run.caveats.stand_ins.clone_from(&outcome.stand_ins);
        self.run.caveats.estimated.clone_from(&outcome.estimated);
        self.run.finished = Some(FinishedPass { backend, console, outcome, provisional });
        Some(FoundToggles { toggles, complete: complete && !provisional })
    }

    fn keep(&mut self, recording: Recording) {
        // A rerun with the same figures, as after editing a comment, leaves the comparison as it was.
        let changed = !self.run.charted && self.good.as_ref().is_some_and(|good| !good.same_memory(&recording));
        let replaced = self.good.replace(recording);
        if changed {
            self.ghost = replaced;
        }
        self.run.charted = true;
    }

    pub fn scene(&self) -> Option<Scene<'_>> {
        let live = self.run.pass.as_ref().map(|pass| &pass.recording).filter(|recording| recording.span() > 0);
        let Some(live) = live.filter(|_| !self.run.charted) else {
            let (memory, ghost) = (self.good.as_ref()?, self.ghost.as_ref());
            let stale = !self.run.charted && (self.run.phase != Phase::Running || self.run.finished.is_some());
            let (losses, waiting) = (live.unwrap_or(memory), !stale && (self.starting || !self.run.charted));
            return Some(Scene { memory, losses, ghost, growing: false, expected_steps: 0, stale, waiting });
        };
        Some(Scene {
            memory: live,
            losses: live,
            ghost: self.good.as_ref().filter(|good| !good.agrees_with_end_of(live)).or(self.ghost.as_ref()),
            growing: true,
            expected_steps: self.good.as_ref().map_or(0, Recording::span),
            stale: false,
            waiting: self.starting,
        })
    }

    /// The error that ended the script. One that may come of an uncomputed value waits for the pass that computes it.
    pub fn failure(&self) -> Option<&Failure> {
        let finished =
            self.run.finished.as_ref().filter(|pass| !(pass.provisional && self.run.phase == Phase::Running))?;
        finished.outcome.failure.as_ref()
    }

    pub fn diagnosis(&self) -> Option<&Rc<Diagnosis>> {
        self.run.diagnosis.as_ref().filter(|_| !matches!(self.run.phase, Phase::Crashed(_)))
    }

    pub fn caveats(&self) -> &Caveats {
        &self.run.caveats
    }

    /// The steps of a run that shows an earlier leak to be gone, though something may still be held needlessly.
    pub fn mended(&self) -> Option<u32> {
        let (diagnosis, outcome) = (self.diagnosis()?, &self.run.finished.as_ref()?.outcome);
        let is_sure = !diagnosis.inconclusive && !outcome.stand_ins.iter().any(|it| it.changes_results);
        let only_holds = diagnosis.findings.iter().all(|finding| finding.kind == FindingKind::Held);
        // It takes three steps to show growth.
        Some(self.good.as_ref()?.span()).filter(|&steps| self.leaked && is_sure && only_holds && steps >= 3)
    }

    /// A new run has been asked for, and what is on screen is still the last one's.
    pub fn is_starting(&self) -> bool {
        self.starting
    }

    /// This run's chart once it is final, so that a rerun will end and repeat it, and whether that takes values.
    pub fn inspectable(&self) -> Option<(&Recording, bool)> {
        let Run { finished, phase, charted, needs_values, .. } = &self.run;
        let is_final = !(finished.as_ref()?.provisional && *phase == Phase::Running);
        Some((self.good.as_ref().filter(|_| is_final && *charted && !self.starting)?, *needs_values))
    }

    pub fn transcript(&self) -> Transcript {
        let finished = self.run.finished.as_ref().map(|pass| &pass.console);
        let said = self.run.caveats.printed();
        match &self.run.pass {
            Some(pass) => pass.console.transcript(finished, &said),
            None => finished.map(|console| console.transcript(None, &said)).unwrap_or_default(),
        }
    }

    pub fn progress(&self) -> Progress {
        if self.starting {
            return Progress::default();
        }
        let Run { phase, pass, finished, charted, values_skipped, .. } = &self.run;
        let backend = pass.as_ref().map(|pass| &pass.backend).or(finished.as_ref().map(|pass| &pass.backend));
        Progress {
            phase: phase.clone(),
            backend: backend.cloned(),
            steps: pass.as_ref().map_or(0, |pass| pass.recording.span()),
            total_steps: self.good.as_ref().filter(|good| *charted && good.provisional.is_none()).map(Recording::span),
            outcome: finished.as_ref().map(|pass| pass.outcome.clone()),
            values_skipped: values_skipped.clone(),
            site: self.run.site.filter(|_| finished.is_none()),
        }
    }
}

pub fn is_out_of_memory(failure: &Failure) -> bool {
    failure.kind.ends_with("OutOfMemoryError")
}
