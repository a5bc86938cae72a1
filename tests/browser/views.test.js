// The verdict, its fixes, and the views of one moment.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { link, path, site } from "./harness.js";

const browser = site();
const example = (name) => readFileSync(path(`www/examples/${name}.py`), "utf8");
const OPENING = example("validation_leak");
const SHAPES = { compute: "shapes" };

const texts = (locator) => locator.allTextContents();

test("the holder is named, and the fix flattens the chart until it is undone", async (t) => {
  const playground = await (await browser.open(t)).inspected();
  assert.match(await playground.summary.textContent(), /^total keeps every step's graph/);
  assert.match(await playground.holders.first().textContent(), /^total 4\d\.\d MiB/);
  assert.match(await playground.paths.first().textContent(), /total > AddBackward0 x\d+ > .* \[512, 1024\], made on line 17/);

  await playground.click("Why?");
  assert.deepEqual(await texts(playground.summary.locator("del, ins")), [" 18 -     total += loss", " 18 +     total += loss.item()"]);
  assert.match(await playground.summary.textContent(), /Before60\.5 MiB58\.6 MiB.*Printed values stay the same/);

  const leaking = await playground.series();
  await playground.click("Apply fix");
  await playground.page.keyboard.press("ControlOrMeta+z");
  await playground.settled();
  assert.equal(await playground.source(), OPENING);

  await playground.click("Apply fix");
  assert.equal(await playground.source(), OPENING.replace("+= loss", "+= loss.item()"));
  assert.match(await playground.summary.textContent(), /^No leak in 24 steps/);
  assert.equal(new Set((await playground.series()).slice(1)).size, 1);
  assert.deepEqual(await playground.series("Previous run"), leaking);
  await playground.inspected();
  assert.doesNotMatch((await texts(playground.holders)).join(), /total/);
});

test("the views follow the step, and the editor follows the line", async (t) => {
  const playground = await (await browser.open(t, link(OPENING, SHAPES))).inspected();
  for (const key of ["Home", "ArrowRight", "ArrowRight", "ArrowRight"]) await playground.chart.press(key);
  await playground.inspected();
  assert.equal(await playground.chosen("Moment"), "After step 3");
  const titles = await playground.holders.evaluateAll((all) => all.map((holder) => holder.title));
  const held = titles.map((title) => Number(/([\d,]+) B on/.exec(title)[1].replaceAll(",", "")));
  assert.equal(held.reduce((sum, bytes) => sum + bytes), await playground.bytes("Allocated"));

  const strip = playground.page.getByRole("slider", { name: "Line" });
  const lines = [];
  for (const key of ["Home", "ArrowRight", "ArrowRight", "ArrowRight"]) {
    await strip.press(key);
    await playground.inspected();
    lines.push(await playground.editor.locator(".current-line").textContent());
  }
  assert.deepEqual(lines.map((line) => line.trim().split(" ")[0]), ["x", "y", "loss", "total"]);
  assert.equal(await playground.chosen("Moment"), "In step 3, after line 18");
  const cost = playground.editor.locator(".cm-line", { hasText: "cross_entropy" }).locator(".cost");
  assert.deepEqual(await cost.evaluate(({ dataset }) => ({ ...dataset })), { allocated: "+4.0 MiB", kept: "keeps 8.1 MiB" });
});

test("a choice in one view shows in the others, and in the editor", async (t) => {
  const playground = await browser.open(t, link(OPENING, SHAPES));
  const { page } = await playground.view("Graph");
  await page.getByRole("button", { name: /^ReluBackward0 ×24, line 17/ }).press("Enter");
  assert.match(await playground.editor.locator(".chosen-line").textContent(), /cross_entropy/);

  await playground.view("Allocator");
  const chosen = await texts(page.locator(".segments .chosen"));
  assert.ok(chosen.length >= 23 && chosen.every((block) => block.endsWith("held by total, made on line 17")));
  await playground.view("Holders");
  assert.equal(await playground.holders.first().getAttribute("aria-pressed"), "true");
});

test("the graph fits its panel, folds and zooms, and a clicker plays a step through it", async (t) => {
  const playground = await browser.open(t, link(example("healthy_adam").replace("range(12)", "range(3)"), SHAPES));
  const { page } = await playground.view("Graph");
  const canvas = page.getByRole("group", { name: "Autograd graph" });
  const overflow = () => canvas.evaluate((it) => Math.max(it.scrollWidth - it.clientWidth, it.scrollHeight - it.clientHeight));
  await canvas.getByRole("button", { name: /^model, Sequential/, expanded: true }).click();
  await canvas.getByRole("button", { name: "model, Sequential, 9 nodes, 0 B", expanded: false }).press("Enter");
  const relu = canvas.getByRole("button", { name: /^ReluBackward0/ });
  await relu.waitFor();
  assert.equal(await overflow(), 0);
  const { width } = await relu.boundingBox();
  await relu.hover();
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -100);
  await page.keyboard.up("Control");
  while ((await relu.boundingBox()).width <= width);
  await canvas.press("+");
  const { x, y } = await relu.boundingBox();
  await page.mouse.move(x + 50, y + 9);
  await page.mouse.down();
  await page.mouse.move(x + 10, y + 9, { steps: 2 });
  await page.mouse.up();
  assert.equal(Math.round(x - (await relu.boundingBox()).x), 40);
  assert.equal(await canvas.locator(".chosen").count(), 0);
  await playground.click("Fit the whole graph");
  assert.equal(await overflow(), 0);

  const caption = playground.panel.locator(".caption");
  const frame = page.getByRole("slider", { name: "Frame" });
  await playground.button("Play the step").click();
  await caption.getByText(/^Line \d+/).waitFor();
  await playground.button("Pause").click();
  await playground.button("Close the player").click();
  await playground.click("Present");
  await page.keyboard.press("p");
  await caption.getByText("Step 2 begins.").waitFor();
  const boxes = () => canvas.locator(".node").evaluateAll((all) => all.map((box) => box.getAttribute("transform")));
  const [still, seen] = [await boxes(), []];
  for (let at = 1; at <= Number(await frame.getAttribute("max")); at++) {
    await page.keyboard.press(at % 2 ? "PageDown" : "ArrowRight");
    while ((await frame.inputValue()) !== String(at));
    const [line, cursor] = [await texts(playground.editor.locator(".current-line")), await playground.chart.locator(".cursor").getAttribute("x1")];
    seen.push({ said: await caption.textContent(), relu: await relu.locator("title").textContent(), awaited: await canvas.locator(".awaited").count(), line: line.join().trim(), cursor });
  }
  const [made, ran] = [/makes ReluBackward0, which saves 128\.0 KiB/, /through ReluBackward0, which lets go of 128\.0 KiB/].map((words) => seen.find(({ said }) => words.test(said)));
  assert.match(`${made.line} ${made.relu}`, /^loss = .*result \[16, 2048\]: 128\.0 KiB/s);
  assert.match(`${ran.line} ${ran.relu}`, /^loss\.backward\(\).*result \[16, 2048\]: freed/s);
  assert.deepEqual([seen[0].awaited, made.awaited, ran.awaited], [11, 6, 0]);
  assert.ok(Number.parseFloat(made.cursor) < Number.parseFloat(ran.cursor));
  assert.match(seen[0].said, /^Line 18 frees 4\.1 MiB of gradients/);
  assert.equal(seen.at(-1).said, "Step 2 ends. No graph holds GPU memory. 33.6 MiB allocated");
  assert.equal(await playground.bytes("Allocated"), 35_261_440);
  assert.deepEqual(await boxes(), still);

  await frame.fill("0");
  await page.keyboard.press("PageUp");
  await caption.getByText("Step 1 ends.").waitFor();
  await page.keyboard.press("Escape");
  await playground.button("Play the step").waitFor();
  assert.equal(await playground.button("Present").getAttribute("aria-pressed"), "true");
});

