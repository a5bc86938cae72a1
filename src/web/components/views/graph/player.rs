//! The controls of a step that is being played, and the line that says what has just happened.

use std::rc::Rc;

use gloo::timers::callback::Timeout;
use web_sys::{HtmlElement, HtmlInputElement};
use yew::prelude::*;

use crate::web::components::icon::{self, icon};
use crate::web::components::presenter::{click, is_in, is_presenting, take_keys};
use crate::web::glue::is_typing;
use crate::web::inspector::{Look, Showing};
use crate::web::model::graph::playing::Cue;

/// A step takes about this long to play, within the least and the most for a stop.
const WHOLE_MS: usize = 30_000;
const STOP_MS: (usize, usize) = (150, 1100);

#[derive(PartialEq, Properties)]
pub struct Props {
    pub showing: Showing,
    /// The frames to stop at, and the place among them of the one on show.
    pub stops: Rc<[usize]>,
    pub stop: usize,
    /// What has happened, and what is allocated.
    pub caption: Option<(String, String)>,
    /// It opens playing.
    pub starts: bool,
    /// What gets the focus when it is closed.
    pub canvas: NodeRef,
    pub look: Callback<Look>,
}

#[component]
pub fn Player(Props { showing, stops, stop, caption, starts, canvas, look }: &Props) -> Html {
    let (runs, toggle) = (use_state_eq(|| *starts), use_node_ref());
    let (&Showing { cue: Cue { step, .. }, is_current, .. }, stop) = (showing, *stop);
    let is_last = stop + 1 >= stops.len();
    let go = {
        let stops = stops.clone();
        look.reform(move |stop: usize| Look::Play(Some(Cue { step, frame: stops.get(stop).copied().unwrap_or(0) })))
    };
    let advance = {
        let (runs, from, stops) = (runs.clone(), showing.clone(), stops.clone());
        look.reform(move |by: i32| {
            runs.set(false);
            Look::Advance { from: from.clone(), stops: stops.clone(), forwards: by > 0 }
        })
    };
    use_effect_with((), {
        let toggle = toggle.clone();
        move |()| _ = toggle.cast::<HtmlElement>().filter(|_| !is_typing()).map(|button| button.focus())
    });
    use_effect_with((*runs && is_current, step, stop, stops.len()), {
        let (runs, go) = (runs.clone(), go.clone());
        move |&(is_running, _, stop, length)| {
            let pause = (WHOLE_MS / length.max(1)).clamp(STOP_MS.0, STOP_MS.1) as u32;
            let timer = (is_running && !is_last).then(|| Timeout::new(pause, move || go.emit(stop + 1)));
            if is_running && is_last {
                runs.set(false);
            }
            || drop(timer)
        }
    });
    use_effect({
        let advance = advance.clone();
        move || {
            let listener = take_keys(move |event| {
                // Outside a presentation, the arrows are the player's only while it has the focus.
                let is_mine = is_presenting() || event.key().starts_with("Page") || is_in(event, ".autograd .controls");
                if let Some(by) = click(event).filter(|_| is_mine) {
                    event.prevent_default();
                    event.stop_propagation();
                    advance.emit(by);
                }
            });
            || drop(listener)
        }
    });
    let flip = {
        let (runs, go) = (runs.clone(), go.clone());
        Callback::from(move |_| {
            if is_last && !*runs {
                go.emit(0);
            }
            runs.set(!*runs);
        })
    };
    let oninput = {
        let runs = runs.clone();
        go.reform(move |event: InputEvent| {
            runs.set(false);
            event.target_unchecked_into::<HtmlInputElement>().value_as_number() as usize
        })
    };
    let close = {
        let canvas = canvas.clone();
        look.reform(move |_| {
            canvas.cast::<HtmlElement>().inspect(|canvas| _ = canvas.focus());
            Look::Play(None)
        })
    };
    let button = |label: &'static str, path, onclick: Callback<MouseEvent>, node: NodeRef| {
        html! { <button ref={node} class="quiet" aria-label={label} title={label} {onclick}>{ icon(path) }</button> }
    };
    let excuse = || (showing.refusal.as_deref().unwrap_or("Following the step…").to_owned(), String::new());
    let (what, allocated) = caption.clone().unwrap_or_else(excuse);
    let (label, path) = if *runs && showing.refusal.is_none() { ("Pause", icon::PAUSE) } else { ("Play", icon::RUN) };
    html! {
        <>
            // While it runs, a screen reader could not keep up.
            <p class="caption" aria-live={if *runs { "off" } else { "polite" }}>
                <span title={what.clone()}>{ &what }</span>{ " " }<strong>{ &allocated }</strong>
            </p>
            { button("Previous frame", icon::PREVIOUS, advance.reform(|_| -1), NodeRef::default()) }
            { button(label, path, flip, toggle) }
            { button("Next frame", icon::NEXT, advance.reform(|_| 1), NodeRef::default()) }
            <input
                type="range"
                aria-label="Frame"
                aria-valuetext={format!("{what} {allocated}")}
                max={stops.len().saturating_sub(1).to_string()}
                value={stop.to_string()}
                {oninput}
            />
            { button("Close the player", icon::CLOSE, close, NodeRef::default()) }
        </>
    }
}
