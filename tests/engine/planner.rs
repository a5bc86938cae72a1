//! The planner's options: which are offered, that each has the peak it claims, and that each costs only its price.

use memgrad::explain::Planner;
use memgrad::lesson::starter::{MODELS, Method, Starter};
use memgrad::trace::{Compute, Fit, GpuModel, Price, Settings, Stream, Variant};

use crate::played::passes;

const PLAIN: &str = r#"import torch
from torch import nn

class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = nn.MultiheadAttention(8, 2, batch_first=True)
        self.linear = nn.Linear(8, 8)

    def forward(self, x):
        mixed, _ = self.attention(x, x, x)
        return x + self.linear(mixed).tanh()

torch.manual_seed(0)
rows, seq_len = 4, 32
model = nn.Sequential(nn.Embedding(10, 8), Block(), Block(), nn.Flatten(), nn.AdaptiveAvgPool1d(5)).cuda()
optimizer = torch.optim.AdamW(model.parameters(), lr=0.1)
for step in range(3):
    x = torch.randint(10, (rows, seq_len)).cuda()
    y = torch.randint(5, (rows,)).cuda()
    scores = model(x)
    # The mean over the batch.
    loss = nn.functional.cross_entropy(scores, y)
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 0.1)
    optimizer.step()
    print(f"{loss.item():.3f} {scores.sum().item():.2f}")
"#;

/// Llama-3-8B's widths with two of its layers, which keeps the runs short.
const LLAMA: &str = r#"import torch
from transformers import AutoModelForCausalLM

model = AutoModelForCausalLM.from_pretrained(
    "meta-llama/Meta-Llama-3-8B", num_hidden_layers=2, dtype=torch.float32, attn_implementation="eager"
).cuda()
model.train()
optimizer = torch.optim.AdamW(it for it in model.parameters())
for step in range(2):
    batch = {"input_ids": torch.randint(1000, (2, 1024)).cuda()}
    model(**batch, labels=batch["input_ids"]).loss.backward()
    optimizer.step()
    optimizer.zero_grad()
"#;

fn on(gpu: GpuModel) -> Settings {
    Settings { gpu, compute: Compute::Shapes, ..Settings::default() }
}

fn plan(source: &str, gpu: GpuModel) -> Fit {
    Planner::new("script.py", source, &on(gpu)).after(u32::MAX).clone()
}

fn first_answer(source: &str, gpu: GpuModel) -> Fit {
    Planner::new("script.py", source, &on(gpu)).after(0).clone()
}

fn option<'a>(fit: &'a Fit, words: &str) -> Option<&'a Variant> {
    fit.options.iter().find(|option| option.title.contains(words))
}

fn titles(fit: &Fit) -> Vec<&str> {
    fit.options.iter().map(|option| option.title.as_str()).collect()
}

#[test]
fn an_option_that_claims_the_same_training_prints_the_same_values() {
    let fit = plan(PLAIN, GpuModel::T4);
    let expected = [
        "Fused attention",
        "A fused optimizer",
        "The batch of 4 in 2 parts of 2",
        "Gradient checkpointing",
        "Autocast to float16",
        "An 8-bit optimizer",
        "A sequence of 16 in place of 32",
    ];
    assert_eq!(titles(&fit), expected);
    let printed = |source: &str| passes(source, Compute::Cpu).pop().unwrap().output(Stream::Stdout);
    let before = printed(PLAIN);
    assert_eq!(before.lines().count(), 3);
    for option in fit.options.iter().filter(|option| option.prices[0] <= Price::Compute) {
        assert_eq!(printed(&option.source), before, "{}", option.source);
    }
    let scaled = &option(&fit, "float16").unwrap().source;
    assert!(scaled.contains("backward()\n    scaler.unscale_(optimizer)\n    nn.utils.clip"), "{scaled}");
    let curves = Vec::from_iter(fit.curves.iter().map(|it| Vec::from_iter(it.points.iter().map(|point| point.0))));
    assert_eq!(curves, [[8, 16, 32, 64]]);
}

#[test]
fn a_batch_is_not_split_where_its_parts_would_not_add_up() {
    let loss = "nn.functional.cross_entropy(scores, y)";
    for other in [
        "nn.functional.cross_entropy(scores, y, reduction='sum')",
        "scores.square().sum()",
        "nn.functional.cross_entropy(scores @ scores.T, torch.arange(len(x)).cuda())",
        "(scores - scores.mean(0)).square().mean()",
        "nn.functional.cross_entropy(scores, y)\n    print(loss.item())",
    ] {
        let source = PLAIN
            .replace(loss, other)
            .replace("Block(), Block(), ", "")
            .replace("AdamW", "SGD")
            .replace("seq_len", "width");
        assert!(option(&plan(&source, GpuModel::T4), "parts").is_none(), "{other}");
    }
}

#[test]
fn the_cheapest_plan_fits_and_nothing_in_it_is_offered_again() {
    let gpu = GpuModel::Sized(12 << 10);
    let fit = plan(LLAMA, gpu);
    assert_eq!((fit.fits, fit.cards.first()), (Some(false), Some(&GpuModel::Rtx5090)), "{}", fit.message);
    assert_eq!(fit.kinds().iter().map(|(.., bands)| bands.total()).sum::<u64>(), fit.bands.total());
    for words in
        ["Fused attention", "fused optimizer", "parts", "checkpointing", "Autocast", "Bfloat16", "sequence", "LoRA"]
    {
        let option = option(&fit, words).unwrap_or_else(|| panic!("{words} is not in {:?}", titles(&fit)));
        let rerun = first_answer(&option.source, gpu);
        assert_eq!((rerun.bands.total(), rerun.fits), (option.peak_bytes, Some(option.fits)), "{words}");
    }
    // LoRA fits alone, but training every weight is cheaper.
    let found = fit.plan.clone().unwrap().unwrap();
    assert!(option(&fit, "LoRA").unwrap().fits);
    assert_eq!(
        (found.title.as_str(), &found.prices[..]),
        ("An 8-bit optimizer and bfloat16 weights", &[Price::Numerics][..])
    );
    let after = plan(&found.source, gpu);
    assert_eq!((after.fits, after.bands.total()), (Some(true), found.peak_bytes));
    assert_eq!(after.already, ["an 8-bit optimizer", "bfloat16 weights"]);
    assert!(["optimizer", "float16"].iter().all(|words| option(&after, words).is_none()), "{:?}", titles(&after));
}

#[test]
fn the_first_answer_to_a_script_that_runs_out_has_the_figures_of_the_next() {
    let mut planner = Planner::new("script.py", LLAMA, &on(GpuModel::Sized(12 << 10)));
    let (first, next) = (planner.after(0).clone(), planner.after(1).clone());
    assert!(first.fits == Some(false) && first.modules.is_empty() && !next.modules.is_empty());
    assert_eq!(Fit { modules: next.modules.clone(), pending: next.pending.clone(), ..first }, next);
}

#[test]
fn every_starter_runs() {
    let short =
        |starter: Starter| starter.source().replace("    device_map", "    num_hidden_layers=1,\n    device_map");
    let models = (0..MODELS.len()).map(|model| Starter { model, ..Starter::default() });
    let methods = Method::ALL
        .into_iter()
        .flat_map(|method| [GpuModel::T4, GpuModel::H100].map(|gpu| Starter { model: MODELS.len() - 1, method, gpu }));
    for starter in models.chain(methods) {
        let fit = first_answer(&short(starter), starter.gpu);
        assert_eq!(fit.fits, Some(true), "{starter:?}: {}", fit.message);
    }
}
