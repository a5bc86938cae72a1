// Lessons, exercises, embeds and presenting.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { test } from "node:test";

import { link, path, Playground, site } from "./harness.js";

const browser = site();
const LEAK = readFileSync(path("www/examples/validation_leak.py"), "utf8");
const SHAPES = { compute: "shapes" };

test("a lesson is predicted, run, toggled and remembered", async (t) => {
  const playground = await browser.open(t, "#lesson/outputs");
  const lesson = playground.page.getByRole("region", { name: "Lesson" });
  for (const hidden of [playground.chart, playground.summary, playground.console, playground.button(".detach()")]) {
    assert.equal(await hidden.count(), 0);
  }
  assert.doesNotMatch(await lesson.textContent(), /like any other|growth\(/);

  await playground.click("No");
  assert.match(await lesson.textContent(), /1 of 16 done.*Not quite.*keeps 16\.1 MiB/s);
  const leaking = await playground.series();
  assert.equal(((leaking[5] - leaking[4]) / 2 ** 20).toFixed(1), "16.1");
  await playground.click("Detach first");
  assert.match(await playground.source(), /out\.detach\(\)\.cpu\(\)/);
  assert.equal(new Set(await playground.series()).size, 1);
  assert.equal(await playground.menu("Examples").locator("optgroup[label='Your drafts']").count(), 0);

  await playground.click("Next lesson");
  await playground.page.reload();
  await playground.settled();
  assert.match(await lesson.textContent(), /9\. Collecting outputs ✓.*1 of 16 done.*State carried across steps/s);
  await playground.click("No: it runs, and memory grows every step");
  assert.match(await lesson.textContent(), /2 of 16 done.*That's right/s);
  await playground.click("Ask me again");
  assert.equal(await playground.chart.count(), 0);
  await playground.click("Lessons");
  await lesson.getByRole("heading", { name: "What a tensor costs" }).waitFor();
});

test("a lesson of one's own goes by link, and its text stays text", async (t) => {
  const author = await browser.open(t, link("print('mine')", SHAPES));
  await author.click("Export");
  await author.page.getByText("Write a lesson").click();
  const markdown = author.page.getByRole("textbox", { name: "Lesson in Markdown" });
  const text = (await markdown.inputValue()).replace("What to know", "<img src=x> ![a](a.png) [b](javascript:alert(1))");
  await markdown.fill(text.replace("[x]", "[ ]"));
  await author.click("Open this lesson");
  await author.page.getByText("needs a list of choices").waitFor();
  await markdown.fill(text);
  await author.click("Open this lesson");
  await author.click("Share");
  const url = await author.notice.getByRole("textbox").inputValue();

  const student = await browser.open(t, new URL(url).hash);
  const lesson = student.page.getByRole("region", { name: "Lesson" });
  assert.match(await lesson.textContent(), /<img src=x> a b first/);
  assert.equal(await lesson.locator("img, a").count(), 0);
  await student.click("The right answer");
  assert.equal(await student.output(), "mine\n");
});

test("an exercise hides the verdict and the fix until it is answered", async (t) => {
  const playground = await browser.open(t, link(LEAK, SHAPES, { exercise: true }));
  const giveaways = [playground.summary, playground.button("Apply fix"), playground.button(".item()"), playground.page.getByRole("tabpanel")];
  const shown = () => Promise.all(giveaways.map((part) => part.count()));
  assert.deepEqual(await shown(), [0, 0, 0, 0]);
  assert.equal(await playground.chart.count(), 1);
  await playground.click("Export");
  assert.ok(await playground.button("Copy as Markdown").isDisabled());
  assert.doesNotMatch(await playground.page.getByRole("dialog").textContent(), /\.item\(\)/);
  await playground.click("Close");

  const line = LEAK.split("\n").indexOf("    total += loss") + 1;
  await playground.page.getByRole("spinbutton", { name: "Line at fault" }).fill(String(line));
  await playground.click("Check");
  await playground.page.getByText(`Right: line ${line} is at fault.`).waitFor();
  assert.deepEqual(await shown(), [1, 1, 1, 1]);
});

test("an embed works on another origin's page, with storage blocked", async (t) => {
  const author = await browser.open(t, link(LEAK, SHAPES));
  await author.click("Export");
  await author.click("Copy embed code");
  const snippet = await author.page.getByRole("textbox", { name: "What was copied" }).inputValue();

  const course = createServer((_, response) => response.writeHead(200, { "Content-Type": "text/html" }).end(snippet));
  await new Promise((resolve) => course.listen(0, "127.0.0.1", resolve));
  t.after(() => course.close());
  const otherOrigin = `http://localhost:${course.address().port}`;
  const profile = await browser.profile(t, { otherOrigin });
  await profile.addInitScript(() => {
    Object.defineProperty(window, "localStorage", {
      get() {
        throw new DOMException("Access is denied", "SecurityError");
      },
    });
  });
  const page = await profile.newPage();
  await page.goto(otherOrigin);
  const embed = await new Playground(page.frameLocator("iframe")).settled();
  const leaking = await embed.series();
  await embed.click(".item()");
  assert.ok((await embed.series()).at(-1) < leaking.at(-1) / 4);
  assert.equal((await embed.notice.count()) + (await embed.menu("Examples").count()), 0);

  const address = new URL(await embed.page.getByRole("link", { name: "Open in a new tab" }).getAttribute("href"));
  assert.equal(address.search, "");
  assert.match(await (await browser.open(t, address.hash)).source(), /total \+= loss\.item\(\)/);
});

test("presenting has larger type, and steps by the keys", async (t) => {
  const versions = { before: LEAK, after: LEAK.replace("+= loss", "+= loss.item()") };
  const playground = await browser.open(t, link(LEAK, SHAPES, { versions }));
  const { page } = playground;
  const size = () => page.evaluate(() => parseFloat(getComputedStyle(document.documentElement).fontSize));
  const usual = await size();
  await playground.click("Present");
  assert.ok((await size()) > 1.2 * usual);
  for (const key of ["ArrowRight", "PageDown", "ArrowRight", "ArrowLeft"]) await page.keyboard.press(key);
  await playground.chart.and(page.locator("[aria-valuenow='1']")).waitFor();
  await page.keyboard.press("t");
  await page.getByRole("button", { name: "After", pressed: true }).waitFor();
  await page.keyboard.press("Escape");
  await page.getByRole("button", { name: "Present", pressed: false }).waitFor();
  assert.equal(await size(), usual);
});
