//! A file for each component. They take plain data, and report what the user does through one `act` callback.

mod arguments;
mod console_panel;
mod icon;
mod legend;
mod memory_chart;
mod memory_panel;
mod menu;
mod notice_bar;
mod script_menu;
mod scrubber;
mod shapes;
mod status_line;
mod summary;
mod theme_switch;
mod toolbar;
mod trend;

pub use console_panel::ConsolePanel;
pub use legend::Reading;
pub use memory_panel::MemoryPanel;
pub use notice_bar::{Notice, NoticeBar};
pub use status_line::StatusLine;
pub use summary::{Summary, Verdict};
pub use toolbar::Toolbar;

type Act = yew::Callback<super::app::Action>;

/// A listener that calls `callback` for the events that `translate` makes something of.
fn sometimes<E, T: 'static>(
    callback: &yew::Callback<T>,
    translate: impl Fn(E) -> Option<T> + 'static,
) -> yew::Callback<E> {
    let callback = callback.clone();
    yew::Callback::from(move |event| translate(event).into_iter().for_each(|value| callback.emit(value)))
}
