//! The views of one moment of a real run, and a snapshot's replay.

use std::rc::Rc;

use wasm_bindgen::JsCast;
use web_sys::HtmlElement;
use yew::prelude::*;

use super::Message;
use super::verdict::place;
use crate::trace::{GpuModel, Origin, Question, RealRun, Replay, RunKind, Trial};
use crate::web::components::menu::{Choice, Menu};
use crate::web::components::prose::{lead, prose};
use crate::web::components::sometimes;
use crate::web::components::views::{AllocatorView, GraphView, HoldersView, band_bar, bar};
use crate::web::inspector::Look;
use crate::web::model::format::{exact_size, plural, size};
use crate::web::model::real_runs::{Seen, Shown, Tab};
use crate::web::model::selection::{Highlight, blamed};

fn name(tab: Tab) -> &'static str {
    match tab {
        Tab::Holders => "Holders",
        Tab::Lines => "By line",
        Tab::Graph => "Graph",
        Tab::Allocator => "Allocator",
        Tab::Fit => "Will it fit?",
    }
}

/// An origin's line, and what else is known of it.
pub fn origin_name(run: &RealRun, origin: &Origin) -> Html {
    match origin.site.known() {
        Some(site) => html! { <><code>{ place(run, site) }</code>{ " " }<small>{ &origin.detail }</small></> },
        None if origin.detail.is_empty() => {
            html! { <><em>{ "no stack" }</em>{ " " }<small>{ "as for blocks older than the history" }</small></> }
        }
        None => html! { <em>{ &origin.detail }</em> },
    }
}

fn lines(Shown { run, is_linked, .. }: &Shown, seen: &Seen, highlight: &Highlight, look: &Callback<Look>) -> Html {
    let Some(largest) = seen.origins.first().map(|it| it.bands.total()) else {
        return html! { <p class="placeholder">{ "Nothing is allocated at this moment." }</p> };
    };
    let rows = seen.origins.iter().map(|origin| {
        let (site, bytes) = (origin.site.known(), origin.bands.total());
        let blocks = if origin.blocks > 0 { format!(" in {}", plural(origin.blocks, "block")) } else { String::new() };
        html! {
            <li>
                <button
                    aria-pressed={(site.is_some() && highlight.line == site).to_string()}
                    title={exact_size(bytes) + &blocks}
                    onclick={look.reform(move |_| Look::Choose(None, site))}
                >
                    <span>{ origin_name(run, origin) }</span>{ " " }<strong>{ size(bytes) }</strong>{ band_bar(&origin.bands, largest) }
                </button>
            </li>
        }
    });
    let more = if run.kind == RunKind::Snapshot { " A snapshot can't show what keeps it." } else { "" };
    html! {
        <div class="origins">
            <p class="note">{ "Memory that is alive, by the line that allocated it." }{ more }</p>
            <ol aria-label="Lines, largest first">{ for rows }</ol>
            if *is_linked { <p class="note">{ "A link has only the largest." }</p> }
        </div>
    }
}

fn replay(run: &RealRun, replay: &Replay) -> Html {
    let row = |Trial { setting, peak_reserved, refused }: &Trial| {
        let (class, result) = match *refused {
            None => ("used", format!("Fits, reserving {}", size(*peak_reserved))),
            Some((site, bytes)) => {
                let place = site.known().map(|site| format!(", at {}", place(run, site))).unwrap_or_default();
                ("foreign", format!("No room for {}{place}", size(bytes)))
            }
        };
        html! {
            <li class={if refused.is_none() { "fits" } else { "fails" }}>
                if setting.is_empty() { <span>{ "As recorded" }</span> } else { <code>{ setting }</code> }
                { " " }<strong>{ result }</strong>{ bar([(class, *peak_reserved)], replay.room) }
            </li>
        }
    };
    let ((answer, more), fits) = (lead(&replay.message), replay.trials.first().is_some_and(|it| it.refused.is_none()));
    html! {
        <div class="replay" tabindex="0">
            <p class={if fits { "fits" } else { "fails" }}><strong>{ prose(answer) }</strong>{ prose(more) }</p>
            <ul aria-label="Replays">{ for replay.trials.iter().map(row) }</ul>
            <p class="note">{ prose("Each row makes the snapshot's requests of memgrad's allocator, with that `PYTORCH_CUDA_ALLOC_CONF`.") }</p>
            { for replay.notes.iter().map(|note| html! { <p class="note">{ prose(note) }</p> }) }
        </div>
    }
}

