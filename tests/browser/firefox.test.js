// The main flow, in Firefox. Puppeteer drives it, since Playwright needs a Firefox of its own making.

import assert from "node:assert/strict";
import { test } from "node:test";

import { launch } from "puppeteer-core";

import { PATIENCE_MS, PRODUCTS_AGREE, productsLink, Site } from "./harness.js";

test("a leak is drawn, toggled away and shared, a lesson is answered, and WebGPU computes", async (t) => {
  const site = new Site();
  t.after(() => site.stop());
  await site.listen();
  const options = { defaultViewport: { width: 1440, height: 900 }, timeout: PATIENCE_MS, protocolTimeout: PATIENCE_MS };
  // On Linux WebGPU is off unless asked for, and a software adapter is blocked.
  const extraPrefsFirefox = { "dom.webgpu.enabled": true, "gfx.webgpu.ignore-blocklist": true };
  site.browser = await launch({ browser: "firefox", executablePath: process.env.FIREFOX, extraPrefsFirefox, ...options });
  const page = await site.browser.newPage();
  page.setDefaultTimeout(PATIENCE_MS);
  const faults = [];
  // Firefox logs this when any worker is ended in the middle of a JSPI call. The page hears nothing of it.
  page.on("pageerror", (error) => error.message === "uncaught exception: undefined" || faults.push(String(error)));

  const click = (text) => page.locator(`#app >>> button::-p-text("${text}")`).click();
  /** Waits for a run whose console matches `pattern` to end, and gives the last figure that it printed. */
  async function printed(pattern) {
    const log = await page.waitForFunction(
      (source) => {
        const text = document.querySelector("main[aria-busy=false] [role=log]")?.textContent ?? "";
        return new RegExp(source).test(text) && text;
      },
      { polling: 200 },
      pattern.source,
    );
    return Number(/allocated: (\d+)/.exec(await log.jsonValue())[1]);
  }
  const charted = () => page.$eval("[role=slider][aria-label=Step]", (chart) => Number(chart.ariaValueText.split(":")[1].replaceAll(/\D/g, "")));

  await page.goto(site.url);
  const leaking = await printed(/validation loss: \d\.\d{4}/);
  assert.equal(await charted(), leaking);
  assert.match(await page.$eval(".summary", (summary) => summary.textContent), /total keeps every step's graph/);
  await click(".item()");
  const fixed = await printed(new RegExp(`\\d{4}\\nallocated: (?!${leaking})`));
  assert.ok(fixed < leaking / 4);
  assert.equal(await charted(), fixed);

  await click("Share");
  const url = await (await page.waitForSelector("[role=alert] input")).evaluate((input) => input.value);
  await click("Lessons");
  await click("4,096 B");
  assert.equal(await printed(/one number/), 4096);
  await page.goto(url);
  assert.equal(await printed(/validation loss: \d/), fixed);

  await page.goto(site.url + productsLink("gpu"));
  await page.waitForFunction(() => document.querySelector("main[aria-busy=false] [role=log]")?.textContent.includes("checked"), { polling: 200 });
  assert.match(await page.$eval("[role=log]", (log) => log.textContent), PRODUCTS_AGREE);
  assert.match(await page.$eval("footer.status", (status) => status.textContent), /Finished.*on WebGPU.*shader runs/);
  assert.deepEqual(faults, []);
});
