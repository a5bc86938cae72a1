// Scripts that don't end, print too much or crash the engine leave the page usable.

import assert from "node:assert/strict";
import { test } from "node:test";

import { link, site } from "./harness.js";

const browser = site();

async function assertRunsAgain(playground) {
  await playground.paste("print(6 * 7)\n");
  await playground.settled();
  assert.equal(await playground.output(), "42\n");
}

test("`while True: pass` can be stopped, and all that was printed before it arrives", async (t) => {
  const source = 'for i in range(500):\n    print(i)\nprint("last words")\nwhile True: pass\n';
  const playground = await browser.tab(await browser.profile(t), link(source));
  await playground.console.getByText("last words").waitFor();
  await playground.click("Stop");
  assert.match(await playground.status.textContent(), /^Stopped/);
  await assertRunsAgain(playground);
});

test("an edit ends an endless run", async (t) => {
  const playground = await browser.tab(await browser.profile(t), link('print("started")\nwhile True: pass\n'));
  await playground.console.getByText("started").waitFor();
  await assertRunsAgain(playground);
});

test("endless printing fills a bounded console, and can be stopped", async (t) => {
  const playground = await browser.tab(await browser.profile(t), link('while True:\n    print("spam")\n'));
  await playground.console.getByText(/\d\d,\d\d\d earlier lines not shown/).waitFor();
  await playground.click("Stop");
  assert.ok((await playground.output()).split("\n").length < 2010);
  await assertRunsAgain(playground);
});

test("a script that exhausts real memory gets a message, and the next one runs", async (t) => {
  const playground = await browser.open(t, link("kept = []\nwhile True:\n    kept.append(bytes(50_000_000))\n"));
  assert.match(await playground.summary.textContent(), /real memory|MemoryError/);
  await assertRunsAgain(playground);
});

test("a chart of 100,000 steps stays small, and still gives each step's exact figure", async (t) => {
  const source = 'import torch\nkept = []\nfor step in range(100_000):\n    kept.append(torch.empty(1, device="cuda"))\n';
  const playground = await browser.open(t, link(source, { compute: "shapes", full_run: true }));
  assert.ok((await playground.chart.innerHTML()).length < 50_000);
  await playground.chart.press("End");
  await playground.chart.press("ArrowLeft");
  assert.equal(await playground.bytes("Allocated"), 99_999 * 512);
});

test("markup in a script's output and errors stays text", async (t) => {
  const markup = "<img src=x onerror=alert(1)><b>bold</b>";
  const playground = await browser.open(t, link(`print("${markup}")\nraise ValueError("${markup}")\n`));
  assert.ok((await playground.output()).startsWith(`${markup}\nTraceback`));
  assert.ok((await playground.summary.textContent()).includes(markup));
  assert.equal(await playground.page.locator("main img, main b").count(), 0);
});

test("the Content-Security-Policy binds the workers", async (t) => {
  const context = await browser.browser.newContext();
  t.after(() => context.close());
  const { page } = await (await browser.tab(context, link("pass"))).inspected();
  assert.equal(page.workers().length, 4);
  for (const worker of page.workers()) {
    // A data: address touches no network, and only the policy stands in its way.
    assert.equal(await worker.evaluate(() => fetch("data:,hello").then(() => "fetched", () => "blocked")), "blocked");
  }
});
