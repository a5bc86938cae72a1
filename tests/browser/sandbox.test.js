// The sandbox in a browser: a small stack, no clock to call, no network, and a page that markup must not enter.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { link, site } from "./harness.js";

const browser = site();

test("endless recursion is a RecursionError, by any route", async (t) => {
  const source = `
import sys
def plain(): plain()
def through_generator(): return sum(through_generator() for _ in range(1))
class Text:
    def __str__(self): return str(self)
class Lookup:
    def __getattr__(self, name): return self.missing
for limit in (1000, 100_000):
    sys.setrecursionlimit(limit)
    for recurse in (plain, through_generator, lambda: str(Text()), lambda: Lookup().x):
        try:
            recurse()
        except RecursionError:
            print("caught")
`;
  const playground = await browser.open(t, link(source, { compute: "shapes" }));
  assert.equal(await playground.output(), "caught\n".repeat(8));
});

test("the virtual clock, files and entropy work", async (t) => {
  const source = `
import argparse, dataclasses, datetime, hashlib, json, logging, os, pathlib, pickle, random, statistics, tempfile, time
time.sleep(86400)
with tempfile.TemporaryDirectory() as folder:
    file = pathlib.Path(folder, "a.json")
    file.write_text(json.dumps([1, 2]))
    print(file.read_text(), os.path.exists("missing"), datetime.date.today(), random.Random(0).random())
`;
  const playground = await browser.open(t, link(source, { compute: "shapes" }));
  assert.equal(await playground.output(), "[1, 2] False 2025-01-02 0.8444218515250481\n");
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
  assert.ok(page.workers().length >= 4);
  for (const worker of page.workers()) {
    // A data: address touches no network, and only the policy stands in its way.
    assert.equal(await worker.evaluate(() => fetch("data:,hello").then(() => "fetched", () => "blocked")), "blocked");
  }
});

test("markup in a variable's name stays text in the page and in every export", async (t) => {
  const markup = "<img/src='x'/onerror='alert(1)'><b>bold</b>";
  const source = `import torch
w = torch.ones(2**20, device="cuda", requires_grad=True)
Box = type("${markup}", (), {})
globals()["kept${markup}"] = Box()
def keep(value): vars(globals()["kept${markup}"]).setdefault("=cmd|${markup}", []).append(value)
for step in range(6):
    keep((w * 2).exp())
`;
  const playground = await (await browser.open(t, link(source, { compute: "shapes" }))).inspected();
  assert.ok((await playground.holders.first().textContent()).includes(markup));
  for (const view of ["Graph", "Allocator", "Holders"]) {
    await playground.view(view);
    assert.equal(await playground.page.locator("img[src=x], b").count(), 0);
  }

  await playground.click("Export");
  const saved = async (button) => {
    const [download] = await Promise.all([playground.page.waitForEvent("download"), playground.button(button).click()]);
    return readFileSync(await download.path(), "utf8");
  };
  assert.doesNotMatch(await saved("Chart as SVG"), /<img|<b>/);
  assert.match((await saved("Figures as CSV")).replace(/.*\n/, ""), /^[\d,.\n]+$/);
  await playground.click("Copy as Markdown");
  await playground.page.getByText("Copied.").waitFor();
  const markdown = await playground.page.evaluate(() => navigator.clipboard.readText());
  assert.ok(markdown.includes("onerror"));
  assert.doesNotMatch(markdown.replace(/^```diff.*^```$/ms, "").replaceAll(/`[^`]+`|\\./g, ""), /<img|<b>/);
});

test("rare modules are downloaded only when a script imports one", async (t) => {
  const [profile, files] = [await browser.profile(t), []];
  profile.on("request", (request) => files.push(request.url().split("/").at(-1)));
  const playground = await (await (await browser.tab(profile)).settled()).inspected();
  assert.ok(!files.includes("library.bin"));
  await playground.paste('print("once")\ntry:\n    import json\nexcept BaseException:\n    pass\nprint(json.dumps([1]))\n');
  await (await playground.settled()).inspected();
  assert.equal(await playground.output(), "once\n[1]\n");
  assert.equal(files.filter((file) => file === "library.bin").length, 1);
});
