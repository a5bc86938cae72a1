//! The files that the script may import, in a dialog, and the way to open a script without dragging it.

use wasm_bindgen::JsValue;
use web_sys::{HtmlInputElement, HtmlTextAreaElement};
use yew::prelude::*;

use super::icon::{self, icon};
use super::{Act, sometimes};
use crate::trace::Settings;
use crate::web::app::Action;
use crate::web::intake::Request;

pub const DIALOG: &str = "added-files";

#[derive(PartialEq, Properties)]
pub struct Props {
    pub settings: Settings,
    pub act: Act,
}

#[derive(PartialEq, Properties)]
struct FileProps {
    path: String,
    settings: Settings,
    act: Act,
}

#[component]
fn AddedFile(FileProps { path, settings, act }: &FileProps) -> Html {
    let area = use_node_ref();
    // Set here and not as an attribute, which would overwrite what the user is typing at every redraw.
    use_effect_with((area.clone(), settings.files.get(path).cloned().unwrap_or_default()), |(area, text)| {
        area.cast::<HtmlTextAreaElement>().inspect(|area| area.set_value(text));
    });
    let mut without = settings.clone();
    without.files.remove(path);
    let (edited, name) = (settings.clone(), path.clone());
    let onchange = sometimes(act, move |event: Event| {
        let (area, mut settings): (HtmlTextAreaElement, _) = (event.target_unchecked_into(), edited.clone());
        let refusal = settings.add_file(&name, area.value()).err();
        area.set_custom_validity(refusal.as_deref().unwrap_or(""));
        area.report_validity().then_some(Action::Configure(settings))
    });
    html! {
        <div>
            <div class="row">
                <strong>{ path }</strong>
                <button class="quiet" aria-label={format!("Remove {path}")} onclick={act.reform(move |_| Action::Configure(without.clone()))}>
                    { icon(icon::DELETE) }
                </button>
            </div>
            <textarea ref={area} aria-label={path.clone()} rows="8" wrap="off" spellcheck="false" {onchange} />
        </div>
    }
}

#[component]
pub fn AddedFiles(Props { settings, act }: &Props) -> Html {
    let name = use_node_ref();
    let (input, current) = (name.clone(), settings.clone());
    let onsubmit = sometimes(act, move |event: SubmitEvent| {
        event.prevent_default();
        let (input, mut settings) = (input.cast::<HtmlInputElement>()?, current.clone());
        let path = input.value().trim().to_owned();
        let refusal = settings.add_file(&path, current.files.get(&path).cloned().unwrap_or_default()).err();
        input.set_custom_validity(refusal.as_deref().unwrap_or(""));
        input.report_validity().then(|| {
            input.set_value("");
            Action::Configure(settings)
        })
    });
    let oninput = |event: InputEvent| event.target_unchecked_into::<HtmlInputElement>().set_custom_validity("");
    let chosen = |event: Event| js_sys::Reflect::get(&event.target().into(), &"files".into()).unwrap_or(JsValue::NULL);
    let count = settings.files.len();
    html! {
        <>
            <button class="files-button" popovertarget={DIALOG}>{ if count == 0 { "Files".into() } else { format!("Files ({count})") } }</button>
            <div id={DIALOG} class="panel added-files" popover="auto" role="dialog" aria-label="Files">
                <div class="row">
                    <h2>{ "Files" }</h2>
                    <button class="quiet" aria-label="Close" popovertarget={DIALOG}>{ icon(icon::CLOSE) }</button>
                </div>
                <p>
                    { "Choose a script or a notebook, or drop one on the page. A file that the script imports is added \
                       beside it, and travels in its link. Nothing is uploaded." }
                </p>
                <input
                    type="file"
                    aria-label="Open files"
                    accept=".py,.ipynb,.txt,.md"
                    multiple=true
                    onchange={act.reform(move |event| Request::Read(chosen(event)).into())}
                />
                for path in settings.files.keys() {
                    <AddedFile key={path.clone()} path={path.clone()} settings={settings.clone()} {act} />
                }
                <form {onsubmit}>
                    <input ref={name} aria-label="Path of a new file" placeholder="utils.py" spellcheck="false" {oninput} />
                    <button>{ "New file" }</button>
                </form>
            </div>
        </>
    }
}
