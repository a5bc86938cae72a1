//! The whole diagnosis of a script: its passes, the verdict, and the search for fixes.

use std::collections::VecDeque;

use super::fit;
use super::fix::Search;
use super::fragment;
use super::outline::{self, Outline};
use super::pass::{Arithmetic, Emit, Run};
use super::record::{self, Record};
use super::verdict::{self, Cause, Verdict};
use super::{FULL_SIZE, VALUE_BUDGET};
use crate::compute::Gpu;
use crate::python::Script;
use crate::tensor::ledger::{Ledger, Readings};
use crate::tensor::session::Halt;
use crate::trace::{Band, Bands, Compute, Diagnosis, Event, Finding, FindingKind, Fix, Fragment, Remedy, Settings};

/// When nobody watches the passes, values serve only to compare a fix. Past this peak that takes too long to be worth it.
const COMPARED_PEAK: u64 = 1 << 30;

/// Past this much in use, every rerun with values takes minutes. If nobody watches, a finding does not wait for them.
const WAITED_FOR: u64 = 256 << 20;
const SETTLE_IT: &str =
    "`--compute cpu` or `gpu` settles it and proves a fix, but takes long for a model of this size.";

/// What earlier steps left behind does not count, since values that are never read again are freed.
fn in_use(record: &Record) -> u64 {
    let peaks = record.steps.iter().map(|step| record::peak(&step.memory)).chain([record.peak()]);
    let own =
        |peak: Bands| peak.total() - peak[Band::Workspace] - peak[Band::RetainedGraphs] - peak[Band::RetainedTensors];
    peaks.map(own).max().unwrap_or(0)
}

struct Visit<'a> {
    /// As it was given, with its own line endings.
    source: &'a str,
    script: Script,
    settings: &'a Settings,
    run: Run,
    values: Option<Arithmetic>,
    show: Option<&'a Emit>,
}

/// Says what is wrong with a script, and proves fixes. Values are computed on `gpu`, or else on the CPU.
///
/// `show` gets the events of the passes on shapes and with values, and each diagnosis up to the last, which is returned.
pub fn diagnose(name: &str, source: &str, settings: &Settings, gpu: Option<Gpu>, show: Option<&Emit>) -> Diagnosis {
    let script = Script::new(name, source);
    let run = Run::new(script.clone(), settings, VALUE_BUDGET, true);
    let values = (settings.compute != Compute::Shapes).then(|| gpu.map_or(Arithmetic::Cpu, Arithmetic::Gpu));
    let mut visit = Visit { source, script, settings, run, values, show };
    let diagnosis = visit.all().unwrap_or_else(|halt| {
        let note = visit.run.describe(&halt);
        Diagnosis { notes: vec![note], inconclusive: true, ..Diagnosis::default() }
    });
    visit.tell(|| Event::Diagnosis(diagnosis.clone()));
    diagnosis
}

