//! What a script printed, within bounds.

use std::collections::VecDeque;

use crate::trace::Stream;

pub const MAX_LINES: usize = 2000;
const MAX_BYTES: usize = 256 << 10;
const MAX_LINE_BYTES: usize = 16 << 10;

/// The end of a pass's output. Earlier lines are counted and let go.
#[derive(Default)]
pub struct Console {
    lines: VecDeque<Line>,
    bytes: usize,
    dropped: u64,
    /// The last line has had no newline yet.
    open: bool,
    /// A carriage return came last, so the next text overwrites the line, as a progress bar expects.
    returned: bool,
}

struct Line {
    stream: Stream,
    text: String,
    cut: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Printed(Stream),
    /// Printed by an earlier pass, and not yet reached by this one.
    Pending,
}

/// The console as it is drawn: runs of lines in one tone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Transcript {
    pub dropped: u64,
    pub runs: Vec<(Tone, String)>,
}

/// Leaves out the colours and backspaces of progress bars, which only a terminal follows.
fn without_controls(text: &str) -> String {
    let mut parts = text.split("\x1b[");
    let first = parts.next().unwrap_or_default();
    let rest = parts.map(|part| part.split_once(|it: char| it.is_ascii_alphabetic()).map_or(part, |(_, rest)| rest));
    [first].into_iter().chain(rest).flat_map(|part| part.split('\x08')).collect()
}

impl Console {
    pub fn write(&mut self, stream: Stream, text: &str) {
        for piece in text.split_inclusive(['\n', '\r']) {
            self.extend_line(stream, &without_controls(piece.trim_end_matches(['\n', '\r'])));
            self.open = !piece.ends_with('\n');
            self.returned = piece.ends_with('\r');
            while self.lines.len() > MAX_LINES || self.bytes > MAX_BYTES {
                self.bytes -= self.lines.pop_front().map_or(0, |line| line.text.len());
                self.dropped += 1;
            }
        }
    }

    fn extend_line(&mut self, stream: Stream, text: &str) {
        if !self.open {
            self.lines.push_back(Line { stream, text: String::new(), cut: false });
        }
        let Some(line) = self.lines.back_mut() else { return };
        if self.returned && !text.is_empty() {
            self.bytes -= line.text.len();
            *line = Line { stream, text: String::new(), cut: false };
        }
        if !line.cut {
            let fits = text.floor_char_boundary(MAX_LINE_BYTES - line.text.len());
            line.text.push_str(&text[..fits]);
            line.cut = fits < text.len();
            self.bytes += fits;
        }
    }

    /// Our lines, and then those of `earlier` that we have not reached, so that a second pass fills in the first.
    /// Lines of standard error that the page has `said` elsewhere are left out.
    pub fn transcript(&self, earlier: Option<&Console>, said: &[String]) -> Transcript {
        let printed = self.dropped + self.lines.len() as u64;
        let pending = earlier.filter(|earlier| earlier.dropped <= printed).into_iter().flat_map(|earlier| {
            let reached = (printed - earlier.dropped).min(MAX_LINES as u64) as usize;
            earlier.lines.iter().skip(reached).map(|line| (Tone::Pending, line))
        });
        let mut runs: Vec<(Tone, String)> = Vec::new();
        let lines = self.lines.iter().map(|line| (Tone::Printed(line.stream), line)).chain(pending);
        for (tone, line) in lines.filter(|(_, line)| line.stream == Stream::Stdout || !said.contains(&line.text)) {
            let ending = if line.cut { " … (the rest of this line is not shown)\n" } else { "\n" };
            match runs.last_mut() {
                Some((last, text)) if *last == tone => text.extend([line.text.as_str(), ending]),
                _ => runs.push((tone, format!("{}{ending}", line.text))),
            }
        }
        Transcript { dropped: self.dropped, runs }
    }
}
