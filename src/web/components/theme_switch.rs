//! Light or dark. The page follows the system until the user chooses.

use gloo::utils::{document_element, window};
use yew::prelude::*;

use super::icon::{self, icon};
use crate::web::drafts::storage;

const KEY: &str = "memgrad.theme";

#[component]
pub fn ThemeSwitch() -> Html {
    let chosen = use_state(|| storage().and_then(|storage| storage.get_item(KEY).ok()?));
    use_effect_with((*chosen).clone(), |chosen| {
        if let Some(theme) = chosen {
            _ = document_element().set_attribute("data-theme", theme);
        }
    });
    let system = window().match_media("(prefers-color-scheme: dark)").ok().flatten();
    let dark = chosen.as_ref().map_or(system.is_some_and(|query| query.matches()), |theme| theme == "dark");
    let onclick = move |_| {
        let theme = if dark { "light" } else { "dark" };
        storage().inspect(|storage| _ = storage.set_item(KEY, theme));
        chosen.set(Some(theme.into()));
    };
    html! {
        <button class="quiet theme" aria-label="Dark theme" title="Dark theme" aria-pressed={dark.to_string()} {onclick}>
            { icon(icon::THEME) }
        </button>
    }
}
