//! Which script this tab has open, and where its edits go.
//!
//! The tab's history entry names the script: a fragment for a link or an example, the entry's state for a draft.
//! The first edit of a link or an example starts a new draft, so opening one never overwrites anything.

use gloo::utils::{history, window};
use wasm_bindgen::JsValue;

use super::drafts::{self, Draft};
use super::model::examples::{EXAMPLES, Example};
use crate::lesson::{COURSE, Chapter};
use crate::link::{self, Document, LinkError, Selection};

const EXAMPLE_PREFIX: &str = "example/";
const LESSON_PREFIX: &str = "lesson/";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Example(&'static Example),
    Lesson(&'static Chapter),
    /// A link's fragment.
    Link(String),
    Draft(String),
}

pub struct Workspace {
    pub document: Document,
    pub place: Place,
    /// What the link that was opened had chosen.
    pub selection: Selection,
    title: String,
    /// Where the script was opened from, and how it was then.
    origin: (Place, Document),
    /// The draft as this tab last read or wrote it.
    stored: Option<Document>,
}

impl Place {
    /// Adds an entry to the tab's history, for [`Workspace::open`] to find.
    pub fn visit(&self) {
        let (state, url) = self.entry();
        _ = history().push_state_with_url(&state, "", Some(&url));
    }

    fn replace_entry(&self) {
        let (state, url) = self.entry();
        _ = history().replace_state_with_url(&state, "", Some(&url));
    }

    fn entry(&self) -> (JsValue, String) {
        let state = if let Place::Draft(id) = self { id.into() } else { JsValue::NULL };
        (state, page_url(&['#']) + &self.hash())
    }

    fn hash(&self) -> String {
        match self {
            Place::Example(example) => format!("#{EXAMPLE_PREFIX}{}", example.name),
            Place::Lesson(chapter) => format!("#{LESSON_PREFIX}{}", chapter.name),
            Place::Link(fragment) => format!("#{fragment}"),
            Place::Draft(_) => String::new(),
        }
    }

    /// For someone else, and so without this tab's flags.
    pub fn address(&self) -> String {
        page_url(&['?', '#']) + &self.hash()
    }
}

/// The page's address, up to the first of `ends`.
fn page_url(ends: &[char]) -> String {
    let href = window().location().href().unwrap_or_default();
    href.split(ends).next().unwrap_or_default().to_owned()
}

/// Whether the address has a flag such as `?embed`.
pub fn has_flag(name: &str) -> bool {
    let query = window().location().search().unwrap_or_default();
    query.split(['?', '&']).any(|parameter| parameter.split('=').next() == Some(name))
}

/// The link to a document. A lesson of the course has a short one.
pub fn address_of(document: &Document) -> Result<String, LinkError> {
    let is_it =
        |chapter: &&Chapter| document.lesson.as_deref() == Some(chapter.text) && chapter.document() == *document;
    let place = match COURSE.iter().find(is_it) {
        Some(chapter) => Place::Lesson(chapter),
        None => Place::Link(link::encode(document)?),
    };
    Ok(place.address())
}

impl Workspace {
    /// Opens what the address names. If that can't be read, says why, and opens what a bare address would.
    pub fn open() -> (Workspace, Option<LinkError>) {
        let hash = window().location().hash().unwrap_or_default();
        let fragment = hash.trim_start_matches('#');
        if fragment.is_empty() {
            let workspace = Self::resume();
            if matches!(workspace.place, Place::Draft(_)) {
                workspace.place.replace_entry();
            }
            return (workspace, None);
        }
        let lesson = |chapter| Self::new(Place::Lesson(chapter), chapter.title(), chapter.document());
        let opened = match (fragment.strip_prefix(EXAMPLE_PREFIX), fragment.strip_prefix(LESSON_PREFIX)) {
            (Some(name), _) => Example::named(name).map(Self::example).ok_or(LinkError::NotALink),
            (_, Some(name)) => Chapter::named(name).map(lesson).ok_or(LinkError::NotALink),
            _ => link::decode(fragment).map(|read| Self::new(Place::Link(fragment.into()), "Shared script", read)),
        };
        opened.map_or_else(|error| (Self::resume(), Some(error)), |workspace| (workspace, None))
    }

    /// This tab's draft, or else the newest, or else the opening example.
    fn resume() -> Workspace {
        let own = history().state().ok().and_then(|state| state.as_string());
        let own = own.and_then(|id| drafts::read(&id).map(|draft| (id, draft)));
        match own.or_else(|| drafts::list().into_iter().next()) {
            Some((id, Draft { title, document, .. })) => {
                Workspace { stored: Some(document.clone()), ..Self::new(Place::Draft(id), &title, document) }
            }
            None => Self::example(&EXAMPLES[0]),
        }
    }

    fn example(example: &'static Example) -> Workspace {
        Self::new(Place::Example(example), example.title, example.document())
    }

    fn new(place: Place, title: &str, mut document: Document) -> Workspace {
        // The editor has one kind of line ending, and a toggle's offsets must count what the editor counts.
        let versions = document.versions.iter_mut().flat_map(|versions| [&mut versions.before, &mut versions.after]);
        for source in versions.chain([&mut document.source]) {
            *source = source.replace("\r\n", "\n").replace('\r', "\n");
        }
        let selection = std::mem::take(&mut document.selection);
        Workspace {
            origin: (place.clone(), document.clone()),
            document,
            place,
            selection,
            title: title.into(),
            stored: None,
        }
    }

    /// Stores the document after an edit, and says whether that worked.
    pub fn save(&mut self) -> bool {
        // If another tab has changed the draft, it is that tab's now, and this one starts its own.
        let own = match &self.place {
            Place::Draft(id) if drafts::read(id).map(|draft| draft.document) == self.stored => Some(id.clone()),
            _ => None,
        };
        let (origin, original) = &self.origin;
        // Switching between a link's two scripts is no edit.
        let switched = original.versions.as_ref().is_some_and(|versions| versions.contains(&self.document.source));
        let source = if switched { &self.document.source } else { &original.source };
        if self.document == (Document { source: source.clone(), ..original.clone() })
            && !matches!(origin, Place::Draft(_))
        {
            own.inspect(|id| drafts::remove(id));
            let is_other_side = matches!(origin, Place::Link(_)) && self.document != *original;
            let other_side = is_other_side.then(|| link::encode(&self.document).ok()).flatten();
            self.move_to(other_side.map_or_else(|| origin.clone(), Place::Link));
            return true;
        }

        let id = own.unwrap_or_else(drafts::new_id);
        let draft = Draft { title: self.title.clone(), saved: js_sys::Date::now(), document: self.document.clone() };
        let written = drafts::write(&id, &draft);
        if written {
            self.stored = Some(draft.document);
            self.move_to(Place::Draft(id));
        } else if let Ok(fragment) = link::encode(&self.document) {
            // The address still survives a reload.
            self.move_to(Place::Link(fragment));
        }
        written
    }

    fn move_to(&mut self, place: Place) {
        if place != self.place {
            place.replace_entry();
            self.place = place;
        }
    }
}
