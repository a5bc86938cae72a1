//! A script, the change made to it and what each version did: the stuff of an answer to someone's question.

use std::fmt::Write;
use std::rc::Rc;

use similar::{Algorithm, DiffTag, capture_diff_slices, group_diff_ops};

use super::format::{count, size};
use super::recording::Recording;
use super::texts::{Revision, SCRIPT, Side, Texts, is_version};
use crate::lesson::hints::QUESTION;
use crate::link::Document;
use crate::trace::{Diagnosis, Figures, Fix, Remedy, Settings};

/// Comparing takes time that grows with the square of the lines that differ, so longer changes are not itemised.
pub const MAX_DIFF_LINES: usize = 2000;

/// A version of the script that ran to its end.
#[derive(Clone, Debug, PartialEq)]
pub struct Account {
    pub texts: Texts,
    /// Without the files, which are among the texts.
    pub settings: Settings,
    /// One for each GPU.
    pub figures: Vec<Figures>,
    pub diagnosis: Option<Rc<Diagnosis>>,
}

fn without_files(settings: &Settings) -> Settings {
    Settings { files: Default::default(), ..settings.clone() }
}

/// The script and the files that a fix edits, as they are after it.
pub fn texts_after(fix: &Fix) -> Texts {
    Texts(fix.files.clone()).with(&Texts::script(&fix.source))
}

impl Account {
    pub fn new(document: &Document, recording: &Recording, diagnosis: Option<Rc<Diagnosis>>) -> Option<Account> {
        let (last, end) = (recording.points().last()?, recording.end.as_ref()?);
        let figures = end.devices.iter().enumerate().map(|(device, whole_run)| Figures {
            peak_bytes: whole_run.peak.total(),
            device_bytes: last.allocated(device),
            host_bytes: last.memory.host_bytes,
            nodes: last.memory.nodes,
        });
        let (texts, settings) = (Texts::of(document), without_files(&document.settings));
        recording.provisional.is_none().then(|| Account { texts, settings, figures: figures.collect(), diagnosis })
    }

    /// The proven fix of its worst finding.
    fn fix(&self) -> Option<&Fix> {
        let finding = self.diagnosis.as_ref()?.findings.first()?;
        if let Remedy::Proven(fix) = &finding.remedy { Some(fix) } else { None }
    }

    /// Whether a peak is lower or, with all as high, the host holds less.
    fn improves_on(&self, earlier: &Account) -> bool {
        let rank = |it: &Account| {
            let host = it.figures.first().map(|figures| (figures.host_bytes, figures.nodes));
            (it.figures.iter().map(|figures| figures.peak_bytes).sum::<u64>(), host)
        };
        rank(self) < rank(earlier)
    }
}

/// The latest account, and the last one before it whose figures differed.
#[derive(Default)]
pub struct History([Option<Account>; 2]);

#[derive(Clone, Debug, PartialEq)]
pub struct Story {
    pub document: Document,
    /// The change worth showing, if there is one.
    pub revision: Option<Revision>,
    /// Of the script on show, and of the two versions, as far as they are known.
    now: Option<Account>,
    before: Option<Account>,
    after: Option<Vec<Figures>>,
}

impl History {
    pub fn record(&mut self, account: Account) {
        let [latest, earlier] = &mut self.0;
        let figures = account.figures.clone();
        if let Some(replaced) = latest.replace(account).filter(|replaced| replaced.figures != figures) {
            *earlier = Some(replaced);
        }
    }

    /// The change is the document's own, or else an edit that saved memory, or the proven fix, or the last edit that
    /// moved the figures.
    pub fn story(&self, document: Document) -> Story {
        let (texts, settings) = (Texts::of(&document), without_files(&document.settings));
        let accounts = || self.0.iter().flatten().filter(|account| account.settings == settings);
        let account = |texts: &Texts| accounts().find(|account| account.texts == *texts);
        let now = account(&texts);
        let fix =
            now.and_then(Account::fix).map(|fix| (texts.clone().with(&texts_after(fix)), [fix.before, fix.after]));
        let earlier = accounts().find(|it| it.texts != texts && is_version(it.texts.get(SCRIPT), &document.source));
        let helped = earlier.zip(now).is_some_and(|(earlier, now)| now.improves_on(earlier));
        let since = |before: &Texts| Revision { before: before.clone(), after: texts.clone() };
        let revision = match (Revision::of(&document), &fix) {
            (Some(own), _) if Side::of(&document) != Some(Side::Edited) => Some(own),
            (Some(own), _) => Some(since(&own.before)),
            (None, Some((after, _))) if !helped => Some(Revision { before: texts.clone(), after: after.clone() }),
            (None, _) => earlier.map(|earlier| since(&earlier.texts)),
        };
        let mut before = revision.as_ref().and_then(|revision| account(&revision.before)).cloned();
        let after = revision.as_ref().and_then(|Revision { after, .. }| {
            // A fix's own figures add up all the GPUs, and are those of its finding's step.
            let proven = fix.filter(|(fixed, _)| fixed == after && settings.busy_mib.len() <= 1);
            account(after).map(|it| it.figures.clone()).or_else(|| {
                let (_, [old, new]) = proven?;
                before.iter_mut().filter(|it| it.texts == texts).for_each(|it| it.figures = vec![old]);
                Some(vec![new])
            })
        });
        Story { now: now.cloned(), before, after, revision, document }
    }
}

