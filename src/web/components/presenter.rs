//! Presenting mode: large type, and keys that step wherever the focus is.

use gloo::events::{EventListener, EventListenerOptions};
use gloo::utils::{document_element, window};
use wasm_bindgen::JsCast;
use web_sys::Element;
use yew::prelude::*;

use super::Act;
use super::icon::{self, icon};
use super::story_bar::Side;
use crate::web::app::Action;
use crate::web::workspace::has_flag;

/// What has its own use for keys. The editor's events come from its host, since it is in a shadow root.
const TAKES_KEYS: &str = "input, select, textarea, dialog, .editor";

#[derive(Clone, PartialEq, Properties)]
pub struct Props {
    pub side: Option<Side>,
    pub act: Act,
}

#[component]
pub fn Presenter(props: &Props) -> Html {
    let presenting = use_state(|| has_flag("present"));
    use_effect_with((props.clone(), presenting.clone()), |(props, presenting)| {
        _ = document_element().toggle_attribute_with_force("data-presenting", **presenting);
        let (Props { side, act }, state) = (props.clone(), presenting.clone());
        let listen = move |event: &Event| {
            let event: &KeyboardEvent = event.unchecked_ref();
            let taken = event.target_dyn_into::<Element>().and_then(|target| target.closest(TAKES_KEYS).ok()?);
            if taken.is_some() || event.default_prevented() || event.alt_key() || event.ctrl_key() || event.meta_key() {
                return;
            }
            match (event.key().as_str(), side) {
                ("ArrowRight" | "PageDown", _) => act.emit(Action::Advance(1)),
                ("ArrowLeft" | "PageUp", _) => act.emit(Action::Advance(-1)),
                ("t" | "T", Some(Side::After)) => act.emit(Action::ShowVersion(Side::Before)),
                ("t" | "T", Some(_)) => act.emit(Action::ShowVersion(Side::After)),
                ("Escape", _) => state.set(false),
                _ => return,
            }
            event.prevent_default();
        };
        let options = EventListenerOptions::enable_prevent_default();
        let listener = presenting.then(|| EventListener::new_with_options(&window(), "keydown", options, listen));
        || drop(listener)
    });
    let pressed = presenting.to_string();
    let title = "Present: large type, and the arrow keys step";
    let onclick = move |_| presenting.set(!*presenting);
    html! {
        <button class="quiet present" aria-label="Present" {title} aria-pressed={pressed} {onclick}>{ icon(icon::PRESENT) }</button>
    }
}
