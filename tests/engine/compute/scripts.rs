//! Whole scripts on each back end: their convolutions, how often they wait for a GPU, and where Auto puts them.

use memgrad::compute::{Demand, Gpu, Timings};
use memgrad::trace::{Backend, Compute, Event, Settings, Stream};

use super::gpu;
use crate::played::{Pass, passes_on};

fn values(source: &str, compute: Compute, gpu: Option<Gpu>, args: &[&str]) -> Pass {
    let settings =
        Settings { compute, full_run: true, args: args.iter().map(|&arg| arg.into()).collect(), ..Settings::default() };
    let on_gpu = gpu.is_some();
    let pass = passes_on(source, &settings, gpu).pop().unwrap();
    assert_eq!(matches!(pass.0[0], Event::Started(Backend::Gpu { .. })), on_gpu);
    pass
}

#[test]
fn convolutions_equal_sums_over_their_taps() {
    let gpu = gpu();
    for (gpu, count) in
        [(None, 60), (Some(gpu.tuned_for_hardware(false)), 12), (Some(gpu.tuned_for_hardware(true)), 12)]
    {
        let pass = values(include_str!("products.py"), Compute::Gpu, gpu, &[&count.to_string()]);
        assert_eq!(
            pass.output(Stream::Stdout),
            format!("{} checked\n", 4 * count + 13),
            "{:?}",
            pass.outcome().failure
        );
    }
}

/// The labels are made on the GPU, and checking them must not wait for it either.
const TRAINING: &str = r#"
import torch
model = torch.nn.Linear(4, 2).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
losses = []
for step in range(12):
    x = torch.randn(8, 4).cuda()
    loss = torch.nn.functional.cross_entropy(model(x), (x[:, 0] > 0).long())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    losses.append(loss.detach().mul_(2))
"#;

#[test]
fn losses_come_back_together_and_in_their_steps() {
    let losses = |pass: &Pass| Vec::from_iter(pass.steps().iter().map(|step| step.loss.unwrap()));
    let (gpu, expected) = (gpu(), losses(&values(TRAINING, Compute::Cpu, None, &[])));
    let endings = [("", 1), ("print(sum([loss.item() for loss in losses]))", 1), ("    print(loss.item())", 12)];
    for (ending, read_backs) in endings {
        let before = gpu.read_backs();
        let found = losses(&values(&format!("{TRAINING}{ending}"), Compute::Gpu, Some(gpu.clone()), &[]));
        assert_eq!((gpu.read_backs() - before, found.len()), (read_backs, 12), "{ending}");
        assert!(found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-5), "{found:?} {expected:?}");
    }
}

#[test]
fn a_bad_label_made_on_the_gpu_is_still_caught_after_the_steps_before_it() {
    let pass = values(&TRAINING.replace(".long()", ".long() + step // 5"), Compute::Gpu, Some(gpu()), &[]);
    assert!(pass.outcome().failure.as_ref().unwrap().message.contains("Target 2 is out of bounds"));
    assert_eq!(pass.steps().iter().filter(|step| step.loss.is_some()).count(), 5);
}

#[test]
fn auto_weighs_read_backs_against_arithmetic() {
    let cpu = [0.0, 0.004];
    let [prompt, tardy, weak] = [[0.001, 0.0015], [0.1, 0.1], [0.001, 0.08]].map(|gpu| Timings { cpu, gpu });
    let choices = |elements, reads| [prompt, tardy, weak].map(|it| it.favour_gpu(Demand { elements, reads }));
    assert_eq!(choices(10_000_000, 1), [true, true, true]);
    assert_eq!(choices(10_000_000, 100), [true, false, true]);
    assert_eq!(choices(10_000_000, 5000), [false, false, false]);
    assert_eq!(choices(500_000_000_000, 100), [true, true, false]);
    // Whatever the real trial finds, a script that asks for nothing stays on the GPU.
    assert!(gpu().suits(Demand::default()));
}