/// A unified diff, with a line of context.
pub fn diff(revision: &Revision) -> String {
    revision.changed().map(|path| diff_file(path, revision.before.get(path), revision.after.get(path))).collect()
}

fn diff_file(path: &str, before: &str, after: &str) -> String {
    let file = if path == SCRIPT { String::new() } else { format!(" of {}", path.escape_debug()) };
    let (old, new): (Vec<&str>, Vec<&str>) = (before.lines().collect(), after.lines().collect());
    let head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    if old.len().max(new.len()) - head - tail > MAX_DIFF_LINES {
        return format!("@@ The change spans more than {} lines{file}. @@\n", count(MAX_DIFF_LINES as u64));
    }
    let mut text = String::new();
    for hunk in group_diff_ops(capture_diff_slices(Algorithm::Myers, &old, &new), 1) {
        _ = writeln!(text, "@@ line {}{file} @@", hunk[0].old_range().start + 1);
        for (tag, removed, added) in hunk.iter().map(|change| change.as_tag_tuple()) {
            let (sign, added) = if tag == DiffTag::Equal { (' ', 0..0) } else { ('-', added) };
            text.extend(old[removed].iter().map(|line| format!("{sign}{line}\n")));
            text.extend(new[added].iter().map(|line| format!("+{line}\n")));
        }
    }
    text
}

/// One of the engine's sentences, in which nothing is Markdown but its code in backticks. It quotes the script's text.
fn escape(text: &str) -> String {
    let parts: Vec<&str> = text.split('`').collect();
    let mut escaped = String::new();
    for (place, part) in parts.iter().enumerate() {
        let part = part.replace(['\n', '\r'], " ");
        // Two spans that touched would make a run of backticks, which closes neither.
        if place % 2 == 1 && place + 1 < parts.len() && !part.is_empty() && !escaped.ends_with('`') {
            _ = write!(escaped, "`{part}`");
            continue;
        }
        for character in part.chars() {
            escaped.extend("\\*_[]<>#|~&!$@".contains(character).then_some('\\'));
            escaped.push(character);
        }
    }
    escaped
}

fn verdict(diagnosis: &Diagnosis) -> String {
    let mut text = String::new();
    for finding in &diagnosis.findings {
        let place = finding.site.known().map_or("Cause".into(), |site| escape(&site.capitalized()));
        _ = write!(text, "**{place}:** {} {}\n\n", escape(&finding.message), escape(&finding.why));
    }
    text.extend(diagnosis.all_clear.iter().map(|verdict| format!("**Verdict:** {}\n\n", escape(verdict))));
    if diagnosis.inconclusive && diagnosis.findings.is_empty() {
        text += "**Verdict:** None, since the run was inconclusive.\n\n";
    }
    text.extend(diagnosis.notes.iter().map(|note| format!("**Note:** {}\n\n", escape(note))));
    text
}

impl Story {
    /// Whether the script on show has run to its end.
    pub fn is_told(&self) -> bool {
        self.now.is_some()
    }

    /// The version that has the fault, which an exercise is about, and its diagnosis if that is known.
    pub fn faulty(&self) -> (Document, Option<&Diagnosis>) {
        let (document, account) = match &self.revision {
            Some(revision) if !self.has_worsened() => (revision.before.within(&self.document), &self.before),
            _ => (self.document.clone(), &self.now),
        };
        (document, account.as_ref().and_then(|account| account.diagnosis.as_deref()))
    }

    /// The change put a fault in, as the author of an exercise might.
    fn has_worsened(&self) -> bool {
        self.before.as_ref().zip(self.now.as_ref()).is_some_and(|(before, now)| before.improves_on(now))
    }

