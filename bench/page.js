// The page as a visitor meets it: the download, the first chart, and a toggle.

import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";

import { path } from "../tests/browser/harness.js";
import { median, times } from "./lab.js";

const atMost = (what, value, most, unit, beside = "") => ({ what, figure: `${value.toFixed(0)} ${unit}`, beside, target: `${most} ${unit}`, met: value <= most });

/** Runs in the page. `drawn(steps)` resolves to the time of the first frame whose chart has all its steps and is new. */
function instrument() {
  window.longTasks = [0];
  new PerformanceObserver((list) => window.longTasks.push(...list.getEntries().map((task) => task.duration))).observe({ type: "longtask" });
  const frame = (holds) =>
    new Promise((resolve) => {
      const check = () => (holds() ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(check));
      requestAnimationFrame(check);
    });
  const allocated = () => [...document.querySelectorAll("tr")].find((row) => row.textContent.startsWith("Allocated"))?.textContent;
  window.drawn = () => {
    const before = allocated();
    return frame(() => document.querySelector('[aria-label="Step"]')?.ariaValueMax === "23" && allocated() !== before);
  };
  window.first = Promise.all([frame(() => document.querySelector(".panel.editor")), window.drawn()]);
}

async function visit(site) {
  const context = await site.browser.newContext({ viewport: { width: 1440, height: 900 }, serviceWorkers: "block" });
  await context.addInitScript(instrument);
  const files = new Set();
  context.on("request", (request) => request.url().startsWith(site.url) && files.add(request.url().slice(site.url.length) || "index.html"));
  const playground = await site.tab(context);
  const [editorMs, chartMs] = await playground.page.evaluate(() => window.first);
  return { context, playground, files, editorMs, chartMs };
}

export async function* load(site) {
  const visits = await times(7, () => visit(site).then(async (visited) => (await visited.context.close(), visited)));
  const [editorMs, chartMs] = ["editorMs", "chartMs"].map((key) => median(visits.map((visited) => visited[key])));
  yield atMost("cold load to the first chart", chartMs, 2000, "ms", `the editor at ${editorMs.toFixed(0)} ms`);

  const kilobytes = (files) => files.reduce((sum, file) => sum + gzipSync(readFileSync(path(`dist/${file}`))).length, 0) / 1000;
  const files = [...visits[0].files];
  // Text shows in a system font until ours arrive.
  yield atMost("download before the editor", kilobytes(files.filter((file) => !/^(worker|relay)|woff2$/.test(file))), 500, "KB");
  yield atMost("download to the first chart", kilobytes(files), 4500, "KB");
}

export async function* toggle(site) {
  const { context, playground } = await visit(site);
  const flip = async (name) => {
    const button = await playground.button(name).elementHandle();
    return playground.page.evaluate(async (control) => {
      const [started, drawn] = [performance.now(), window.drawn()];
      control.click();
      return (await drawn) - started;
    }, button);
  };
  const rest = async () => (await playground.settled()).inspected();
  const flips = async (pause) => (await times(6, async () => [await pause().then(() => flip(".item()")), await pause().then(() => flip("tensor"))])).flat();
  await rest();
  await playground.page.evaluate(() => window.longTasks.splice(1));
  for (const [what, pause] of [["toggle to the redrawn chart", rest], ["the same, 300 ms after the last", () => playground.page.waitForTimeout(300)]]) {
    const waits = await flips(pause);
    yield atMost(what, median(waits), 100, "ms", `slowest ${Math.max(...waits).toFixed(0)} ms`);
  }
  const longest = await playground.page.evaluate(() => Math.max(...window.longTasks));
  yield { what: "longest main-thread task meanwhile", figure: longest ? `${longest} ms` : "under 50 ms", beside: "", target: "50 ms", met: !longest };
  await context.close();
}
