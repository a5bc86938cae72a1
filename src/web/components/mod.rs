//! A file for each component. They take plain data, and report what the user does through one `act` callback.

mod arguments;
mod banner;
mod console_panel;
mod fix_proof;
mod gpu_setup;
mod icon;
mod legend;
mod line_strip;
mod memory_chart;
mod memory_panel;
mod menu;
mod notice_bar;
mod prose;
mod script_menu;
mod scrubber;
mod shapes;
mod status_line;
mod summary;
mod theme_switch;
mod toolbar;
mod trend;
mod views;

pub use banner::Banner;
pub use console_panel::ConsolePanel;
pub use legend::Reading;
pub use line_strip::LineStrip;
pub use memory_panel::MemoryPanel;
pub use notice_bar::{Notice, NoticeBar};
pub use status_line::StatusLine;
pub use summary::Verdict;
pub use toolbar::Toolbar;
pub use views::ViewsPanel;

type Act = yew::Callback<super::app::Action>;

/// A listener that calls `callback` for the events that `translate` makes something of.
fn sometimes<E, T: 'static>(
    callback: &yew::Callback<T>,
    translate: impl Fn(E) -> Option<T> + 'static,
) -> yew::Callback<E> {
    let callback = callback.clone();
    yew::Callback::from(move |event| translate(event).into_iter().for_each(|value| callback.emit(value)))
}
