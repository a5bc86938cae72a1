//! A smaller batch at a time, with gradients that add up to the whole batch's.

use std::rc::Rc;

use ruff_python_ast::Expr;
use ruff_text_size::Ranged;

use super::{Family, Found, Ladder, Offer};
use crate::explain::facts::{Survey, Term, Variable};
use crate::explain::fit::draft::Draft;
use crate::explain::fit::knobs::BATCH;
use crate::explain::fit::reading::Reading;
use crate::explain::fit::step::Rewrite;
use crate::explain::judge::count;
use crate::explain::prove::outline::{At, Binding, called, keyword};
use crate::trace::Price;

/// The nodes that average over a batch, unless a loss is told to sum.
const MEANS: [&str; 6] = ["Mean", "NllLoss", "MseLoss", "BinaryCrossEntropy", "SmoothL1Loss", "HuberLoss"];

/// A loss in bfloat16 has factors of 8 bits.
const ROUNDING: f64 = 0.01;

/// Each size divides the one before, and so the batch.
fn divisors(batch: u64) -> impl Iterator<Item = u64> {
    let smaller = |&size: &u64| (2..=size).find(|&factor| size.is_multiple_of(factor)).map(|factor| size / factor);
    std::iter::successors(Some(batch), smaller).skip(1)
}

/// Whether each term counts in the first part's loss for what it did in the whole batch's, with a mean divided by `parts`.
fn weighs_alike(whole: &[Term], part: &[Term], parts: u64) -> bool {
    let is_alike = |(whole, part): (&Term, &Term)| {
        // A sum over the batch gets smaller by itself. One over the weights does not.
        let divisor = if whole.is_mean || whole.elements == part.elements { parts as f64 } else { 1.0 };
        let factors = whole.factor.zip(part.factor).filter(|_| whole.is_mean == part.is_mean);
        factors.is_some_and(|(whole, part)| (part * divisor - whole).abs() <= whole.abs() * ROUNDING)
    };
    !whole.is_empty() && whole.len() == part.len() && whole.iter().zip(part).all(is_alike)
}

/// How the parts' losses make an update.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Joining {
    Averaged,
    /// `Trainer` leaves the averaging to a model that takes any keyword, and most heads do none.
    Added,
}

fn ladder(reading: &Reading, joining: Joining, draft: impl Fn(u64, u64) -> Option<Draft>) -> Option<Ladder> {
    let (model, batch, before) = (reading.trained()?, reading.survey.input(0)?, Rc::new(reading.survey.clone()));
    let changes = [
        (model.has_batch_statistics, "Batch norm takes its statistics from each part, not from the whole batch."),
        (
            before.has_uneven_rows,
            "Each part averages over its own labels, so a label counts for more in a part that has fewer.",
        ),
        (
            joining == Joining::Added,
            "Trainer adds up the parts' losses for this model, so gradients grow with the number of parts. \
             Adam's steps stay as large, but `max_grad_norm` clips sooner.",
        ),
    ];
    let changes = Vec::from_iter(changes.into_iter().filter(|it| it.0).map(|it| it.1));
    let (price, caveat) = match changes.is_empty() {
        true => (Price::Same, "Each update sees the same samples, and takes a little longer.".to_owned()),
        false => (Price::Numerics, changes.join(" ")),
    };
    let offer = |rows: u64| {
        let title = format!("the batch of {} in {} parts of {}", count(batch), count(batch / rows), count(rows));
        // A contrastive loss has a class for each sample, so its parts do not add up.
        let (classes, before) = (before.classes.clone(), before.clone());
        let offer = Offer::new(Family::Batch, title, price, &caveat, draft(rows, batch / rows)?);
        let offer = offer.shown_by(move |after| after.input(0) == Some(rows) && after.classes.is_subset(&classes));
        let rates = |survey: &Survey| Vec::from_iter(survey.optimizers.iter().map(|(it, _)| it.rate));
        let parts = if joining == Joining::Added { 1 } else { batch / rows };
        let is_alike = move |after: &Survey| {
            weighs_alike(&before.terms, &after.terms, parts) && rates(after).starts_with(&rates(&before))
        };
        Some(Offer { shows_alone: Rc::new(is_alike), ..offer })
    };
    // Batch norm can't train on one sample, and is poor on a few.
    divisors(batch).filter(|&rows| rows >= 4 || !model.has_batch_statistics).map(offer).collect()
}

