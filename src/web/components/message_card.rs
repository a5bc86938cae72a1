//! A pasted out-of-memory error: where the GPU's capacity went, and what that suggests.

use yew::prelude::*;

use super::Act;
use super::icon::{self, icon};
use super::prose::prose;
use crate::lesson::examples::Example;
use crate::paste::{Message, Share};
use crate::trace::format_size;
use crate::web::intake::Request;
use crate::web::place::Place;

#[derive(PartialEq, Properties)]
pub struct Props {
    pub message: Message,
    pub place: Place,
    pub act: Act,
}

fn class(share: Share) -> &'static str {
    match share {
        Share::Allocated => "share-allocated",
        Share::Cached => "share-cached",
        Share::Context => "share-context",
        Share::Others | Share::Outside | Share::Unexplained => "share-others",
        Share::Free => "share-free",
    }
}

#[component]
pub fn MessageCard(Props { message, place, act }: &Props) -> Html {
    let (problem, shares) = (message.problem(), message.shares());
    let total = shares.iter().map(|(_, bytes)| bytes).sum::<u64>().max(1) as f64;
    let bars = shares.iter().scan(0.0, |left, &(share, bytes)| {
        let (x, width) = (*left, bytes as f64 / total * 100.0);
        *left += width;
        Some(html! { <rect class={class(share)} x={format!("{x}%")} width={format!("{width}%")} height="100%" /> })
    });
    let example = Example::named(problem.example());
    html! {
        <section class="panel intake message" aria-label="Your error message" tabindex="0">
            <div class="row">
                <h2>{ problem.title() }</h2>
                <button class="quiet" aria-label="Dismiss the message" onclick={act.reform(|_| Request::DismissMessage.into())}>
                    { icon(icon::CLOSE) }
                </button>
            </div>
            if !shares.is_empty() {
                <svg class="capacity" aria-hidden="true">{ for bars }</svg>
            }
            <table>
                for (share, bytes) in &shares {
                    <tr>
                        <th scope="row">
                            <svg aria-hidden="true"><rect class={class(*share)} width="100%" height="100%" /></svg>{ share.label() }
                        </th>
                        <td>{ format_size(*bytes) }</td>
                    </tr>
                }
                for (label, bytes) in message.totals() {
                    <tr><th scope="row"><strong>{ label }</strong></th><td>{ format_size(bytes) }</td></tr>
                }
            </table>
            <p>{ prose(&message.advice()) }</p>
            if let Some(example) = example {
                if *place == Place::Example(example) {
                    <p><strong>{ "The script and the chart here are the closest example. Paste your script for its own diagnosis." }</strong></p>
                } else {
                    <div class="row">
                        <p>{ format!("The closest example is “{}”.", example.title) }</p>
                        <button onclick={act.reform(|_| Request::OpenExample.into())}>{ "Open the example" }</button>
                    </div>
                }
            }
        </section>
    }
}
