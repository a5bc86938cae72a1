// The runs that the build records. The harness fails any test in which a replay differs from the live run.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { inflateSync } from "node:zlib";

import { path, PATIENCE_MS, site } from "./harness.js";

const browser = site();
const names = (folder) => readdirSync(path(folder)).filter((name) => name !== "index.json");
const takesOf = (name) => JSON.parse(readFileSync(path(`dist/prerecorded/${names("dist/prerecorded").find((file) => file.startsWith(`${name}.`))}`)));

test("each lesson is recorded as the page reads it, with its toggle off and on", () => {
  for (const file of names("www/lessons")) {
    const address = execFileSync(path("target/release/memgrad"), ["link", "--lesson", path(`www/lessons/${file}`)], { encoding: "utf8", stdio: "pipe" });
    const { source, settings, versions } = JSON.parse(inflateSync(Buffer.from(address.split("#v1.")[1], "base64url")));
    const keys = takesOf(file.replace(/\.md$/, "")).map(({ key }) => key);
    const written = JSON.stringify(settings, Object.keys(settings).toSorted());
    for (const text of [source, versions?.after ?? source]) assert.ok(keys.includes(`${written}\n${text}`), file);
  }
});

test("the examples chart with no engine, and a live run then equals the recording or corrects it", async (t) => {
  // Its own profile, since a wrong replay is meant here.
  const context = await browser.browser.newContext({ serviceWorkers: "block" });
  context.setDefaultTimeout(PATIENCE_MS);
  t.after(() => context.close());
  const [asked, complaints, held] = [[], [], []];
  context.on("request", (request) => asked.push(request.url().slice(browser.url.length)));
  context.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
  const isEngine = /engine\.xz$/;
  const downloading = new Promise((resolve) => context.route(isEngine, (route) => resolve(held.push(route))));
  const falsified = takesOf("healthy_adam").map(({ key, events }) => ({ key, events: events.map((event) => event.replace("No leak in", "Forged in")) }));
  await context.route(/healthy_adam/, (route) => route.fulfill({ json: falsified }));
  const playground = await browser.tab(context);
  const { page } = playground;

  await playground.summary.getByText("Proven by a rerun").waitFor();
  await downloading;
  assert.deepEqual(asked.filter((name) => /^prerecorded|engine\.xz/.test(name)).map((name) => name.split(".")[0]), ["prerecorded/index", "prerecorded/validation_leak", "engine"]);
  await playground.button("Apply fix").click();
  await playground.summary.getByText("No leak in 24 steps").waitFor();
  for (const file of names("www/examples").toReversed()) {
    await page.goto(`${browser.url}#new`);
    await playground.chart.waitFor({ state: "detached" });
    await page.goto(`${browser.url}#example/${file.replace(/\.py$/, "")}`);
    await playground.chart.waitFor();
  }

  await page.goto(`${browser.url}#example/validation_leak`);
  await held[0].continue();
  for (const choice of ["tensor", ".item()", ".detach()"]) await playground.click(choice);
  assert.match(await playground.output(), /^validation loss: 2\.\d+\nallocated: \d+ bytes\n$/);
  assert.deepEqual(complaints, []);

  await page.goto(`${browser.url}#example/healthy_adam`);
  await playground.editor.getByText("Nothing leaks here").waitFor();
  assert.match(await (await playground.settled()).summary.textContent(), /^No leak in/);
  assert.deepEqual(complaints, ["A replayed run differs from the live one."]);
});
