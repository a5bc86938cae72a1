//! Lets a script wait for the browser. `www/js/engine/waiting.ts` is the other side.
//!
//! A script calls `.item()` and expects a number, while WebGPU reads back only through a promise. JSPI suspends the whole
//! WebAssembly stack until that settles. It is all on the JavaScript side, so the same module loads in a browser without it.
//! Calls that come in meanwhile use the stack below the suspended frames, and end before those resume.

use std::cell::RefCell;
use std::pin::Pin;

use crate::compute::Gpu;

// wasm-bindgen would put a JavaScript frame in between, which can't be suspended.
#[link(wasm_import_module = "waiting")]
unsafe extern "C" {
    #[link_name = "canSuspend"]
    safe fn can_suspend() -> bool;
    safe fn suspend();
    safe fn resume();
    /// Chrome ends a worker at once if it waits, and else only after two seconds.
    pub(super) safe fn pause();
}

thread_local! {
    /// What the browser last answered, without a software adapter and with one. A device keeps its compiled shaders.
    static ANSWERS: RefCell<[Option<Option<Gpu>>; 2]> = RefCell::default();
}

fn wait(future: Pin<Box<dyn Future<Output = ()>>>) {
    wasm_bindgen_futures::spawn_local(async {
        future.await;
        resume();
    });
    suspend();
}

pub(super) fn find_gpu(allow_software: bool) -> Option<Gpu> {
    let slot = usize::from(allow_software);
    let known = ANSWERS.with_borrow(|answers| answers[slot].clone());
    if can_suspend() && known.is_none_or(|answer| answer.is_some_and(|gpu| gpu.is_lost())) {
        wait(Box::pin(async move {
            let answer = Gpu::request(allow_software, wait).await;
            ANSWERS.with_borrow_mut(|answers| answers[slot] = Some(answer));
        }));
    }
    ANSWERS.with_borrow(|answers| answers[slot].clone().flatten())
}
