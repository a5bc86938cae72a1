// Zooming the chart into steps, for a script and for a snapshot.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import axe from "axe-core";

import { example, link, path, site } from "./harness.js";

const browser = site();

test("the chart zooms from the whole run to single allocations", async (t) => {
  const playground = await browser.open(t, link(example("healthy_adam"), { compute: "shapes" }));
  const { page, chart } = playground;
  const [card, peak] = [chart.locator(".allocation"), chart.locator(".summit text")];
  /** Waits until the chart is at rest, with these steps under it. */
  const shows = (...steps) =>
    page.waitForFunction((expected) => {
      const labels = document.querySelectorAll(".memory .scrubber[aria-busy=false] .x-label[y='100%']");
      return [...labels].map((label) => label.textContent).join() === expected;
    }, steps.join());

  // A run of few steps opens with their insides, and one level further out has only their ends.
  await peak.waitFor();
  await playground.button("Zoom out").click();
  await peak.waitFor({ state: "detached" });
  await playground.button("Zoom in").click();
  await peak.waitFor();

  const box = await chart.boundingBox();
  const at = (across, up) => [box.x + box.width * across, box.y + box.height * (1 - up)];
  await page.mouse.dblclick(...at(3.5 / 12, 0.5));
  await shows(3);
  await chart.press("ArrowRight");
  await shows(4);
  assert.deepEqual((await chart.locator(".phase").allTextContents()).toSorted(), ["backward", "forward", "update"]);
  const [end, highest] = [await playground.bytes("Allocated"), await playground.bytes("Peak in step")];
  assert.equal(await peak.textContent(), `Peak of step 4: ${(highest / 2 ** 20).toFixed(1)} MiB`);

  // The keys go through the step's events, which reach the chart's own peak and end.
  const [totals, captions] = [[], []];
  for (;;) {
    await chart.press("Shift+ArrowRight");
    await page.evaluate(() => new Promise(requestAnimationFrame));
    const spoken = await chart.getAttribute("aria-valuetext");
    if (spoken.includes("In step 5")) break;
    totals.push(Number(/([\d,]+) B allocated$/.exec(spoken)[1].replaceAll(",", "")));
    captions.push(spoken);
  }
  assert.deepEqual([Math.max(...totals), totals.at(-1)], [highest, end]);
  assert.match(
    captions.find((caption) => caption.includes("ReluBackward0.result")),
    /^\+128\.0 KiB float32 \[16, 2048\]\. Made on line 19 \(step 4, forward\).*Freed on line 20, by ReluBackward0 of line 19 \(step 4, backward\)/,
  );

  await chart.press("0");
  await shows(0, 2, 4, 6, 8, 10);
  await chart.press("Enter");
  await shows(5);
  const summit = await chart.locator(".summit circle").boundingBox();
  await page.mouse.move(summit.x + summit.width / 2, summit.y + box.height / 25);
  await card.getByText("Made on line 21 (step 5, update).").waitFor();
  assert.match(await card.textContent(), /4\.0 MiB float32 \[2048, 512\] Other tensors/);
  await playground.code.locator(".chosen-line", { hasText: "optimizer.step()" }).waitFor();
  assert.equal(await playground.bytes("Allocated"), highest);
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run(".memory", { resultTypes: ["violations"], preload: false }));
  assert.deepEqual(violations.map(({ id }) => id), []);

  await page.mouse.move(...at(0.99, 0.5));
  await page.mouse.down();
  await page.mouse.move(...at(0.49, 0.5), { steps: 4 });
  await page.mouse.up();
  await shows(5, 6);
  for (let turn = 0; turn < 6; turn++) await page.mouse.wheel(0, 300);
  await shows(0, 2, 4, 6, 8, 10);

  const dataTransfer = await page.evaluateHandle((bytes) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([new Uint8Array(bytes)], "run.pickle.gz"));
    return transfer;
  }, [...readFileSync(path("tests/snapshots/checkpointed.pickle.gz"))]);
  await page.locator("body").dispatchEvent("drop", { dataTransfer });
  await page.getByRole("heading", { name: "Snapshot run.pickle.gz" }).waitFor();
  await peak.waitFor();
  await chart.press("Shift+ArrowLeft");
  await card.getByText(/^Made on line \d+ of make\.py/).waitFor();
  await card.getByText("A snapshot has no shapes").waitFor();
});
