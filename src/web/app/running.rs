//! Starts and stops runs, and takes their events.

use std::collections::BTreeMap;
use std::rc::Rc;

use gloo::timers::callback::Timeout;
use serde_json::json;

use super::{Action, App};
use crate::trace::{Event, Failure, Toggle};
use crate::web::exports::Chart;
use crate::web::model::playback::{FoundToggles, Phase};
use crate::web::model::plot::Plot;
use crate::web::model::story::{Account, History};
use crate::web::model::texts::SCRIPT;

impl App {
    pub(super) fn run(&mut self) {
        self.rerun = None;
        self.runs += 1;
        self.stop_engine();
        self.playback.start();
        self.intake.start_run();
        let document = self.workspace.document();
        let (seconds, act) = (document.settings.time_limit(), self.act.clone());
        self.deadline = Some(Timeout::new(seconds * 1000, move || act.emit(Action::TimeUp(seconds))));
        self.inspector.start(document);
        self.engine.run(&document.source, &json!(document.settings).to_string());
        self.refresh();
    }

    pub(super) fn stop(&mut self) {
        (self.rerun, self.marking) = (None, None);
        self.inspector.stop();
        if self.playback.is_running() {
            self.interrupt(Phase::Stopped);
        }
    }

    fn stop_engine(&self) {
        self.turn.update(|turn| turn + 1);
        self.engine.stop();
    }

    pub(super) fn interrupt(&mut self, phase: Phase) {
        self.stop_engine();
        self.playback.interrupt(phase);
        self.refresh();
    }

    /// Another script is no comparison.
    pub(super) fn forget_runs(&mut self) {
        self.stop_engine();
        self.playback.forget();
        self.inspector.clear();
        (self.accounts, self.hovered) = (History::default(), None);
        self.refresh();
    }

    pub(super) fn receive(&mut self, json: &str, site: Option<&str>) {
        let Ok(events) = serde_json::from_str::<Vec<Event>>(json) else {
            return self.interrupt(Phase::Crashed("The page and its engine are of different versions. Reload.".into()));
        };
        for event in &events {
            if let (Event::Read(read), None) = (event, &self.rerun) {
                self.adopt(&read.sources);
            }
        }
        // Offsets and lines count in the text that ran, so they are of no use once it has been edited.
        let editor = self.editor.as_ref().filter(|_| self.rerun.is_none() && !self.guide.conceals());

        let mut lists: Vec<FoundToggles> = Vec::new();
        for event in events {
            if self.rerun.is_none() {
                self.intake.observe(&event);
            }
            if let Some(found) = self.playback.apply(event) {
                // Each list costs the editor a redraw, and a whole one replaces all before it.
                lists.retain(|_| !found.complete);
                lists.push(found);
            }
        }
        for (found, editor) in lists.into_iter().filter_map(|found| Some((found, editor?))) {
            let mut by_file = BTreeMap::<&str, Vec<Toggle>>::new();
            found.toggles.into_iter().for_each(|toggle| by_file.entry(toggle.site.file.0).or_default().push(toggle));
            editor.show_toggles(&json!(by_file).to_string(), found.complete);
        }
        if let Some(site) = site.and_then(|json| serde_json::from_str(json).ok()) {
            self.playback.note_site(site);
        }
        match (editor, self.playback.failure()) {
            (Some(editor), Some(Failure { kind, message, site: Some(site), .. })) => {
                editor.show_error(site.file.0, Some(site.line), &format!("{kind}: {message}"));
            }
            (Some(editor), _) => editor.show_error(SCRIPT, None, ""),
            (None, _) => {}
        }
        if let Some((recording, _)) = self.playback.inspectable().filter(|_| self.rerun.is_none())
            && let Some(account) =
                Account::new(self.workspace.document(), recording, self.playback.diagnosis().cloned())
        {
            self.accounts.record(account);
        }
        self.refresh();
    }

    pub(super) fn refresh(&mut self) {
        self.replot();
        self.transcript = Rc::new(self.playback.transcript());
    }

    pub(super) fn replot(&mut self) {
        let scene = self.playback.scene();
        self.device = scene.map_or(0, |scene| self.inspector.selection.device_in(scene.memory));
        let closeup = &mut self.inspector.closeup;
        closeup.show_device(self.device as u8);
        self.plot = scene.map(|scene| Plot::new(scene, self.device).focused(scene, self.device, closeup.focus).into());
    }

    /// The chart, if it is this script's and may be seen.
    pub(super) fn chart(&self) -> Option<Chart<'_>> {
        let scene = self.playback.scene().filter(|it| !it.stale && !it.waiting && !self.guide.is_predicting())?;
        Some(Chart {
            scene,
            device: self.device,
            is_estimate: !self.playback.caveats().estimated.is_empty(),
            is_shortened: !self.playback.caveats().shortenings.is_empty(),
        })
    }
}
