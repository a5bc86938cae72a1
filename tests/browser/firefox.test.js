// The main flow, in Firefox.

import assert from "node:assert/strict";
import { test } from "node:test";

import { site } from "./harness.js";

const browser = site({ inFirefox: true });

test("a leak is drawn, toggled away and shared, and a lesson is answered", async (t) => {
  const playground = await (await browser.tab(await browser.profile(t, { permissions: [] }))).settled();
  assert.match(await playground.output(), /validation loss: \d\.\d{4}/);
  const leaking = await playground.series();
  assert.ok(leaking.at(-1) > 4 * leaking[0]);
  await playground.click(".item()");
  const fixed = await playground.series();
  assert.equal(fixed.at(-1), fixed[1]);

  await playground.click("Share");
  const url = await playground.notice.getByRole("textbox").inputValue();
  await playground.click("Lessons");
  await playground.click("4,096 B");
  assert.match(await playground.output(), /allocated: 4096/);
  await playground.page.goto(url);
  await playground.console.getByText("validation loss").waitFor();
  assert.deepEqual(await (await playground.settled()).series(), fixed);
});
