//! The real runs that are open, and what is chosen of them.

use std::rc::Rc;

use super::format::count;
use super::playback::Scene;
use super::plot::Plot;
use super::recording::Recording;
use super::selection::{Selection, moment_name};
use super::zoom::Closeup;
use crate::trace::{
    Chart, ChartPoint, Finding, FindingKind, GpuModel, Inspection, Moment, MomentView, Origin, OutOfMemory, Question,
    RealRun, Replay, Reply, RunKind, Site, Snapshot, Step, StepKind,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tab {
    Holders,
    Lines,
    Graph,
    Allocator,
    Fit,
}

/// A [`MomentView`], in parts that components can share.
#[derive(Clone, PartialEq)]
pub struct Seen {
    pub device: Option<u8>,
    pub inspection: Rc<Inspection>,
    pub origins: Rc<[Origin]>,
}

impl From<MomentView> for Seen {
    fn from(MomentView { device, inspection, origins }: MomentView) -> Seen {
        Seen { device, inspection: inspection.into(), origins: origins.into() }
    }
}

/// One run, and what the user has chosen in it.
pub struct Shown {
    /// Without its views, which are in `views`.
    pub run: Rc<RealRun>,
    /// Its snapshot is open, and answers questions.
    pub is_live: bool,
    /// It is the part of a run that a link has.
    pub is_linked: bool,
    /// Places in the run's charts and findings.
    pub chart: usize,
    pub finding: usize,
    pub selection: Selection,
    pub closeup: Closeup,
    pub tab: Option<Tab>,
    pub card: Option<GpuModel>,
    pub replay: Option<Rc<Replay>>,
    /// The question that awaits its reply.
    pub asked: Option<Question>,
    views: Vec<Seen>,
    /// The latest reply, which stays up while the next is awaited.
    latest: Option<Seen>,
}

impl Shown {
    pub fn new(mut run: RealRun, is_linked: bool) -> Shown {
        let views = Vec::from_iter(std::mem::take(&mut run.views).into_iter().map(Seen::from));
        let (is_live, replay) = (!is_linked && run.kind == RunKind::Snapshot, run.replay.clone().map(Rc::new));
        let (chart, finding, selection, tab, card, asked, latest) = Default::default();
        let mut closeup = Closeup::default();
        closeup.show_device(run.charts[0].device);
        closeup.lack =
            is_linked.then(|| "A link has only the end of each step. Open the file to look inside them.".into());
        Shown {
            closeup,
            run: run.into(),
            is_live,
            is_linked,
            chart,
            finding,
            selection,
            tab,
            card,
            replay,
            asked,
            views,
            latest,
        }
    }

    pub fn chart(&self) -> &Chart {
        &self.run.charts[self.chart]
    }

    pub fn finding(&self) -> Option<&Finding> {
        self.run.diagnosis.findings.get(self.finding)
    }

    /// The chart's point at a step, or else the nearest before it.
    pub fn point(&self, step: u32) -> &ChartPoint {
        point(self.chart(), step)
    }

    /// The moments that can be looked into, besides any step of a snapshot that is open.
    pub fn moments(&self) -> Vec<Moment> {
        let mut moments = Vec::new();
        if self.is_live {
            moments.extend(
                Some(self.moment()).filter(|it| matches!(it, Moment::Step(_))).into_iter().chain([Moment::Peak]),
            );
            moments.extend(
                (!self.chart().out_of_memory.is_empty())
                    .then_some(Moment::OutOfMemory)
                    .into_iter()
                    .chain([Moment::End]),
            );
        } else {
            let mut views = Vec::from_iter(self.views.iter().map(|it| &it.inspection));
            views.sort_by_key(|it| (it.step, !matches!(it.moment, Moment::Step(_))));
            moments.extend(views.iter().map(|it| it.moment));
        }
        moments
    }

    /// The chosen moment, or else the finding's, or else the one that the run opens at.
    fn moment(&self) -> Moment {
        let first = || self.views.first().map_or(Moment::Peak, |it| it.inspection.moment);
        let wanted = self.selection.moment.or(self.finding().map(|it| it.moment)).unwrap_or_else(first);
        match wanted {
            Moment::Step(step) if self.is_live => Moment::Step(self.point(step).step),
            Moment::OutOfMemory if self.is_live && self.chart().out_of_memory.is_empty() => Moment::Peak,
            _ => wanted,
        }
    }

    fn exact(&self) -> Option<&Seen> {
        let (moment, device) = (self.moment(), self.chart().device);
        let is_it = |it: &&Seen| it.inspection.moment == moment && it.device.is_none_or(|own| own == device);
        self.views.iter().chain(&self.latest).find(is_it)
    }

    /// What the views draw. A recording has only a few moments, of which this is the nearest.
    pub fn seen(&self) -> Option<&Seen> {
        self.exact().or_else(|| match self.moment() {
            Moment::Step(step) if !self.is_live => self.views.iter().min_by_key(|it| it.inspection.step.abs_diff(step)),
            _ => self.latest.as_ref().or(self.views.first()),
        })
    }

    pub fn tabs(&self) -> Vec<Tab> {
        let has = |test: fn(&Seen) -> bool| self.views.iter().any(test);
        let tabs = [
            (Tab::Holders, self.run.kind == RunKind::Recording),
            (Tab::Lines, self.run.kind == RunKind::Snapshot || has(|it| !it.origins.is_empty())),
            (Tab::Graph, has(|it| !it.inspection.graph.nodes.is_empty())),
            (Tab::Allocator, self.is_live || has(|it| it.inspection.segments.iter().any(|it| !it.is_empty()))),
            (Tab::Fit, self.is_live || self.replay.is_some()),
        ];
        tabs.into_iter().filter(|(_, is_there)| *is_there).map(|(tab, _)| tab).collect()
    }

    pub fn tab(&self) -> Tab {
        let (tabs, is_in_pieces) =
            (self.tabs(), self.finding().is_some_and(|it| it.kind == FindingKind::Fragmentation));
        self.tab.or(is_in_pieces.then_some(Tab::Allocator)).filter(|tab| tabs.contains(tab)).unwrap_or(tabs[0])
    }

    /// The card to replay on. `None` is the one that ran out of memory.
    pub fn card(&self) -> Option<GpuModel> {
        self.card.or(self.run.replay.is_none().then(GpuModel::default))
    }

    /// What the chart or the open tab lacks, if the reader can be asked now. It is then taken to have been.
    pub fn next_question(&mut self) -> Option<Question> {
        if self.card().is_none() && self.replay.as_ref().is_some_and(|it| it.card.is_some()) {
            self.replay = self.run.replay.clone().map(Rc::new);
        }
        let is_wanted =
            |card: &GpuModel| self.tab() == Tab::Fit && self.replay.as_ref().is_none_or(|it| it.card != Some(*card));
        let view =
            self.exact().is_none().then(|| Question::View { device: self.chart().device, moment: self.moment() });
        let for_tab = self.card().filter(is_wanted).map(Question::Replay).or(view).filter(|_| self.is_live);
        let timeline = self.closeup.wanted().filter(|_| self.closeup.lack.is_none()).map(Question::Timeline);
        let question = timeline.or(for_tab).filter(|_| self.asked.is_none())?;
        self.asked = Some(question);
        self.asked
    }

    /// Gives the reason if the reply is a failure, after which nothing more is asked.
    pub fn take(&mut self, reply: Reply) -> Option<String> {
        self.asked = None;
        match reply {
            Reply::View(view) => self.latest = Some((*view).into()),
            Reply::Replay(replay) => self.replay = Some(replay.into()),
            Reply::Timeline(timeline) => self.closeup.add(*timeline),
            Reply::Opened(_) => {}
            Reply::Failed(reason) => {
                (self.is_live, self.closeup.lack) = (false, Some(reason.clone()));
                return Some(reason);
            }
        }
        None
    }

    pub fn moment_name(&self, moment: Moment) -> String {
        match moment {
            Moment::Step(part) if !self.chart().by_step => format!("In part {}", count(part)),
            Moment::End => "At the end".into(),
            _ => moment_name(moment, None),
        }
    }

    /// The run with the chart, the view and the replay that are on show, and no others.
    pub fn as_shared(&self) -> RealRun {
        let view = |it: &Seen| MomentView {
            device: it.device,
            inspection: (*it.inspection).clone(),
            origins: it.origins.to_vec(),
        };
        let (charts, views) = (vec![self.chart().clone()], self.seen().map(view).into_iter().collect());
        RealRun { charts, views, replay: self.replay.as_deref().cloned(), ..(*self.run).clone() }
    }

    /// `other` is drawn behind it.
    pub fn plot(&self, other: Option<&Chart>) -> Plot {
        let (memory, ghost) = (&recording(self.chart()), other.map(recording));
        let (ghost, expected_steps) = (ghost.as_ref(), ghost.as_ref().map_or(0, Recording::span));
        let scene =
            Scene { memory, losses: memory, ghost, growing: false, expected_steps, stale: false, waiting: false };
        Plot::new(scene, 0).focused(scene, 0, self.closeup.focus)
    }
}

pub fn point(chart: &Chart, step: u32) -> &ChartPoint {
    &chart.points[chart.points.partition_point(|point| point.step <= step).saturating_sub(1)]
}

/// A chart as that of a modelled run with one GPU. A step that was left out is drawn as the next that was kept.
fn recording(chart: &Chart) -> Recording {
    let (mut recording, span) = (Recording::default(), point(chart, u32::MAX).step + 1);
    let drawn = (0..span).step_by(span.div_ceil(super::plot::MAX_COLUMNS) as usize);
    let steps = std::collections::BTreeSet::from_iter(drawn.chain(chart.points.iter().map(|it| it.step)));
    for index in steps {
        let ChartPoint { memory, host_bytes, nodes, .. } =
            chart.points[chart.points.partition_point(|it| it.step < index)].clone();
        let memory = Snapshot { devices: vec![memory], host_bytes, nodes, retained_graphs: 0 };
        let (site, epoch, loss) = Default::default();
        recording.add_step(Step {
            index,
            site,
            iteration: index,
            epoch,
            kind: StepKind::Plain,
            loss,
            diverged: false,
            memory,
        });
    }
    let mark = |&steps_before: &u32| OutOfMemory {
        site: Site::default(),
        device: 0,
        tried: 0,
        steps_before,
        memory: Snapshot::default(),
    };
    recording.out_of_memory = chart.out_of_memory.iter().map(mark).collect();
    recording
}