    /// The diagnosis, the diff, the figures, the GPU and the link.
    pub fn markdown(&self, with_change: bool, url: &str) -> String {
        let verdict_of = |account: &Option<Account>| Some(verdict(account.as_ref()?.diagnosis.as_ref()?));
        let (mut text, rows) = match self.revision.as_ref().filter(|_| with_change) {
            Some(revision) => {
                let diff = diff(revision);
                let longest = diff.split(|character| character != '`').map(str::len).max().unwrap_or(0);
                let fence = "`".repeat(longest.max(2) + 1);
                let block = format!("{fence}diff\n{diff}{fence}\n\n");
                let text = match (verdict_of(&self.before), verdict_of(&self.now)) {
                    (Some(before), _) => before + &block,
                    (None, Some(after)) => format!("{block}After the change:\n\n{after}"),
                    (None, None) => block,
                };
                (text, vec![("before", self.before.as_ref().map(|it| &it.figures)), ("after", self.after.as_ref())])
            }
            None => {
                let rows = vec![("this script", self.now.as_ref().map(|it| &it.figures))];
                (verdict_of(&self.now).unwrap_or_default(), rows)
            }
        };
        text += "| | GPU peak | GPU at the last step | host tensors | graph nodes |\n|---|--:|--:|--:|--:|\n";
        for (name, devices) in rows.into_iter().filter_map(|(name, figures)| Some((name, figures?))) {
            for (device, it) in devices.iter().enumerate() {
                let name = if devices.len() > 1 { format!("{name}, cuda:{device}") } else { name.into() };
                let [peak, last, host] = [it.peak_bytes, it.device_bytes, it.host_bytes].map(size);
                let host = if device == 0 { format!("{host} | {}", count(it.nodes)) } else { "|".into() };
                _ = writeln!(text, "| {name} | {peak} | {last} | {host} |");
            }
        }
        format!("{text}\n{}", self.credit(url))
    }

    /// An exercise's question and link, with nothing of its answer.
    pub fn exercise_markdown(&self, url: &str) -> String {
        format!("**Exercise:** {QUESTION}\n\n{}", self.credit(url))
    }

    fn credit(&self, url: &str) -> String {
        let gpu = self.document.settings.gpu.profile();
        let url = url.replace('(', "%28").replace(')', "%29");
        let card = format!("{} ({})", gpu.name, size(gpu.total_memory));
        format!("Modelled by memgrad for PyTorch on this GPU: {card}. [Run it in your browser]({url}).\n")
    }
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Parser, Tag};

    use super::*;

    const LEAK: &str = "a\nb\nc\ntotal += loss\n";
    const FIXED: &str = "a\nb\nc\ntotal += loss.item()\n";

    fn story(runs: &[(&str, u64)]) -> Story {
        let mut history = History::default();
        for &(source, peak_bytes) in runs {
            let figures = vec![Figures { peak_bytes, ..Figures::default() }];
            history.record(Account {
                texts: Texts::script(source),
                settings: Settings::default(),
                figures,
                diagnosis: None,
            });
        }
        history.story(Document { source: runs.last().unwrap().0.into(), ..Document::default() })
    }

    #[test]
    fn the_edit_that_moved_the_figures_is_the_change() {
        let markdown = story(&[(LEAK, 900), (FIXED, 100), (FIXED, 100)]).markdown(true, "https://example.org/#v1.x");
        assert!(markdown.starts_with("```diff\n@@ line 3 @@\n c\n-total += loss\n+total += loss.item()\n```\n"));
        assert!(markdown.contains("| before | 900 B |") && markdown.contains("| after | 100 B |"));
        assert!(markdown.contains("Tesla T4") && markdown.contains("(https://example.org/#v1.x)"));
    }

    #[test]
    fn an_earlier_unrelated_script_is_never_shared() {
        assert_eq!(story(&[("secret\nmodel\n", 900), (FIXED, 100)]).revision, None);
    }

    #[test]
    fn a_scripts_text_stays_text() {
        let fenced = story(&[(LEAK, 900), ("a\nb\nc\n```\n<b>\n", 100)]).markdown(true, "x");
        assert!(fenced.starts_with("````diff\n"));
        for text in ["<img src=x> [a](b) *c*\n\n# d", "`a` `<b>", "`a``<b>` ``<i>`", "\\`<b>`"] {
            let plain =
                |event| matches!(event, Event::Text(_) | Event::Code(_) | Event::Start(Tag::Paragraph) | Event::End(_));
            assert!(Parser::new(&escape(text)).all(plain), "{}", escape(text));
        }
    }
}