test("the page says why a metric leaks where the loss would not", async (t) => {
  const source = readFileSync(path("tests/oracle/cases/threads/metric_after_backward.py"), "utf8");
  const playground = await browser.open(t, link(source, SHAPES));
  await playground.click("Why?");
  assert.match(await playground.summary.textContent(), /never visited.*summing loss in the same way would not leak GPU memory/);
  await playground.view("Graph");
  await playground.page.getByRole("button", { name: /^MulBackward0/ }).first().waitFor();
});

for (const [name, cause, ...fixes] of [
  ["loss_and_metric", /^(loss|score)_sum keeps.*Also: (loss|score)_sum keeps/, /\.item\(\) on line 25/, /\.item\(\) on line 24/],
  ["metric_after_backward", /^score_sum keeps/, /\.item\(\) on line 25/],
  ["loss_curve", /^curve keeps/, /\.item\(\) on line 23/],
  ["validation_inside_training", /^test_losses keeps small tensors/, /\.detach\(\) to \.item\(\)/],
  ["resume_from_checkpoint", /^saved still holds a second copy/, /map_location/],
  ["checkpoint_on_a_busy_gpu", /on cuda:0.*torch\.load puts the checkpoint/, /map_location/],
  ["fragmentation", /free, but in pieces/, /expandable_segments/],
]) {
  test(`the example ${name} gets its cause, and a fix that removes it`, async (t) => {
    const playground = await browser.open(t, `#example/${name}`);
    assert.match(await playground.summary.textContent(), cause);
    for (const fix of fixes) {
      assert.match(await playground.summary.textContent(), fix);
      await playground.click("Apply fix");
    }
    assert.match(await playground.summary.textContent(), /^(No leak|Nothing was found)/);
  });
}