impl Visit<'_> {
    fn tell(&self, event: impl FnOnce() -> Event) {
        self.show.inspect(|show| show(event()));
    }

    fn all(&mut self) -> Result<Diagnosis, Halt> {
        let shapes = Record::of(&mut self.run, &Arithmetic::None, u32::MAX, self.show)?;
        if shapes.facts.provisional.is_some() && self.values.is_some() {
            if self.show.is_none() && self.settings.compute == Compute::Auto && in_use(&shapes) > WAITED_FOR {
                let mut so_far = self.judge(&shapes, Arithmetic::None)?;
                if !so_far.findings.is_empty() {
                    so_far.notes.insert(1, SETTLE_IT.to_owned());
                    return Ok(so_far);
                }
            }
            // Values take long for a real model, so what shapes suggest is shown meanwhile.
            let is_long = self.show.is_some() && !shapes.shortenings.is_empty();
            let so_far = if is_long { self.judge(&shapes, Arithmetic::None)? } else { Diagnosis::default() };
            self.tell(|| Event::Diagnosis(Diagnosis { searching: true, ..so_far }));
            self.run.pace.tighten();
            if let Some((record, arithmetic)) = self.with_values(true) {
                return self.judge(&record, arithmetic);
            }
            self.run.pace = shapes.facts.pace.clone();
        }
        self.skip_values_if_large(&shapes);
        self.judge(&shapes, Arithmetic::None)
    }

    /// A full-size model would compute for minutes and fill the budget, only to be given up.
    fn skip_values_if_large(&mut self, shapes: &Record) {
        let in_use = in_use(shapes);
        if self.settings.compute == Compute::Auto && in_use > FULL_SIZE && self.values.take().is_some() {
            let reason = format!("Values were not computed: the model is too large, at {}.", verdict::size(in_use));
            self.tell(|| Event::ValuesSkipped(reason));
        }
    }

    /// The one pass with values, if they are wanted and fit. `audited` notes what a fix is compared by.
    fn with_values(&mut self, audited: bool) -> Option<(Record, Arithmetic)> {
        let mut arithmetic = self.values.take()?;
        if audited {
            self.run.audit = Ledger {
                checksums: Some(Vec::new()),
                readings: Readings::Recorded(VecDeque::new()),
                ..Ledger::default()
            };
        }
        let mut result = Record::of(&mut self.run, &arithmetic, u32::MAX, self.show);
        if let (Err(Halt::Backend(_)), Arithmetic::Gpu(_)) = (&result, &arithmetic) {
            arithmetic = Arithmetic::Cpu;
            result = Record::of(&mut self.run, &arithmetic, u32::MAX, self.show);
        }
        self.run.audit = Ledger::default();
        let record = result.inspect_err(|halt| self.tell(|| Event::ValuesSkipped(self.run.describe(halt))));
        Some((record.ok()?, arithmetic))
    }

    /// `record` is of the last pass that finished, and that had this arithmetic.
    fn judge(&mut self, record: &Record, arithmetic: Arithmetic) -> Result<Diagnosis, Halt> {
        let script = self.script.clone();
        let mut fragment = fragment::find(&script, self.settings, record);
        // The steps that ran before a missing name are judged as any others.
        if let Some(fragment) = fragment.take_if(|_| record.steps.is_empty()) {
            let notes = vec![format!("{} Nothing was judged.", fragment.summary())];
            return Ok(Diagnosis { notes, inconclusive: true, fragment: Some(fragment), ..Diagnosis::default() });
        }
        let body = if record.started() { outline::parse(&script) } else { Default::default() };
        let outline = Outline::new(&script, &body);
        let is_final = record.facts.provisional.is_none();
        let verdict = verdict::judge(&mut self.run, &arithmetic, (record, &outline, self.settings), is_final)?;
        let mut search = Search::new(&outline, self.settings, arithmetic.clone(), record, &verdict.cases);
        let mut report = Report {
            source: self.source,
            record,
            verdict: &verdict,
            fixes: vec![None; verdict.cases.len()],
            advice: None,
            fragment,
        };
        if !is_final {
            return Ok(report.diagnosis(false));
        }

        let indices = 0..verdict.cases.len();
        let is_open = indices.clone().any(|index| !verdict.cases[index].needs_proof || search.has_proposals(index));
        self.tell(|| Event::Diagnosis(report.diagnosis(is_open)));
        for index in indices.clone() {
            if search.advance(index) {
                report.update(&search);
                self.tell(|| Event::Diagnosis(report.diagnosis(true)));
            }
        }
        let too_high =
            |&index: &usize| verdict.cases[index].finding.kind == FindingKind::Peak && search.fix(index).is_none();
        if let Some(index) = indices.clone().find(too_high) {
            let (proposal, advice) = fit::smaller_batch(&outline, self.settings, record);
            report.advice = advice;
            if let Some(proposal) = proposal {
                search.suggest(index, proposal);
                search.advance(index);
            }
            report.update(&search);
        }
        if is_open {
            self.tell(|| Event::Diagnosis(report.diagnosis(false)));
        }

        let fixed: Vec<usize> = indices.filter(|&index| report.fixes[index].is_some()).collect();
        let is_cheap = record.shortenings.is_empty()
            && report.fixes.iter().flatten().all(|fix| fix.after.peak_bytes < COMPARED_PEAK);
        let with_values = match arithmetic {
            Arithmetic::None if self.show.is_some() || (!fixed.is_empty() && is_cheap) => {
                self.with_values(!fixed.is_empty())
            }
            Arithmetic::None => None,
            _ => Some((record.clone(), arithmetic)),
        };
        if let Some((baseline, arithmetic)) = with_values {
            // Real values can raise an error that shapes do not, such as an index out of range.
            if baseline.failure().map(|failure| failure.line) != record.failure().map(|failure| failure.line) {
                return self.judge(&baseline, arithmetic);
            }
            fixed.into_iter().for_each(|index| search.compare_values(index, &arithmetic, &baseline));
            report.update(&search);
        }
        Ok(report.diagnosis(false))
    }
}

