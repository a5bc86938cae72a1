//! Recordings and snapshots, which are shown in the playground's place. The playground stays as it was, beneath.

mod chart;
mod layout;
mod reader;
mod share;
mod verdict;
mod views;

use std::collections::VecDeque;
use std::rc::Rc;

use gloo::events::EventListener;
use gloo::utils::window;
use yew::prelude::*;

use self::reader::{Reader, RunFile};
use crate::link;
use crate::trace::{GpuModel, Moment, Reply, Site};
use crate::web::app::Action;
use crate::web::inspector::Look;
use crate::web::model::plot::Plot;
use crate::web::model::real_runs::{Shown, Tab};
use crate::web::model::selection::Selection;
use crate::web::model::zoom::Gaze;
use crate::web::place::Place;

pub enum Message {
    Files(Vec<RunFile>),
    /// From the reader with this number.
    Replied(u32, String),
    Progress(f64),
    Navigated,
    /// Stops the reading, and puts away what was said of the last.
    Dismiss,
    Close,
    Swap,
    DropCompared,
    /// What a chart's frame reports.
    Chart(Action),
    Look(Look),
    Tab(Tab),
    Card(Option<GpuModel>),
    Share(bool),
}

#[derive(PartialEq, Properties)]
pub struct Props {
    /// Where the playground is.
    pub place: Place,
    /// Counts the scripts that were dropped or pasted, each of which brings the playground back.
    pub intakes: u32,
}

struct Open {
    shown: Shown,
    /// Ends its worker when it is dropped.
    reader: Option<Reader>,
}

pub struct RealRuns {
    /// The one on show, and then any that it is compared with.
    open: Vec<Open>,
    reading: Option<(Reader, f64)>,
    waiting: VecDeque<RunFile>,
    /// Counts the readers.
    readers: u32,
    failure: Option<String>,
    hovered: Option<u32>,
    is_sharing: bool,
    plot: Option<Rc<Plot>>,
    _listener: EventListener,
}

/// The runs of the link that the address has.
fn linked() -> Vec<Open> {
    let Some(Ok(Place::Link(fragment))) = Place::addressed() else { return Vec::new() };
    let runs = link::runs::decode(&fragment).unwrap_or_default();
    runs.into_iter().map(|run| Open { shown: Shown::new(run, true), reader: None }).collect()
}

impl Component for RealRuns {
    type Message = Message;
    type Properties = Props;

    fn create(context: &Context<Self>) -> Self {
        reader::watch(context.link().callback(Message::Files));
        let link = context.link().clone();
        let _listener = EventListener::new(&window(), "popstate", move |_| link.send_message(Message::Navigated));
        let (reading, waiting, readers, failure, hovered, is_sharing, plot) = Default::default();
        let mut this =
            RealRuns { open: linked(), reading, waiting, readers, failure, hovered, is_sharing, plot, _listener };
        this.redraw();
        this
    }

    fn changed(&mut self, context: &Context<Self>, old: &Props) -> bool {
        if context.props().intakes != old.intakes {
            context.link().send_message(Message::Close);
        }
        true
    }

    fn update(&mut self, context: &Context<Self>, message: Message) -> bool {
        match message {
            Message::Files(files) if files.len() > 2 => {
                self.failure =
                    Some("Nothing was opened: two recordings or snapshots can be compared, and no more.".into());
            }
            Message::Files(files) => (self.waiting, self.reading, self.failure) = (files.into(), None, None),
            Message::Replied(number, json) => self.receive(number, &json, &context.props().place),
            Message::Progress(fraction) => self.reading.iter_mut().for_each(|(_, read)| *read = fraction),
            Message::Dismiss => (self.waiting, self.reading, self.failure) = Default::default(),
            Message::Navigated => self.replace(linked()),
            Message::Close => {
                if !self.open.is_empty() && !linked().is_empty() {
                    context.props().place.visit();
                }
                self.replace(Vec::new());
            }
            Message::Swap => {
                self.open.reverse();
                self.redraw();
            }
            Message::DropCompared => {
                self.open.truncate(1);
                self.redraw();
            }
            Message::Chart(Action::Hover(step)) => return std::mem::replace(&mut self.hovered, step) != step,
            Message::Share(is_open) => self.is_sharing = is_open,
            choice => self.choose(choice),
        }
        if self.reading.is_none()
            && let Some(file) = self.waiting.pop_front()
        {
            self.readers += 1;
            self.reading = Some((Reader::new(self.readers, &file, context.link()), 0.0));
        }
        if let Some(Open { shown, reader: Some(reader) }) = self.open.first_mut()
            && let Some(question) = shown.next_question()
        {
            reader.ask(question);
        }
        true
    }

