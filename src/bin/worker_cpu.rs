//! The page's worker for a browser that lacks WebGPU or JSPI. It computes on the CPU.

use memgrad::worker;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub fn run(source: &str, settings: &str, emit: js_sys::Function) -> Result<(), JsError> {
    worker::run(source, settings, emit, |_| None)
}

fn main() {
    worker::log_panics();
}
