//! What the pointer, the wheel, fingers, keys and buttons do to the chart.

use gloo::events::{EventListener, EventListenerOptions};
use wasm_bindgen::JsCast;
use web_sys::Element;
use yew::prelude::*;

use super::{Aim, Message, Props, ZoomChart};
use crate::trace::STEP;
use crate::web::app::Action;
use crate::web::components::scrubber::step_for_key;
use crate::web::model::zoom::Viewport;
use crate::web::model::zoom::picture::Lens;

/// What a button, a key or a double click zooms by.
pub const NOTCH: f64 = 2.0;
/// A press that moves fewer pixels is a click.
const SLOP: f64 = 5.0;
/// The narrowest view has so many events of the usual width.
const FEWEST_EVENTS: f64 = 5.0;

pub enum Gesture {
    Pointer(PointerEvent),
    Wheel(WheelEvent),
    DoubleClick(MouseEvent),
    /// Multiplies the view's width.
    Zoom(f64),
    /// To the step that is being read, or back to the whole run.
    Flip,
    Whole,
    /// To take the place of the views under it, or to give that back.
    Resize,
    /// To the next event, or the one before.
    Walk(bool),
    Select(Option<u32>),
    /// The focus has gone elsewhere.
    Leave,
}

/// A pointer that is down.
pub struct Touch {
    id: i32,
    /// Shares of the way across: where it is, and where it began unless it has become a drag.
    across: f64,
    began: Option<f64>,
}

pub fn for_key(event: &KeyboardEvent, step: u32, span: u32) -> Option<Gesture> {
    let gesture = match event.key().as_str() {
        _ if event.alt_key() || event.ctrl_key() || event.meta_key() => return None,
        "+" | "=" => Gesture::Zoom(1.0 / NOTCH),
        "-" => Gesture::Zoom(NOTCH),
        "0" => Gesture::Whole,
        "Enter" => Gesture::Flip,
        key @ ("ArrowLeft" | "ArrowRight") if event.shift_key() => Gesture::Walk(key == "ArrowRight"),
        key => Gesture::Select(step_for_key(key, step, span)?),
    };
    event.prevent_default();
    Some(gesture)
}

impl ZoomChart {
    /// Yew's own listeners can't keep the page from scrolling.
    pub(super) fn listen_to_wheel(&self, context: &Context<Self>) -> Option<EventListener> {
        let (link, is_zoomed) = (context.link().clone(), self.is_zoomed.clone());
        let listen = move |event: &Event| {
            let wheel: &WheelEvent = event.unchecked_ref();
            // A scroll that is under way can't be cancelled, and is left to pass over the chart.
            if event.cancelable() && (is_zoomed.get() || wheel.ctrl_key() || wheel.delta_y() < -wheel.delta_x().abs()) {
                event.prevent_default();
                link.send_message(Message::Gesture(Gesture::Wheel(wheel.clone())));
            }
        };
        let frame = self.frame.get()?;
        Some(EventListener::new_with_options(&frame, "wheel", EventListenerOptions::enable_prevent_default(), listen))
    }

    /// Shares of the way across and up.
    fn spot(&self, event: &MouseEvent) -> (f64, f64) {
        let Some(bounds) = self.frame.cast::<Element>().map(|it| it.get_bounding_client_rect()) else {
            return (0.0, 0.0);
        };
        let (x, y) = (f64::from(event.client_x()), f64::from(event.client_y()));
        ((x - bounds.left()) / bounds.width(), (bounds.bottom() - y) / bounds.height())
    }

    fn step_at(&self, props: &Props, across: f64) -> u32 {
        (self.picture.lens.view.at(across.clamp(0.0, 0.9999)) as u32).min(props.plot.span - 1)
    }

    /// The least width that is worth zooming to, around a place.
    pub(super) fn narrowest(&self, steps: f64) -> f64 {
        let Some(timeline) = &self.timeline else { return 1.0 };
        let places =
            Vec::from_iter(timeline.instants.iter().map(|it| it.when.at).filter(|at| at / STEP == steps as u64));
        let event = if let [first, .., last] = places[..] { (last - first) / (places.len() as u64 - 1) } else { STEP };
        (if timeline.is_thinned { 1 } else { event } as f64 * FEWEST_EVENTS / STEP as f64).min(1.0)
    }

    fn zoomed(&self, view: Viewport, factor: f64, across: f64) -> Viewport {
        view.resized((view.width() * factor).max(self.narrowest(view.at(across)).min(view.width())), across)
    }

    /// What a finger holds follows it at once.
    fn drag_to(&mut self, context: &Context<Self>, view: Viewport) {
        self.go(context, view);
        let view = self.goal(context.props()).view;
        self.draw(context.props(), Lens { view, ..self.picture.lens });
    }

