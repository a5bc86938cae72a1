//! The menu of examples and drafts.

use gloo::events::EventListener;
use wasm_bindgen::JsValue;
use yew::prelude::*;

use super::Act;
use super::icon::{self, icon};
use super::menu::{Choice, Menu};
use crate::web::app::Action;
use crate::web::drafts;
use crate::web::guide::next_lesson;
use crate::web::model::examples::EXAMPLES;
use crate::web::workspace::Place;

#[derive(PartialEq, Properties)]
pub struct Props {
    pub place: Place,
    pub act: Act,
}

#[component]
pub fn ScriptMenu(Props { place, act }: &Props) -> Html {
    // Another tab's drafts appear as they are written.
    let stored_at = use_state(|| 0.0);
    use_effect_with(stored_at.setter(), |stored_at| {
        let stored_at = stored_at.clone();
        let listener = EventListener::new(&gloo::utils::window(), "storage", move |event| {
            stored_at.set(event.time_stamp());
        });
        || drop(listener)
    });
    let entries = use_memo((place.clone(), *stored_at), |(place, _)| entries(place));

    let chosen = entries.iter().position(|(entry, _)| entry == place);
    let choices: Vec<Choice> = entries.iter().map(|(_, choice)| choice.clone()).collect();
    let onchoose = act.reform(move |index: usize| Action::Open(entries[index].0.clone()));
    html! {
        <div class="scripts">
            <Menu label="Examples" {choices} {chosen} {onchoose} />
            if matches!(place, Place::Draft(_)) {
                <button
                    class="quiet"
                    aria-label="Delete this draft"
                    title="Delete this draft"
                    onclick={act.reform(|_| Action::DeleteDraft)}
                >
                    { icon(icon::DELETE) }
                </button>
            }
            <button onclick={act.reform(|_| Action::Open(Place::Lesson(next_lesson())))}>{ "Lessons" }</button>
        </div>
    }
}

fn entries(open: &Place) -> Vec<(Place, Choice)> {
    let choice = |group, text| Choice { group: Some(group), text };
    let examples = EXAMPLES.iter().map(|example| (Place::Example(example), choice("Examples", example.title.into())));
    let link = match open {
        Place::Link(_) => Some((open.clone(), choice("From a link", "Shared script".into()))),
        Place::Lesson(chapter) => Some((open.clone(), choice("Lesson", chapter.title().into()))),
        _ => None,
    };
    let drafts = drafts::list().into_iter().map(|(id, draft)| {
        let place = Place::Draft(id);
        let saved = js_sys::Date::new(&draft.saved.into()).to_locale_string("default", &JsValue::UNDEFINED);
        let text = if place == *open { "draft".into() } else { String::from(saved) };
        (place, choice("Your drafts", format!("{} ({text})", draft.title)))
    });
    examples.chain(link).chain(drafts).collect()
}
