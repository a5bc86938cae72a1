//! What the script printed, and its command line.

use std::rc::Rc;

use wasm_bindgen::prelude::*;
use web_sys::Element;
use yew::prelude::*;

use super::Act;

use super::arguments::Arguments;
use crate::trace::{Settings, Stream};
use crate::web::model::console::{Tone, Transcript};
use crate::web::model::format::plural;

#[derive(PartialEq, Properties)]
pub struct Props {
    pub transcript: Rc<Transcript>,
    pub traceback: Option<String>,
    pub settings: Settings,
    /// It keeps its end in view. A lesson's first figures matter as much as its last.
    pub follows: bool,
    /// The button for the files, with its dialog.
    pub files: Html,
    pub act: Act,
}

#[component]
pub fn ConsolePanel(Props { transcript, traceback, settings, follows, files, act }: &Props) -> Html {
    // The console follows its end, until the user scrolls away from it.
    let (output, following) = (use_node_ref(), use_mut_ref(|| true));
    let last_top = use_mut_ref(|| 0);
    let onscroll = {
        let following = following.clone();
        move |event: Event| {
            let output: Element = event.target_unchecked_into();
            let top = output.scroll_top();
            // More may have been printed between our own scroll and its event, so only a move upwards counts as the user's.
            let went_up = top < last_top.replace(top);
            following
                .replace_with(|was| output.scroll_height() - top - output.client_height() < 24 || (*was && !went_up));
        }
    };
    use_effect_with((output.clone(), transcript.clone(), traceback.clone(), *follows), move |(output, .., follows)| {
        if let Some(output) = output.cast::<Element>().filter(|_| *follows && *following.borrow()) {
            // Measuring now would lay out the whole page in the task that has just changed it.
            let scroll = Closure::once_into_js(move || output.set_scroll_top(output.scroll_height()));
            _ = gloo::utils::window().request_animation_frame(scroll.unchecked_ref());
        }
    });

    let runs = transcript.runs.iter().map(|(tone, text)| {
        let class = match tone {
            Tone::Printed(Stream::Stdout) => "stdout",
            Tone::Printed(Stream::Stderr) => "stderr",
            Tone::Pending => "pending",
        };
        html! { <span {class}>{ text }</span> }
    });
    html! {
        <section class="panel console" aria-labelledby="console-title">
            <header>
                <h2 id="console-title">{ "Console" }</h2>
                <Arguments settings={settings.clone()} {act} />
                { files.clone() }
            </header>
            <pre ref={output} role="log" aria-label="Output" aria-live="off" tabindex="0" {onscroll}>
                if transcript.dropped > 0 {
                    <span class="pending">{ format!("… {} not shown\n", plural(transcript.dropped, "earlier line")) }</span>
                }
                { for runs }
                if let Some(traceback) = traceback { <span class="traceback">{ traceback }</span> }
            </pre>
        </section>
    }
}
