//! Proves edits to a recorded script. The caller reruns each, since nothing in the library starts a process.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::Recording;
use super::format::{self, Proof};
use crate::explain::facts::{Stop, Trace, peak};
use crate::explain::judge::{Case, Edit, Form};
use crate::explain::prove::{Ground, Promise, Proposal, diff, proposals, title};
use crate::explain::thresholds::REAL_TRIALS;
use crate::python::{Project, Script};
use crate::trace::{Change, FindingKind, Fix, Remedy, Settings};

/// One rerun of an edited script.
pub struct Rerun<'a> {
    pub title: &'a str,
    /// The texts that take the place of files, by path from the script's folder.
    pub texts: BTreeMap<String, String>,
    /// Where to stop it.
    pub steps: Option<usize>,
}

/// A rerun, and what the rules found in it.
type Trial = Rc<(Recording, Vec<Case>)>;

/// What follows a recording's last step may read what is kept, and would fail on a number or a CPU tensor.
fn changes_type(edit: &Edit) -> bool {
    matches!(edit, Edit::Keep(_, Form::Number | Form::OnHost))
}

impl Recording {
    /// The project's files that ran, by path from the script's folder. The script comes first.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        [&self.stored.script].into_iter().chain(self.stored.files.iter().skip(1)).map(String::as_str)
    }

    /// Gives the recording the files' texts, by path, so that its findings can quote any line.
    pub fn read_sources(&mut self, texts: &BTreeMap<String, String>) {
        for script in self.project(texts).files() {
            self.sources.lines.insert(script.file, (1..).zip(script.text().lines().map(str::to_owned)).collect());
        }
    }

    fn project(&self, texts: &BTreeMap<String, String>) -> Project {
        let mut files = texts.clone();
        let script = Script::new(&self.stored.script, &files.remove(&self.stored.script).unwrap_or_default());
        Project::new(script, &Settings { files, ..Settings::default() })
    }

    fn is_cut(&self) -> bool {
        self.stored.stop != format::Stop::Finished
    }

    /// The promise that a rerun keeps, if any. A real graph shows its ops and its wiring, and not what they sum to.
    fn promise_kept(&self, promise: Promise, after: &Recording) -> Option<Promise> {
        let (old, new) = (&self.stored.digests, &after.stored.digests);
        // The last backward of a run that failed may be the one that an edit mends.
        let old = &old[..old.len().saturating_sub(self.stored.fault.is_some().into())];
        let is_same = if self.trace.went_wrong() { new.starts_with(old) } else { old == new };
        let trains_as_much = new.len() >= old.len() && old.iter().zip(new).all(|(old, new)| new.1 >= old.1);
        match promise {
            Promise::Same => is_same.then_some(promise),
            Promise::Declared(_) if is_same && !self.trace.went_wrong() => Some(Promise::Same),
            Promise::Declared(_) | Promise::OtherData(_) => trains_as_much.then_some(promise),
            _ => None,
        }
    }

    /// Whether a rerun gets as far, without the finding, and with nothing new.
    fn cures(&self, case: &Case, cases: &[Case], (after, left): &(Recording, Vec<Case>)) -> bool {
        let (before, trace) = (&self.trace, &after.trace);
        let in_step = |trace: &Trace, step: u32| trace.steps.get(step as usize).map(|step| peak(&step.memory).total());
        let whole = (before.peak().total(), trace.peak().total());
        let helps = match case.suspicion {
            _ if before.went_wrong() => true,
            Some((least, step)) => {
                let steps = step.into_iter().flat_map(|step| [step, step + 1]);
                let mut peaks = steps.filter_map(|step| in_step(before, step).zip(in_step(trace, step))).chain([whole]);
                peaks.any(|(old, new)| old.saturating_sub(new) >= least)
            }
            None => whole.1 <= whole.0 + before.own_peak() / 10 + (2 << 20),
        };
        let is_obstacle = |other: &Case| {
            let known = cases.iter().find(|known| known.identity == other.identity && known.is_growth());
            let was_moved = known.is_some_and(|it| it.finding.kind == FindingKind::DeviceGrowth) && other.fits_host;
            let is_its_own = other.identity == case.identity || case.shared_with.contains(&other.identity);
            other.suspicion.is_none() && !was_moved && (is_its_own || known.is_none())
        };
        let gets_as_far = trace.stop == Stop::Finished || (self.is_cut() && after.stored.stop == format::Stop::Steps);
        let is_seen = after.stored.blind.is_empty() && after.rise().is_none_or(|_| !left.is_empty());
        helps && gets_as_far && is_seen && !trace.went_wrong() && !left.iter().any(is_obstacle)
    }

    fn fix(
        &self,
        case: &Case,
        proposal: &Proposal,
        promise: Promise,
        projects: [&Project; 2],
        after: &Recording,
    ) -> Fix {
        let (gradients, declares) = match promise {
            Promise::Declared(change) => (Change::Different, Some(change)),
            Promise::OtherData(change) => (Change::NotChecked, Some(change)),
            _ if self.trace.went_wrong() => (Change::NotChecked, None),
            _ => (Change::Same, None),
        };
        Fix {
            title: title(&proposal.actions),
            source: projects[1].script().original().to_owned(),
            files: projects[1].changed_files(projects[0]),
            declares: declares.map(str::to_owned),
            diff: diff(projects[0], projects[1]),
            before: self.trace.figures(case.finding.moment),
            after: after.trace.figures(case.finding.moment),
            output: Change::NotChecked,
            gradients,
            stopped_after: after.is_cut().then_some(after.trace.steps.len() as u32),
        }
    }

    /// Tries each finding's edits on `texts`, the files of [`Self::paths`]. `rerun` records an edited script, if it can.
    pub fn prove(&mut self, texts: &BTreeMap<String, String>, rerun: &mut dyn FnMut(Rerun) -> Option<Recording>) {
        let (project, cases, count) = (self.project(texts), self.judged().0.cases, self.trace.steps.len());
        let steps = self.is_cut().then_some(if self.trace.went_wrong() { 3 * count + 10 } else { count });
        // Cutting a graph can't be checked if the backward that would walk it comes after the recording's end.
        let awaits_backward = self.trace.stop == Stop::Limit
            && self.stored.digests.len() < 2
            && texts.values().any(|text| text.contains("backward("));
        let ground = Ground { project: &project, stores: &self.stores, backwards: &self.trace.ledger.backwards };
        let (mut tried, mut proofs) = (HashMap::<_, Option<Trial>>::new(), Vec::new());
        for case in cases.iter().filter(|_| !awaits_backward) {
            let edits = Vec::from_iter(case.edits.iter().filter(|it| !self.is_cut() || !changes_type(it)).cloned());
            let (mut fix, mut is_open) = (None, false);
            for (place, proposal) in proposals(&ground, &edits).into_iter().enumerate() {
                let Some(edited) = proposal.apply(&project) else { continue };
                let mut changed = edited.changed_files(&project);
                changed.insert(self.stored.script.clone(), edited.script().original().to_owned());
                if !tried.contains_key(&changed) && place < REAL_TRIALS.0 && tried.len() < REAL_TRIALS.1 {
                    let after = rerun(Rerun { title: &title(&proposal.actions), texts: changed.clone(), steps });
                    let judged = |after: Recording| {
                        let left = after.judged().0.cases;
                        Rc::new((after, left))
                    };
                    tried.insert(changed.clone(), after.map(judged));
                }
                let Some(Some(trial)) = tried.get(&changed) else {
                    is_open = true;
                    continue;
                };
                if self.cures(case, &cases, trial) {
                    let promise = self.promise_kept(proposal.promise, &trial.0);
                    fix = promise.map(|promise| self.fix(case, &proposal, promise, [&project, &edited], &trial.0));
                    // Several backward passes may sum to one, though their graphs differ.
                    is_open |= trial.0.stored.digests.len() > self.stored.digests.len();
                }
                if fix.is_some() {
                    break;
                }
            }
            proofs.extend((fix.is_some() || !is_open).then(|| Proof { identity: case.identity.clone(), fix }));
        }
        self.stored.proofs = proofs;
    }

    /// The probe's JSON, from which this was parsed, with any proofs, and with only the lines that the findings cite.
    pub fn rewritten(&self, json: &[u8]) -> Vec<u8> {
        const SOURCES: &[u8] = b",\"sources\":";
        let findings = self.diagnosis().findings;
        let mut lines = BTreeMap::new();
        for site in findings.iter().map(|it| it.site).chain(self.judged().1).filter(|_| !findings.is_empty()) {
            let file = self.stored.files.iter().position(|path| path == site.file.0).unwrap_or(0);
            let all = self.sources.lines.get(&site.file).into_iter().flat_map(|lines| lines.range(site.line..));
            lines.extend(all.take_while(|it| *it.0 <= site.end_line).take(5).map(|(line, text)| ((file, line), text)));
        }
        let lines = Vec::from_iter(lines.into_iter().map(|((file, line), text)| (file, line, text)));
        let is_shown = |fix: &Fix| findings.iter().any(|it| matches!(&it.remedy, Remedy::Proven(own) if own == fix));
        let proofs = Vec::from_iter(self.stored.proofs.iter().cloned().map(|Proof { identity, fix }| {
            let fix = fix.filter(is_shown).map(|fix| Fix { source: String::new(), files: BTreeMap::new(), ..fix });
            Proof { identity, fix }
        }));
        // The probe writes the sources last.
        let Some(end) = json.windows(SOURCES.len()).rposition(|it| it == SOURCES) else { return json.to_vec() };
        let tail = format!("{},\"proofs\":{}}}", serde_json::json!(lines), serde_json::json!(proofs));
        [&json[..end], SOURCES, tail.as_bytes()].concat()
    }
}
