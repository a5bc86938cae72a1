//! The verdict: what is wrong, why, and the fix. Until there is one, the run's plain figures.

use std::rc::Rc;

use yew::prelude::*;

use super::Act;
use super::fix_proof::{FixProof, gain};
use super::prose::{lead, prose};
use super::summary::{Summary, Verdict};
use crate::trace::{Change, Diagnosis, Finding, FindingKind, Remedy};
use crate::web::app::Action;
use crate::web::inspector::Look;
use crate::web::model::caveats::Caveats;
use crate::web::model::format::count;
use crate::web::model::story::texts_after;

#[derive(PartialEq, Properties)]
pub struct Props {
    pub verdict: Verdict,
    /// `None` gives away no cause and no fix.
    pub diagnosis: Option<Rc<Diagnosis>>,
    /// They are shown under the banner, so their notes are left out of it.
    pub caveats: Caveats,
    /// The place of the finding to show in full.
    pub finding: usize,
    /// The steps that show a leak to be gone. That then comes first, and a finding is only a further saving.
    #[prop_or_default]
    pub mended: Option<u32>,
    /// The script is still the one that was diagnosed, so a fix loses no edit.
    pub fresh: bool,
    pub running: bool,
    pub act: Act,
}

#[component]
pub fn Banner(props: &Props) -> Html {
    let Props { verdict, diagnosis, act, .. } = props;
    let open = use_state(|| false);
    let notes = diagnosis.iter().flat_map(|diagnosis| &diagnosis.notes).map(String::as_str).chain(verdict.note);
    let notes = notes.filter(|note| !props.caveats.repeats(note));
    let notes: Html = notes.map(|note| html! { <p class="note">{ prose(note) }</p> }).collect();
    let plain = html! { <Summary verdict={verdict.clone()} {act}>{ notes.clone() }</Summary> };
    let Some(diagnosis) = diagnosis else { return plain };
    let place = if props.finding < diagnosis.findings.len() { props.finding } else { 0 };
    let Some(finding) = diagnosis.findings.get(place) else {
        let Some((headline, rest)) = diagnosis.all_clear.as_deref().map(lead) else { return plain };
        let tone = if headline.starts_with("No leak") { "good" } else { "neutral" };
        return html! {
            <section class={classes!("panel", "summary", tone)} aria-label="Summary" tabindex="0">
                <div>
                    <h2>{ prose(headline) }</h2>
                    // On a small screen the end of the banner may be out of view.
                    { notes }
                    <p>{ prose(rest) }</p>
                    if let Some(comparison) = &verdict.comparison { <p class="comparison">{ comparison }</p> }
                </div>
            </section>
        };
    };

    let (headline, rest) = lead(&finding.message);
    let is_error = matches!(finding.kind, FindingKind::Error | FindingKind::Peak | FindingKind::Fragmentation);
    let tone = if is_error { "error" } else { props.mended.map_or("warning", |_| "good") };
    let toggle = {
        let open = open.clone();
        move |_| open.set(!*open)
    };
    let others = diagnosis.findings.iter().enumerate().filter(|&(other, _)| other != place).map(|(other, finding)| {
        html! {
            <li>
                <button onclick={act.reform(move |_| Action::Look(Look::Finding(other)))}>
                    <strong>{ "Also: " }</strong><span>{ prose(&finding.message) }</span>
                </button>
            </li>
        }
    });
    html! {
        <section class={classes!("panel", "summary", "finding", tone)} aria-label="Summary" tabindex="0">
            <div>
                if let Some(steps) = props.mended {
                    <h2>{ format!("No leak in {} steps.", count(steps)) }</h2>
                    <p>{ "There is more to save: " }{ prose(&finding.message) }</p>
                } else {
                    <h2>{ prose(headline) }</h2>
                    if !rest.is_empty() { <p>{ prose(rest) }</p> }
                }
            </div>
            <div class="remedy">
                { remedy(finding, props) }
                if let Some(site) = finding.site.known() {
                    <button onclick={act.reform(move |_| Action::GoTo(site))}>{ site.capitalized() }</button>
                }
                <button class="disclosure" aria-expanded={open.to_string()} onclick={toggle}>{ "Why?" }</button>
            </div>
            if *open {
                <div class="reasons">
                    <p>{ prose(&finding.why) }</p>
                    if let Some(path) = &finding.path { <p><code>{ path }</code></p> }
                    if let Remedy::Proven(fix) = &finding.remedy { <FixProof fix={fix.clone()} /> }
                </div>
            }
            if diagnosis.findings.len() > 1 { <ul class="others" aria-label="Other findings">{ for others }</ul> }
            { notes }
        </section>
    }
}

fn remedy(finding: &Finding, Props { fresh, running, mended, act, .. }: &Props) -> Html {
    match &finding.remedy {
        Remedy::Searching if *running => {
            html! { <p class="searching">{ "Trying fixes, by running the script with each…" }</p> }
        }
        Remedy::Searching => html! { <p>{ "The run was stopped before a fix was proven." }</p> },
        Remedy::Unproven(advice) => {
            html! { <p><span class="label">{ "Unproven advice" }</span>{ " " }{ prose(advice) }</p> }
        }
        Remedy::Proven(fix) => {
            let texts = texts_after(fix);
            let changed = [(fix.gradients, " It changes the gradients."), (fix.output, " It changes what is printed.")];
            let changed = changed.into_iter().find(|(change, _)| *change == Change::Different);
            let warning = fix.declares.as_ref().map(|what| format!(" It {what}.")).or(changed.map(|(_, it)| it.into()));
            html! {
                <>
                    <button class={classes!(mended.is_none().then_some("primary"))} disabled={!fresh} onclick={act.reform(move |_| Action::Apply(texts.clone()))}>
                        { "Apply fix" }
                    </button>
                    <p>
                        <strong>{ prose(&fix.title) }</strong>
                        <small>
                            { gain(finding.kind, fix) }
                            if let Some(warning) = warning { <em>{ prose(&warning) }</em> }
                        </small>
                    </p>
                </>
            }
        }
    }
}
