use super::picture::{Lens, Picture, WIDE};
use super::*;
use crate::memory::Journal;
use crate::trace::{Band, Chart, ChartPoint, DeviceMemory, Occurrence, Phase, RealRun, RunKind};
use crate::web::model::plot::Plot;
use crate::web::model::real_runs::Shown;

const MIB: u64 = 1 << 20;
const SPIKE: u64 = 1 << 40;

/// Each step saves so many blocks and frees them again. The third also has a spike, for one event, part of the way up.
fn run(steps: u32, blocks: u32) -> (Journal, Shown) {
    let (mut journal, mut points) = (Journal::default(), Vec::new());
    for step in 0..steps {
        journal.during(Phase::Forward, 0);
        let (mut saved, mut peak) = (Vec::new(), Bands::default());
        for block in 0..blocks {
            saved.push(journal.make(if block % 1000 == 0 { 4096 * MIB } else { MIB }, Band::Graph));
            peak[Band::Graph] += if block % 1000 == 0 { 4096 * MIB } else { MIB };
            if (step, block) == (2, blocks / 3) {
                let spike = journal.make(SPIKE, Band::Other);
                journal.free(spike);
                peak[Band::Other] = SPIKE;
            }
        }
        journal.during(Phase::Backward, 0);
        saved.into_iter().rev().for_each(|block| journal.free(block));
        journal.end_step();
        points.push(ChartPoint {
            step,
            memory: DeviceMemory { peak, ..DeviceMemory::default() },
            ..ChartPoint::default()
        });
    }
    let (name, script, diagnosis, views, sources, replay) = Default::default();
    let charts = vec![Chart { by_step: true, points, ..Chart::default() }];
    let run = RealRun { name, kind: RunKind::Snapshot, script, charts, diagnosis, views, sources, replay };
    (journal, Shown::new(run, false))
}

fn lens(plot: &Plot, view: Viewport) -> Lens {
    Lens { view, top: plot.top_for(view) as f64, width: 800.0, height: 400.0 }
}

#[test]
fn a_million_events_zoom_in_frames_of_a_bounded_size_and_keep_their_spike() {
    let (journal, shown) = run(4, 125_000);
    let plot = shown.plot(None);
    let (mut closeup, mut view, mut asked) = (Closeup::default(), Viewport::whole(4), 0);
    let highest = journal.window(Window::of_step(0, 2)).instants.into_iter().max_by_key(|it| it.bands.total());
    let spike = (highest.unwrap().when.at + 1) as f64 / STEP as f64;
    let share = view.share(spike);
    while view.width() > 1e-3 {
        closeup.update(Gaze::Focus(Some(view.focus(4, true))));
        if let Some(window) = closeup.wanted() {
            closeup.add(journal.window(window));
            asked += 1;
        }
        let timeline = closeup.timeline(view).unwrap();
        assert!(timeline.instants.len() <= 2500 && timeline.allocations.len() <= 4000);
        let picture = Picture::new(&plot, Some(timeline), lens(&plot, view), true);
        assert!(picture.inside.len() <= 1600 && picture.strips.len() <= 2000, "{view:?}");
        assert_eq!((picture.instants[0].0.start, picture.instants.last().unwrap().0.end), (0, WIDE), "{view:?}");
        let Occurrence::Made(made) = picture.peak.unwrap().1.what else { panic!("{view:?}") };
        assert_eq!(timeline.allocations[made as usize].bytes, SPIKE, "{view:?}");
        assert!((view.at(share) - spike).abs() < 1e-9);
        view = view.resized(view.width() * 0.8, share);
    }
    assert!(asked < 25, "{asked}");
    assert!(!closeup.timeline(view).unwrap().is_thinned);
    assert_eq!(closeup.timeline(Viewport::whole(4)).unwrap().window.to, 4 * STEP);
}

#[test]
fn older_allocations_lie_lower_and_can_be_pointed_at() {
    let (journal, shown) = run(2, 1001);
    let plot = shown.plot(None);
    let timeline = journal.window(Window::of_step(0, 1));
    let picture = Picture::new(&plot, Some(&timeline), lens(&plot, Viewport::of_step(1)), false);
    let [(forward, Phase::Forward), (backward, Phase::Backward)] = &picture.phases[..] else { panic!() };
    assert_eq!((forward.start, forward.end, backward.end), (0, backward.start, WIDE));
    let (top, last) = picture.peak.unwrap();
    let made = |bytes| picture.allocation_at(top, bytes).map(|it| timeline.allocations[it as usize].made.unwrap().at);
    assert_eq!([made(0), made(4096 * MIB), made(8192 * MIB)], [Some(STEP), Some(last.when.at), None]);
}

#[test]
fn a_view_of_a_long_run_gets_a_column_for_each_step() {
    let (_, mut shown) = run(3000, 1);
    let plot = shown.plot(None);
    let view = Viewport { from: 1000.0, to: 1040.0 };
    assert_eq!(Picture::new(&plot, None, lens(&plot, view), false).ends.len(), 5);
    shown.closeup.update(Gaze::Focus(Some(view.focus(3000, false))));
    let plot = shown.plot(None);
    assert_eq!(Picture::new(&plot, None, lens(&plot, view), false).ends.len(), 40);
}

#[test]
fn a_move_ends_at_its_target_and_a_chosen_step_comes_into_view() {
    for (mut view, target) in
        [(Viewport::whole(100_000), Viewport::of_step(7)), (Viewport::of_step(7), Viewport::whole(50))]
    {
        (0..60).for_each(|_| view = view.towards(target, 0.25));
        assert!(view.is_near(target), "{view:?}");
    }
    assert_eq!(Viewport::of_step(3).with_step(4), Viewport::of_step(4));
    assert_eq!(Viewport::whole(8).with_step(9), Viewport { from: 2.0, to: 10.0 });
    assert_eq!(Viewport::of_step(30).within(12), Viewport::of_step(11));
}
