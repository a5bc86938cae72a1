//! The TypeScript in `www/js`: CodeMirror, the workers' lives and the clipboard.

use wasm_bindgen::prelude::*;

#[wasm_bindgen(raw_module = "./glue.js")]
extern "C" {
    pub type Editor;

    /// `on_edit` takes the new text, and whether the edit is whole (a toggle, an undo) or more keys may follow.
    #[wasm_bindgen(constructor)]
    pub fn new(host: &web_sys::Element, on_edit: JsValue, on_run: JsValue) -> Editor;

    /// Shows another script, with a new undo history.
    #[wasm_bindgen(method)]
    pub fn load(this: &Editor, source: &str);

    #[wasm_bindgen(method, js_name = showToggles)]
    pub fn show_toggles(this: &Editor, json: &str, complete: bool);

    #[wasm_bindgen(method, js_name = showError)]
    pub fn show_error(this: &Editor, line: Option<u32>, message: &str);

    #[wasm_bindgen(method, js_name = goToLine)]
    pub fn go_to_line(this: &Editor, line: u32);

    /// Edits the script into `source`, as one step of undo.
    #[wasm_bindgen(method)]
    pub fn replace(this: &Editor, source: &str, take_focus: bool);

    /// With `follow`, scrolls to the line that is marked.
    #[wasm_bindgen(method, js_name = showMarks)]
    pub fn show_marks(this: &Editor, json: &str, follow: bool);

    /// `filter` takes pasted text and whether it replaces the whole script, and gives what to put in, if anything.
    #[wasm_bindgen(method, js_name = filterPastes)]
    pub fn filter_pastes(this: &Editor, filter: JsValue);

    pub type Engine;

    /// `on_events` takes a JSON array of events, `on_download` the fraction that has arrived, `on_crash` a message.
    #[wasm_bindgen(constructor)]
    pub fn new(on_events: JsValue, on_download: JsValue, on_crash: JsValue) -> Engine;

    /// Ends any run in progress first. No event of an ended run is delivered.
    #[wasm_bindgen(method)]
    pub fn run(this: &Engine, source: &str, settings_json: &str);

    /// Like `run`, but its one event is the answer to a query. After `seconds` without one, `on_crash` is called.
    #[wasm_bindgen(method)]
    pub fn ask(this: &Engine, source: &str, settings_json: &str, query_json: &str, seconds: u32);

    #[wasm_bindgen(method)]
    pub fn stop(this: &Engine);

    /// Ends its workers. It can't be used again.
    #[wasm_bindgen(method)]
    pub fn close(this: &Engine);

    #[wasm_bindgen(js_name = saveFile)]
    pub fn save_file(name: &str, contents: &[u8]);

    #[wasm_bindgen(js_name = saveAsPng)]
    pub fn save_as_png(name: &str, svg: &str);

    #[wasm_bindgen(js_name = showModal)]
    pub fn show_modal(dialog: &web_sys::Element);

    #[wasm_bindgen(js_name = closeModal)]
    pub fn close_modal(dialog: &web_sys::Element);

    /// `on_update` is called when a newer version of the site waits for `take_update`.
    #[wasm_bindgen(js_name = keepOffline)]
    pub fn keep_offline(on_update: JsValue);

    #[wasm_bindgen(js_name = takeUpdate)]
    pub fn take_update();

    /// `on_files` takes a `FileList`.
    #[wasm_bindgen(js_name = watchDrops)]
    pub fn watch_drops(on_files: JsValue);

    /// Resolves to a JSON array of names, sizes and texts.
    #[wasm_bindgen(js_name = readFiles)]
    pub async fn read_files(files: &JsValue, limit: usize) -> JsValue;

    /// Resolves to whether the browser allowed it.
    #[wasm_bindgen(js_name = copyText)]
    pub async fn copy_text(text: &str) -> JsValue;
}
