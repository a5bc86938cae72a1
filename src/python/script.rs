use std::rc::Rc;

pub use crate::paste::MAX_SCRIPT_BYTES;

/// A site is an offset in the script, or else one in an added file plus a multiple of this.
pub const FILE_SITES: u32 = 2 * MAX_SCRIPT_BYTES as u32;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// A script as Python reads it: no byte-order mark, and every line ending a line feed.
#[derive(Clone, Debug)]
pub struct Script {
    name: Rc<str>,
    text: Rc<str>,
    /// The offsets in `text` at which a character of the original was left out, in order.
    omitted: Rc<[usize]>,
    line_ends: Rc<[usize]>,
}

impl Script {
    /// `name` is the file's name in tracebacks and in `sys.argv`, without a folder.
    pub fn new(name: &str, original: &str) -> Self {
        let mut text = String::with_capacity(original.len());
        let mut omitted = Vec::new();
        let mut previous = None;
        for character in original.chars() {
            match (previous, character) {
                (None, BYTE_ORDER_MARK) => omitted.push(0),
                (Some('\r'), '\n') => omitted.push(text.len()),
                (_, '\r') => text.push('\n'),
                _ => text.push(character),
            }
            previous = Some(character);
        }
        let line_ends = text.match_indices('\n').map(|(offset, _)| offset).collect();
        Self { name: name.into(), text: text.into(), omitted: omitted.into(), line_ends }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The line, from 1, that holds a byte offset of [`Self::text`].
    pub fn line_at(&self, offset: usize) -> u32 {
        self.line_ends.partition_point(|&end| end < offset) as u32 + 1
    }

    /// The line of a site, unless that is in an added file.
    pub fn line_of_site(&self, site: u32) -> Option<u32> {
        (site < FILE_SITES).then(|| self.line_at(site as usize))
    }

    /// Where a byte offset of [`Self::text`] lies in the original, in UTF-16 units.
    pub fn original_offset(&self, offset: usize) -> u32 {
        (self.text[..offset].encode_utf16().count() + self.omitted.partition_point(|&at| at <= offset)) as u32
    }
}
