//! The functions that an instrumented script calls. None keeps a reference, so every lifetime is as without them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use rustpython_vm::builtins::{PyFloat, PyInt};
use rustpython_vm::function::OptionalArg;
use rustpython_vm::protocol::{PyIter, PyIterReturn};
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyResult, VirtualMachine};

use super::host;
use super::inspector::Inspector;
use super::outbox::Outbox;
use super::pace::{Move, Pacer};
use super::pass::Emit;
use super::steps::{self, Tracker};
use super::toggles::{Watcher, is_torchs_own};
use crate::python::{self, collector, gaps};
use crate::tensor::session::{Halt, Session};
use crate::trace::Event;

macro_rules! markers {
    ($($(#[$doc:meta])* $name:ident,)+) => {
        /// Each is called with an id and perhaps a value. Most return that value, or else `True`.
        #[derive(Clone, Copy, Debug)]
        pub enum Marker { $($(#[$doc])* $name,)+ }

        impl Marker {
            const ALL: &[(Marker, &str)] = &[$((Self::$name, concat!("<", stringify!($name), ">")),)+];
        }
    };
}

markers! {
    /// A loop is about to start on these items, or native code is about to use them up.
    Enter,
    Drain,
    /// A generator's loop, or `map`, is about to start on them.
    Feed,
    /// The next item for each of those three.
    Next,
    NextDrained,
    NextFed,
    /// Whether a `while` goes on.
    More,
    Begin,
    /// Ends a loop's body, however that is left.
    End,
    /// A function that calls itself starts, and returns.
    Recur,
    Unwind,
    /// An `except` clause starts.
    Caught,
    /// A subscript is read.
    Look,
    /// For toggles: a value that may outlive the step, and then the variable that leads to its receiver.
    Keep,
    /// The function of a call that may be logging, and that call's return.
    Callee,
    Called,
    /// In a pass that shortens: an operand of a test, and its outcome.
    Count,
    Tested,
    /// An assertion's outcome, with the first of the tests before it in its function, and the end of those.
    Asserted,
    /// In a pass that is inspected: a statement has run.
    After,
    /// An expression's value, a store's receiver, the store itself, and the length that a container is cut to.
    Value,
    Into,
    Stored,
    Trims,
    /// In a script with stand-ins: the function of a call, for which their library puts a marker of its own; an operand
    /// of a periodic test; and whether a loop is running, which they ask.
    Adapt,
    Period,
    Looping,
    /// A library's code has no markers, so `_loops.py` calls them. These give it the id of a loop, and of a periodic test.
    NewLoop,
    NewPeriod,
}

impl Marker {
    /// Its name in `builtins`, which no script can spell.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

/// What the markers of a pass report to.
pub struct Markers {
    pub session: Rc<Session>,
    pub emit: Emit,
    pub outbox: Rc<Outbox>,
    pub steps: RefCell<Tracker>,
    pub pacer: RefCell<Pacer>,
    pub toggles: RefCell<Watcher>,
    pub inspector: Option<Rc<Inspector>>,
    /// The tests whose outcome is turned round.
    pub forced: Vec<u32>,
    /// The steps and the effort after which the pass is stopped.
    pub limit: (u32, u64),
    /// How many calls of each recursive function are running.
    pub recursions: RefCell<HashMap<u32, u32>>,
}

/// A plain number. One that was not computed is of a subclass.
fn number(value: &PyObject, vm: &VirtualMachine) -> Option<f64> {
    let int = value.downcast_ref_if_exact::<PyInt>(vm).and_then(|int| i64::try_from(int.as_bigint()).ok());
    int.map(|int| int as f64).or(value.downcast_ref_if_exact::<PyFloat>(vm).map(|float| float.to_f64()))
}

impl Markers {
    pub fn install(self: &Rc<Self>, vm: &VirtualMachine) -> PyResult<()> {
        for &(marker, name) in Marker::ALL {
            let markers = Rc::downgrade(self);
            let function = move |id: u32, value: OptionalArg, root: OptionalArg, vm: &VirtualMachine| -> PyResult {
                let value = value.unwrap_or_else(|| vm.new_pyobj(true));
                if let (Marker::Look, OptionalArg::Present(key)) = (marker, &root) {
                    return python::torch::look_up(&value, key, vm);
                }
                match markers.upgrade() {
                    Some(markers) => markers.reached(marker, id, value, root.into_option(), vm),
                    None if matches!(marker, Marker::Next | Marker::NextDrained | Marker::NextFed) => next(&value, vm),
                    None => Ok(value),
                }
            };
            vm.builtins.set_attr(name, vm.new_function(name, function), vm)?;
        }
        Ok(())
    }

    fn reached(
        &self,
        marker: Marker,
        id: u32,
        value: PyObjectRef,
        root: Option<PyObjectRef>,
        vm: &VirtualMachine,
    ) -> PyResult {
        // A script may catch a halt, but then it can't loop.
        if self.session.halted().is_some() {
            return Err(vm.new_exception_empty(vm.ctx.exceptions.base_exception_type.to_owned()));
        }
        let log = || self.inspector.as_ref().expect("only an inspected pass marks stores").log.borrow_mut();
        match marker {
            Marker::Enter if value.is(&vm.ctx.true_value) => _ = self.enter(id, None, vm),
            Marker::Enter => return self.watch(Marker::Next, id, value, vm),
            Marker::Drain if python::is_lazy(&value, vm) => return self.watch(Marker::NextDrained, id, value, vm),
            Marker::Feed if self.pacer.borrow().is_on() => return self.watch(Marker::NextFed, id, value, vm),
            Marker::Drain | Marker::Feed | Marker::Adapt | Marker::Look => {}
            Marker::Period => {
                if let Some(number) = number(&value, vm).filter(|_| self.session.ledger.borrow().has_made_up_sizes()) {
                    return Ok(vm.new_pyobj(if id == 0 { (number as i64).min(2) } else { number as i64 % 2 }));
                }
            }
            Marker::Looping => return Ok(vm.new_pyobj(!self.steps.borrow().open_sites().is_empty())),
            Marker::NewLoop => return Ok(vm.new_pyobj(self.steps.borrow_mut().library_loop(id))),
            Marker::NewPeriod => return Ok(vm.new_pyobj(self.pacer.borrow_mut().library_period())),
            Marker::Next => return self.next_item(id, &value, vm),
            Marker::NextDrained => {
                let item = self.next_item(id, &value, vm)?;
                self.begin(id, vm);
                self.end(id, vm);
                return Ok(item);
            }
            Marker::NextFed => {
                let owed = self.pacer.borrow_mut().owed.remove(&id);
                owed.map_or(Ok(()), |count| python::skip(&value, count, vm))?;
                let (item, left) = (next(&value, vm), python::remaining(&value, vm));
                let fed = &mut self.pacer.borrow_mut().fed;
                fed.extend((fed.len() < 2).then_some((id, left)));
                return item;
            }
            Marker::More => return Ok(vm.new_pyobj(self.goes_on(id, None, vm)?)),
            Marker::Begin => self.begin(id, vm),
            Marker::End => self.end(id, vm),
            Marker::Recur => {
                let is_first =
                    *self.recursions.borrow_mut().entry(id).and_modify(|depth| *depth += 1).or_insert(1) == 1;
                if is_first {
                    self.steps.borrow_mut().enter(id, None)
                } else {
                    self.end(id, vm)
                }
                self.begin(id, vm);
            }
            Marker::Unwind => {
                if *self.recursions.borrow_mut().entry(id).and_modify(|depth| *depth -= 1).or_default() == 0 {
                    self.end(id, vm);
                }
            }
            Marker::Caught => {
                self.steps.borrow_mut().caught();
                gaps::caught(vm);
            }
            Marker::Keep => self.toggles.borrow_mut().note(id, &value, root.as_deref(), self.steps.borrow().time(), vm),
            Marker::Callee => {
                let own = is_torchs_own(&value, vm);
                self.toggles.borrow_mut().calling(id, own, self.steps.borrow().backward_passes());
            }
            Marker::Called => self.toggles.borrow_mut().called(id, self.steps.borrow().backward_passes()),
            Marker::Count => return self.count(id as usize, value, vm),
            Marker::Tested if value.class().is(vm.ctx.types.bool_type) => {
                let outcome = value.is(&vm.ctx.true_value);
                self.pacer.borrow_mut().test(id as usize).outcomes[usize::from(outcome)] = true;
                return Ok(vm.new_pyobj(outcome != self.forced.contains(&id)));
            }
            Marker::Tested => {}
            Marker::Asserted => {
                let end = root.and_then(|end| number(&end, vm)).map_or(id as usize, |end| end as usize);
                if value.is(&vm.ctx.false_value) && self.pacer.borrow().is_any_ahead(id as usize..end) {
                    return Ok(vm.new_pyobj(true));
                }
            }
            Marker::After => self.inspector.iter().for_each(|inspector| inspector.after_statement(&self.session)),
            Marker::Value => log().evaluated(id, &value, vm),
            Marker::Into => log().receives(id, &value),
            Marker::Stored => log().stored(id, &value, &self.session, vm),
            Marker::Trims => log().trims(id, &value),
        }
        Ok(value)
    }

    /// Tells whether the pacer follows the loop.
    fn enter(&self, id: u32, items: Option<&PyObject>, vm: &VirtualMachine) -> bool {
        let code = Some(self.steps.borrow().code[&id]).filter(|_| self.pacer.borrow().is_on() && !steps::is_hidden());
        let items = items.filter(|_| code.is_some_and(|code| !(code.is_expression && code.may_leave)));
        let length = items.and_then(|items| python::remaining(items, vm));
        self.steps.borrow_mut().enter(id, length);
        self.pacer.borrow_mut().enter(id, code, length, items.is_some_and(|items| python::is_loader(items, vm)));
        code.is_some()
    }

    /// Gives an iterator over `items`, which goes through the marker `next` if anything is to be learned or changed.
    fn watch(&self, next: Marker, id: u32, items: PyObjectRef, vm: &VirtualMachine) -> PyResult {
        let items = items.get_iter(vm)?;
        let is_needed = match next {
            Marker::Next => {
                self.enter(id, Some(&items), vm) && (self.pacer.borrow().shortens() || python::is_lazy(&items, vm))
            }
            Marker::NextDrained => self.enter(id, Some(&items), vm) || !steps::is_hidden(),
            _ => true,
        };
        Ok(if is_needed {
            python::watched(items, vm.builtins.get_attr(next.name(), vm)?, id, vm)
        } else {
            items.into()
        })
    }

    fn goes_on(&self, id: u32, items: Option<&PyObject>, vm: &VirtualMachine) -> PyResult<bool> {
        if !self.pacer.borrow().shortens() {
            return Ok(true);
        }
        let is_behind = |pacer: &Pacer| {
            let left = items.and_then(|items| python::remaining(items, vm));
            left.or(pacer.fed.first().and_then(|(_, left)| *left)) != Some(0)
        };
        let Some(chosen) = self.pacer.borrow_mut().before_iteration(id, is_behind) else { return Ok(true) };
        let count = if let Move::Skip(count) = chosen { Some(count) } else { None };
        self.steps.borrow_mut().skip(id, count, self.pacer.borrow().length(id));
        let jumps = self.pacer.borrow().jumps();
        items.zip(count).filter(|_| jumps).map_or(Ok(()), |(items, count)| python::skip(items, count, vm))?;
        Ok(count.is_some())
    }

    fn next_item(&self, id: u32, items: &PyObject, vm: &VirtualMachine) -> PyResult {
        if !self.goes_on(id, Some(items), vm)? {
            return Err(vm.new_stop_iteration(None));
        }
        self.pacer.borrow_mut().fed.clear();
        let item = next(items, vm)?;
        if python::is_lazy(items, vm) {
            self.pacer.borrow_mut().note_feeder(id);
        }
        Ok(item)
    }

    fn count(&self, operand: usize, value: PyObjectRef, vm: &VirtualMachine) -> PyResult {
        let (side, types) = (operand % 2, &vm.ctx.types);
        if side == 1 && [types.list_type, types.tuple_type, types.set_type].iter().any(|class| value.class().is(*class))
        {
            let is_short = value.length(vm)? <= 64;
            let items: Vec<PyObjectRef> = if is_short { value.try_to_value(vm)? } else { Vec::new() };
            let milestones = items.iter().filter_map(|item| number(item, vm)).collect();
            self.pacer.borrow_mut().test(operand / 2).observe_milestones(milestones);
            return Ok(value);
        }
        let offset = self.pacer.borrow_mut().test(operand / 2).observe(side, number(&value, vm));
        match offset {
            0.0 => Ok(value),
            _ if value.downcastable::<PyInt>() => vm._add(&value, &vm.new_pyobj(offset.round() as i64)),
            _ => vm._add(&value, &vm.new_pyobj(offset)),
        }
    }

    fn begin(&self, id: u32, vm: &VirtualMachine) {
        self.steps.borrow_mut().begin(id, vm.current_exception().map(|exception| exception.get_id()));
    }

    fn end(&self, id: u32, vm: &VirtualMachine) {
        let ended = self.steps.borrow_mut().end(id, vm.current_exception().map(|exception| exception.get_id()));
        if self.pacer.borrow().is_on() && self.session.halted().is_none() {
            let open = || self.steps.borrow().open_sites();
            self.pacer.borrow_mut().end(id, ended.span.is_some(), ended.ends_on_value, open);
        }
        if let Some((step, loss)) = ended.step {
            self.outbox.add_step(step, loss);
            host::progress(self.session.steps());
            self.inspector.iter().for_each(|inspector| inspector.between_steps(&self.session));
        }
        if let Some(toggles) = ended.span.and_then(|span| self.toggles.borrow_mut().outlived(span)) {
            (self.emit)(Event::Toggles(toggles));
        }
        if self.session.steps() >= self.limit.0 || self.session.effort() > self.limit.1 {
            self.session.halt(Halt::Enough);
        }
        collector::tick(ended.effort, vm);
        host::iteration_ended();
    }
}

fn next(items: &PyObject, vm: &VirtualMachine) -> PyResult {
    match PyIter::new(items).next(vm)? {
        PyIterReturn::Return(item) => Ok(item),
        PyIterReturn::StopIteration(value) => Err(vm.new_stop_iteration(value)),
    }
}
