//! The command's answers where a script's course depends on values, on its length, or on its other files.

use std::process::Command;

use memgrad::explain::{Examiner, play};
use memgrad::trace::{self, BatchLimit, Compute, Event, Moment, Query, Settings};

use crate::diagnosis::{fix, judged};
use crate::explained::{Project, SCRIPT, Status, memgrad};
use crate::growth::only;
use crate::played::largest_batch;

/// The loss falls by a fifth in each step, and first passes the test in step 20.
fn converging(head: &str, rest: &str) -> Project {
    Project::of_script(&format!(
        "import torch
weight = torch.ones(1, device='cuda', requires_grad=True)
opt, kept, step = torch.optim.SGD([weight], 0.1), [], 0
{head}
    loss = weight.square().sum()
    opt.zero_grad(); loss.backward(); opt.step()
    {rest}
    if loss.sqrt().item() < 0.012: break
    step += 1
print(step)
"
    ))
}

#[test]
fn a_loop_that_ends_on_its_loss_runs_to_that_end() {
    for head in ["while True:", "for _ in range(10**6):"] {
        let healthy = converging(head, "pass");
        assert_eq!(healthy.printed("converging").unwrap(), "20\n");
        let passes = crate::played::passes(&healthy.files[SCRIPT], Compute::Cpu);
        assert_eq!(passes.last().unwrap().output(trace::Stream::Stdout), "20\n", "{head}");
        for options in [&[][..], &["--full"]] {
            assert_eq!(healthy.explain("converging", options).unwrap().status, Status::AllClear, "{head} {options:?}");
            let leaking = converging(head, "kept.append(torch.ones(2**20, device='cuda') * weight)");
            let message = &leaking.explain("converging", options).unwrap().findings[0].message;
            assert!(message.contains("to 168 MiB by the loop's end"), "{head} {options:?}: {message}");
        }
    }
}

#[test]
fn a_projection_follows_the_shape_of_the_growth() {
    let message = |size: &str, steps: u32| {
        only(&format!(
            "import torch
model, kept = torch.nn.Linear(8, 8).cuda(), []
for step in range({steps}):
    model(torch.ones(8).cuda()).sum().backward()
    kept.append(torch.ones({size}, 2**19, device='cuda'))"
        ))
        .message
    };
    let (linear, quadratic) = (message("1", 100), message("step + 1", 31));
    assert!(linear.contains("2.0 MiB a step, to 200 MiB by the loop's end"), "{linear}");
    assert!(quadratic.contains("and by more in each, to 992 MiB by the loop's end"), "{quadratic}");
}

#[test]
fn a_fix_says_when_it_changes_what_hooks_or_data_do() {
    let hooked = |result: &str| {
        let finding = only(&format!(
            "import torch
model = torch.nn.Linear(8, 8).cuda()
opt = torch.optim.SGD(model.parameters(), 0.1)
for step in range(6):
    table = torch.ones(2**20, device='cuda')
    model.weight.register_hook(lambda grad, table=table: {result})
    opt.zero_grad(); model(torch.ones(8).cuda()).sum().backward(); opt.step()"
        ));
        fix(&finding).declares.clone()
    };
    assert_eq!(hooked("None"), None);
    assert_eq!(hooked("grad * 0.5").unwrap(), "runs only the newest hook in each step");

    let cycled = judged(
        "import itertools, torch
model = torch.nn.Linear(2**14, 1).cuda()
batches = itertools.cycle(torch.randn(64, 2**14, device='cuda') for _ in range(50))
for step in range(20):
    model(next(batches)).sum().backward()",
    );
    assert!(fix(&cycled.findings[0]).declares.as_ref().unwrap().contains("anew in each lap"));
}