    fn view(&self, context: &Context<Self>) -> Html {
        self.layout(&context.link().callback(|message| message))
    }
}

impl RealRuns {
    fn replace(&mut self, open: Vec<Open>) {
        (self.open, self.is_sharing) = (open, false);
        (self.waiting, self.reading, self.failure) = Default::default();
        self.redraw();
    }

    fn redraw(&mut self) {
        let compared = self.open.get(1).map(|it| it.shown.chart());
        (self.plot, self.hovered) = (self.open.first().map(|it| it.shown.plot(compared).into()), None);
    }

    fn receive(&mut self, number: u32, json: &str, place: &Place) {
        let mismatch = |_| Reply::Failed("The page and its engine are of different versions. Reload.".into());
        let reply = serde_json::from_str(json).unwrap_or_else(mismatch);
        match (self.reading.take_if(|(reader, _)| reader.number == number), reply) {
            (Some((reader, _)), Reply::Opened(run)) => {
                // Back then returns to the script, and the address is no longer a link to other findings.
                if self.open.is_empty() || !linked().is_empty() {
                    place.visit();
                }
                let shown = Shown::new(*run, false);
                self.open.insert(0, Open { reader: Some(reader), shown });
                self.open.truncate(2);
                self.redraw();
            }
            (Some(_), Reply::Failed(reason)) => self.failure = Some(reason),
            (_, reply) => {
                let asker =
                    self.open.iter_mut().find(|it| it.reader.as_ref().is_some_and(|reader| reader.number == number));
                self.failure = asker.and_then(|it| it.shown.take(reply)).or(self.failure.take());
            }
        }
    }

    fn choose(&mut self, choice: Message) {
        let Some(Open { shown, .. }) = self.open.first_mut() else { return };
        let selection = &mut shown.selection;
        match choice {
            Message::Chart(Action::Select(step)) => (selection.moment, self.hovered) = (step.map(Moment::Step), None),
            Message::Chart(Action::Pin(step)) => {
                selection.moment = step.map(Moment::Step).filter(|&it| Some(it) != selection.moment)
            }
            Message::Chart(Action::ShowDevice(chart)) => {
                (shown.chart, shown.selection) = (chart, Selection::default());
                shown.closeup.show_device(shown.chart().device);
                self.redraw();
            }
            Message::Chart(Action::Gaze(gaze)) => {
                let has_moved = matches!(gaze, Gaze::Focus(_));
                shown.closeup.update(gaze);
                if has_moved {
                    self.redraw();
                }
            }
            Message::Look(Look::At(moment)) => selection.moment = moment,
            Message::Look(Look::Choose(holder, site)) => {
                let is_new = (&holder, site.map(Site::line_only)) != (&selection.holder, selection.site());
                selection.holder = holder.filter(|_| is_new);
                selection.set_site(site.filter(|_| is_new));
            }
            Message::Look(Look::Finding(place)) => (shown.finding, shown.selection) = (place, Selection::default()),
            Message::Tab(tab) => shown.tab = Some(tab),
            Message::Card(card) => shown.card = card,
            _ => {}
        }
    }
}
