// The page as a visitor meets it: the first chart, the download, and a toggle.

import { Playground } from "../tests/browser/harness.js";
import { host } from "./host.js";
import { median, times } from "./lab.js";

const LECTURE_HALL = { bitsPerSecond: 10e6, roundTripMs: 20 };
const VISITS = 7;
const FLIPS = 12;
/** How long after one toggle the next comes, while the first is still being diagnosed and computed. */
const MID_RUN_MS = 300;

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
  const context = await site.browser.newContext({ viewport: { width: 1440, height: 900 }, serviceWorkers: "block" });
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

/** Runs in the page: clicks each of two toggle buttons, the second while the first one's run goes on. */
async function flipTwice([first, second, pauseMs]) {
  const flip = async (name) => {
    const button = document.querySelector(".code").shadowRoot.querySelector(`.toggle .${name}`);
    const [started, drawn] = [performance.now(), window.drawn()];
    button.click();
    return (await drawn) - started;
  };
  window.longTasks.length = 0;
  const atRest = await flip(first);
  await new Promise((resolve) => setTimeout(resolve, pauseMs));
  return { atRest, wasBusy: document.querySelector("main").ariaBusy === "true", midRun: await flip(second) };
}

export async function* toggle(site) {
  const tasks = [];
  for (const script of ["the prerecorded example", "an edited script"]) {
    const { context, playground } = await visit(site, site.url);
    const rest = async () => {
      await (await playground.settled()).inspected();
      await playground.engines();
      await playground.page.waitForTimeout(500);
    };
    await playground.click(".item()");
    let round = 0;
    const flips = await times(FLIPS, async () => {
      // With a new comment, and a choice other than the one that the round starts from, neither text has ever run.
      if (script === "an edited script") await playground.append("#");
      await rest();
      const flipped = await playground.page.evaluate(flipTwice, ["tensor", round++ % 2 ? "item" : "detach", MID_RUN_MS]);
      await rest();
      tasks.push(await playground.page.evaluate(() => Math.max(0, ...window.longTasks)));
      return flipped;
    });
    await context.close();
    const ended = flips.filter((flip) => !flip.wasBusy).length;
    yield atMost(`toggle to chart, ${script}: at rest`, flips.map((flip) => flip.atRest), 50, "ms");
    yield atMost("the same, mid-run", flips.map((flip) => flip.midRun), 50, "ms", ended ? `; in ${ended} the run had ended` : "");
  }
  // The browser reports only tasks of over 50 ms.
  const long = tasks.filter(Boolean);
  const figure = long.length > 0 ? `${Math.max(...long)} ms` : "under 50 ms";
  yield { what: "longest main-thread task meanwhile", figure, beside: `over 50 ms in ${long.length} of ${tasks.length} rounds`, target: "50 ms", met: long.length === 0 };
}
