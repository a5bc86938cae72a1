//! A small chart's frame, in which the pointer or the keys choose a step.

use web_sys::Element;
use yew::prelude::*;

use super::shapes::x_percent;
use super::{Act, sometimes};
use crate::web::app::Action;

#[derive(PartialEq, Properties)]
pub struct Props {
    pub span: u32,
    /// The step that is being read, and whether the user chose it.
    pub step: u32,
    pub chosen: bool,
    /// What a screen reader says of the step. Only the chart that has this takes the keyboard.
    #[prop_or_default]
    pub spoken: Option<String>,
    #[prop_or("Step")]
    pub label: &'static str,
    pub act: Act,
    pub children: Html,
}

/// What a slider's key chooses, if it is one.
pub fn step_for_key(key: &str, step: u32, span: u32) -> Option<Option<u32>> {
    let page = span.div_ceil(10);
    let step = match key {
        "ArrowLeft" | "ArrowDown" => Some(step.saturating_sub(1)),
        "ArrowRight" | "ArrowUp" => Some(step + 1),
        "PageDown" => Some(step.saturating_sub(page)),
        "PageUp" => Some(step + page),
        "Home" => Some(0),
        "End" => Some(span),
        "Escape" => None,
        _ => return None,
    };
    Some(step.map(|step| step.min(span - 1)))
}

#[component]
pub fn Scrubber(props: &Props) -> Html {
    let &Props { span, step, chosen, ref spoken, label, ref act, ref children } = props;
    let (frame, last) = (use_node_ref(), span - 1);
    let pointing = |action: fn(Option<u32>) -> Action| {
        let frame = frame.clone();
        sometimes(act, move |event: PointerEvent| {
            let bounds = frame.cast::<Element>()?.get_bounding_client_rect();
            let across = (f64::from(event.client_x()) - bounds.left()) / bounds.width();
            let pointed = ((across * f64::from(span)) as u32).min(last);
            let is_dragged = event.type_() == "pointermove" && event.buttons() == 1 && pointed != step;
            Some(if is_dragged { Action::Select(Some(pointed)) } else { action(Some(pointed)) })
        })
    };
    let onkeydown = sometimes(act, move |event: KeyboardEvent| {
        let is_plain = !(event.alt_key() || event.ctrl_key() || event.meta_key());
        let step = step_for_key(&event.key(), step, span).filter(|_| is_plain)?;
        event.prevent_default();
        Some(Action::Select(step))
    });
    let slider = |value: String| spoken.as_ref().map(|_| value);
    let x = x_percent(step, span);
    html! {
        <div
            class="scrubber"
            ref={&frame}
            role={slider("slider".into())}
            tabindex={slider("0".into())}
            aria-label={slider(label.into())}
            aria-valuemin={slider("0".into())}
            aria-valuemax={slider(last.to_string())}
            aria-valuenow={slider(step.to_string())}
            aria-valuetext={spoken.clone()}
            onpointermove={pointing(Action::Hover)}
            onpointerdown={pointing(Action::Pin)}
            onpointerleave={act.reform(|_| Action::Hover(None))}
            {onkeydown}
        >
            <svg aria-hidden="true">
                { children.clone() }
                if chosen { <line class="cursor" x1={x.clone()} x2={x} y1="0" y2="100%" /> }
            </svg>
        </div>
    }
}
