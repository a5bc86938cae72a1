//! Growth that is no fault.

use super::growth::Leak;
use super::words::{count, size};
use super::{Evidence, Piled};
use crate::trace::{HolderKind, Hop, Shortening};

/// Results that the script goes on to use are no leak below this many bytes a step.
const SMALL_RESULT: u64 = 64 << 10;
/// On the host they are none until they come to this much.
const HOST_RESULTS: u64 = 16 << 30;
/// A full `deque` may hold this much in graphs, or else as much as the peak.
const SMALL_GRAPHS: u64 = 64 << 20;

/// What a `deque` will hold once it is full.
pub struct Bound {
    pub maxlen: u64,
    pub bytes: u64,
    /// Whether the GPU has room for that, or the host may be taken to.
    pub fits: bool,
}

impl Evidence<'_> {
    pub(super) fn bound(&self, leak: &Leak) -> Option<Bound> {
        let deque = |hop: &Hop| if let &Hop::Deque { len, maxlen } = hop { Some((len, maxlen)) } else { None };
        let (len, maxlen) = leak.path.hops.iter().find_map(deque)?;
        let items_a_gain = (len / u64::from(leak.path.steps.max(1))).max(1);
        let item = (leak.gained_bytes() * leak.rhythm()).div_ceil(leak.series.period() * items_a_gain);
        let (bytes, to_come) = (item.saturating_mul(maxlen), item.saturating_mul(maxlen - len));
        let devices = &self.record.steps[leak.series.end() as usize].memory.devices;
        let fullest = devices.iter().max_by_key(|device| device.peak.total()).filter(|_| leak.on_device());
        let room = fullest.map_or(HOST_RESULTS, |device| device.limit.saturating_sub(device.peak.total()));
        Some(Bound { maxlen, bytes, fits: to_come <= room && self.record.refusal.is_none() })
    }

    /// A `deque` that stops at a size that does no harm.
    pub(super) fn harmless_bound(&self, leak: &Leak) -> Option<String> {
        let Bound { maxlen, bytes, .. } = self.bound(leak).filter(|bound| bound.fits)?;
        let (holder, maxlen) = (&leak.blame.holder, count(maxlen));
        (leak.what == Piled::Tensors || bytes <= SMALL_GRAPHS.max(self.record.own_peak())).then(|| {
            format!(
                "`{holder}` is still filling up, and will stop at its `maxlen` of {maxlen}, with about {}.",
                size(bytes)
            )
        })
    }

    /// Whether it would come to too much on the host, had its loop not been shortened.
    pub(super) fn fills_host(&self, leak: &Leak) -> bool {
        let scale = |shortening: &Shortening| match *shortening {
            Shortening::Loop { line, ran, of } if line == leak.series.loop_line() => Some(of? / ran.max(1)),
            _ => None,
        };
        leak.size.host_bytes.saturating_mul(self.record.shortenings.iter().find_map(scale).unwrap_or(1)) >= HOST_RESULTS
    }

    /// Why tensors pile up on purpose, if they do. It is empty if there is nothing to tell.
    pub(super) fn excuse(&self, leak: &Leak) -> Option<String> {
        let store = leak.blame.stores.first().map(|&index| &self.outline.stores[index]);
        let (device, host) = (leak.per_step(leak.gain.device_bytes), leak.per_step(leak.gain.host_bytes));
        let is_used = store.is_none_or(|it| self.outline.is_used(it));
        let peak = self.record.own_peak();
        let is_scalars = leak.path.cost.device_bytes + leak.path.cost.host_bytes <= 512 * leak.path.count;
        let is_small = device < SMALL_RESULT.max(peak / 500) && leak.size.device_bytes * 10 < peak.max(10 << 20);
        let holder = &leak.blame.holder;
        match leak.what {
            Piled::Tensors if leak.series.is_plain() && leak.holder.kind == HolderKind::Running => Some(format!(
                "Line {} builds a list of tensors, which is not growth from step to step.",
                leak.blame.line
            )),
            Piled::Tensors if device > 0 && (is_scalars || (is_used && is_small)) => {
                Some(format!("`{holder}` collects only {} a step on the GPU, with no graph.", size(device)))
            }
            Piled::Tensors | Piled::Views if device == 0 && host == 0 => Some(String::new()),
            Piled::Tensors | Piled::Views if device == 0 => {
                let most =
                    self.bound(leak).map_or(String::new(), |it| format!(", up to {} at its `maxlen`", size(it.bytes)));
                let is_wanted = is_used && leak.what == Piled::Tensors && !self.fills_host(leak);
                (is_wanted || host < SMALL_RESULT)
                    .then(|| format!("`{holder}` collects {} of CPU tensors a step, with no graph{most}.", size(host)))
            }
            _ => None,
        }
    }
}
