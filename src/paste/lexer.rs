//! Tells code from strings and comments, in text that may not be Python at all.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Code,
    Text,
    Comment,
}

/// Where a line begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    Statement,
    /// Inside brackets, or after a backslash.
    Continuation,
    InString,
}

#[derive(Default)]
pub struct Lexer {
    /// The quotes that will close the open string.
    closing: Option<&'static str>,
    depth: usize,
    joined: bool,
}

impl Lexer {
    pub fn start(&self) -> Start {
        match self.closing {
            Some(_) => Start::InString,
            None if self.depth > 0 || self.joined => Start::Continuation,
            None => Start::Statement,
        }
    }

    /// Reads one line, and gives the class of each of its characters.
    pub fn line(&mut self, line: &str) -> Vec<(char, Class)> {
        let mut found = Vec::with_capacity(line.len());
        let mut rest = line;
        self.joined = false;
        while let Some(next) = rest.chars().next() {
            let opening = || ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quotes| rest.starts_with(quotes));
            let (length, class) = match (self.closing, next) {
                (Some(_), '\\') => {
                    self.joined = rest.len() == 1;
                    (rest.chars().take(2).map(char::len_utf8).sum(), Class::Text)
                }
                (Some(quotes), _) if rest.starts_with(quotes) => {
                    self.closing = None;
                    (quotes.len(), Class::Text)
                }
                (Some(_), _) => (next.len_utf8(), Class::Text),
                (None, '#') => (rest.len(), Class::Comment),
                (None, '"' | '\'') => {
                    self.closing = opening();
                    (self.closing.map_or(1, str::len), Class::Text)
                }
                (None, _) => {
                    self.depth += usize::from("([{".contains(next));
                    self.depth = self.depth.saturating_sub(usize::from(")]}".contains(next)));
                    self.joined = rest == "\\";
                    (next.len_utf8(), Class::Code)
                }
            };
            found.extend(rest[..length].chars().map(|character| (character, class)));
            rest = &rest[length..];
        }
        // An apostrophe in prose opens nothing beyond its line.
        self.closing.take_if(|quotes| quotes.len() == 1 && !self.joined);
        found
    }
}

pub fn classes(text: &str) -> impl Iterator<Item = (char, Class)> {
    let mut lexer = Lexer::default();
    let lines = text.split('\n').flat_map(move |line| [('\n', Class::Code)].into_iter().chain(lexer.line(line)));
    lines.skip(1)
}

pub fn starts(lines: &[impl AsRef<str>]) -> Vec<Start> {
    let mut lexer = Lexer::default();
    let start_of = |line: &str| (lexer.start(), lexer.line(line)).0;
    lines.iter().map(AsRef::as_ref).map(start_of).collect()
}

pub fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Whether a line is more than a blank or a comment.
pub fn is_code(line: &str) -> bool {
    !line.trim().is_empty() && !line.trim_start().starts_with('#')
}

pub fn comment_out(line: &mut String) {
    if is_code(line) {
        line.insert_str(0, "# ");
    }
}
