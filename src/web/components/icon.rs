//! Icons, as strokes on a 16 by 16 grid.

use yew::prelude::*;

pub const RUN: &str = "M4.5 2.8v10.4L13 8z";
pub const STOP: &str = "M3.8 3.8h8.4v8.4H3.8z";
pub const PAUSE: &str = "M5.5 3v10M10.5 3v10";
pub const PREVIOUS: &str = "M10 3 5 8l5 5";
pub const NEXT: &str = "m6 3 5 5-5 5";
pub const LESS: &str = "M3 8h10";
pub const FIT: &str = "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10";
pub const SHARE: &str = "M8 10V2M5 4.8 8 2l3 2.8M3 8.5v5h10v-5";
pub const EXPORT: &str = "M8 2v8M5 7.2 8 10l3-2.8M3 10.5v3h10v-3";
pub const PRESENT: &str = "M2 3h12v8H2zM8 11v2.5M5.5 13.5h5";
pub const CLOSE: &str = "m4 4 8 8M12 4l-8 8";
pub const ADD: &str = "M8 3v10M3 8h10";
pub const SUBTRACT: &str = "M3 8h10";
pub const BACK: &str = "M13 8H3M7 4 3 8l4 4";
pub const DRAFTS: &str = "M2 3.5h4.3l1.5 1.7H14v7.3H2z";
pub const PLAN: &str = "M2.5 2.5v11h11M5.5 11V8.5M8.5 11V6M11.5 11V3.5";
pub const DELETE: &str = "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9";
pub const ENLARGE: &str = "M9.5 2.5h4v4M13.5 2.5 9.3 6.7M6.5 13.5h-4v-4M2.5 13.5l4.2-4.2";
pub const SHRINK: &str = "M13.3 6.7h-4v-4M9.3 6.7l4.2-4.2M2.7 9.3h4v4M6.7 9.3l-4.2 4.2";
pub const THEME: &str = "M13.5 9.6A5.8 5.8 0 0 1 6.4 2.5a5.8 5.8 0 1 0 7.1 7.1z";

pub fn icon(path: &'static str) -> Html {
    html! { <svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d={path} /></svg> }
}
