// The page as a visitor meets it: the first chart, the download, and a toggle.

import { example, Playground } from "../tests/browser/harness.js";
import { host } from "./host.js";
import { median, times } from "./lab.js";

const LECTURE_HALL = { bitsPerSecond: 10e6, roundTripMs: 20 };
const VISITS = 7;
const FLIPS = 12;
/** How long after one toggle the next comes, while the first is still being diagnosed and computed. */
const MID_RUN_MS = 300;
const REST_MS = 1000;

/** The opening example, with a second forward pass and a second sum. */
const TWO_LEAKS = example("validation_leak")
  .replace("total = 0", "total = spread = 0")
  .replace("    total += loss\n", "    total += loss\n    spread += model(x).std()\n");

/** A row for the median of `samples`, with their spread. */
function atMost(what, samples, most, unit, more = "") {
  const [least, middle, greatest] = [Math.min(...samples), median(samples), Math.max(...samples)].map((figure) => figure.toFixed(0));
  return { what, figure: `${middle} ${unit}`, beside: `${least} to ${greatest} in ${samples.length}${more}`, target: `${most} ${unit}`, met: median(samples) <= most };
}

/** Runs in the page. `drawn()` resolves to the time of the first frame whose chart has all its steps and is new. */
function instrument() {
  window.longTasks = [];
  new PerformanceObserver((list) => window.longTasks.push(...list.getEntries().map((task) => task.duration))).observe({ type: "longtask" });
  const frame = (holds) =>
    new Promise((resolve) => {
      const check = () => (holds() ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(check));
      requestAnimationFrame(check);
    });
  const allocated = () => document.querySelector(".legend .allocated")?.textContent;
  const isWhole = () => document.querySelector(".legend caption")?.textContent === "After step 23";
  window.drawn = () => {
    const before = allocated();
    return frame(() => isWhole() && allocated() !== before);
  };
  window.first = Promise.all([frame(() => document.querySelector(".panel.editor")), window.drawn()]);
}

async function visit(site, url) {
  const context = await site.browser.newContext({ viewport: { width: 1440, height: 900 }, permissions: ["clipboard-write"], serviceWorkers: "block" });
  await context.addInitScript(instrument);
  const page = await context.newPage();
  await page.goto(url, { waitUntil: "commit" });
  const [editorMs, chartMs] = await page.evaluate(() => window.first);
  return { context, playground: new Playground(page), editorMs, chartMs };
}

export async function* load(site) {
  const { url, sent, close } = await host(LECTURE_HALL);
  const visits = await times(VISITS, async () => {
    sent.clear();
    const { context, playground, editorMs, chartMs } = await visit(site, url);
    await playground.append('print("edited")');
    await playground.console.getByText("edited").waitFor();
    const editedMs = await playground.page.evaluate(() => performance.now());
    await (await playground.settled()).inspected();
    await context.close();
    return { editorMs, chartMs, editedMs, kilobytes: [...sent.values()].reduce((sum, bytes) => sum + bytes) / 1000 };
  }).finally(close);
  const all = (key) => visits.map((visited) => visited[key]);
  yield atMost("first chart at 10 Mbit/s", all("chartMs"), 1500, "ms", `; the editor at ${median(all("editorMs")).toFixed(0)} ms`);
  yield atMost("download up to the first edited run", all("kilobytes"), 4500, "KB", `; that run at ${(median(all("editedMs")) / 1000).toFixed(1)} s`);
}

/** Runs in the page: clicks two toggle buttons, the second while the first one's run goes on. */
async function flipTwice([first, second, pauseMs]) {
  const flip = async (selector) => {
    const button = document.querySelector(".code").shadowRoot.querySelector(selector);
    const [started, drawn] = [performance.now(), window.drawn()];
    button.click();
    return (await drawn) - started;
  };
  window.longTasks.length = 0;
  const atRest = await flip(first);
  await new Promise((resolve) => setTimeout(resolve, pauseMs));
  return { atRest, wasBusy: document.querySelector("main").ariaBusy === "true", midRun: await flip(second) };
}

const choice = (index, keep) => `.toggle[data-index="${index}"] .${keep}`;

/**
 * The edited script gets a new comment in each round, so none of its texts has run before. The
 * page tries single toggles while it rests, which leaves the second click, on another toggle, to a live pass.
 */
const SCRIPTS = [
  { name: "the prerecorded example", clicks: [choice(0, "item"), choice(0, "tensor")] },
  { name: "an edited script", clicks: [choice(0, "item"), choice(1, "item")], source: (round) => `${TWO_LEAKS}# ${round}\n` },
];

export async function* toggle(site) {
  const tasks = [];
  for (const { name, clicks, source } of SCRIPTS) {
    const { context, playground } = await visit(site, site.url);
    const rest = async () => {
      await (await playground.settled()).inspected();
      await playground.page.waitForTimeout(REST_MS);
    };
    const flips = await times(FLIPS, async () => {
      if (source) await playground.write(source(tasks.length));
      await rest();
      const flipped = await playground.page.evaluate(flipTwice, [...clicks, MID_RUN_MS]);
      await rest();
      tasks.push(await playground.page.evaluate(() => Math.max(0, ...window.longTasks)));
      return flipped;
    });
    await context.close();
    const ended = flips.filter((flip) => !flip.wasBusy).length;
    yield atMost(`toggle to chart at rest, in ${name}`, flips.map((flip) => flip.atRest), 50, "ms");
    yield atMost("the same, mid-run", flips.map((flip) => flip.midRun), 50, "ms", ended ? `; in ${ended} the run had ended` : "");
  }
  // The browser reports only tasks of over 50 ms.
  const long = tasks.filter(Boolean);
  const figure = long.length > 0 ? `${Math.max(...long)} ms` : "under 50 ms";
  yield { what: "longest main-thread task meanwhile", figure, beside: `over 50 ms in ${long.length} of ${tasks.length} rounds`, target: "50 ms", met: long.length === 0 };
}
