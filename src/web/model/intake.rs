//! What the page knows about how a script came in and how it had to be run.

use serde::Deserialize;

use crate::link::Document;
use crate::paste::{self, Message, Pasted};
use crate::trace::{Event, Fragment, Shortening, StandIn};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Intake {
    /// An out-of-memory error that was pasted.
    pub message: Option<Message>,
    /// What became of the last paste or drop.
    pub remark: Option<String>,
    pub fragment: Option<Fragment>,
    pub shortenings: Vec<Shortening>,
    pub stand_ins: Vec<StandIn>,
}

#[derive(Deserialize)]
pub struct File {
    pub name: String,
    pub size: u64,
    pub text: Option<String>,
}

fn stem(name: &str) -> &str {
    name.strip_suffix(".py").unwrap_or(name)
}

/// The path at which a text's imports would look for a file: `nets/mlp.py` for `mlp.py`, after `from nets.mlp import Mlp`.
fn imported_as(name: &str, text: &str) -> Option<String> {
    let statements =
        text.lines().filter_map(|line| line.trim().strip_prefix("import ").or(line.trim().strip_prefix("from ")));
    let mut modules = statements.flat_map(|rest| rest.split(" import ").next().unwrap_or(rest).split(','));
    modules.find_map(|module| {
        let module = module.split_whitespace().next()?.trim_start_matches('.');
        (module.rsplit('.').next() == Some(stem(name))).then(|| module.replace('.', "/") + ".py")
    })
}

impl Intake {
    /// Forgets what was known of the last text.
    pub fn start_run(&mut self) {
        (self.fragment, self.shortenings, self.stand_ins) = Default::default();
    }

    pub fn observe(&mut self, event: &Event) {
        match event {
            Event::Shortened(shortening) => {
                // A later pass may cut the same loop at another point.
                let place = |it: &Shortening| (std::mem::discriminant(it), it.line());
                self.shortenings.retain(|known| place(known) != place(shortening));
                self.shortenings.push(shortening.clone());
                self.shortenings.sort_by_key(Shortening::line);
            }
            Event::Finished(outcome) => self.stand_ins.clone_from(&outcome.stand_ins),
            Event::Diagnosis(diagnosis) => self.fragment.clone_from(&diagnosis.fragment),
            _ => {}
        }
    }

    /// Takes pasted text, and gives what goes into the editor. `whole` tells that it replaces all of the script.
    pub fn paste(&mut self, text: &str, whole: bool) -> Option<String> {
        self.take("", text, whole)
    }

    fn take(&mut self, name: &str, text: &str, whole: bool) -> Option<String> {
        let tidied = match paste::read(name, text) {
            Ok(Pasted::Message(message)) if whole || message.tried.is_some() => {
                (self.message, self.remark) = (Some(message), None);
                return None;
            }
            Ok(Pasted::Script(tidied)) if whole => tidied,
            // A few words may be meant for the middle of a line, where `% 2` is no notebook command.
            Ok(_) if !text.trim().contains('\n') => return Some(text.to_owned()),
            Ok(_) => paste::tidy(text, false),
            Err(error) => {
                self.remark = Some(format!("Nothing was opened: {error}."));
                return None;
            }
        };
        self.message.take_if(|_| whole);
        self.remark = tidied.summary();
        Some(tidied.text.trim_start_matches('\u{feff}').to_owned())
    }

    /// Takes files. One that the script or another of them imports is added, and the first of the rest is the new script.
    pub fn open(&mut self, files: &[File], current: &Document) -> Option<Document> {
        let result = self.sort_out(files, current.clone());
        result.inspect_err(|error| self.remark = Some(format!("Nothing was opened: {error}."))).ok()
    }

    fn sort_out(&mut self, files: &[File], mut document: Document) -> Result<Document, String> {
        let mut texts = Vec::new();
        for File { name, size, text } in files {
            paste::check_size(name, *size)?;
            let text = text.as_deref().filter(|text| !text.contains('\0'));
            texts.push((name.as_str(), text.ok_or_else(|| format!("{name} is not a text file in UTF-8"))?));
        }
        let (mut script, mut added) = (None, Vec::new());
        for &(name, text) in &texts {
            let others = texts.iter().filter(|other| other.0 != name).map(|other| other.1);
            let importers =
                others.chain([document.source.as_str()]).chain(document.settings.files.values().map(String::as_str));
            let path = importers.filter(|_| name.ends_with(".py")).find_map(|importer| imported_as(name, importer));
            if path.is_none() && script.is_none() {
                script = Some((name, text));
            } else {
                let path = path.unwrap_or_else(|| name.to_owned());
                document.settings.add_file(&path, text.to_owned())?;
                added.push(path);
            }
        }
        self.remark = None;
        if let Some(source) = script.and_then(|(name, text)| self.take(name, text, true)) {
            document.source = source.replace("\r\n", "\n");
        }
        if !added.is_empty() {
            self.remark = Some(format!("Added {}. {}", added.join(", "), self.remark.take().unwrap_or_default()));
        }
        Ok(document)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(name: &str, text: &str) -> File {
        File { name: name.into(), size: text.len() as u64, text: Some(text.into()) }
    }

    #[test]
    fn imported_files_are_added_and_another_is_the_script() {
        let files =
            [file("mlp.py", "import os, sizes"), file("train.py", "from nets.mlp import Mlp"), file("sizes.py", "")];
        let opened = Intake::default().open(&files, &Document::default()).unwrap();
        assert_eq!(opened.source, "from nets.mlp import Mlp");
        assert_eq!(opened.settings.files.keys().collect::<Vec<_>>(), ["nets/mlp.py", "sizes.py"]);
        let again = Intake::default().open(&[file("mlp.py", "x = 2")], &opened).unwrap();
        assert_eq!((again.source, &*again.settings.files["nets/mlp.py"]), (opened.source, "x = 2"));
    }

    #[test]
    fn a_file_that_is_too_large_changes_nothing() {
        let mut intake = Intake::default();
        assert_eq!(intake.open(&[File { size: 2 << 20, ..file("a.py", "") }], &Document::default()), None);
        assert!(intake.remark.unwrap().contains("larger than 1 MiB"));
    }

    #[test]
    fn a_few_words_are_pasted_as_they_are() {
        for text in ["% 2", "CUDA out of memory", "    x = 1\n    y = 2\n"] {
            assert_eq!(Intake::default().paste(text, false).as_deref(), Some(text));
        }
    }
}
