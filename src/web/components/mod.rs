//! A file for each component. They take plain data, and report what the user does through one `act` callback.

mod added_files;
mod arguments;
mod banner;
mod caveat_bar;
pub mod chart_files;
mod console_panel;
mod draft_list;
mod dropped_folder;
mod export_dialog;
mod figures_table;
mod file_tabs;
mod fix_proof;
mod fragment_card;
mod gpu_setup;
mod icon;
mod legend;
mod lesson_panel;
mod lesson_writer;
mod line_strip;
mod markdown;
mod memory_chart;
mod memory_panel;
mod menu;
mod message_card;
mod notice_bar;
mod presenter;
mod prose;
mod real_runs;
mod script_menu;
mod scrubber;
mod shapes;
mod starter;
mod status_line;
mod story_bar;
mod summary;
mod theme_switch;
mod toolbar;
mod trend;
mod update_bar;
mod views;
mod zoom_chart;

pub use added_files::AddedFiles;
pub use banner::Banner;
pub use caveat_bar::CaveatBar;
pub use console_panel::ConsolePanel;
pub use export_dialog::ExportDialog;
pub use figures_table::FiguresTable;
pub use file_tabs::FileTabs;
pub use fragment_card::FragmentCard;
pub use legend::Reading;
pub use lesson_panel::LessonPanel;
pub use line_strip::LineStrip;
pub use memory_panel::MemoryPanel;
pub use message_card::MessageCard;
pub use notice_bar::{Notice, NoticeBar};
pub use presenter::{Presenter, is_presenting};
pub use real_runs::RealRuns;
pub use script_menu::ScriptMenu;
pub use status_line::StatusLine;
pub use story_bar::StoryBar;
pub use summary::Verdict;
pub use toolbar::Toolbar;
pub use update_bar::UpdateBar;
pub use views::ViewsPanel;
pub use zoom_chart::Zooming;

type Act = yew::Callback<super::app::Action>;

/// A listener that calls `callback` for the events that `translate` makes something of.
fn sometimes<E, T: 'static>(
    callback: &yew::Callback<T>,
    translate: impl Fn(E) -> Option<T> + 'static,
) -> yew::Callback<E> {
    let callback = callback.clone();
    yew::Callback::from(move |event| translate(event).into_iter().for_each(|value| callback.emit(value)))
}
