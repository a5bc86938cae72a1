//! Keeps the views supplied. Its questions go to a worker of their own, so that they wait for no pass with values.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde::Serialize;
use serde_json::{Value, json};
use wasm_bindgen::prelude::*;
use yew::Callback;

use super::glue::{Editor, Engine};
use super::model::answers::{Answers, Known};
use super::model::format::size;
use super::model::graph::playing::{Cue, origin};
use super::model::playback::Playback;
use super::model::selection::{Highlight, Selection, View, moment_of};
use super::model::texts::Texts;
use super::model::zoom::{Closeup, Gaze, Pointed};
use crate::link::Document;
use crate::trace::{Answer, Beat, Film, Finding, GpuAtFrame, Inspection, LineCost, Moment, Query, Site};

/// A line gets no figures in the editor if they are under this part of the largest line's.
const LEAST_SHARE: u64 = 200;

pub enum Look {
    At(Option<Moment>),
    /// A holder's label, and a line. Choosing them again lets them go.
    Choose(Option<String>, Option<Site>),
    In(View),
    /// The finding with this place in the diagnosis.
    Finding(usize),
    Restore(Selection),
    /// Shows a frame of a step in the Graph view, or else closes the player.
    Play(Option<Cue>),
    /// Goes a stop forwards or back in the step on show. Presses may come faster than the page draws.
    Advance {
        from: Showing,
        stops: Rc<[usize]>,
        forwards: bool,
    },
    Answered(String),
    Failed(String),
}

/// The step that is being played.
#[derive(Clone, PartialEq)]
pub struct Showing {
    pub cue: Cue,
    /// The last one that came, which stays up while the next is awaited.
    pub film: Option<(Rc<Film>, usize)>,
    /// `film` is that of `cue`.
    pub is_current: bool,
    /// Why the step can't be played.
    pub refusal: Option<String>,
    /// How many the run has.
    pub steps: u32,
}

impl Showing {
    /// The frame on show, for the chart: its figures, and its place on the timeline.
    pub fn on_chart(&self, device: usize) -> Option<(Pointed, Option<u64>)> {
        let (film, frame) = self.film.as_ref().filter(|_| self.is_current)?;
        let GpuAtFrame { bands, reserved, place } = *film.frames[*frame].gpus.get(device)?;
        Some((Pointed { title: "At this frame".into(), step: film.step, bands, reserved, site: None }, place))
    }
}

/// What the views draw.
#[derive(Clone, PartialEq)]
pub struct Sight {
    pub view: View,
    /// `None` while there is no finished run to look into.
    pub moment: Option<Moment>,
    /// The last one that came, which stays up while the next is awaited.
    pub inspection: Option<Rc<Inspection>>,
    /// `inspection` is of the run on show.
    pub is_current: bool,
    pub highlight: Rc<Highlight>,
    pub finding: Option<Finding>,
    /// The answer that `view` needs, or `None` until it comes.
    pub answer: Option<Known>,
    pub waiting: bool,
    pub ran_out: bool,
    pub last_step: Option<u32>,
    pub showing: Option<Showing>,
}

/// A `Marks` of `www/js/editor/marks.ts`.
#[derive(Default, Serialize)]
struct Marks {
    costs: Vec<Value>,
    current: Option<u32>,
    chosen: Vec<u32>,
}

/// Adds the line that is running and those that are chosen to each file's marks, and gives all as JSON.
fn marked(mut files: BTreeMap<&str, Marks>, current: Option<Site>, chosen: BTreeSet<Site>) -> String {
    let only = chosen.first().filter(|_| chosen.len() == 1);
    let aim = only.or(current.as_ref()).or(chosen.last()).map(|site| (site.file.0, site.line));
    chosen.iter().for_each(|site| files.entry(site.file.0).or_default().chosen.push(site.line));
    current.inspect(|site| files.entry(site.file.0).or_default().current = Some(site.line));
    json!({ "files": files, "aim": aim }).to_string()
}

pub struct Inspector {
    pub selection: Selection,
    /// The place in the diagnosis of the finding on show.
    pub finding: usize,
    pub closeup: Closeup,
    /// An exercise is open and unanswered, so the chart names no lines.
    pub conceals: bool,
    /// Whether the closeup's timelines are of a pass with values, or `None` if they are of an earlier run.
    closeup_has_values: Option<bool>,
    engine: Engine,
    /// What ran last.
    document: Option<Document>,
    answers: Answers,
    shown: Option<Rc<Inspection>>,
    /// `shown` is of `document`, and so its lines are.
    is_current: bool,
    cue: Option<Cue>,
    film: Option<(Rc<Film>, usize)>,
    /// The user has chosen something, and the editor has yet to scroll to it.
    follows: bool,
    marks: String,
}

