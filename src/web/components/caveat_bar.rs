//! Under the verdict, what limits it: a shortened run, stand-ins, an estimated peak. Each opens to its details.

use yew::prelude::*;

use super::Act;
use super::icon::{self, icon};
use crate::trace::{Caveat, Settings};
use crate::web::app::Action;
use crate::web::intake::Request;
use crate::web::model::caveats::Caveats;

#[derive(PartialEq, Properties)]
pub struct Props {
    pub caveats: Caveats,
    /// The all-clear above. Where it has named a caveat, the bar only adds what that is about.
    pub said: String,
    /// What became of the last paste or drop.
    pub remark: Option<String>,
    pub settings: Settings,
    pub act: Act,
}

struct Entry {
    caveat: Caveat,
    label: String,
    details: Vec<String>,
    /// It may change the figures. A stand-in for a progress bar does not.
    matters: bool,
}

fn entries(Caveats { shortenings, stand_ins, estimated }: &Caveats, said: &str) -> Vec<Entry> {
    let mut entries = Vec::new();
    if !shortenings.is_empty() {
        let loops = shortenings.iter().map(|shortening| format!("T{}.", &shortening.to_string()[1..]));
        let details = loops.chain([Caveat::ITERATIONS.into()]).collect();
        entries.push(Entry { caveat: Caveat::Shortened, label: "Shortened run".into(), details, matters: true });
    }
    if !estimated.is_empty() {
        let kernels = estimated.join(", ");
        let label = match said.contains("estimate") {
            true => format!("{kernels} scratch not counted"),
            false => "The peak is an estimate".into(),
        };
        let details = vec![format!("The scratch memory of {kernels} can't be derived, so peaks leave it out.")];
        entries.push(Entry { caveat: Caveat::Estimate, label, details, matters: true });
    }
    if !stand_ins.is_empty() {
        let (made_up, harmless): (Vec<_>, Vec<_>) = stand_ins.iter().partition(|it| it.changes_results);
        let all = || made_up.iter().chain(&harmless);
        let names = Vec::from_iter(all().map(|it| it.name.as_str())).join(", ");
        let label = format!("{} {names}", if said.contains("stand-ins") { "In place of" } else { "Stand-ins:" });
        let matters = !made_up.is_empty();
        let warning = matters.then(|| "So figures may differ from yours.".into());
        let details = all().map(|it| format!("{}: {}.", it.name, it.description)).chain(warning).collect();
        entries.push(Entry { caveat: Caveat::StandIns, label, details, matters });
    }
    entries
}

#[component]
pub fn CaveatBar(Props { caveats, said, remark, settings, act }: &Props) -> Html {
    let open = use_state(|| None);
    let entries = entries(caveats, said);
    let buttons = entries.iter().map(|&Entry { caveat, ref label, matters, .. }| {
        let (is_open, open) = (*open == Some(caveat), open.setter());
        html! {
            <button
                class={classes!("tag", "disclosure", (!matters).then_some("plain"))}
                aria-expanded={is_open.to_string()}
                onclick={move |_| open.set((!is_open).then_some(caveat))}
            >
                <span>{ label }</span>
            </button>
        }
    });
    let switched = Settings { full_run: !settings.full_run, ..settings.clone() };
    let switch = act.reform(move |_| Action::Configure(switched.clone()));
    let is_paced = settings.full_run || !caveats.shortenings.is_empty();
    html! {
        <section class="caveats" aria-label="How it runs">
            if let Some(remark) = remark {
                <div class="remark">
                    <p role="status">{ remark }</p>
                    <button class="quiet" aria-label="Dismiss the remark" onclick={act.reform(|_| Request::DismissRemark.into())}>
                        { icon(icon::CLOSE) }
                    </button>
                </div>
            }
            if is_paced || !entries.is_empty() {
                <div class="tags">
                    if settings.full_run { <span class="tag plain">{ "Full run" }</span> }
                    { for buttons }
                    if is_paced {
                        <button class="pace" onclick={switch}>{ if settings.full_run { "Shorten long runs" } else { "Run in full" } }</button>
                    }
                </div>
            }
            for entry in &entries {
                <ul hidden={*open != Some(entry.caveat)} tabindex="0">for detail in &entry.details { <li>{ detail }</li> }</ul>
            }
        </section>
    }
}
