//! Opens the file of a run under real PyTorch: a recording or a memory snapshot, gzipped or not.

pub mod gzip;
mod recording;
mod snapshot;
#[cfg(feature = "worker")]
mod worker;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, BufReader, ErrorKind, Read};

use self::gzip::Gunzip;
use self::snapshot::Snapshot;
use crate::explain::{Recording, size};
use crate::memory::Journal;
use crate::trace::{GpuModel, Question, RealRun, Reply, Timeline, Window};

/// Both count what a gzipped file unpacks to.
pub const MAX_SNAPSHOT_BYTES: u64 = 1 << 30;
pub const MAX_RECORDING_BYTES: u64 = Recording::MAX_BYTES as u64;

/// How much of a file [`is_run`] needs. `www/js/runs/reader.ts` makes the same test.
pub const HEAD_BYTES: u64 = 64;

/// The most points that a chart is given.
const MOST_POINTS: usize = 4000;

/// Why a file was not opened.
#[derive(Debug)]
enum Fault {
    /// It is something else, such as this.
    Foreign(&'static str),
    Cut,
    Damaged(&'static str),
    /// It has more than this.
    TooLarge(String),
    Unreadable(io::Error),
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Fault {
        match error.kind() {
            ErrorKind::UnexpectedEof => Fault::Cut,
            ErrorKind::InvalidData => Fault::Damaged("it does not unpack"),
            _ => Fault::Unreadable(error),
        }
    }
}

impl Fault {
    fn of(self, name: &str) -> String {
        match self {
            Fault::Foreign(what) => format!("{name} is neither a memory snapshot nor a recording: {what}"),
            Fault::Cut => format!("{name} is cut short, as when a copy or the process that wrote it was interrupted"),
            Fault::Damaged(how) => format!("{name} is damaged: {how}"),
            Fault::TooLarge(limit) => format!(
                "{name} is too large: it has more than {limit}. Record fewer steps or, for a snapshot, pass \
                 `max_entries=100000` to `_record_memory_history`"
            ),
            Fault::Unreadable(error) => format!("cannot read {name}: {error}"),
        }
    }
}

fn is_pickle(head: &[u8]) -> bool {
    matches!(head, [0x80, 2..=5, ..])
}

fn is_recording(head: &[u8]) -> bool {
    head.starts_with(Recording::START)
}

/// Whether a file with this name and start is for [`open`], which says what is wrong with it if it only looks so.
pub fn is_run(name: &str, head: &[u8]) -> bool {
    let is_named_so = [".pickle", ".pkl", ".gz"].iter().any(|ending| name.ends_with(ending));
    is_named_so || is_pickle(head) || is_recording(head) || head.starts_with(&gzip::MAGIC)
}

/// The start of a file, and the whole of it still to read.
fn peek<'a>(mut file: impl Read + 'a) -> io::Result<(Vec<u8>, Box<dyn Read + 'a>)> {
    let mut head = Vec::new();
    file.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(io::Cursor::new(head).chain(file))))
}

pub struct Opened {
    pub run: RealRun,
    snapshot: Option<Snapshot>,
    /// By GPU. A snapshot's are written when they are first asked for.
    journals: RefCell<BTreeMap<u8, Journal>>,
}

/// Reads a file of `length` bytes as data: nothing in it is run. The error is a sentence without its full stop.
pub fn open(name: &str, length: u64, file: impl Read) -> Result<Opened, String> {
    let too_large = |limit| Fault::TooLarge(size(limit)).of(name);
    let failed = |error: io::Error| Fault::from(error).of(name);
    if length > MAX_SNAPSHOT_BYTES {
        return Err(too_large(MAX_SNAPSHOT_BYTES));
    }
    let (mut head, mut file) = peek(file).map_err(failed)?;
    if head.starts_with(&gzip::MAGIC) {
        (head, file) = peek(Gunzip::new(BufReader::with_capacity(1 << 18, file))).map_err(failed)?;
    }
    let is_snapshot = is_pickle(&head);
    if !is_snapshot && !is_recording(&head) {
        return Err(Fault::Foreign(if head.is_empty() { "it is empty" } else { "it starts like neither" }).of(name));
    }
    let limit = if is_snapshot { MAX_SNAPSHOT_BYTES } else { MAX_RECORDING_BYTES };
    let mut file = file.take(limit + 1);
    let opened = if is_snapshot {
        let snapshot = Snapshot::read(&mut file).map_err(|fault| fault.of(name));
        snapshot.map(|snapshot| Opened {
            run: snapshot.run(name),
            snapshot: Some(snapshot),
            journals: RefCell::default(),
        })
    } else {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(failed)?;
        let recording = Recording::parse(&bytes).map_err(|reason| format!("cannot read {name}: {reason}"));
        recording.map(|recording| {
            let run = recording::run(name, &recording);
            let journals =
                BTreeMap::from_iter(run.charts.iter().map(|it| (it.device, recording.journal(it.device.into()))));
            Opened { run, snapshot: None, journals: journals.into() }
        })
    };
    if file.limit() == 0 { Err(too_large(limit)) } else { opened }
}

impl Opened {
    pub fn answer(&self, question: Question) -> Reply {
        let snapshot = self.snapshot.as_ref();
        let answer = match question {
            Question::View { device, moment } => {
                snapshot.and_then(|it| it.view(device, moment)).map(|view| Reply::View(view.into()))
            }
            Question::Replay(card) => snapshot.map(|it| Reply::Replay(it.replay(card))),
            Question::Timeline(window) => self.timeline(window).map(|timeline| Reply::Timeline(timeline.into())),
        };
        answer.unwrap_or_else(|| Reply::Failed("The file does not hold this.".into()))
    }

    fn timeline(&self, window: Window) -> Option<Timeline> {
        let mut journals = self.journals.borrow_mut();
        let journal = journals.remove(&window.device).or_else(|| self.snapshot.as_ref()?.journal(window.device))?;
        Some(journals.entry(window.device).or_insert(journal).window(window))
    }

    /// The run, with a finding if it would not fit `card`.
    pub fn on_card(mut self, card: GpuModel) -> RealRun {
        match &self.snapshot {
            Some(snapshot) => snapshot.judge_on(card, &mut self.run),
            None => self.run.diagnosis.notes.push("Only a snapshot can be replayed on another GPU.".into()),
        }
        self.run
    }
}
