// Calls the functions of bench/inside in Chromium, each in a new tab, and has rivals take turns.

import { readFileSync } from "node:fs";

import { build } from "esbuild";

import { path } from "../tests/browser/harness.js";

export const read = (file) => readFileSync(path(file), "utf8");
const quantile = (numbers, share) => numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length * share)];
export const median = (numbers) => quantile(numbers, 0.5);

/** The results of calling `measure` so many times, one after another. */
export async function times(count, measure) {
  const results = [];
  while (results.length < count) results.push(await measure());
  return results;
}

/**
 * Times memgrad and its peers in turns, in an order that rotates, so that a slow spell of the machine hits them alike.
 * Each rival is a function that gives milliseconds. A turn's ratio is the better peer's time over memgrad's.
 */
export async function race(turns, rivals) {
  const names = Object.keys(rivals);
  const timings = Object.fromEntries(names.map((name) => [name, []]));
  for (let turn = 0; turn < turns; turn++) {
    for (const at of names.keys()) {
      const name = names[(at + turn) % names.length];
      timings[name].push(await rivals[name]());
    }
  }
  const { memgrad, ...peers } = timings;
  const [best] = Object.values(peers).toSorted((a, b) => median(a) - median(b));
  const ratios = memgrad.map((ms, turn) => best[turn] / ms);
  const [low, ratio, high] = [0.25, 0.5, 0.75].map((share) => quantile(ratios, share));
  const shown = (number) => number.toFixed(ratio < 10 ? 2 : 1);
  const ms = Object.fromEntries(names.map((name) => [name, median(timings[name])]));
  return { ms, ratio, figure: `${ms.memgrad.toFixed(1)} ms, ${shown(ratio)}× (${shown(low)} to ${shown(high)})` };
}

async function tab(site, file) {
  const bundle = await build({ entryPoints: [path(`bench/inside/${file}.js`)], bundle: true, globalName: "inside", write: false, logLevel: "error" });
  const page = await site.browser.newPage();
  await page.route("**/blank.html", (route) => route.fulfill({ contentType: "text/html", body: "" }));
  await page.goto(`${site.url}blank.html`);
  await page.addScriptTag({ content: bundle.outputFiles[0].text });
  return page;
}

const call = (page, name, argument) => page.evaluate(([called, given]) => window.inside[called](given), [name, argument]);

/** Starts a file's `compete`, which then stands still between turns. A turn gives each round's time and result. */
export async function enter(site, file, job) {
  const page = await tab(site, file);
  let arrive;
  const arrival = () => new Promise((resolve) => (arrive = resolve));
  let waiting = arrival();
  await page.route("**/turn", (route) => arrive(route));
  const ended = call(page, "compete", job).then(() => Promise.reject(new Error(`${file} ran out of rounds`)));
  let route = await Promise.race([waiting, ended]);
  async function turn(rounds) {
    waiting = arrival();
    await route.fulfill({ json: rounds });
    route = await Promise.race([waiting, ended]);
    return route.request().postDataJSON();
  }
  return { turn, leave: () => page.close() };
}

/** What the engine needs to run a script of the repository whole. */
export const scriptJob = (site, script, compute, ...args) => ({
  site: site.url,
  source: read(script),
  settings: { compute, full_run: true, gpu: "h100", args: args.map(String) },
});

/** Runs such a script, and fails if it raises. */
export async function play(site, ...job) {
  const page = await tab(site, "memgrad");
  return call(page, "play", scriptJob(site, ...job)).finally(() => page.close());
}
