//! Whether the script fits: the largest batch, what to change, and what the peak is made of.

use std::cmp::Reverse;
use std::rc::Rc;

use yew::prelude::*;

use super::curve::curve;
use super::options::{options, plan};
use super::{band_bar, bar};
use crate::trace::{Band, Fit};
use crate::web::app::Action;
use crate::web::components::Act;
use crate::web::components::legend::style;
use crate::web::components::prose::{lead, prose};
use crate::web::model::arrange::fold_modules;
use crate::web::model::caveats::Caveats;
use crate::web::model::format::{count, exact_size, size};
use crate::web::model::texts::Texts;

const MOST_KINDS: usize = 8;
const MOST_MODULES: usize = 40;

#[derive(PartialEq, Properties)]
pub struct Props {
    pub fit: Rc<Fit>,
    pub caveats: Caveats,
    pub card: &'static str,
    pub fresh: bool,
    pub act: Act,
}

#[component]
pub fn FitView(Props { fit, caveats, card, fresh, act }: &Props) -> Html {
    let total = fit.bands.total();
    let row = |name: Html, bar: Html, bytes: u64| {
        html! { <tr><th scope="row">{ name }</th><td>{ bar }</td><td title={exact_size(bytes)}>{ size(bytes) }</td></tr> }
    };
    let mut bands: Vec<Band> = Band::ALL.into_iter().filter(|&band| fit.bands[band] > 0).collect();
    bands.sort_by_key(|&band| Reverse(fit.bands[band]));
    let categories = bands.iter().map(|&band| {
        row(style(band).name.into(), bar([(style(band).class, fit.bands[band])], fit.bands[bands[0]]), fit.bands[band])
    });

    let kinds = fit.kinds();
    let by_kind = kinds.iter().take(MOST_KINDS).map(|&(class, like, bands)| {
        let name = match class {
            "" => "In no module".into(),
            class => html! { <><code>{ class }</code><small>{ format!(" ×{like}") }</small></> },
        };
        row(name, band_bar(&bands, kinds[0].2.total()), bands.total())
    });

    let folded = fold_modules(&fit.modules);
    let modules = folded.iter().take(MOST_MODULES).map(|(module, like)| {
        let class = if *like > 1 { format!(" {} ×{like}", module.class) } else { format!(" {}", module.class) };
        let name = match module.path.as_str() {
            "" => "In no module".into(),
            path => {
                html! { <span title={format!("{path}{class}")}><code>{ path }</code><small>{ &class }</small></span> }
            }
        };
        row(name, band_bar(&module.bands, folded[0].0.bands.total()), module.bands.total())
    });
    let rest: u64 = folded.iter().skip(MOST_MODULES).map(|(module, _)| module.bands.total()).sum();

    let resize = fit.batch.as_ref().filter(|batch| batch.largest != batch.current).and_then(|batch| {
        let texts = Texts(batch.files.clone()).with(&Texts::script(batch.source.as_ref()?));
        let onclick = act.reform(move |_| Action::Apply(texts.clone()));
        Some(html! { <button disabled={!fresh} {onclick}>{ format!("Use a batch of {}", count(batch.largest)) }</button> })
    });
    let (answer, more) = lead(&fit.message);
    let when = if fit.fits == Some(false) && fit.room == 0 { "When it ran out" } else { "The peak" };
    html! {
        <div class="fit" tabindex="0">
            <div class={classes!("answer", fit.fits.map(|fits| if fits { "fits" } else { "fails" }))}>
                <p><strong>{ prose(answer) }</strong>{ prose(more) }</p>
                { resize }
            </div>
            if fit.room > 0 { <p class="cards">{ fit.cards_in_words() }</p> }
            { for fit.plan.iter().map(|found| plan(found, *fresh, act)) }
            { options(fit, *fresh, act) }
            if let Some(pending) = &fit.pending { <p class="pending" role="status">{ format!("{pending}…") }</p> }
            if !fit.curves.is_empty() {
                <div class="curves">{ for fit.curves.iter().map(|it| curve(it, fit.room, card)) }</div>
            }
            if total > 0 {
                <table><caption>{ format!("{when}, by category") }</caption><tbody>{ for categories }</tbody></table>
            }
            if !kinds.is_empty() {
                <table><caption>{ format!("{when}, by kind of module") }</caption><tbody>{ for by_kind }</tbody></table>
                <table class="modules">
                    <caption>{ format!("{when}, by module") }</caption>
                    <tbody>{ for modules } if rest > 0 { { row("The rest".into(), Html::default(), rest) } }</tbody>
                </table>
            }
            { for fit.notes.iter().map(|note| html! { <p class={classes!("note", caveats.repeats(note).then_some("repeated"))}>{ prose(note) }</p> }) }
        </div>
    }
}
