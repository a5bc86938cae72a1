//! The Graph view's logic: which boxes there are, where they go, and what they show while a step is played.

pub mod layout;
pub mod outline;
pub mod playing;
mod routes;
#[cfg(test)]
mod tests;

use crate::trace::GraphNode;

/// A node's share of the chart's two bands of graphs.
pub fn cost(node: &GraphNode) -> u64 {
    node.saved.iter().map(|saved| saved.held.fresh + saved.held.retained).sum()
}
