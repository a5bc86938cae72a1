//! The ways to take a script elsewhere: links, Markdown, an embed, files, and a lesson of one's own.

use std::rc::Rc;

use web_sys::{HtmlInputElement, HtmlTextAreaElement};
use yew::platform::spawn_local;
use yew::prelude::*;

use super::icon::{self, icon};
use super::markdown::diff_block;
use super::notice_bar::length_note;
use super::prose::prose;
use super::{Act, sometimes};
use crate::lesson::Lesson;
use crate::link::{self, Document};
use crate::web::app::Action;
use crate::web::exports::{File, SnapshotJob};
use crate::web::glue;
use crate::web::model::story::{Story, diff};
use crate::web::workspace::{Place, address_of};

#[derive(PartialEq, Properties)]
pub struct Props {
    pub story: Rc<Story>,
    /// The chart is this script's.
    pub charted: bool,
    /// The reader has yet to answer, so nothing here may give the answer away.
    pub concealed: bool,
    pub act: Act,
}

#[component]
pub fn ExportDialog(props: &Props) -> Html {
    let dialog = use_node_ref();
    use_effect_with(dialog.clone(), |dialog| dialog.cast().iter().for_each(glue::show_modal));
    let onclose = props.act.reform(|_| Action::ShowExports(false));
    let close = {
        let dialog = dialog.clone();
        move |_| dialog.cast().iter().for_each(glue::close_modal)
    };
    html! {
        <dialog class="panel exports" aria-labelledby="exports-title" ref={dialog} {onclose}>
            <header>
                <h2 id="exports-title">{ "Share and export" }</h2>
                <button class="quiet" aria-label="Close" onclick={close}>{ icon(icon::CLOSE) }</button>
            </header>
            <Links story={&props.story} charted={props.charted} concealed={props.concealed} act={&props.act} />
            <Files story={&props.story} charted={props.charted} concealed={props.concealed} act={&props.act} />
            <LessonWriter story={&props.story} charted={props.charted} concealed={props.concealed} act={&props.act} />
        </dialog>
    }
}

fn checkbox(label: &str, state: &UseStateHandle<bool>) -> Html {
    let setter = state.setter();
    let onchange = move |event: Event| setter.set(event.target_unchecked_into::<HtmlInputElement>().checked());
    html! { <label class="option"><input type="checkbox" checked={**state} {onchange} />{ label }</label> }
}

