//! The steps and controls of the recorded cases, against the model-labelled `cases_explained.txt`.

use std::fmt::Write;
use std::path::Path;

use memgrad::trace::Compute;

use crate::{played, steps, toggles};

const LABELS: &str = "tests/engine/cases_explained.txt";

#[test]
fn recorded_cases_have_the_labelled_steps_and_controls() {
    let labels = std::fs::read_to_string(LABELS).unwrap();
    let mut found = String::new();
    for name in labels.lines().filter(|line| !line.starts_with(' ')) {
        let source = std::fs::read_to_string(Path::new("tests/oracle/cases").join(name)).unwrap();
        let mut pass = played::shapes(&source);
        if pass.is_provisional() {
            pass = played::passes(&source, Compute::Cpu).pop().unwrap();
        }
        writeln!(found, "{name}").unwrap();
        let failure = pass.outcome().failure.as_ref().map(|failure| format!("fails: {}", failure.message));
        for line in failure.into_iter().chain([steps::summary(&pass)]).chain(toggles::summary(pass.toggles())) {
            writeln!(found, "  {}", if line.is_empty() { "no steps" } else { &line }).unwrap();
        }
    }
    let difference = found.lines().zip(labels.lines()).position(|(found, label)| found != label).map(|index| index + 1);
    assert!(found == labels, "{LABELS} differs, first on line {difference:?}, from what was found:\n{found}");
}