/// A verdict, and the fixes that have been proven for its cases so far.
struct Report<'a> {
    source: &'a str,
    record: &'a Record,
    verdict: &'a Verdict,
    fixes: Vec<Option<Fix>>,
    /// For a peak that is too high.
    advice: Option<String>,
    fragment: Option<Fragment>,
}

impl Report<'_> {
    fn update(&mut self, search: &Search) {
        let restyled = |fix: Fix| Fix { source: styled_like(self.source, &fix.source), ..fix };
        self.fixes = (0..self.fixes.len()).map(|index| search.fix(index).map(restyled)).collect();
    }

    fn findings(&self, searching: bool) -> Vec<Finding> {
        let mut findings: Vec<Finding> = Vec::new();
        let cases = || self.verdict.cases.iter().zip(&self.fixes);
        for (case, fix) in cases() {
            let mut finding = case.finding.clone();
            let is_said = |known: &Finding| {
                known.kind == finding.kind && (known.line == finding.line || known.holder == finding.holder)
            };
            if case.needs_proof && (fix.is_none() || findings.iter().any(is_said)) {
                continue;
            }
            let needless = cases().find(|(case, fix)| case.finding.kind == FindingKind::Held && fix.is_some());
            if let (Cause::OutOfMemory { .. }, FindingKind::Peak, Some((held, _))) =
                (&case.cause, finding.kind, needless)
            {
                (finding.kind, finding.holder) = (FindingKind::Error, held.finding.holder.clone());
                finding.path.clone_from(&held.finding.path);
                finding.why = format!(
                    "It would fit, but for what is held needlessly on line {}. {}",
                    held.finding.line, held.finding.message
                );
            }
            finding.remedy = match (fix, &self.advice, finding.remedy) {
                (Some(fix), ..) => Remedy::Proven(fix.clone()),
                _ if searching => Remedy::Searching,
                (_, Some(found), Remedy::Unproven(general)) if finding.kind == FindingKind::Peak => {
                    Remedy::Unproven(format!("{found} {general}"))
                }
                (.., advice) => advice,
            };
            findings.push(finding);
        }
        findings
    }

    fn diagnosis(&self, searching: bool) -> Diagnosis {
        let (record, findings) = (self.record, self.findings(searching));
        let inconclusive = record.facts.provisional.is_some() || record.failure().is_some_and(verdict::is_beyond_us);
        let is_clear = findings.is_empty() && !searching && !inconclusive;
        let mut notes = verdict::notes(record);
        if !record.facts.used_cuda && !findings.is_empty() && !record.steps.is_empty() {
            notes.push("The script never uses CUDA, so only host memory was judged.".to_owned());
        }
        let all_clear = is_clear.then(|| verdict::all_clear(record, &self.verdict.harmless));
        Diagnosis { findings, all_clear, notes, searching, inconclusive, fragment: self.fragment.clone() }
    }
}

/// Gives an edited script the byte-order mark and the line endings of the original.
pub(super) fn styled_like(original: &str, edited: &str) -> String {
    let mark = if original.starts_with('\u{feff}') { "\u{feff}" } else { "" };
    mark.to_owned() + &if original.contains("\r\n") { edited.replace('\n', "\r\n") } else { edited.to_owned() }
}