fn by_arguments(reading: &Reading, joining: Joining) -> Option<Ladder> {
    let site = reading.training_arguments()?;
    let (outline, _, call) = reading.call(site)?;
    ladder(reading, joining, |rows, parts| {
        let steps = match keyword(call, "gradient_accumulation_steps").map(|given| &given.value) {
            None => parts.to_string(),
            Some(Expr::NumberLiteral(given)) => (given.value.as_int()?.as_u64()? * parts).to_string(),
            Some(given @ (Expr::Name(_) | Expr::Attribute(_))) => format!("{} * {parts}", outline.text(given)),
            Some(given) => format!("({}) * {parts}", outline.text(given)),
        };
        let draft = Draft::default().keyword(site, "per_device_train_batch_size", rows);
        Some(draft.keyword(site, "gradient_accumulation_steps", steps))
    })
}

/// For a script with its own `for _ in range(steps)` around backward, which divides its loss by `steps`.
fn by_numbers(reading: &Reading) -> Option<Ladder> {
    let backward = reading.survey.backward.as_ref()?;
    let (outline, at, _) = reading.call(*backward.call.first()?)?;
    let around = outline.loop_around(at)?;
    let items = &*outline.places[around].stmt.as_for_stmt()?.iter;
    let [steps] = &items.as_call_expr().filter(|_| called(items) == Some("range"))?.arguments.args[..] else {
        return None;
    };
    let name = outline.text(steps);
    let divides = outline.text(outline.places[around].stmt).contains(&format!("/ {name}"));
    let is_counted = reading.survey.accumulated > 1 && divides;
    let plain = |binding: &&Binding| outline.places[binding.at].stmt.is_assign_stmt();
    let mut settings = outline.bindings.iter().filter(|it| outline.text(it.target) == name).filter(plain);
    let value = settings.next().filter(|_| is_counted && settings.next().is_none())?.value;
    let batch = reading.numbers(BATCH, reading.survey.input(0)?).into_iter().next()?;
    let size = outline.text(outline.bindings.iter().find(|it| batch == [outline.site_of(it.value)])?.target);
    // A learning rate, a schedule or a slice that is computed from only one of the two would change.
    let is_upset = |at: At| {
        let sums = outline.places[at].exprs.iter().filter(|it| it.is_bin_op_expr() || it.is_slice_expr());
        let is_in_a_sum = |expr: &Expr| sums.clone().any(|sum| sum.range().contains_range(expr.range()));
        let uses = |text: &str| outline.reads(at..at + 1, text).any(|(_, it)| is_in_a_sum(it));
        // A log multiplies the loss by the count again.
        let has_loss = backward.variables.iter().any(|(name, kind)| *kind == Variable::Scalar && uses(name));
        let is_its_own = has_loss || outline.within(around).contains(&at) || outline.places[at].stmt.is_assert_stmt();
        uses(size) != uses(name) && (uses(size) || !is_its_own)
    };
    if outline.all().any(is_upset) || outline.calls(outline.all(), "DataLoader").next().is_some() {
        return None;
    }
    ladder(reading, Joining::Averaged, |rows, parts| {
        let steps = match value {
            Expr::NumberLiteral(given) => (given.value.as_int()?.as_u64()? * parts).to_string(),
            other => format!("({}) * {parts}", outline.text(other)),
        };
        Some(Draft::default().replace(&batch, rows).replace(&[outline.site_of(value)], steps))
    })
}

fn by_splitting(reading: &Reading) -> Option<Ladder> {
    ladder(reading, Joining::Averaged, |rows, _| Some(Draft::rewriting(Rewrite { rows: Some(rows), autocast: None })))
}

pub fn find(reading: &Reading) -> Option<Found> {
    let roots = &reading.survey.backward.as_ref().filter(|it| !it.mixes_rows)?.roots;
    if reading.is_delegated() {
        let is_adam = reading.survey.optimizers.iter().all(|(it, _)| it.name.contains("Adam"));
        let may_add = is_adam && reading.survey.terms.iter().all(|term| term.is_mean);
        let joinings = [Joining::Averaged].into_iter().chain(may_add.then_some(Joining::Added));
        return Some(Found::Ways(joinings.filter_map(|it| by_arguments(reading, it)).collect()));
    }
    let is_mean = |root: &String| MEANS.iter().any(|mean| root.starts_with(mean));
    let averages = !roots.is_empty() && roots.iter().all(is_mean) && !reading.survey.sums_a_loss;
    averages.then(|| Found::Ways(by_numbers(reading).into_iter().chain(by_splitting(reading)).collect()))
}
