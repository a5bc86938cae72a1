// What the sandbox does differently in a browser, where the stack is small and there is no clock to call.

import assert from "node:assert/strict";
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