test("another process is blamed, kept in the link, and can be ended", async (t) => {
  const playground = await (await browser.open(t, "#example/another_process")).inspected();
  assert.match(await playground.summary.textContent(), /other processes hold 2\.9 GiB.*Unproven advice.*nvidia-smi/);
  assert.match(await playground.panel.textContent(), /Other processes 2\.91 GiB/);

  await playground.click("1 GPU, shared");
  await playground.choose("Number of GPUs", "2");
  const busy = playground.page.getByRole("spinbutton", { name: /cuda:0/ });
  await busy.fill("100");
  await busy.press("Enter");
  await playground.settled();
  assert.match(await playground.status.textContent(), /^Finished/);

  await playground.click("Share");
  const address = await playground.notice.getByRole("textbox").inputValue();
  const shared = await (await browser.open(t, new URL(address).hash)).view("Allocator");
  assert.match(await shared.panel.textContent(), /cuda:0Other processes 100\.0 MiB.*cuda:1/);
});

test("a card of any size can be set, and is kept in the link", async (t) => {
  const source = "import torch\nprint('MiB', torch.cuda.mem_get_info()[1] >> 20)\n";
  const playground = await browser.open(t, link(source, { gpu: "10GB", ...SHAPES }));
  await playground.page.getByRole("log").getByText("MiB 10240").waitFor();
  await playground.click("1 GPU");
  const size = playground.page.getByRole("spinbutton", { name: /any size/ });
  assert.equal(await size.inputValue(), "10");
  await size.fill("6");
  await size.press("Enter");
  await playground.page.getByRole("log").getByText("MiB 6144").waitFor();

  await playground.click("Share");
  const shared = await browser.open(t, new URL(await playground.notice.getByRole("textbox").inputValue()).hash);
  assert.equal(await shared.page.getByRole("combobox", { name: "GPU", exact: true }).inputValue(), "6 GB");
});

test("no batch is offered that is larger than the data", async (t) => {
  const source = `import torch
batch_size, data, model = 32, torch.ones(500, 4), torch.nn.Linear(4, 2).cuda()
for at in range(0, len(data), batch_size):
    model(data[at:at + batch_size].cuda()).sum().backward()
`;
  const playground = await (await browser.open(t, link(source, SHAPES))).view("Will it fit?");
  assert.match(await playground.panel.textContent(), /All of the data fits in one batch.*Use a batch of 500(?![\d,])/);
});

test("the largest batch fits, and one more does not", async (t) => {
  const source = example("another_process").replace("range(8)", "range(2)");
  const playground = await (await browser.open(t, link(source, { gpu: "laptop", ...SHAPES }))).view("Will it fit?");
  assert.match(await playground.panel.textContent(), /^It fits.*by category.*This step's graph.*by module.*Linear/);
  await playground.panel.getByRole("button", { name: /^Use a batch of/ }).click();
  await playground.settled();
  assert.match(await playground.status.textContent(), /^Finished/);

  const largest = Number(/randn\((\d+)/.exec(await playground.source())[1]);
  await playground.paste(source.replace("32768", largest + 1));
  await playground.settled();
  assert.match(await playground.output(), /CUDA out of memory/);
});

test("a script whose course depends on a value is inspected with values", async (t) => {
  const source = `import torch
x = torch.rand(64, 64, device="cuda")
if (x @ x).sum().item() > 1:
    taken = torch.zeros(2**20, device="cuda")
else:
    guessed = torch.zeros(2**20, device="cuda")
`;
  const playground = await (await browser.open(t, link(source))).inspected();
  assert.deepEqual((await texts(playground.holders)).filter((text) => /taken|guessed/.test(text)), ["taken 4.0 MiB"]);
});
