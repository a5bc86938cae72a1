//! What to say when nothing is wrong, and what limits any verdict.

use super::words::{count, list, size};
use crate::explain::facts::{Stop, Trace, allocated};
use crate::explain::thresholds::UPDATES_OF_A_LOOP;
use crate::trace::{Band, Caveat, Site};

fn on(site: Site) -> String {
    site.known().map_or(String::new(), |site| format!(" on {site}"))
}

/// Why a pass does not show what PyTorch would do to the end, if it does not.
pub fn doubt(trace: &Trace) -> Option<String> {
    let stopped = match &trace.stop {
        Stop::Gap { site, message } if trace.failure().is_none() => {
            format!("The script caught an error{} that is memgrad's and not PyTorch's: {message}", on(*site))
        }
        Stop::Gap { site, message } => format!("The run stopped{}, so the rest was not judged: {message}", on(*site)),
        Stop::Exit { site, status, said } => {
            let said = if said.is_empty() { ".".to_owned() } else { format!(": {said}") };
            format!("The script exited{} with status {status}, so the rest was not judged{said}", on(*site))
        }
        Stop::Doubtful { failure, doubt } => format!(
            "The run stopped{}, so the rest was not judged. The cause may be that {doubt}: {}: {}",
            on(failure.site.unwrap_or_default()),
            failure.kind,
            failure.message
        ),
        _ => return trace.guessed_number().map(needs_value).or_else(|| unseen_training(trace)),
    };
    Some(stopped)
}

/// Why a pass without steps is no sign that the script has no loop.
fn unseen_training(trace: &Trace) -> Option<String> {
    match &trace.ledger.skipped {
        _ if !trace.steps.is_empty() => None,
        Some((site, what)) => Some(format!("No loop was judged: memgrad did not run {what}{}.", on(*site))),
        None if !trace.ledger.assumed_data.is_empty() && trace.ledger.backwards.is_empty() => {
            Some("No loop ran on the data that memgrad assumed, so nothing was judged.".to_owned())
        }
        None => (trace.ledger.training.updates.len() >= UPDATES_OF_A_LOOP).then(|| {
            "The training loop was not judged: it is in a package or in text given to `exec`, where memgrad follows no steps."
                .to_owned()
        }),
    }
}

pub fn needs_value(site: Site) -> String {
    format!("{} needs a value that was not computed, so this is no final verdict.", site.capitalized())
}

pub fn notes(trace: &Trace) -> Vec<String> {
    let mut notes = Vec::from_iter(doubt(trace));
    if trace.failure().is_some_and(|failure| failure.kind == "FileNotFoundError") {
        notes.push(
            "A script reads only its own project: put the file there, or put random tensors in place of its data."
                .to_owned(),
        );
    }
    notes.extend(super::assumed::note(trace));
    if trace.has_made_up_sizes() {
        return notes;
    }
    if !trace.shortenings.is_empty() {
        let mut shortenings = trace.shortenings.clone();
        shortenings.sort_by_key(|shortening| shortening.site);
        notes.push(Caveat::Shortened.note(&list(&Vec::from_iter(shortenings.iter().map(ToString::to_string)))));
    }
    if !trace.estimated.is_empty() {
        notes.push(Caveat::Estimate.note(&list(&trace.estimated)));
    }
    if !trace.stand_ins.is_empty() {
        notes.push(Caveat::StandIns.note(&list(&trace.stand_ins)));
    }
    notes.extend(trace.ledger.assumed_data.iter().map(|it| format!("The figures rest on an assumption about {it}.")));
    notes
}

/// `harmless` tells of growth that is no fault.
pub fn all_clear(trace: &Trace, harmless: &[String]) -> String {
    if trace.has_made_up_sizes() {
        return "A leak was not reproduced with stand-ins: the code that is shown keeps no graph and no large tensor from \
                step to step. The real code may have one in what is not shown, or simply need more memory than there is."
            .to_owned();
    }
    let steps = trace.steps.len() as u64;
    let peak =
        format!("{}{}", if trace.estimated.is_empty() { "" } else { "an estimated " }, size(trace.peak().total()));
    let opening = match steps {
        _ if !trace.stand_ins.is_empty() => {
            "A leak was not reproduced with stand-ins, though the real code may have one".to_owned()
        }
        _ if !trace.shortenings.is_empty() => {
            format!("No leak in the {} steps that stand for the whole run", count(steps))
        }
        0 => "Nothing was found, though no training or validation loop ran to show growth".to_owned(),
        1 | 2 => "Nothing was found, though it takes three steps to show growth".to_owned(),
        _ => format!("No leak in {} steps", count(steps)),
    };
    let mut sentences = vec![if trace.used_cuda {
        format!("{opening}. GPU memory peaks at {peak}.")
    } else {
        format!(
            "{opening}. The script never uses CUDA: move the model and its data with `.to(\"cuda\")` to see GPU memory."
        )
    }];
    sentences.extend(harmless.iter().take(3).cloned());

    let Some(last) = trace.steps.last() else { return sentences.join(" ") };
    let (bands, peak) = (allocated(&last.memory), trace.peak());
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
    let most = trace.steps.iter().map(reserved).max().unwrap_or(0);
    if trace.steps.get(1).is_some_and(|second| most * 4 > reserved(second) * 5) {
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
