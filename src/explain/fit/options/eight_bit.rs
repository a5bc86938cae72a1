//! Adam's two moments in a byte each, from bitsandbytes.

use super::fused_optimizer::adams;
use super::{Family, Found, Offer};
use crate::explain::facts::Survey;
use crate::explain::fit::draft::Draft;
use crate::explain::fit::reading::Reading;
use crate::explain::prove::outline::keyword;
use crate::trace::Price;

const NAME: &str = "an 8-bit optimizer";

fn is_on(survey: &Survey) -> bool {
    survey.optimizers.iter().any(|(optimizer, _)| optimizer.package == "bitsandbytes")
}

pub fn find(reading: &Reading) -> Option<Found> {
    if is_on(reading.survey) {
        return Some(Found::On(NAME));
    }
    let mut draft = Draft::default();
    for (adam, site) in Some(adams(reading)).filter(|adams| !adams.is_empty())? {
        let has = |option: &str| adam.options.contains(option);
        // bitsandbytes lacks these, and always decays weights as AdamW does.
        if has("amsgrad") || has("maximize") || has("capturable") || (adam.name == "Adam" && has("weight_decay")) {
            return None;
        }
        let Some(site) = site else {
            draft = draft.keyword(reading.training_arguments()?, "optim", "\"adamw_bnb_8bit\"");
            continue;
        };
        let (outline, _, call) = reading.call(site)?;
        if ["fused", "foreach"].iter().any(|option| has(option) && keyword(call, option).is_none()) {
            return None;
        }
        draft = draft.import(site, "import bitsandbytes").without(site, "fused").without(site, "foreach");
        draft = draft.replace(&[outline.site_of(&*call.func)], format!("bitsandbytes.optim.{}8bit", adam.name));
    }
    let caveat = "Adam's moments are rounded to 8 bits. It needs bitsandbytes, whose memory is an estimate.";
    let offer = Offer::new(Family::Optimizer, NAME, Price::Numerics, caveat, draft);
    // Its kernels are not modelled on sharded parameters.
    Some(Offer { yields_to: Some(Family::Sharding), ..offer.leaving([1.0, 1.0, 0.25]).shown_by(is_on) }.into())
}
