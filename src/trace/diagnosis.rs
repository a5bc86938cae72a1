use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{File, Fragment, Moment, Site};

/// What is wrong with a script's memory, if anything.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Diagnosis {
    /// Worst first.
    pub findings: Vec<Finding>,
    /// With no findings: that nothing was found, and why it may have looked otherwise.
    pub all_clear: Option<String>,
    /// What limits the verdict, such as stand-ins, shortened loops or an estimated peak.
    pub notes: Vec<String>,
    /// Reruns are still under way, and a later diagnosis will replace this one.
    pub searching: bool,
    /// The run did not show what PyTorch would do to the end, and `notes` says why. There is then no all-clear.
    pub inconclusive: bool,
    /// The script is a part of a program, and can't be judged as it is.
    pub fragment: Option<Fragment>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    DeviceGrowth,
    HostGrowth,
    Held,
    Error,
    Peak,
    Fragmentation,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    /// The code at fault.
    pub site: Site,
    /// The expression that holds the memory, such as `history` or `self.attn`.
    pub holder: String,
    /// Bytes a step for growth, and otherwise the bytes at stake.
    pub bytes: u64,
    /// A sentence or two that a beginner understands. Code is in `backticks`.
    pub message: String,
    /// The reason, for whoever reads on.
    pub why: String,
    /// The holder's costliest path, if there is one.
    pub path: Option<String>,
    /// Where to look to see it.
    pub moment: Moment,
    pub remedy: Remedy,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Remedy {
    /// Edits are still being tried.
    Searching,
    Proven(Fix),
    /// Advice that no rerun has shown to work.
    Unproven(String),
}

/// An edit that a rerun has shown to remove the finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fix {
    /// As in "Add `.item()` on line 12".
    pub title: String,
    /// The whole script after the edit.
    pub source: String,
    /// The other files that it edits, by path.
    pub files: BTreeMap<String, String>,
    /// What it changes in training, as in "truncates backpropagation". `None` promises the same training.
    pub declares: Option<String>,
    pub diff: Vec<DiffLine>,
    pub before: Figures,
    pub after: Figures,
    /// Whether what the script prints, apart from memory figures, and its gradients stay the same.
    pub output: Change,
    pub gradients: Change,
    /// Set if the rerun was stopped before its end, after so many steps: far more than the original survived.
    pub stopped_after: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DiffLine {
    pub added: bool,
    pub file: File,
    /// In the file after the edit if added, and before it if removed.
    pub line: u32,
    pub text: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Figures {
    pub peak_bytes: u64,
    /// Allocated bytes, host tensor bytes and live nodes at the end of the finding's step, or else of the last.
    pub device_bytes: u64,
    pub host_bytes: u64,
    pub nodes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Change {
    Same,
    Different,
    /// Values were not computed, or the original stopped too early.
    NotChecked,
}
