// Calls the functions of bench/inside in Chromium, each in a new tab.

import { readFileSync } from "node:fs";

import { build } from "esbuild";

import { path } from "../tests/browser/harness.js";

export const read = (file) => readFileSync(path(file), "utf8");
export const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

/** The results of calling `measure` so many times, one after another. */
export async function times(count, measure) {
  const results = [];
  while (results.length < count) results.push(await measure());
  return results;
}

export async function inside(site, file, name, argument) {
  const bundle = await build({ entryPoints: [path(`bench/inside/${file}.js`)], bundle: true, globalName: "inside", write: false, logLevel: "error" });
  const page = await site.browser.newPage();
  try {
    await page.route("**/blank.html", (route) => route.fulfill({ contentType: "text/html", body: "" }));
    await page.goto(`${site.url}blank.html`);
    await page.addScriptTag({ content: bundle.outputFiles[0].text });
    return await page.evaluate(([call, given]) => window.inside[call](given), [name, argument]);
  } finally {
    await page.close();
  }
}

/** Runs a script of the repository whole, and fails if it raises. */
export async function play(site, script, compute, ...args) {
  const settings = { compute, full_run: true, gpu: "h100", args: args.map(String) };
  const played = await inside(site, "memgrad", "play", { site: site.url, source: read(script), settings });
  const failure = played.events.map(({ event }) => event.Finished?.failure).find(Boolean);
  if (failure) throw new Error(failure.traceback);
  return played;
}
