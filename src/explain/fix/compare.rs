//! Compares a run with the run of an edited script.

use crate::explain::record::{Record, peak};
use crate::explain::verdict::Cause;
use crate::trace::{Change, StepKind};

/// Sums in another order, or in a Python float, differ by about this much.
const TOLERANCE: f64 = 1e-4;

/// Whether the edited script still does all that the original did, and goes wrong only if that did.
pub fn does_the_work(before: &Record, after: &Record) -> bool {
    let training = |record: &Record| record.steps.iter().filter(|step| step.kind == StepKind::Training).count();
    // Loops that only make tensors are steps only while those are on a GPU.
    let steps = |record: &Record| record.steps.iter().filter(|step| step.kind != StepKind::Plain).count();
    let exit_code = |record: &Record| record.outcome.as_ref().map(|outcome| outcome.exit_code);
    // A failed backward pass stops the count short, wherever it had got to.
    let kept = after.facts.provisional.is_none()
        && (after.facts.ledger.gradients_given >= before.facts.ledger.gradients_given
            || before.facts.ledger.fault.is_some())
        && training(after) >= training(before);
    if before.went_wrong() {
        return kept && steps(after) >= steps(before);
    }
    // A backward for each batch turns the passes of an inner loop into steps, and so does `no_grad` at times.
    kept && steps(after) >= steps(before)
        && !after.went_wrong()
        && exit_code(after) == exit_code(before)
        && after.printed.is_empty() == before.printed.is_empty()
}

/// Whether an edit gave back a notable share of the peak, or ended the out-of-memory error.
pub fn saves_enough(before: &Record, after: &Record, cause: &Cause) -> bool {
    if before.refusal.is_some() {
        return !after.went_wrong();
    }
    let in_step = |record: &Record, step: u32| record.steps.get(step as usize).map(|step| peak(&step.memory).total());
    let local = match cause {
        Cause::Leftover { step: Some(step), .. } => in_step(before, *step).zip(in_step(after, *step)),
        _ => None,
    };
    let whole = (before.peak().total(), after.peak().total());
    local.into_iter().chain([whole]).any(|(old, new)| old.saturating_sub(new) >= cause.notable(before))
}

/// Splits text into numbers and what lies between them.
fn pieces(text: &str) -> impl Iterator<Item = &[u8]> {
    let in_number = |byte: &u8| byte.is_ascii_digit() || *byte == b'.';
    text.as_bytes().chunk_by(move |a, b| in_number(a) == in_number(b))
}

/// Two decimals are the same if they differ only by rounding: relatively, or by one in the last of three or more places.
fn same_piece(a: &[u8], b: &[u8]) -> bool {
    let decimal = |piece| {
        let text = std::str::from_utf8(piece).ok()?;
        Some((text.parse::<f64>().ok()?, text.split_once('.')?.1.len() as i32))
    };
    a == b
        || decimal(a).zip(decimal(b)).is_some_and(|((a, places), (b, _))| {
            (a - b).abs() <= a * TOLERANCE + if places >= 3 { 1.01 * 10f64.powi(-places) } else { 0.0 }
        })
}

fn change(same: bool) -> Change {
    if same { Change::Same } else { Change::Different }
}

/// Both runs computed values, and the second was told the first one's memory figures.
pub fn output(before: &Record, after: &Record) -> Change {
    let (a, b) = (&before.printed, &after.printed);
    change(pieces(a).count() == pieces(b).count() && pieces(a).zip(pieces(b)).all(|(a, b)| same_piece(a, b)))
}

/// The edited script may run more backward passes, so long as it comes to each of the original's gradients in turn.
pub fn gradients(before: &Record, after: &Record) -> Change {
    let (Some(old), Some(new), false) =
        (&before.facts.ledger.checksums, &after.facts.ledger.checksums, before.went_wrong())
    else {
        return Change::NotChecked;
    };
    let close = |a: &[f64; 2], b: &[f64; 2]| {
        a.iter().zip(b).all(|(x, y)| (x - y).abs() <= a[1] * TOLERANCE || !(x.is_finite() || y.is_finite()))
    };
    let mut new = new.iter();
    change(old.iter().all(|sums| new.any(|other| close(sums, other))))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printing(text: &str) -> Record {
        Record { printed: text.to_owned(), ..Record::default() }
    }

    #[test]
    fn output_may_differ_by_rounding_alone() {
        let compare = |a, b| output(&printing(a), &printing(b));
        assert_eq!(compare("loss=0.1234 n=3\n", "loss=0.1235 n=3\n"), Change::Same);
        assert_eq!(compare("loss=0.1234 n=3\n", "loss=0.1244 n=3\n"), Change::Different);
        assert_eq!(compare("n=100000\n", "n=100001\n"), Change::Different);
        assert_eq!(compare("acc 0.5\n", "acc 0.6\n"), Change::Different);
        assert_eq!(compare("tensor(0.5)\n", "0.5\n"), Change::Different);
    }
}
