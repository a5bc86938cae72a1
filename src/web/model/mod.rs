//! What the page shows, worked out from a run's events.

pub mod answers;
pub mod arrange;
pub mod caveats;
pub mod console;
pub mod delivery;
pub mod draft;
pub mod exercise;
pub mod format;
pub mod graph;
pub mod intake;
pub mod playback;
pub mod plot;
pub mod project;
pub mod real_runs;
pub mod recording;
pub mod selection;
pub mod story;
#[cfg(test)]
mod tests;
pub mod texts;
pub mod zoom;
