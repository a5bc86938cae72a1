//! What to say when nothing is wrong, and what limits any verdict.

use super::words::{count, list, size};
use crate::explain::record::{Record, allocated};
use crate::trace::{Band, Failure, Shortening};

/// Whether the script stopped at something that memgrad lacks, and so may be fine under PyTorch.
pub fn is_beyond_us(failure: &Failure) -> bool {
    failure.message.contains("memgrad") || ["ModuleNotFoundError", "FileNotFoundError"].contains(&failure.kind.as_str())
}

pub fn notes(record: &Record) -> Vec<String> {
    let facts = &record.facts;
    let mut notes = Vec::new();
    if let Some(line) = facts.provisional {
        notes.push(format!("Line {line} needs a value that was not computed, so this is no final verdict."));
    }
    if let Some(failure) = record.failure().filter(|failure| is_beyond_us(failure)) {
        let place = failure.line.map_or(String::new(), |line| format!(" on line {line}"));
        notes.push(format!("The run stopped{place}, so the rest was not judged: {}", failure.message));
    }
    if record.failure().is_some_and(|failure| failure.kind == "FileNotFoundError") {
        notes.push(
            "A script reads no real file here: put random tensors of the same shapes in place of its data.".to_owned(),
        );
    }
    if !record.shortenings.is_empty() {
        let mut shortenings = record.shortenings.clone();
        shortenings.sort_by_key(Shortening::line);
        notes.push(format!(
            "This long script was shortened: {}. Counts of steps are those of the shortened run, as figures for an epoch may be, and \
             what lies beyond it is projected.",
            list(&shortenings.iter().map(ToString::to_string).collect::<Vec<_>>())
        ));
    }
    if !facts.estimated.is_empty() {
        notes
            .push(format!("Peaks are an estimate: the scratch memory of {} can't be derived.", list(&facts.estimated)));
    }
    if !facts.stand_ins.is_empty() {
        notes
            .push(format!("Stand-ins took the place of {}, so figures may differ from yours.", list(&facts.stand_ins)));
    }
    notes
}

/// `harmless` tells of growth that is no fault.
pub fn all_clear(record: &Record, harmless: &[String]) -> String {
    let (steps, facts) = (record.steps.len() as u64, &record.facts);
    let peak =
        format!("{}{}", if facts.estimated.is_empty() { "" } else { "an estimated " }, size(record.peak().total()));
    let opening = match steps {
        _ if !facts.stand_ins.is_empty() => {
            "A leak was not reproduced with stand-ins, though the real code may have one".to_owned()
        }
        _ if !record.shortenings.is_empty() => {
            format!(
                "A leak was not reproduced in a shortened run of {} steps, though the full run may have one",
                count(steps)
            )
        }
        0 => "Nothing was found, though no training or validation loop ran to show growth".to_owned(),
        1 | 2 => "Nothing was found, though it takes three steps to show growth".to_owned(),
        _ => format!("No leak in {} steps", count(steps)),
    };
    let mut sentences = vec![if facts.used_cuda {
        format!("{opening}. GPU memory peaks at {peak}.")
    } else {
        format!(
            "{opening}. The script never uses CUDA: move the model and its data with `.to(\"cuda\")` to see GPU memory."
        )
    }];
    sentences.extend(harmless.iter().take(3).cloned());

    let Some(last) = record.steps.last() else { return sentences.join(" ") };
    let (bands, peak) = (allocated(&last.memory), record.peak());
    let late = [
        (Band::Gradients, "gradients"),
        (Band::OptimizerState, "optimizer state"),
        (Band::Workspace, "cuBLAS workspaces"),
    ];
    let late = late.iter().filter(|(band, _)| bands[*band] > 0 && bands[*band] * 20 > peak.total());
    let late: Vec<String> = late.map(|(band, name)| format!("{name} ({})", size(bands[*band]))).collect();
    if !late.is_empty() {
        sentences.push(format!("The early rise is {}, which PyTorch makes on first use.", list(&late)));
    }
    let reserved = |step: &crate::trace::Step| step.memory.devices.iter().map(|device| device.reserved).sum::<u64>();
    let most = record.steps.iter().map(reserved).max().unwrap_or(0);
    if record.steps.get(1).is_some_and(|second| most * 4 > reserved(second) * 5) {
        sentences.push(format!(
            "Reserved memory, which `nvidia-smi` shows, climbs to {}: PyTorch caches freed blocks, and a larger tensor needs a \
             new one. It gives them back before it runs out.",
            size(most)
        ));
    } else if most > bands.total() * 2 {
        sentences.push(format!(
            "Between steps less is in use, but `nvidia-smi` still shows the {} that PyTorch keeps reserved for reuse.",
            size(most)
        ));
    }
    sentences.join(" ")
}