impl Inspector {
    pub fn new(look: &Callback<Look>) -> Inspector {
        let forward = |wrap: fn(String) -> Look| {
            let look = look.clone();
            Closure::<dyn Fn(String)>::new(move |text| look.emit(wrap(text))).into_js_value()
        };
        let ignore = Closure::<dyn Fn()>::new(|| ()).into_js_value();
        Inspector {
            selection: Selection::default(),
            finding: 0,
            closeup: Closeup::default(),
            conceals: false,
            closeup_has_values: None,
            engine: Engine::new(forward(Look::Answered), ignore, forward(Look::Failed)),
            document: None,
            answers: Answers::default(),
            shown: None,
            is_current: false,
            cue: None,
            film: None,
            follows: false,
            marks: String::new(),
        }
    }

    /// Another script has been opened.
    pub fn clear(&mut self) {
        self.stop();
        (self.selection, self.shown, self.document) = (Selection::default(), None, None);
        (self.cue, self.film) = (None, None);
    }

    /// A run of `document` starts.
    pub fn start(&mut self, document: &Document) {
        self.engine.stop();
        if self.document.as_ref().is_some_and(|last| Texts::of(last) != Texts::of(document)) {
            self.selection.set_site(None);
            if let Some(Moment::Statement { step, .. }) = self.selection.moment {
                self.selection.moment = Some(Moment::Step(step));
            }
        }
        (self.document, self.answers) = (Some(document.clone()), Answers::default());
        self.cue = self.cue.map(|cue| Cue { frame: 0, ..cue });
        (self.finding, self.is_current, self.marks) = (0, false, String::new());
        self.closeup_has_values = None;
    }

    pub fn stop(&mut self) {
        self.engine.stop();
        self.answers.close(Answer::Unknown("Stopped. Press Run to look again.".into()));
    }

    /// Whether the text and the settings are still those that ran.
    pub fn is_of(&self, document: &Document) -> bool {
        self.document.as_ref() == Some(document)
    }

    /// The chart's column that is chosen.
    pub fn step(&self, playback: &Playback) -> Option<u32> {
        self.selection.step(playback.scene()?.memory)
    }

    pub fn choose_step(&mut self, step: Option<u32>, playback: &Playback) {
        let point = step.and_then(|step| playback.scene()?.memory.at(step));
        self.update(Look::At(point.map(moment_of)));
    }

    pub fn gaze(&mut self, gaze: Gaze) {
        self.follows |= matches!(gaze, Gaze::Point(Some(_)));
        self.closeup.update(gaze);
    }

    pub fn update(&mut self, look: Look) {
        let selection = &mut self.selection;
        self.follows |=
            matches!(look, Look::At(_) | Look::Choose(..) | Look::Restore(_) | Look::Play(_) | Look::Advance { .. });
        if matches!(look, Look::At(_) | Look::In(_) | Look::Finding(_) | Look::Restore(_) | Look::Play(None)) {
            (self.cue, self.film) = (None, None);
        }
        match look {
            Look::At(moment) => selection.moment = moment,
            Look::Choose(holder, site) => {
                let is_new = (&holder, site.map(Site::line_only)) != (&selection.holder, selection.site());
                selection.holder = holder.filter(|_| is_new);
                selection.set_site(site.filter(|_| is_new));
            }
            Look::In(view) => selection.view = Some(view),
            Look::Finding(place) => {
                let Selection { view, device, .. } = *selection;
                (self.finding, *selection) = (place, Selection { view, device, ..Selection::default() });
            }
            Look::Restore(whole) => *selection = whole,
            Look::Play(cue) => (self.cue, selection.view) = (cue, Some(View::Graph)),
            Look::Advance { from, stops, forwards } => {
                let cue = self.cue.as_mut().filter(|cue| from.is_current && cue.step == from.cue.step);
                cue.into_iter().for_each(|cue| *cue = cue.advanced(&stops, forwards, from.steps));
            }
            Look::Answered(json) => {
                let mismatch = |_| vec![Answer::Unknown("The page and its engine are of different versions.".into())];
                for answer in serde_json::from_str::<Vec<Answer>>(&json).unwrap_or_else(mismatch) {
                    if let Answer::Timeline(timeline) = answer {
                        self.answers.open = None;
                        self.closeup.add(*timeline);
                    } else if let Some(Known::Inspection(inspection)) = self.answers.close(answer) {
                        (self.shown, self.is_current) = (Some(inspection.clone()), true);
                    }
                }
            }
            Look::Failed(reason) => _ = self.answers.close(Answer::Unknown(reason)),
        }
    }

