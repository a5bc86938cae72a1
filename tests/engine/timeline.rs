//! Memory inside steps agrees to the byte with the chart, whether it is modelled, recorded or from a snapshot.

use memgrad::explain::{Arithmetic, Examiner, Run};
use memgrad::lesson::examples::{EXAMPLES, Example};
use memgrad::python::Script;
use memgrad::recorded;
use memgrad::trace::{
    Allocation, Answer, Band, Bands, Instant, Occurrence, Phase, Query, Question, Reply, STEP, Settings, Timeline,
    Window,
};

fn ask(examiner: &mut Examiner, window: Window) -> Timeline {
    match examiner.answer(Query::Timeline { window, values: false }, || None) {
        Answer::Timeline(timeline) => *timeline,
        other => panic!("{other:?}"),
    }
}

fn of_step(timeline: &Timeline, step: u32) -> Vec<&Instant> {
    timeline.instants.iter().filter(|it| it.when.at / STEP == u64::from(step)).collect()
}

/// The bands at the end, and the most that was allocated.
fn figures(instants: &[&Instant]) -> (Bands, u64) {
    (instants.last().unwrap().bands, instants.iter().map(|it| it.bands.total()).max().unwrap())
}

fn phases(timeline: &Timeline) -> Vec<Phase> {
    let mut phases = Vec::from_iter(timeline.instants.iter().map(|it| it.when.phase).filter(|&it| it != Phase::Other));
    phases.dedup();
    phases
}

/// The listed allocations are within their bands at every instant, and each event changes the total by its block.
fn assert_adds_up(timeline: &Timeline, name: &str) {
    for (index, instant) in timeline.instants.iter().enumerate() {
        let (at, mut listed) = (instant.when.at, Bands::default());
        for it in timeline.allocations.iter().filter(|it| it.freed.is_none_or(|freed| at < freed.at)) {
            it.bands.iter().rfind(|band| band.0 <= at).inspect(|band| listed[band.1] += it.bytes);
        }
        assert!(Band::ALL.iter().all(|&band| listed[band] <= instant.bands[band]), "{name}: {instant:?}");
        let bytes = |place: u32| timeline.allocations[place as usize].bytes as i64;
        let change = match instant.what {
            Occurrence::Made(place) => bytes(place),
            Occurrence::Freed(place) => -bytes(place),
            _ => 0,
        };
        if index > 0 && !timeline.is_thinned {
            assert_eq!(
                instant.bands.total() as i64 - timeline.instants[index - 1].bands.total() as i64,
                change,
                "{name}"
            );
        }
    }
}

#[test]
fn every_example_has_the_charts_step_ends_and_peaks() {
    for example in EXAMPLES {
        let (name, document) = (example.name, example.document());
        let mut run = Run::new(Script::new("train.py", example.source), &document.settings);
        let trace = run.trace(&Arithmetic::None, None).unwrap();
        let failed = trace.refusal.iter().filter(|it| it.steps_before as usize == trace.steps.len());
        let columns = Vec::from_iter(trace.steps.iter().map(|it| &it.memory).chain(failed.map(|it| &it.memory)));
        let mut examiner = Examiner::new(example.source, &document.settings);
        for (step, memory) in (0..).zip(columns) {
            for (device, chart) in (0..).zip(&memory.devices) {
                let timeline = ask(&mut examiner, Window::of_step(device, step));
                let instants = of_step(&timeline, step);
                assert_eq!(figures(&instants), (chart.bands, chart.peak.total()), "{name}, step {step}");
                assert_eq!(instants.last().unwrap().reserved, chart.reserved, "{name}, step {step}");
                if step < 3 {
                    assert_adds_up(&timeline, name);
                }
            }
        }
    }
}

#[test]
fn an_allocation_has_its_shape_its_line_its_savers_and_its_end() {
    let source = Example::named("healthy_adam").unwrap().source;
    let mut examiner = Examiner::new(source, &Settings::default());
    let [first, second] = [0, 1].map(|step| ask(&mut examiner, Window::of_step(0, step)));
    assert_eq!(phases(&first), [Phase::Setup, Phase::Forward, Phase::Backward, Phase::Update]);
    assert_eq!(phases(&second), [Phase::Forward, Phase::Backward, Phase::Update]);

    let line = |cause: u32| source.lines().nth(second.causes[cause as usize].site.line as usize - 1).unwrap().trim();
    let find = |test: fn(&Allocation) -> bool| second.allocations.iter().rfind(|it| test(it)).unwrap();
    let hidden = find(|it| it.saved_by.starts_with("Relu"));
    assert_eq!((hidden.bytes, &*hidden.tensor), (16 * 2048 * 4, "float32 [16, 2048]"));
    assert_eq!(hidden.saved_by, "ReluBackward0.result, AddmmBackward0.mat1");
    let (made, freed) = (hidden.made.unwrap(), hidden.freed.unwrap());
    assert_eq!((made.phase, line(made.cause)), (Phase::Forward, "loss = F.cross_entropy(model(x), y)"));
    assert_eq!((freed.phase, line(freed.cause)), (Phase::Backward, "loss.backward()"));
    assert_eq!(second.causes[freed.cause as usize].detail, "ReluBackward0 of line 19");
    assert_eq!(hidden.bands, [(made.at, Band::Graph)]);

    // It outlives the window, and the next step's `zero_grad` frees it.
    let gradient = find(|it| it.bytes == 4 << 20 && it.bands.last().unwrap().1 == Band::Gradients);
    let freed = gradient.freed.unwrap();
    let third = ask(&mut examiner, Window::of_step(0, 2));
    assert!(third.instants.iter().all(|it| it.bands[Band::RetainedTensors] <= 512));
    assert_eq!((freed.at / STEP, line(freed.cause)), (2, "optimizer.zero_grad()"));
}

