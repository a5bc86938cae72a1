//! The page's worker for a browser that lacks WebGPU or JSPI. It computes on the CPU.

use memgrad::worker;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub fn run(source: &str, settings: &str, emit: js_sys::Function, query: Option<String>) -> Result<(), JsError> {
    worker::run(source, settings, query.as_deref(), emit, |_| None)
}

fn main() {
    worker::start();
}