    pub fn finding<'a>(&self, playback: &'a Playback) -> Option<&'a Finding> {
        let findings = &playback.diagnosis()?.findings;
        findings.get(self.finding).or(findings.first())
    }

    /// The question that the player needs answered. A step that the chart lacks stands for the nearest before it.
    fn film_query(&self, playback: &Playback) -> Option<Query> {
        let (recording, values) = playback.inspectable()?;
        let point = recording.at(self.cue?.step)?;
        Some(Query::Film { step: point.step, until: moment_of(point), values })
    }

    /// The inspection that is wanted, and the next part of the fit if that is too. Its first part waits for nothing,
    /// not even for the run.
    fn wanted(&self, playback: &Playback) -> Vec<Query> {
        let fit = self.answers.fit().1.filter(|_| self.selection.view == Some(View::Fit));
        let Some((recording, values)) = playback.inspectable() else {
            return Vec::from_iter(fit.filter(|&fit| fit == Query::Fit(0) && playback.is_running()));
        };
        let inspect = Query::Inspect { moment: self.selection.moment_in(recording, self.finding(playback)), values };
        match fit {
            Some(Query::Fit(0)) => vec![Query::Fit(0), inspect],
            fit => self.film_query(playback).into_iter().chain([inspect]).chain(fit).collect(),
        }
    }

    /// The timeline that the chart lacks. An earlier run's timelines stay for as long as its chart does.
    fn wanted_timeline(&mut self, playback: &Playback) -> Option<Query> {
        let values = playback.inspectable().map(|(_, values)| values);
        let is_earlier = playback.scene().is_some_and(|scene| scene.stale || scene.waiting);
        if !is_earlier && (values.is_none() || values != self.closeup_has_values) {
            self.closeup_has_values = values;
            self.closeup.forget();
        }
        let query = self.closeup.wanted().zip(values).map(|(window, values)| Query::Timeline { window, values });
        self.closeup.lack = match query.and_then(|query| self.answers.get(query)) {
            _ if self.conceals => Some("Steps can be looked into once you have answered.".into()),
            Some(Known::Unknown(reason)) => Some(reason.clone()),
            _ if values.is_none() && !playback.is_running() => {
                Some("Steps can be looked into once the script has run to its end.".into())
            }
            _ => None,
        };
        query.filter(|_| self.closeup.lack.is_none())
    }

    /// Asks for what is missing, and marks the lines of `editor`, which must hold the text that ran.
    pub fn sync(&mut self, playback: &Playback, editor: Option<&Editor>) {
        if let (Some(query @ Query::Film { step, until, .. }), Some(cue)) = (self.film_query(playback), self.cue) {
            (self.cue, self.selection.moment) = (Some(Cue { step, ..cue }), Some(until));
            if let Some(Known::Film(film)) = self.answers.get(query) {
                self.film = Some((film.clone(), cue.frame.min(film.frames.len() - 1)));
            }
        }
        let mut wanted = self.wanted(playback);
        // The pass that writes the journal serves the inspection too. Only the planner needs neither.
        let place = if self.selection.view == Some(View::Fit) { wanted.len() } else { 0 };
        wanted.splice(place..place, self.wanted_timeline(playback));
        if let (Some(query), Some(Document { source, settings, .. })) = (self.answers.next(&wanted), &self.document) {
            self.engine.ask(source, &json!(settings).to_string(), &json!(query).to_string(), settings.time_limit());
        }
        let inspect = wanted.iter().find(|query| matches!(query, Query::Inspect { .. }));
        let answer = inspect.and_then(|&query| self.answers.get(query));
        match answer {
            Some(Known::Inspection(inspection)) => (self.shown, self.is_current) = (Some(inspection.clone()), true),
            Some(_) => (self.shown, self.is_current) = (None, true),
            None if wanted.is_empty() && !playback.is_running() => (self.shown, self.is_current) = (None, true),
            None => {}
        }
        let Some(editor) = editor.filter(|_| self.is_current || self.film.is_some()) else { return };
        let marks = self.marks(playback);
        if marks != self.marks || (self.follows && self.cue.is_some()) {
            editor.show_marks(&marks, self.follows);
            self.marks = marks;
        }
        self.follows &= answer.is_none();
    }

    /// Each file's marks, and the line to bring into view, as JSON.
    fn marks(&self, playback: &Playback) -> String {
        if let Some(Showing { film: Some((film, frame)), is_current: true, .. }) = self.showing(playback) {
            let frame = &film.frames[frame];
            let (current, made_on) = (frame.site.known().filter(|_| frame.what != Beat::Began), origin(&film, frame));
            return marked(BTreeMap::new(), current, made_on.into_iter().collect());
        }
        let Some(seen) = self.shown.as_ref().filter(|_| self.is_current) else {
            return json!({ "files": {} }).to_string();
        };
        let largest = seen.lines.iter().map(|cost| cost.allocated.max(cost.kept)).max().unwrap_or(0);
        let figure = |bytes: u64| (bytes > largest / LEAST_SHARE).then(|| size(bytes));
        let costs = seen.lines.iter().filter(|cost| figure(cost.allocated.max(cost.kept)).is_some());
        let mut files = BTreeMap::<&str, Marks>::new();
        for &LineCost { site: Site { file, line, .. }, allocated, kept, retained } in costs {
            let title = format!(
                "Line {line} has allocated {} in this step. Of all that it ever allocated, {} is alive, and {} of that \
                 is from earlier steps.",
                size(allocated),
                size(kept),
                size(retained)
            );
            let (allocated, piles) = (figure(allocated).filter(|_| allocated != kept), retained * 2 > kept);
            let cost =
                json!({ "line": line, "allocated": allocated, "kept": figure(kept), "piles": piles, "title": title });
            files.entry(file.0).or_default().costs.push(cost);
        }
        let current = match playback.inspectable().and_then(|(recording, _)| self.selection.chosen_in(recording)) {
            // The strip under the editor knows each statement's line, so the editor need not wait for the rerun.
            Some(Moment::Statement { step, index }) if step == seen.step => {
                seen.statements.get(index as usize).map(|statement| statement.site)
            }
            Some(Moment::Step(_)) => seen.statements.last().map(|statement| statement.site),
            Some(_) => seen.site.known(),
            None => None,
        };
        let pointed = self.closeup.pointed.as_ref().and_then(|pointed| pointed.site);
        marked(
            files,
            current,
            pointed.map_or_else(|| Highlight::new(&self.selection, seen).lines, |site| [site].into()),
        )
    }

    fn showing(&self, playback: &Playback) -> Option<Showing> {
        let (cue, answer) = (self.cue?, self.film_query(playback).and_then(|query| self.answers.get(query)));
        let is_current = matches!(answer, Some(Known::Film(_)));
        let refusal = if let Some(Known::Unknown(reason)) = answer { Some(reason.clone()) } else { None };
        let steps = playback.inspectable().map_or(0, |(recording, _)| recording.span());
        Some(Showing { cue, film: self.film.clone().filter(|_| refusal.is_none()), is_current, refusal, steps })
    }

    pub fn sight(&self, playback: &Playback) -> Sight {
        let (finding, wanted) = (self.finding(playback), self.wanted(playback));
        let recording = playback.inspectable().map(|(recording, _)| recording);
        let answer = match wanted.first() {
            _ if self.selection.view == Some(View::Fit) => self.answers.fit().0.cloned(),
            first => first.and_then(|&query| self.answers.get(query)).cloned(),
        };
        // The player waits for its film alone.
        let awaited = wanted.iter().take(if self.cue.is_some() { 1 } else { usize::MAX });
        let is_missing = awaited.copied().any(|query| self.answers.get(query).is_none());
        let steps = recording.iter().flat_map(|recording| recording.points()).map(moment_of);
        Sight {
            view: self.selection.view_for(finding),
            moment: recording.map(|recording| self.selection.moment_in(recording, finding)),
            inspection: self.shown.clone(),
            is_current: self.is_current,
            highlight: self.shown.as_ref().map(|it| Highlight::new(&self.selection, it)).unwrap_or_default().into(),
            finding: finding.cloned(),
            waiting: if wanted.is_empty() { playback.is_running() } else { is_missing },
            answer,
            showing: self.showing(playback),
            ran_out: recording.is_some_and(|recording| !recording.out_of_memory.is_empty()),
            last_step: steps.rev().find_map(|moment| if let Moment::Step(step) = moment { Some(step) } else { None }),
        }
    }

    /// Whether Stop has anything of this to end.
    pub fn is_busy(&self) -> bool {
        self.answers.open.is_some()
    }
}
