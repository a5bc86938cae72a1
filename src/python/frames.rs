//! Reads the running Python stack in place. Making frame objects would be slow, and would keep locals alive.

use std::cell::Cell;

use rustpython_vm::builtins::{PyCode, PyStrInterned};
use rustpython_vm::frame::{InterpreterFrame, current_thread_iframe};

use crate::memory::Frame;

/// A recorded stack keeps this many of its innermost frames.
const MAX_STACK: usize = 16;

thread_local! {
    static SCRIPT_NAME: Cell<Option<&'static PyStrInterned>> = const { Cell::new(None) };
}

pub(super) fn set_script_name(name: &'static PyStrInterned) {
    SCRIPT_NAME.set(Some(name));
}

/// Whether the code is the script's own.
pub fn is_script(code: &PyCode) -> bool {
    SCRIPT_NAME.get().is_some_and(|name| std::ptr::eq(name, code.source_path()))
}

/// Opens the name of an added file in tracebacks.
pub(super) const ADDED: &str = "./";

/// Whether the code is the script's or an added file's.
pub fn is_users(code: &PyCode) -> bool {
    is_script(code) || code.source_path().as_str().starts_with(ADDED)
}

/// The first `Some` that `visit` gives, from the innermost frame outwards. `visit` must not run Python.
fn find<T>(mut visit: impl FnMut(&InterpreterFrame) -> Option<T>) -> Option<T> {
    let mut next = current_thread_iframe();
    // SAFETY: the chain links the frames that are executing on this thread, and none can return during the walk.
    while let Some(frame) = unsafe { next.as_ref() } {
        if let Some(found) = visit(frame) {
            return Some(found);
        }
        next = frame.previous();
    }
    None
}

/// The line that the innermost frame of the script is on, from 1; or 0 if the script is not running.
pub fn current_line() -> u32 {
    find(|frame| {
        let code = frame.code();
        // `lasti` is one past the instruction in flight.
        let instruction = (frame.get_lasti() as usize).saturating_sub(1);
        code.locations.get(instruction).filter(|_| is_script(code)).map(|(start, _)| start.line.get() as u32)
    })
    .unwrap_or(0)
}

/// The running frames of the user's code, innermost first.
pub fn stack() -> Vec<Frame> {
    let mut stack = Vec::new();
    find(|frame| {
        let code = frame.code();
        let place = code.locations.get((frame.get_lasti() as usize).saturating_sub(1)).filter(|_| is_script(code));
        stack.extend(place.map(|(start, _)| Frame {
            filename: code.source_path().to_string(),
            line: start.line.get() as u32,
            name: code.obj_name.to_string(),
        }));
        (stack.len() == MAX_STACK).then_some(())
    });
    stack
}

/// Whether any running frame's code passes the test.
pub fn any(mut test: impl FnMut(&PyCode) -> bool) -> bool {
    find(|frame| test(frame.code()).then_some(())).is_some()
}

/// How many frames are running.
pub fn depth() -> usize {
    let mut depth = 0;
    any(|_| {
        depth += 1;
        false
    });
    depth
}