#[test]
fn an_update_in_place_is_marked_and_a_thinned_window_keeps_each_peak() {
    let source = "import torch
w = torch.ones(256, 256, device='cuda', requires_grad=True)
optimizer = torch.optim.SGD([w], lr=0.1)
for step in range(6):
    h = w
    for layer in range(100 + 10 * step):
        h = (h * 2).relu()
    h.sum().backward()
    optimizer.step()
";
    let mut examiner = Examiner::new(source, &Settings::default());
    let whole = ask(&mut examiner, Window { device: 0, from: 0, to: 6 * STEP });
    assert!(whole.is_thinned);
    assert_adds_up(&whole, "thinned");
    for step in 1..6 {
        let one = ask(&mut examiner, Window::of_step(0, step));
        assert!(!one.is_thinned);
        assert_eq!(phases(&one), [Phase::Forward, Phase::Backward, Phase::Update]);
        assert_eq!(figures(&of_step(&whole, step)), figures(&of_step(&one, step)));
    }
}

#[test]
fn snapshots_and_recordings_have_their_charts_figures() {
    let files = ["tests/snapshots", "tests/recordings"].into_iter().flat_map(|it| std::fs::read_dir(it).unwrap());
    let (mut columns, mut phased) = (0, Vec::new());
    for path in files.map(|it| it.unwrap().path()).filter(|it| it.extension().is_some_and(|it| it == "gz")) {
        let (bytes, name) = (std::fs::read(&path).unwrap(), path.file_name().unwrap().to_str().unwrap());
        let opened = recorded::open(name, bytes.len() as u64, &bytes[..]).unwrap();
        let chart = &opened.run.charts[0];
        for point in &chart.points {
            let window = Window::of_step(chart.device, point.step);
            let Reply::Timeline(timeline) = opened.answer(Question::Timeline(window)) else { panic!("{name}") };
            if timeline.end <= window.from {
                assert!(name.contains(".json") && point.step as usize == chart.points.len() - 1, "{name}");
                continue;
            }
            let (end, peak) = figures(&of_step(&timeline, point.step));
            assert_eq!(peak, point.memory.peak.total(), "{name}, column {}", point.step);
            assert!(!chart.by_step || end == point.memory.bands, "{name}, step {}", point.step);
            if point.step == 2 && name.contains(".pickle") {
                assert_adds_up(&timeline, name);
            }
            if point.step == 2 && phases(&timeline).ends_with(&[Phase::Forward, Phase::Backward, Phase::Update]) {
                phased.push(name.to_owned());
            }
            columns += 1;
        }
    }
    assert!(columns > 500, "{columns}");
    assert!(phased.contains(&"checkpointed.pickle.gz".to_owned()), "{phased:?}");
}

/// The recording is of real PyTorch, on the mock CUDA.
#[test]
fn a_recordings_readings_are_the_modelled_timelines() {
    let (bytes, window) = (std::fs::read("tests/recordings/healthy_adam.json.gz").unwrap(), Window::of_step(0, 0));
    let opened = recorded::open("run", bytes.len() as u64, &bytes[..]).unwrap();
    let Reply::Timeline(real) = opened.answer(Question::Timeline(window)) else { panic!() };
    let modelled =
        ask(&mut Examiner::new(Example::named("healthy_adam").unwrap().source, &Settings::default()), window);
    for phase in [Phase::Forward, Phase::Backward, Phase::Update] {
        let [real, modelled] = [&real, &modelled].map(|timeline| {
            let instants = Vec::from_iter(timeline.instants.iter().filter(|it| it.when.phase == phase));
            let (end, peak) = figures(&instants);
            (end.total(), peak)
        });
        assert_eq!(real, modelled, "{phase:?}");
    }
}
