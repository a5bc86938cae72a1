//! An inspection, arranged for drawing: thin blocks joined, and like modules folded.

use std::cmp::Reverse;

use crate::trace::{Band, Bands, BlockView, ModuleCost, Site};

/// Joins each block of under `least` bytes to the one before, if that is small too and has the same band and holder.
pub fn join_thin(blocks: &[BlockView], least: u64) -> Vec<BlockView> {
    let mut joined = blocks.to_vec();
    joined.dedup_by(|next, first| {
        let joins = first.size.max(next.size) < least && (first.band, first.holder) == (next.band, next.holder);
        if joins {
            (first.size, first.count) = (first.size + next.size, first.count + next.count);
            if first.site.line_only() != next.site.line_only() {
                first.site = Site::default();
            }
        }
        joins
    });
    joined
}

pub fn sum<'a>(all: impl IntoIterator<Item = &'a Bands>) -> Bands {
    let mut sum = Bands::default();
    for bands in all {
        Band::ALL.into_iter().for_each(|band| sum[band] += bands[band]);
    }
    sum
}

/// Adds up the same part of each of a stack of blocks, as `model.layers.*.mlp`, with how many there are. Largest first.
pub fn fold_modules(modules: &[ModuleCost]) -> Vec<(ModuleCost, usize)> {
    let pattern = |module: &ModuleCost| {
        let parts: Vec<&str> = module.path.split_inclusive(['.', '[', ']']).collect();
        // A last index tells the layers of a Sequential apart, and they are not alike.
        let is_index =
            |at: usize| at + 1 < parts.len() && parts[at].trim_end_matches(['.', ']']).parse::<u32>().is_ok();
        let blanked = |at: usize| format!("*{}", parts[at].trim_start_matches(|it: char| it.is_ascii_digit()));
        (0..parts.len()).map(|at| if is_index(at) { blanked(at) } else { parts[at].into() }).collect::<String>()
    };
    let mut keyed: Vec<_> = modules.iter().map(|module| ((pattern(module), &module.class), module)).collect();
    keyed.sort_by(|a, b| a.0.cmp(&b.0));
    let mut folded: Vec<(ModuleCost, usize)> = Vec::new();
    for like in keyed.chunk_by(|a, b| a.0 == b.0) {
        let ((pattern, _), first) = &like[0];
        let path = if like.len() > 1 { pattern } else { &first.path }.clone();
        let bands = sum(like.iter().map(|(_, module)| &module.bands));
        folded.push((ModuleCost { path, class: first.class.clone(), bands }, like.len()));
    }
    folded.sort_by_key(|(module, _)| Reverse(module.bands.total()));
    folded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_part_of_each_block_is_one_row() {
        let module = |path: &str, bytes| {
            let mut bands = Bands::default();
            bands[Band::Parameters] = bytes;
            ModuleCost { path: path.into(), class: "Linear".into(), bands }
        };
        let folded =
            fold_modules(&[module("net.0", 3), module("net.h.0.fc", 2), module("net.h.11.fc", 2), module("net.1", 1)]);
        let rows: Vec<_> = folded.iter().map(|(it, count)| (it.path.as_str(), it.bands.total(), *count)).collect();
        assert_eq!(rows, [("net.h.*.fc", 4, 2), ("net.0", 3, 1), ("net.1", 1, 1)]);
    }
}
