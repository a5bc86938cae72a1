//! Where controls appear, and what flipping them does.

use memgrad::explain::Examiner;
use memgrad::lesson::examples::EXAMPLES;
use memgrad::trace::{Answer, Compute, Event, Keep, Query, Settings, Toggle};

use crate::played;
use crate::steps::SETUP;

/// Each control as `line: value -> target`, with a mark if it offers no `.item()`.
pub fn summary(toggles: &[Toggle]) -> Vec<String> {
    let describe = |toggle: &Toggle| {
        format!(
            "{}: {} -> {}{}",
            toggle.site.line,
            toggle.value,
            toggle.target,
            if toggle.item.is_some() { "" } else { " (many)" }
        )
    };
    toggles.iter().map(describe).collect()
}

fn flip(source: &str, toggle: &Toggle, text: &str) -> String {
    let mut units: Vec<u16> = source.encode_utf16().collect();
    units.splice(toggle.from as usize..toggle.to as usize, text.encode_utf16());
    String::from_utf16(&units).unwrap()
}

/// The controls of a script, having checked that each survives each of its choices.
fn controls(body: &str) -> Vec<String> {
    let source = format!("{SETUP}{body}");
    let pass = played::shapes(&source);
    assert_eq!(pass.outcome().failure, None);
    for toggle in pass.toggles() {
        let choices = [
            (Keep::Tensor, Some(&toggle.tensor)),
            (Keep::Detach, Some(&toggle.detach)),
            (Keep::Item, toggle.item.as_ref()),
        ];
        for (keep, text) in choices.into_iter().filter_map(|(keep, text)| Some((keep, text?))) {
            let flipped = flip(&source, toggle, text);
            if keep == toggle.current {
                assert_eq!(flipped, source);
                continue;
            }
            let after = played::shapes(&flipped);
            let same = after.toggles().iter().find(|other| other.from == toggle.from);
            assert_eq!(same.map(|same| (same.current, &same.value)), Some((keep, &toggle.value)), "{flipped}");
        }
    }
    summary(pass.toggles())
}

#[test]
fn accumulators_get_controls_on_their_leaves() {
    let found = controls(
        "
total = mean = twice = 0
rows = torch.empty(0, 8)
for step in range(2):
    loss = model(x).sum()
    total += loss * x.size(0)
    mean = (mean * step + loss.item()) / (step + 1)
    twice += (loss + loss).item()
    rows = torch.cat((rows, model(x).detach().cpu()))
",
    );
    assert_eq!(found, ["6: loss -> total", "7: loss -> mean", "8: loss + loss -> twice", "9: model(x) -> rows (many)"]);
}

#[test]
fn containers_and_attributes_get_controls() {
    let found = controls(
        "
class Meter:
    def update(self, value):
        self.last = value
def record(into, value):
    into.append(value.mean())
    return value
history, sums, meter, curve, passed = [], {}, Meter(), torch.zeros(2), []
for step in range(2):
    loss = record(passed, model(x).sum())
    history.append({'loss': loss.data, 'step': step})
    sums['loss'] = sums.get('loss', 0) + loss
    curve[step] = loss
    meter.update(loss)
",
    );
    let expected = [
        "4: value -> self.last",
        "6: value.mean() -> into",
        "11: loss -> history",
        "12: loss -> sums['loss']",
        "13: loss -> curve[step]",
        "14: loss -> meter",
    ];
    assert_eq!(found, expected);
}

#[test]
fn logging_calls_get_controls_and_other_calls_do_not() {
    let found = controls(
        "
def log(**values):
    pass
def learn(loss):
    loss.backward()
scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(opt)
for step in range(2):
    out = model(x)
    loss = out.sum()
    log(loss=loss, step=step)
    print(loss)
    model(out)
    torch.sum(out)
    x.clone().add_(out)
    learn(loss)
    scheduler.step(loss.item())
",
    );
    assert_eq!(found, ["10: loss -> log"]);
}

#[test]
fn what_is_local_to_a_step_gets_no_control() {
    let found = controls(
        "
def forward(out, extras):
    residual, states = out, []
    for _ in range(3):
        out = out + model(out)
        states.append(out)
    out += residual
    extras['out'] = out
    return torch.stack(states)
before = [0]
before[0] = model(x)
count = 0
for step in range(3):
    parts = []
    if step:
        loss = forward(model(x), {}).sum()
    else:
        loss = model(x).sum()
    for parameter in model.parameters():
        loss += parameter.norm()
        parts.append(parameter.norm())
    loss.backward()
    count += (model(x) > 0).sum()
",
    );
    assert_eq!(found, [""; 0]);
}

#[test]
fn an_epoch_is_outlived_too() {
    let found = controls(
        "
means = []
for epoch in range(2):
    total = 0
    for batch in range(2):
        total += model(x).sum()
    means.append(total / 2)
",
    );
    assert_eq!(found, ["6: model(x).sum() -> total", "7: total -> means"]);
}

#[test]
fn a_control_survives_a_flip_that_breaks_the_first_step() {
    let found = controls(
        "
total = 0
for step in range(2):
    total += model(x).sum()
    print(total.item())
",
    );
    assert_eq!(found, ["4: model(x).sum() -> total"]);
}

#[test]
fn the_three_forms_keep_moves_and_casts() {
    let pass = played::shapes(&format!(
        "{SETUP}\nkept = []\nfor _ in range(2):\n    kept.append(model(x).sum().cpu().detach())"
    ));
    let [toggle] = pass.toggles() else { panic!("{:?}", pass.toggles()) };
    let forms = (toggle.tensor.as_str(), toggle.detach.as_str(), toggle.item.as_deref());
    assert_eq!((toggle.current, forms), (Keep::Detach, (".cpu()", ".cpu().detach()", Some(".cpu().item()"))));
}

#[test]
fn offsets_fit_the_text_as_it_was_given() {
    let source =
        format!("\u{feff}{SETUP}\r\ntotal = 0  # 📈 é\r\nfor _ in range(2):\r\n    total += model(x).sum()\r\n");
    let pass = played::shapes(&source);
    let [toggle] = pass.toggles() else { panic!("{:?}", pass.toggles()) };
    assert_eq!((toggle.site.line, flip(&source, toggle, ".item()")), (4, source.replace(".sum()", ".sum().item()")));
}

#[test]
fn a_chart_that_is_asked_for_ahead_is_how_the_run_begins() {
    let source = EXAMPLES[0].source.replace("+= loss", "+= loss.item()");
    let settings = Settings { compute: Compute::Shapes, ..Settings::default() };
    let Answer::Chart(ahead) = Examiner::new(&source, &settings).answer(Query::Chart, || None) else { panic!() };
    let live = played::shapes(&source).0;
    let end = live.iter().position(|event| matches!(event, Event::Finished(_))).unwrap();
    assert_eq!(ahead, Vec::from_iter(live[..=end].iter().map(|event| serde_json::to_string(event).unwrap())));
}
