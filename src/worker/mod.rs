//! The engine's entry points in the browser. `www/js/engine` is the other side.

mod dropped;
mod waiting;

use std::cell::Cell;

use js_sys::{Date, Function};
use wasm_bindgen::prelude::*;

use self::waiting::find_gpu;
use crate::explain::{Examiner, between_iterations, play};
use crate::python::frames::current_site;
use crate::trace::{Compute, Event, Query, Settings};

#[cfg(target_arch = "wasm32")]
#[global_allocator]
static ALLOCATOR: crate::heap::Pooled = crate::heap::Pooled;

/// The most of one write that is sent on. The page's console keeps less than this, and from the end.
const MAX_WRITE_BYTES: usize = 1 << 20;

/// How often a long run tells the page where it is.
const SITE_EVERY_MS: f64 = 500.0;
const PAUSE_EVERY_MS: f64 = 20.0;

struct Job {
    source: String,
    settings: Settings,
    query: Option<Query>,
    emit: Function,
}

thread_local! {
    static SITE_DUE: Cell<f64> = const { Cell::new(f64::INFINITY) };
    static PAUSE_DUE: Cell<f64> = const { Cell::new(0.0) };
    static JOB: Cell<Option<Job>> = const { Cell::new(None) };
    static EXAMINER: Cell<Option<Examiner>> = const { Cell::new(None) };
}

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = console, js_name = error)]
    fn log_error(message: &str);

    /// In `www/js/engine/worker.ts`.
    #[wasm_bindgen(js_name = reportSite)]
    fn report_site(json: &str);
}

#[wasm_bindgen(start)]
fn start() {
    // A panic traps with no message of its own, so this leaves one in the browser's console.
    std::panic::set_hook(Box::new(|panic| log_error(&panic.to_string())));
    between_iterations(keep_in_touch);
}

fn keep_in_touch() {
    let now = Date::now();
    if now >= PAUSE_DUE.get() {
        PAUSE_DUE.set(now + PAUSE_EVERY_MS);
        waiting::pause();
    }
    if now >= SITE_DUE.get() {
        SITE_DUE.set(now + SITE_EVERY_MS);
        report_site(&serde_json::to_string(&current_site()).expect("a site is plain data"));
    }
}

#[wasm_bindgen(js_name = warmUp)]
pub fn warm_up() {
    crate::python::warm_up();
}

/// Takes the arguments of [`perform`], which has to be called without wasm-bindgen's JavaScript in between.
#[wasm_bindgen]
pub fn prepare(source: String, settings: &str, emit: Function, query: Option<String>) -> Result<(), JsError> {
    let query = query.as_deref().map(serde_json::from_str).transpose()?;
    JOB.set(Some(Job { source, settings: serde_json::from_str(settings)?, query, emit }));
    Ok(())
}

/// Runs a script, and calls `emit` with each event as JSON or, given a query, with its answer.
#[unsafe(no_mangle)]
extern "C" fn perform() {
    let Job { source, settings, query, emit } = JOB.take().expect("a job was prepared");
    let source = source.as_str();
    let gpu = || match settings.compute {
        Compute::Auto => find_gpu(false),
        Compute::Gpu => find_gpu(true),
        Compute::Cpu | Compute::Shapes => None,
    };
    SITE_DUE.set(if query.is_some() { f64::INFINITY } else { Date::now() + SITE_EVERY_MS });
    if let Some(query) = query {
        let kept = EXAMINER.take().filter(|examiner| examiner.is_of(source, &settings));
        let mut examiner = kept.unwrap_or_else(|| Examiner::new(source, &settings));
        let answer = examiner.answer(query, gpu);
        EXAMINER.set(Some(examiner));
        emit.call1(&JsValue::NULL, &serde_json::to_string(&answer).expect("an answer is plain data").into())
            .unwrap_throw();
        return;
    }
    let sink = move |mut event: Event| {
        if let Event::Output(_, text) = &mut event
            && text.len() > MAX_WRITE_BYTES
        {
            *text = format!("…{}", &text[text.ceil_char_boundary(text.len() - MAX_WRITE_BYTES)..]);
        }
        let json = serde_json::to_string(&event).expect("an event is plain data");
        emit.call1(&JsValue::NULL, &json.into()).unwrap_throw();
    };
    play(source, &settings, gpu(), Box::new(sink));
}
