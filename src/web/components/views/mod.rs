//! The views of one moment: who holds memory, the graph, the allocator, and whether the script fits.

mod allocator;
mod curve;
mod fit;
mod graph;
mod holders;
mod options;

use wasm_bindgen::JsCast;
use web_sys::HtmlElement;
use yew::prelude::*;

pub(super) use self::allocator::AllocatorView;
use self::fit::FitView;
pub(super) use self::graph::GraphView;
pub(super) use self::holders::HoldersView;
use super::icon::{self, icon};
use super::legend::style;
use super::menu::{Choice, Menu};
use super::{Act, sometimes};
use crate::trace::{Band, Bands, Moment, Settings};
use crate::web::app::Action;
use crate::web::inspector::{Look, Sight};
use crate::web::model::answers::Known;
use crate::web::model::caveats::Caveats;
use crate::web::model::selection::{View, blamed, moment_name};

const TABS: [(View, &str); 4] =
    [(View::Holders, "Holders"), (View::Graph, "Graph"), (View::Allocator, "Allocator"), (View::Fit, "Will it fit?")];

#[derive(PartialEq, Properties)]
pub struct Props {
    pub sight: Sight,
    pub caveats: Caveats,
    pub settings: Settings,
    /// The script is still the one that ran.
    pub fresh: bool,
    pub act: Act,
}

#[component]
pub fn ViewsPanel(Props { sight, caveats, settings, fresh, act }: &Props) -> Html {
    let (tall, list) = (use_state(|| false), use_node_ref());
    let look = act.reform(Action::Look);
    let open = TABS.iter().position(|(view, _)| *view == sight.view).unwrap_or(0);
    let tabs = TABS.into_iter().map(|(view, name)| {
        let is_open = view == sight.view;
        html! {
            <button
                role="tab"
                aria-selected={is_open.to_string()}
                tabindex={if is_open { "0" } else { "-1" }}
                onclick={look.reform(move |_| Look::In(view))}
            >
                { name }
            </button>
        }
    });
    let onkeydown = sometimes(&look, {
        let list = list.clone();
        move |event: KeyboardEvent| {
            let next = match event.key().as_str() {
                "ArrowRight" => (open + 1) % TABS.len(),
                "ArrowLeft" => (open + TABS.len() - 1) % TABS.len(),
                _ => return None,
            };
            list.get()?.child_nodes().item(next as u32)?.dyn_ref::<HtmlElement>()?.focus().ok()?;
            Some(Look::In(TABS[next].0))
        }
    });

    let message = |text: &str| html! { <p class="placeholder">{ text }</p> };
    let highlight = &sight.highlight;
    let body = match (&sight.answer, sight.view, &sight.inspection) {
        (Some(Known::Unknown(reason)), ..) if sight.showing.is_none() => message(reason),
        (Some(Known::Fit(fit)), ..) => {
            html! { <FitView {fit} caveats={caveats.clone()} card={settings.gpu.profile().label} fresh={*fresh} {act} /> }
        }
        (None, ..) if !sight.waiting => message("There is nothing to look into until the script has run to its end."),
        (_, View::Fit, _) => message("Working out what the script needs…"),
        (_, _, None) => message("Finding what holds the memory…"),
        (_, View::Holders, Some(seen)) => {
            let blamed = sight.finding.as_ref().and_then(|finding| blamed(finding, seen));
            html! { <HoldersView {seen} {highlight} {blamed} look={&look} /> }
        }
        (_, View::Graph, Some(seen)) => {
            html! { <GraphView {seen} {highlight} look={&look} playable=true showing={sight.showing.clone()} /> }
        }
        (_, View::Allocator, Some(seen)) => {
            html! { <AllocatorView {seen} {highlight} gpu={settings.gpu} busy_mib={settings.busy_mib.clone()} look={&look} /> }
        }
    };
    let resize = {
        let tall = tall.clone();
        move |_| tall.set(!*tall)
    };
    html! {
        <section class={classes!("panel", "views", tall.then_some("tall"))} aria-label="Views" aria-busy={sight.waiting.to_string()}>
            <header>
                <div ref={list} role="tablist" aria-label="View" {onkeydown}>{ for tabs }</div>
                if sight.view != View::Fit { { moments(sight, &look) } }
                <button class="quiet" aria-label="Enlarge the views" title="Enlarge" aria-pressed={tall.to_string()} onclick={resize}>
                    { icon(if *tall { icon::SHRINK } else { icon::ENLARGE }) }
                </button>
            </header>
            <div role="tabpanel" aria-label={TABS[open].1}>{ body }</div>
        </section>
    }
}

fn moments(sight: &Sight, look: &Callback<Look>) -> Html {
    let Some(now) = sight.moment else { return Html::default() };
    let mut moments: Vec<Moment> = sight.last_step.map(Moment::Step).into_iter().chain([Moment::Peak]).collect();
    moments.extend(sight.ran_out.then_some(Moment::OutOfMemory).into_iter().chain([Moment::End]));
    if !moments.contains(&now) {
        moments.insert(0, now);
    }
    let name = |moment: &Moment| moment_name(*moment, sight.inspection.as_deref());
    let choices: Vec<Choice> = moments.iter().map(|moment| name(moment).as_str().into()).collect();
    let chosen = moments.iter().position(|moment| *moment == now);
    html! { <Menu label="Moment" {choices} {chosen} onchoose={look.reform(move |place: usize| Look::At(Some(moments[place])))} /> }
}

fn percent(part: u64, whole: u64) -> String {
    format!("{:.3}%", part as f64 * 100.0 / whole.max(1) as f64)
}

/// Parts side by side, each with its class, in a bar that stands for `whole` bytes.
pub(super) fn bar(parts: impl IntoIterator<Item = (&'static str, u64)>, whole: u64) -> Html {
    let mut end = 0;
    let parts = parts.into_iter().filter(|&(_, bytes)| bytes > 0).map(|(class, bytes)| {
        end += bytes;
        html! { <rect {class} x={percent(end - bytes, whole)} width={percent(bytes, whole)} height="100%" /> }
    });
    html! { <svg class="bar" aria-hidden="true">{ for parts }</svg> }
}

pub(super) fn band_bar(bands: &Bands, whole: u64) -> Html {
    bar(Band::ALL.map(|band| (style(band).class, bands[band])), whole)
}
