use super::console::{Console, MAX_LINES, Tone};
use super::format;
use super::playback::{Phase, Playback};
use super::plot::{MAX_COLUMNS, Plot};
use super::recording::{MAX_POINTS, Recording};
use crate::trace::*;

fn memory(bytes: u64) -> Snapshot {
    let mut bands = Bands::default();
    bands[Band::Other] = bytes;
    let device = DeviceMemory { bands, peak: bands, reserved: bytes, limit: 1 << 34 };
    Snapshot { devices: vec![device], ..Snapshot::default() }
}

fn step(index: u32, bytes: u64, loss: Option<f64>) -> Event {
    Event::Step(Step {
        index,
        site: Site::default(),
        iteration: index,
        epoch: None,
        kind: StepKind::Forward,
        loss,
        diverged: false,
        memory: memory(bytes),
    })
}

fn finished(error: Option<&str>) -> Event {
    let failure =
        error.map(|kind| Failure { kind: kind.into(), message: String::new(), site: None, traceback: String::new() });
    Event::Finished(Outcome {
        memory: memory(7),
        exit_code: failure.is_some().into(),
        failure,
        dispatches: 0,
        estimated: vec![],
        stand_ins: vec![],
    })
}

fn print(text: &str) -> Event {
    Event::Output(Stream::Stdout, text.into())
}

fn feed(playback: &mut Playback, events: impl IntoIterator<Item = Event>) {
    for event in events {
        playback.apply(event);
    }
}

/// Starts a run and plays its shapes pass.
fn shapes(playback: &mut Playback, steps: &[u64], error: Option<&str>) {
    playback.start();
    feed(playback, [Event::Started(Backend::Shapes), print("a ?\nb ?\n")]);
    feed(playback, (0..).zip(steps).map(|(index, &bytes)| step(index, bytes, None)));
    feed(playback, [finished(error)]);
}

/// The chart and its ghost.
fn drawn(playback: &Playback) -> (Vec<u64>, Vec<u64>) {
    let totals = |recording: &Recording| recording.points().iter().map(|point| point.allocated(0)).collect();
    let scene = playback.scene().unwrap();
    (totals(scene.memory), scene.ghost.map(totals).unwrap_or_default())
}

#[test]
fn the_values_pass_fills_in_without_blanking() {
    let mut playback = Playback::default();
    shapes(&mut playback, &[1, 2], None);
    feed(&mut playback, [Event::Started(Backend::Cpu), step(0, 1, Some(0.5)), print("a 0.5\n")]);
    assert_eq!(drawn(&playback), (vec![1, 2], vec![]));
    assert_eq!(playback.scene().unwrap().losses.at(0).unwrap().loss, Some(0.5));
    let runs = [(Tone::Printed(Stream::Stdout), "a 0.5\n".into()), (Tone::Pending, "b ?\n".into())];
    assert_eq!(playback.transcript().runs, runs);

    feed(&mut playback, [Event::ValuesSkipped("too big".into()), Event::Done]);
    assert_eq!(playback.transcript().runs, [(Tone::Printed(Stream::Stdout), "a ?\nb ?\n".into())]);
    assert_eq!(playback.progress().backend, Some(Backend::Shapes));
}

#[test]
fn the_ghost_is_the_last_run_that_differed() {
    let mut playback = Playback::default();
    for steps in [[1, 2], [1, 1], [1, 1]] {
        shapes(&mut playback, &steps, None);
    }
    assert_eq!(drawn(&playback), (vec![1, 1], vec![1, 2]));
}

#[test]
fn an_error_leaves_the_last_good_chart_unless_it_is_out_of_memory() {
    let mut playback = Playback::default();
    shapes(&mut playback, &[1, 2], None);
    shapes(&mut playback, &[9], Some("NameError"));
    assert_eq!(drawn(&playback), (vec![1, 2], vec![]));
    assert!(playback.scene().unwrap().stale);
    shapes(&mut playback, &[9], Some("torch.OutOfMemoryError"));
    assert_eq!(drawn(&playback), (vec![9], vec![1, 2]));
    assert!(!playback.scene().unwrap().stale);
}

