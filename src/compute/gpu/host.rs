//! What the back end needs of a browser, and does otherwise outside one.

#[cfg(all(target_arch = "wasm32", feature = "worker"))]
mod browser {
    use js_sys::{Array, Function, Reflect};
    use wasm_bindgen::prelude::*;

    #[wasm_bindgen]
    extern "C" {
        #[wasm_bindgen(js_name = setInterval)]
        fn set_interval(call: &Function, milliseconds: u32) -> u32;
        #[wasm_bindgen(js_name = clearInterval)]
        fn clear_interval(timer: u32);
        #[wasm_bindgen(js_namespace = performance, js_name = now)]
        fn milliseconds() -> f64;
    }

    pub fn seconds() -> f64 {
        milliseconds() / 1000.0
    }

    /// Browsers usually hide the model, and wgpu passes on neither the vendor nor the architecture.
    pub fn family(device: &wgpu::Device) -> Option<String> {
        let info = Reflect::get(device.as_webgpu()?, &"adapterInfo".into()).ok()?;
        let field = |name: &str| Reflect::get(&info, &name.into()).ok()?.as_string();
        Some(format!("{} {}", field("vendor")?, field("architecture")?))
    }

    /// Firefox looks for finished work only every 100 ms, and at each submission. So empty ones go in during a wait.
    pub fn prompting(queue: &wgpu::Queue, wait: impl FnOnce()) {
        let queue = queue.as_webgpu().expect("a browser's queue is WebGPU's");
        let submit: Function = Reflect::get(queue, &"submit".into()).unwrap_throw().unchecked_into();
        let timer = set_interval(submit.bind1(queue, &Array::new()).unchecked_ref(), 1);
        wait();
        clear_interval(timer);
    }
}

#[cfg(not(all(target_arch = "wasm32", feature = "worker")))]
mod native {
    use std::sync::LazyLock;
    use std::time::Instant;

    pub fn seconds() -> f64 {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed().as_secs_f64()
    }

    pub fn family(_: &wgpu::Device) -> Option<String> {
        None
    }

    pub fn prompting(_: &wgpu::Queue, wait: impl FnOnce()) {
        wait();
    }
}

#[cfg(all(target_arch = "wasm32", feature = "worker"))]
pub use browser::{family, prompting, seconds};
#[cfg(not(all(target_arch = "wasm32", feature = "worker")))]
pub use native::{family, prompting, seconds};
