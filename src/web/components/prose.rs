//! The engine's sentences, whose code is in backticks.

use yew::prelude::*;

pub fn prose(text: &str) -> Html {
    let part = |(place, part): (usize, &str)| {
        if place % 2 == 1 {
            html! { <code>{ part }</code> }
        } else {
            part.into()
        }
    };
    text.split('`').enumerate().map(part).collect()
}

/// The first sentence, and the rest.
pub fn lead(text: &str) -> (&str, &str) {
    let is_outside_code = |&(at, _): &(usize, &str)| text[..at].matches('`').count().is_multiple_of(2);
    text.match_indices(". ").find(is_outside_code).map_or((text, ""), |(at, _)| (&text[..=at], &text[at + 1..]))
}
