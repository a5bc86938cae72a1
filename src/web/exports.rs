//! Files that the user saves.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;
use wasm_bindgen::prelude::*;
use yew::Callback;

use super::components::chart_files;
use super::glue::{self, Engine};
use super::model::playback::Scene;
use super::model::plot::Plot;
use crate::link::Document;
use crate::trace::{Answer, Query};

#[derive(Clone, Copy, PartialEq)]
pub enum File {
    Svg,
    Png,
    Csv,
    Script,
}

pub fn save(file: File, document: &Document, scene: Option<Scene>, device: usize) {
    let svg = |scene: Scene| {
        let caveat = if scene.memory.provisional.is_some() { ", provisional" } else { "" };
        let title = format!("GPU memory, modelled for {}{caveat}", document.settings.gpu.profile().label);
        chart_files::svg(&Plot::new(scene, device), &title)
    };
    match (file, scene) {
        (File::Script, _) => glue::save_file("script.py", document.source.as_bytes()),
        (File::Svg, Some(scene)) => glue::save_file("memory.svg", svg(scene).as_bytes()),
        (File::Png, Some(scene)) => glue::save_as_png("memory.png", &svg(scene)),
        (File::Csv, Some(scene)) => glue::save_file("memory.csv", chart_files::csv(scene).as_bytes()),
        (_, None) => {}
    }
}

/// Reruns a script in a worker of its own, and saves its memory snapshot. Dropping this ends the worker.
pub struct SnapshotJob(Engine);

impl SnapshotJob {
    /// `done` gets the reason, if there is no snapshot.
    pub fn start(document: &Document, done: Callback<Option<String>>) -> SnapshotJob {
        let failed = done.clone();
        let answered = move |json: String| match serde_json::from_str::<Vec<Answer>>(&json).unwrap_or_default().pop() {
            Some(Answer::Snapshot(pickle)) => {
                glue::save_file("snapshot.pickle", &STANDARD.decode(pickle).expect("the worker sends base64"));
                done.emit(None);
            }
            Some(Answer::Unknown(reason)) => done.emit(Some(reason)),
            _ => {}
        };
        let engine = Engine::new(
            Closure::<dyn Fn(String)>::new(answered).into_js_value(),
            Closure::<dyn Fn()>::new(|| ()).into_js_value(),
            Closure::<dyn Fn(String)>::new(move |reason| failed.emit(Some(reason))).into_js_value(),
        );
        let Document { source, settings, .. } = document;
        engine.ask(source, &json!(settings).to_string(), &json!(Query::Snapshot).to_string(), settings.time_limit());
        SnapshotJob(engine)
    }
}

impl Drop for SnapshotJob {
    fn drop(&mut self) {
        self.0.close();
    }
}