#[test]
fn no_batch_is_larger_than_the_data() {
    let slices = "for at in range(0, len(data), batch_size):\n    x = data[at:at + batch_size]";
    for (head, samples) in [("for x, in DataLoader(TensorDataset(data), batch_size):", 5000), (slices, 777)] {
        let source = format!(
            "import torch
from torch.utils.data import DataLoader, TensorDataset
batch_size, data, model = 32, torch.ones({samples}, 4), torch.nn.Linear(4, 2).cuda()
{head}
    model(x.cuda()).sum().backward()"
        );
        let batch = largest_batch(&source, &Settings::default()).batch.unwrap();
        assert_eq!((batch.largest, batch.limit), (samples, BatchLimit::Data));
    }
}

const MAIN: &str = "import torch\nfrom tools.loop import validate\nvalidate(torch.nn.Linear(256, 1024).cuda())\n";
const LOOP: &str = "import torch
def validate(model):
    total = 0
    for step in range(6):
        loss = model(torch.ones(256, 256).cuda()).tanh().sum()
        total += loss
    print(f'{total:.1f}')
";

#[test]
fn another_file_has_its_own_findings_fixes_toggles_and_figures() {
    let files = [(SCRIPT, MAIN), ("tools/loop.py", LOOP)].map(|(path, text)| (path.to_owned(), text.to_owned()));
    let finding = Project { files: files.clone().into() }.explain("files", &[]).unwrap().findings.remove(0);
    assert_eq!((finding.file.as_str(), finding.line), ("tools/loop.py", 6));
    let fix = finding.fix.unwrap();
    assert_eq!(fix.source, MAIN);
    assert_eq!(Vec::from_iter(fix.files.keys()), ["tools/loop.py"]);
    let fixed = Project { files: fix.files.into_iter().chain([files[0].clone()]).collect() };
    assert_eq!(fixed.explain("files", &[]).unwrap().status, Status::AllClear);

    let settings = Settings { files: [files[1].clone()].into(), compute: Compute::Shapes, ..Settings::default() };
    let (sender, events) = std::sync::mpsc::channel();
    play(MAIN, &settings, None, Box::new(move |event| sender.send(event).unwrap()));
    let toggles = events.try_iter().filter_map(|it| if let Event::Toggles(all) = it { Some(all) } else { None }).last();
    let [toggle] = &toggles.unwrap()[..] else { panic!("not one toggle") };
    assert_eq!((toggle.site.file.path(), toggle.site.line), (Some("tools/loop.py"), 6));
    assert!(LOOP[..toggle.from as usize].ends_with("total += loss"));

    let query = Query::Inspect { moment: Moment::Step(5), values: false };
    let trace::Answer::Inspection(seen) = Examiner::new(MAIN, &settings).answer(query, || None) else { panic!() };
    let costliest = seen.lines.iter().max_by_key(|line| line.kept).unwrap();
    assert_eq!((costliest.site.file.path(), costliest.site.line), (Some("tools/loop.py"), 5));
}

#[test]
fn standard_error_is_quiet_without_a_terminal_or_a_runtime_folder() {
    let folder = Project::of_script("import torch\ntorch.ones(1).cuda()").write("quiet");
    let mut command = Command::new(env!("CARGO_BIN_EXE_memgrad"));
    let output = command.current_dir(folder).env_remove("XDG_RUNTIME_DIR").args(["explain", SCRIPT]).output().unwrap();
    assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(0), ""));
}

#[cfg(unix)]
#[test]
fn a_long_diagnosis_shows_progress_on_a_terminal_alone() {
    let folder = Project::of_script("while True: pass").write("progress");
    let words = ["explain", SCRIPT, "--compute", "shapes", "--time-limit", "4"];
    let mut terminal = Command::new("python3");
    terminal.current_dir(&folder).args([
        "-c",
        "import pty, sys; pty.spawn(sys.argv[1:])",
        env!("CARGO_BIN_EXE_memgrad"),
    ]);
    let shown = std::thread::spawn(move || terminal.args(words).output().unwrap().stdout);
    assert!(!memgrad(&folder, &words).stderr.contains("memgrad: pass"));
    let shown = String::from_utf8(shown.join().unwrap()).unwrap();
    assert!(shown.contains("memgrad: pass "), "{shown}");
}