    pub(super) fn follow(&mut self, context: &Context<Self>, gesture: Gesture) {
        let props = context.props();
        let (view, span) = (self.goal(props).view, props.plot.span);
        let is_short = self.target.is_none() && props.is_few(span.into());
        match gesture {
            Gesture::Pointer(event) => self.point(context, &event),
            Gesture::Wheel(event) => {
                let (x, y) = (event.delta_x(), event.delta_y());
                let pixels = if event.delta_mode() == WheelEvent::DOM_DELTA_PIXEL { 1.0 } else { 32.0 };
                if x.abs() > y.abs() || event.shift_key() {
                    self.go(context, view.moved((x + y) * pixels / self.picture.lens.width * view.width()));
                } else {
                    // A touchpad's pinch comes as small turns of the wheel, with the control key.
                    let turn = (y * pixels * if event.ctrl_key() { 0.012 } else { 0.004 }).clamp(-0.7, 0.7);
                    self.go(context, self.zoomed(view, turn.exp(), self.spot(&event).0));
                }
            }
            Gesture::DoubleClick(event) => {
                let across = self.spot(&event).0;
                let step = self.step_at(props, across);
                props.act.emit(Action::Select(Some(step)));
                let closer = self.zoomed(view, 1.0 / NOTCH / NOTCH, across);
                self.go(context, if view.width() > 1.5 && !props.in_parts { Viewport::of_step(step) } else { closer });
            }
            // A short run has two views of its whole: with its steps' insides and, further out, only their ends.
            Gesture::Zoom(factor) if is_short && self.wants_inside(props) == (factor > 1.0) => {
                self.shows_ends = Some(factor > 1.0);
                self.redraw(props);
            }
            Gesture::Zoom(factor) => {
                let chosen = props.zooming.pinned.filter(|_| view.width() > 1.0).map(|step| f64::from(step) + 0.5);
                let aimed = self.aimed().map(|(_, instant, _)| instant.when.at as f64 / STEP as f64);
                let across = aimed.or(chosen).map(|steps| view.share(steps)).filter(|it| (0.0..=1.0).contains(it));
                self.go(context, self.zoomed(view, factor, across.unwrap_or(0.5)));
            }
            Gesture::Flip if self.target.is_none() => self.go(context, Viewport::of_step(props.step)),
            Gesture::Flip | Gesture::Whole => self.go(context, Viewport::whole(span)),
            Gesture::Walk(onwards) => self.walk(context, view, onwards),
            Gesture::Resize => self.is_large = !self.is_large,
            Gesture::Leave => self.aim = None,
            Gesture::Select(step) => {
                self.aim = None;
                props.act.emit(Action::Select(step));
            }
        }
    }

    fn walk(&mut self, context: &Context<Self>, view: Viewport, onwards: bool) {
        let props = context.props();
        let Some(timeline) = &self.timeline else { return self.go(context, Viewport::of_step(props.step)) };
        let steps = |place: u64| place as f64 / STEP as f64;
        let mut places =
            timeline.instants.iter().map(|it| it.when.at).filter(|&at| steps(at) < f64::from(props.plot.span));
        let chosen = props.zooming.pinned.map(Viewport::of_step).filter(|_| view.width() > 1.0).unwrap_or(view);
        let next = match (self.aimed().map(|(_, instant, _)| instant.when.at), onwards) {
            (Some(now), true) => places.find(|&at| at > now),
            (Some(now), false) => places.rfind(|&at| at < now),
            (None, true) => places.find(|&at| steps(at) >= chosen.from),
            (None, false) => places.rfind(|&at| steps(at) < chosen.to),
        };
        let Some(next) = next else { return };
        self.set_aim(props, Some(Aim::Event(next)));
        if !(view.from..view.to).contains(&steps(next)) {
            self.go(context, view.moved(steps(next) - view.at(0.5)));
        }
    }

    fn point(&mut self, context: &Context<Self>, event: &PointerEvent) {
        let (props, id, (across, up)) = (context.props(), event.pointer_id(), self.spot(event));
        let (step, view) = (self.step_at(props, across), self.goal(props).view);
        let (spot, is_finger) = (Some(Aim::Spot(across, up)), event.pointer_type() == "touch");
        let held = self.touches.iter().position(|touch| touch.id == id);
        match (event.type_().as_str(), held) {
            ("pointerdown", None) if event.button() == 0 => {
                self.frame.cast::<Element>().inspect(|frame| _ = frame.set_pointer_capture(id));
                self.touches.iter_mut().for_each(|touch| touch.began = None);
                self.touches.push(Touch { id, across, began: self.touches.is_empty().then_some(across) });
            }
            ("pointermove", None) => {
                self.set_aim(props, spot);
                props.act.emit(Action::Hover(Some(step)));
            }
            ("pointermove", Some(held)) => {
                let touch = &mut self.touches[held];
                if touch.began.take_if(|began| (across - *began).abs() * self.picture.lens.width >= SLOP).is_some() {
                    self.aim = None;
                }
                if touch.began.is_some() {
                    return;
                }
                let before = std::mem::replace(&mut touch.across, across);
                match self.touches.iter().find(|other| other.id != id).map(|other| other.across) {
                    Some(other) => {
                        let [then, now] = [before, across].map(|it| (it - other).abs().max(0.02));
                        self.drag_to(context, self.zoomed(view, then / now, other));
                    }
                    None if self.target.is_some() => {
                        self.drag_to(context, view.moved((before - across) * view.width()))
                    }
                    None if Some(step) != props.zooming.pinned => props.act.emit(Action::Select(Some(step))),
                    None => {}
                }
            }
            ("pointerup" | "pointercancel", Some(held)) => {
                let is_click = self.touches.remove(held).began.is_some() && event.type_() == "pointerup";
                // A second tap on the same spot puts its caption away.
                let is_again = matches!(self.aim, Some(Aim::Spot(x, y)) if (x - across).abs() + (y - up).abs() < 0.05);
                if is_click {
                    self.set_aim(props, spot.filter(|_| !(is_finger && is_again)));
                    props.act.emit(Action::Pin(Some(step)));
                }
            }
            // A finger leaves as soon as it is lifted.
            ("pointerleave", _) if !is_finger => {
                self.aim = None;
                props.act.emit(Action::Hover(None));
            }
            _ => {}
        }
    }
}
