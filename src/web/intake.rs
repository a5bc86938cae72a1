//! Connects pastes, drops and chosen files to the page.

use wasm_bindgen::prelude::*;
use yew::Callback;

use super::app::Action;
use super::glue::{self, Editor};
use super::model::examples::Example;
use super::model::intake::{File, Intake};
use super::workspace::{Place, Workspace};
use crate::paste::MAX_NOTEBOOK_BYTES;

pub enum Request {
    /// What there is to say of a paste.
    Pasted(Box<Intake>),
    /// A `FileList`.
    Read(JsValue),
    Open(Vec<File>),
    AcceptPreamble,
    OpenExample,
    DismissMessage,
    DismissRemark,
}

impl From<Request> for Action {
    fn from(request: Request) -> Self {
        Action::Intake(request)
    }
}

pub fn connect(editor: &Editor, act: &Callback<Action>) {
    let (pasted, dropped) = (act.clone(), act.clone());
    let filter = move |text: String, whole| {
        let mut intake = Intake::default();
        let text = intake.paste(&text, whole);
        pasted.emit(Request::Pasted(intake.into()).into());
        text
    };
    editor.filter_pastes(Closure::<dyn Fn(String, bool) -> Option<String>>::new(filter).into_js_value());
    glue::watch_drops(
        Closure::<dyn Fn(JsValue)>::new(move |files| dropped.emit(Request::Read(files).into())).into_js_value(),
    );
}

pub fn handle(intake: &mut Intake, request: Request, workspace: &Workspace, act: &Callback<Action>) {
    let before = intake.message.clone();
    let asked_for_example = matches!(request, Request::OpenExample);
    match request {
        Request::Pasted(said) => (intake.message, intake.remark) = (said.message, said.remark),
        Request::Read(files) => {
            let act = act.clone();
            wasm_bindgen_futures::spawn_local(async move {
                let json = glue::read_files(&files, MAX_NOTEBOOK_BYTES).await.as_string().unwrap_or_default();
                act.emit(Request::Open(serde_json::from_str(&json).unwrap_or_default()).into());
            });
        }
        Request::Open(files) => {
            let Some(opened) = intake.open(&files, &workspace.document) else { return };
            if opened.settings != workspace.document.settings {
                act.emit(Action::Configure(opened.settings));
            }
            if opened.source != workspace.document.source {
                act.emit(Action::Replace(opened.source));
            }
        }
        Request::AcceptPreamble => {
            intake.fragment.take().into_iter().for_each(|it| act.emit(Action::Replace(it.source)))
        }
        Request::OpenExample => {}
        Request::DismissMessage => intake.message = None,
        Request::DismissRemark => intake.remark = None,
    }
    // The user's own script stays in view, since the message is likely to be about it.
    let has_no_script = matches!(workspace.place, Place::Example(_)) || workspace.document.source.trim().is_empty();
    if let Some(example) = intake.message.as_ref().and_then(|message| Example::named(message.problem().example()))
        && (asked_for_example || (has_no_script && intake.message != before))
    {
        act.emit(Action::Open(Place::Example(example)));
    }
}