#[test]
fn a_provisional_error_waits_for_values() {
    let mut playback = Playback::default();
    let provisional = Event::Provisional(Site::on_line(File::SCRIPT, 3));
    feed(&mut playback, [Event::Started(Backend::Shapes), provisional, step(0, 1, None), finished(Some("KeyError"))]);
    assert_eq!(playback.failure(), None);
    feed(&mut playback, [Event::Started(Backend::Cpu), step(0, 5, None), finished(None), Event::Done]);
    assert_eq!(drawn(&playback), (vec![5], vec![]));
    assert_eq!(playback.scene().unwrap().memory.provisional, None);
}

#[test]
fn a_script_without_steps_shows_its_end() {
    let mut playback = Playback::default();
    shapes(&mut playback, &[], None);
    assert_eq!(drawn(&playback).0, [7]);
}

#[test]
fn a_long_run_is_bounded_and_keeps_its_spikes() {
    let mut playback = Playback::default();
    feed(&mut playback, [Event::Started(Backend::Shapes)]);
    feed(&mut playback, (0..100_000).map(|index| step(index, if index == 54_321 { 99 } else { 1 }, None)));
    let plot = Plot::new(playback.scene().unwrap(), 0);
    assert!(plot.columns.len() <= MAX_COLUMNS as usize);
    assert_eq!(plot.columns.iter().filter(|column| column.bands.total() == 99).count(), 1);
    assert_eq!(playback.scene().unwrap().memory.at(54_321).unwrap().allocated(0), 99);

    feed(&mut playback, (100_000..400_000).map(|index| step(index, 1, None)));
    playback.interrupt(Phase::Stopped);
    let recording = playback.scene().unwrap().memory;
    assert!(recording.points().len() <= MAX_POINTS);
    assert_eq!(recording.span(), 400_000);
}

#[test]
fn the_console_leaves_out_a_terminals_codes() {
    let mut console = Console::default();
    console.write(Stream::Stdout, "\x1b[1;31mloss\x1b[0m [==>]\x08\x08 3\n");
    assert_eq!(console.transcript(None, &[]).runs[0].1.trim_end(), "loss [==>] 3");
}

#[test]
fn the_console_keeps_its_end() {
    let mut console = Console::default();
    console.write(Stream::Stdout, &"line\n".repeat(MAX_LINES + 5));
    for piece in ["10%\r", "100%", "\r\n", &"é".repeat(1 << 20), "\nend"] {
        console.write(Stream::Stderr, piece);
    }
    let transcript = console.transcript(None, &[]);
    assert_eq!(transcript.dropped, 8);
    let errors = &transcript.runs[1].1;
    assert!(errors.starts_with("100%\né") && errors.ends_with("not shown)\nend\n") && errors.len() < 20_000);
}

#[test]
fn numbers_read_well() {
    assert_eq!(format::exact_size(1_234_567), "1,234,567 B");
    assert_eq!([0, 512, 1536, 5 << 20, 5 << 30].map(format::size), ["0 B", "512 B", "1.5 KiB", "5.0 MiB", "5.00 GiB"]);
}

#[test]
fn a_caveat_leaves_the_notes_and_the_console_only_once_the_run_has_told_of_it() {
    let stand_in = StandIn { name: "MNIST".into(), description: "random images".into(), changes_results: true };
    let (line, note) = (format!("memgrad: {stand_in}\n"), Caveat::StandIns.note("MNIST"));
    let mut playback = Playback::default();
    feed(&mut playback, [Event::Started(Backend::Shapes), Event::Output(Stream::Stderr, line.clone()), print("a\n")]);
    assert_eq!(playback.transcript().runs[0].1, line);
    assert!(!playback.caveats().repeats(&note));

    let Event::Finished(outcome) = finished(None) else { unreachable!() };
    feed(&mut playback, [Event::Finished(Outcome { stand_ins: vec![stand_in], ..outcome })]);
    // The verdict stays up until the next run reports, and so must its caveats.
    playback.start();
    assert_eq!(playback.transcript().runs, [(Tone::Printed(Stream::Stdout), "a\n".into())]);
    assert!(playback.caveats().repeats(&note));
    assert!(!playback.caveats().repeats(&Caveat::Estimate.note("cuDNN")));
}
