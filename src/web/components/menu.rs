//! A labelled drop-down.

use web_sys::HtmlSelectElement;
use yew::prelude::*;

use super::sometimes;

#[derive(Clone, PartialEq)]
pub struct Choice {
    pub group: Option<&'static str>,
    pub text: String,
}

impl From<&str> for Choice {
    fn from(text: &str) -> Choice {
        Choice { group: None, text: text.into() }
    }
}

#[derive(PartialEq, Properties)]
pub struct Props {
    pub label: &'static str,
    #[prop_or_default]
    pub hint: Option<&'static str>,
    pub choices: Vec<Choice>,
    pub chosen: Option<usize>,
    pub onchoose: Callback<usize>,
}

#[component]
pub fn Menu(Props { label, hint, choices, chosen, onchoose }: &Props) -> Html {
    let select = use_node_ref();
    // Once the user has chosen, an option's `selected` attribute no longer moves the choice.
    use_effect_with((select.clone(), *chosen, choices.clone()), |(select, chosen, _)| {
        if let Some(select) = select.cast::<HtmlSelectElement>() {
            select.set_selected_index(chosen.map_or(-1, |index| index as i32));
        }
    });
    let onchange = sometimes(onchoose, |event: Event| {
        event.target_unchecked_into::<HtmlSelectElement>().selected_index().try_into().ok()
    });
    let groups = choices.chunk_by(|a, b| a.group == b.group).map(|group| {
        let options: Html = group.iter().map(|choice| html! { <option>{ &choice.text }</option> }).collect();
        match group[0].group {
            Some(label) => html! { <optgroup {label}>{ options }</optgroup> },
            None => options,
        }
    });
    html! {
        <label class="menu" title={*hint}>
            <span>{ *label }</span>
            <select ref={select} aria-label={*label} {onchange}>{ for groups }</select>
        </label>
    }
}
