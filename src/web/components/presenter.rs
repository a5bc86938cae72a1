//! Presenting mode: large type, and keys that step wherever the focus is.

use gloo::events::{EventListener, EventListenerOptions, EventListenerPhase};
use gloo::utils::{document_element, window};
use wasm_bindgen::JsCast;
use web_sys::Element;
use yew::prelude::*;

use super::Act;
use super::icon::{self, icon};
use crate::web::app::Action;
use crate::web::glue;
use crate::web::inspector::Look;
use crate::web::model::graph::playing::Cue;
use crate::web::model::texts::Side;
use crate::web::place::{Place, has_flag, set_flag};

const FLAG: &str = "present";
const ATTRIBUTE: &str = "data-presenting";

#[derive(Clone, PartialEq, Properties)]
pub struct Props {
    pub side: Option<Side>,
    /// The address of each place that is opened gets the flag, so that a reload goes on presenting.
    pub place: Place,
    /// The step that the views show, and whether it is being played.
    pub step: Option<u32>,
    pub playing: bool,
    pub act: Act,
}

pub fn is_presenting() -> bool {
    document_element().has_attribute(ATTRIBUTE)
}

pub(super) fn is_in(event: &KeyboardEvent, selector: &str) -> bool {
    event.target_dyn_into::<Element>().is_some_and(|it| it.closest(selector).is_ok_and(|it| it.is_some()))
}

/// Hears plain keys outside dialogs. It goes first, since the chart and the menus have their own use for them.
pub(super) fn take_keys(listen: impl Fn(&KeyboardEvent) + 'static) -> EventListener {
    let options = EventListenerOptions { phase: EventListenerPhase::Capture, passive: false };
    EventListener::new_with_options(&window(), "keydown", options, move |event| {
        let event: &KeyboardEvent = event.unchecked_ref();
        if !(is_in(event, "dialog, [popover]") || event.alt_key() || event.ctrl_key() || event.meta_key()) {
            listen(event);
        }
    })
}

/// The way that a clicker's key steps. Page Down and Page Up do so even from within text.
pub(super) fn click(event: &KeyboardEvent) -> Option<i32> {
    match event.key().as_str() {
        "PageDown" => Some(1),
        "PageUp" => Some(-1),
        _ if glue::is_typing() || is_in(event, "[role=tablist]") => None,
        "ArrowRight" => Some(1),
        "ArrowLeft" => Some(-1),
        _ => None,
    }
}

#[component]
pub fn Presenter(props: &Props) -> Html {
    let presenting = use_state(|| has_flag(FLAG));
    use_effect_with((props.clone(), presenting.clone()), |(props, presenting)| {
        _ = document_element().toggle_attribute_with_force(ATTRIBUTE, **presenting);
        set_flag(FLAG, **presenting);
        let (Props { side, act, playing, step, .. }, state) = (props.clone(), presenting.clone());
        let listen = move |event: &KeyboardEvent| {
            let by = click(event);
            match (event.key().as_str(), side) {
                // While a step is played, the player takes a clicker's keys.
                _ if playing && by.is_some() => return,
                _ if let Some(by) = by => act.emit(Action::Advance(by)),
                _ if glue::is_typing() => return,
                ("p" | "P" | "Escape", _) if playing => act.emit(Action::Look(Look::Play(None))),
                ("p" | "P", _) => act.emit(Action::Look(Look::Play(step.map(|step| Cue { step, frame: 0 })))),
                ("t" | "T", Some(_)) => act.emit(Action::FlipVersion),
                // A menu would jump to an entry that starts with the letter.
                ("t" | "T", None) => {}
                ("Escape", _) => state.set(false),
                _ => return,
            }
            event.prevent_default();
            event.stop_propagation();
        };
        let listener = presenting.then(|| take_keys(listen));
        || drop(listener)
    });
    let pressed = presenting.to_string();
    let title = "Present: large type, and the arrow keys step";
    let onclick = move |_| presenting.set(!*presenting);
    html! {
        <button class="quiet present" aria-label="Present" {title} aria-pressed={pressed} {onclick}>{ icon(icon::PRESENT) }</button>
    }
}
