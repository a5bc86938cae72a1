//! What the page knows about how a script came in and how it had to be run.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::paste::{self, Message, Pasted};
use crate::trace::{Event, Fragment};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Intake {
    /// An out-of-memory error that was pasted.
    pub message: Option<Message>,
    /// What became of the last paste or drop.
    pub remark: Option<String>,
    pub fragment: Option<Fragment>,
    /// The dropped files that the script has read and that its link does not carry, by their paths from its folder.
    pub data: Vec<String>,
    /// The dropped folder's files that could be the script, by their paths from its root, and the one that is.
    pub programs: Rc<BTreeMap<String, String>>,
    pub program: String,
}

impl Intake {
    /// Forgets what was known of the last text.
    pub fn start_run(&mut self) {
        (self.fragment, self.data) = Default::default();
    }

    pub fn observe(&mut self, event: &Event) {
        match event {
            Event::Read(read) => self.data.clone_from(&read.data),
            Event::Diagnosis(diagnosis) => self.fragment.clone_from(&diagnosis.fragment),
            _ => {}
        }
    }

    /// Takes pasted text, and gives what goes into the editor. `whole` tells that it replaces all of the script.
    pub fn paste(&mut self, text: &str, whole: bool) -> Option<String> {
        self.take("", text, whole)
    }

    /// Takes text that was pasted outside the editor, and gives the script in it.
    pub fn paste_outside(&mut self, text: &str) -> Option<String> {
        if paste::is_worth_reading(text) {
            return self.take("", text, true);
        }
        self.remark = Some("Nothing was opened: what you pasted is no script and no out-of-memory error.".into());
        None
    }

    pub(super) fn take(&mut self, name: &str, text: &str, whole: bool) -> Option<String> {
        let tidied = match paste::read(name, text) {
            // The bare words may be meant for a string in the script.
            Ok(Pasted::Message(message)) if whole || message.tried.is_some() || text.contains(": ") => {
                (self.message, self.remark) = (Some(message), None);
                return None;
            }
            Ok(Pasted::Script(tidied)) if whole => tidied,
            // A few words may be meant for the middle of a line, where `% 2` is no notebook command.
            _ if !whole && !text.trim().contains('\n') => return Some(text.to_owned()),
            Err(_) if !whole => paste::tidy(text, false),
            Ok(_) => paste::tidy(text, false),
            Err(error) => {
                self.remark = Some(format!("Nothing was opened: {error}."));
                return None;
            }
        };
        self.remark = tidied.summary();
        Some(tidied.text.trim_start_matches('\u{feff}').to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_few_words_are_pasted_as_they_are() {
        for text in ["% 2", "CUDA out of memory", "    x = 1\n    y = 2\n"] {
            assert_eq!(Intake::default().paste(text, false).as_deref(), Some(text));
        }
    }
}