/// The card to replay on, or the moment to look at.
fn menu(shown: &Shown, send: &Callback<Message>) -> Html {
    if shown.tab() == Tab::Fit {
        let own = shown.run.replay.is_some().then_some(None);
        let cards = Vec::from_iter(own.into_iter().chain(GpuModel::ALL.map(Some)));
        let choices =
            Vec::from_iter(cards.iter().map(|card| Choice::from(card.map_or("Its own GPU", |it| it.profile().label))));
        let chosen = cards.iter().position(|card| *card == shown.card());
        let onchoose = send.reform(move |place: usize| Message::Card(cards[place]));
        return html! { if shown.is_live { <Menu label="GPU" {choices} {chosen} {onchoose} /> } };
    }
    let moments = shown.moments();
    let choices = Vec::from_iter(moments.iter().map(|&it| Choice::from(shown.moment_name(it).as_str())));
    let chosen = moments.iter().position(|&it| Some(it) == shown.seen().map(|seen| seen.inspection.moment)).or(Some(0));
    let onchoose = send.reform(move |place: usize| Message::Look(Look::At(Some(moments[place]))));
    html! { if !choices.is_empty() { <Menu label="Moment" {choices} {chosen} {onchoose} /> } }
}

pub fn panel(shown: &Shown, send: &Callback<Message>) -> Html {
    let (tabs, open, look) = (shown.tabs(), shown.tab(), &send.reform(Message::Look));
    let buttons = tabs.iter().map(|&tab| {
        html! {
            <button
                role="tab"
                aria-selected={(tab == open).to_string()}
                tabindex={if tab == open { "0" } else { "-1" }}
                onclick={send.reform(move |_| Message::Tab(tab))}
            >
                { name(tab) }
            </button>
        }
    });
    let (all, at) = (tabs.clone(), tabs.iter().position(|tab| *tab == open).unwrap_or(0));
    let onkeydown = sometimes(send, move |event: KeyboardEvent| {
        let next = match event.key().as_str() {
            "ArrowRight" => (at + 1) % all.len(),
            "ArrowLeft" => (at + all.len() - 1) % all.len(),
            _ => return None,
        };
        let list = event.target_unchecked_into::<HtmlElement>().parent_node()?;
        list.child_nodes().item(next as u32)?.dyn_ref::<HtmlElement>()?.focus().ok()?;
        Some(Message::Tab(all[next]))
    });
    let message = |text: &str| html! { <p class="placeholder">{ text }</p> };
    let body = match (open, shown.seen()) {
        (Tab::Fit, _) => {
            shown.replay.as_ref().map_or_else(|| message("Replaying the history…"), |it| replay(&shown.run, it))
        }
        (_, None) => message("This run has no moment to look into."),
        (_, Some(view @ Seen { inspection: seen, .. })) => {
            let highlight = Rc::new(Highlight::new(&shown.selection, seen));
            match open {
                Tab::Holders => {
                    let blamed = shown.finding().and_then(|finding| blamed(finding, seen));
                    html! { <HoldersView {seen} {highlight} {blamed} {look} /> }
                }
                Tab::Graph => html! { <GraphView {seen} {highlight} {look} /> },
                Tab::Allocator => html! { <AllocatorView {seen} {highlight} kind={shown.run.kind} {look} /> },
                _ => lines(shown, view, &highlight, look),
            }
        }
    };
    html! {
        <section class="panel views" aria-label="Views" aria-busy={shown.asked.is_some_and(|it| !matches!(it, Question::Timeline(_))).to_string()}>
            <header>
                <div role="tablist" aria-label="View" {onkeydown}>{ for buttons }</div>
                { menu(shown, send) }
            </header>
            <div role="tabpanel" aria-label={name(open)}>{ body }</div>
        </section>
    }
}