#[component]
fn Links(Props { story, concealed, .. }: &Props) -> Html {
    let (with_change, exercise) = (use_state(|| true), use_state(|| story.document.exercise));
    // What was copied last, and whether the browser allowed it.
    let copied = use_state(|| None::<(String, bool)>);
    let is_open = story.document.lesson.is_none() && !concealed;
    let mut document = story.document.clone();
    if is_open {
        (document.versions, document.exercise) = (story.versions.clone().filter(|_| *with_change), *exercise);
        // An exercise is about the script that has the fault.
        if let Some(versions) = document.versions.as_ref().filter(|_| *exercise) {
            document.source = versions.before.clone();
        }
    }
    let options = html! {
        if is_open {
            if let Some(versions) = &story.versions {
                { checkbox("Include the script before and after this change", &with_change) }
                { diff_block(&diff(versions)) }
            }
            { checkbox("Make it an exercise: hide the verdict and the fix until the reader answers", &exercise) }
        }
    };
    let copy = |label: &str, text: Option<String>| {
        let (copied, disabled) = (copied.setter(), text.is_none());
        let onclick = move |_| {
            let (copied, text) = (copied.clone(), text.clone().unwrap_or_default());
            spawn_local(async move {
                let allowed = glue::copy_text(&text).await.is_truthy();
                copied.set(Some((text, allowed)));
            });
        };
        html! { <button {disabled} {onclick}>{ label }</button> }
    };
    let copies = match address_of(&document) {
        Err(error) => html! { <p class="warning">{ error.to_string() }</p> },
        Ok(url) => {
            let markdown = (story.is_told() && !concealed).then(|| story.markdown(*with_change, &url));
            let source = url.replace('&', "&amp;").replacen('#', "?embed#", 1);
            let embed =
                format!(r#"<iframe src="{source}" title="memgrad" width="100%" height="640" loading="lazy"></iframe>"#);
            html! {
                <>
                    <div class="row">
                        { copy("Copy link", Some(url.clone())) }
                        { copy("Copy as Markdown", markdown) }
                        { copy("Copy embed code", Some(embed)) }
                    </div>
                    if let Some(note) = length_note(&url) { <p class="warning">{ note }</p> }
                </>
            }
        }
    };
    html! {
        <section>
            <h3>{ "Link" }</h3>
            <p>{ "It holds the script, the settings, and the step and holder that you have chosen. Nothing is uploaded." }</p>
            { options }
            { copies }
            <p role="status">{ copied.as_ref().map(|(_, allowed)| if *allowed { "Copied." } else { "Copy this:" }) }</p>
            if let Some((text, _)) = &*copied { <textarea aria-label="What was copied" readonly=true rows="3" value={text.clone()} /> }
        </section>
    }
}

#[component]
fn Files(Props { story, charted, act, .. }: &Props) -> Html {
    let (job, failure) = (use_state(|| None::<SnapshotJob>), use_state(|| None::<String>));
    let file = |label: &str, file: File| {
        let disabled = !charted && file != File::Script;
        html! { <button {disabled} onclick={act.reform(move |_| Action::Save(file))}>{ label }</button> }
    };
    let snapshot = {
        let (story, job, failure) = (story.clone(), job.setter(), failure.setter());
        move |_| {
            let (ended, failure) = (job.clone(), failure.clone());
            failure.set(None);
            let done = move |reason| {
                ended.set(None);
                failure.set(reason);
            };
            job.set(Some(SnapshotJob::start(&story.document, done.into())));
        }
    };
    html! {
        <section>
            <h3>{ "Files" }</h3>
            <div class="row">
                { file("Chart as SVG", File::Svg) }
                { file("Chart as PNG", File::Png) }
                { file("Figures as CSV", File::Csv) }
                { file("Script as .py", File::Script) }
                <button disabled={job.is_some()} onclick={snapshot}>{ "Memory snapshot" }</button>
            </div>
            <p role="status" class={failure.is_some().then_some("warning")}>
                if job.is_some() {
                    { "Running the script again, to record it. Closing this stops it." }
                } else if let Some(reason) = &*failure {
                    { reason }
                } else {
                    { "A snapshot opens in PyTorch's own viewer, at pytorch.org/memory_viz." }
                }
            </p>
        </section>
    }
}

/// The open lesson, or else the frame of one around the open script.
fn lesson_text(Document { source, lesson, settings, .. }: &Document) -> String {
    let (script, gpu) = (source.trim_end(), serde_json::json!(settings.gpu));
    lesson.clone().unwrap_or_else(|| {
        format!(
            "# Title\n\nWhat to know first.\n\n```python gpu={}\n{script}\n```\n\n## Question\n\nWhat will happen?\n\n\
             - [x] The right answer\n- [ ] A wrong one\n\n## Explanation\n\nWhy.\n",
            gpu.as_str().unwrap_or_default()
        )
    })
}

thread_local! {
    /// A lesson that is being written outlasts the dialog, which Escape closes.
    static UNOPENED: std::cell::RefCell<Option<String>> = const { std::cell::RefCell::new(None) };
}

#[component]
fn LessonWriter(Props { story, concealed, act, .. }: &Props) -> Html {
    let text = use_state(|| UNOPENED.with_borrow(Clone::clone).unwrap_or_else(|| lesson_text(&story.document)));
    let fault = use_state(String::new);
    if *concealed {
        return Html::default();
    }
    let oninput = {
        let text = text.setter();
        move |event: InputEvent| {
            let typed = event.target_unchecked_into::<HtmlTextAreaElement>().value();
            UNOPENED.set(Some(typed.clone()));
            text.set(typed);
        }
    };
    let open = {
        let (text, fault) = (text.clone(), fault.setter());
        sometimes(act, move |_| {
            let fragment = Lesson::document(&text).and_then(|it| link::encode(&it).map_err(|error| error.to_string()));
            let fragment = fragment.map_err(|error| fault.set(error)).ok()?;
            UNOPENED.set(None);
            Some(Action::Open(Place::Link(fragment)))
        })
    };
    html! {
        <details>
            <summary>{ "Write a lesson" }</summary>
            <p>{ prose("For a toggle, add a `diff` code block to the explanation. Once the lesson is open, Share copies its link.") }</p>
            <textarea aria-label="Lesson in Markdown" rows="14" spellcheck="false" value={(*text).clone()} {oninput} />
            <p role="status" class="warning">{ prose(&fault) }</p>
            <button onclick={open}>{ "Open this lesson" }</button>
        </details>
    }
}
