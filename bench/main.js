// `./dev bench [GROUP[:WORKLOAD]...]` prints the table of docs/performance.md, and exits with 1 if a target is missed.

import { cpus } from "node:os";

import { Site } from "../tests/browser/harness.js";
import { cpu, gpu } from "./compute.js";
import { diagnosis } from "./diagnosis.js";
import { load, toggle } from "./page.js";
import { planner } from "./planner.js";
import { record } from "./record.js";
import { shapes, steps } from "./scale.js";
import { snapshot } from "./snapshot.js";

const GROUPS = { toggle, load, shapes, gpu, cpu, steps, snapshot, planner, diagnosis, record };
const asked = (process.argv.length > 2 ? process.argv.slice(2) : Object.keys(GROUPS)).map((word) => word.split(":"));
const unknown = asked.find(([group]) => !Object.hasOwn(GROUPS, group));
if (unknown) throw new Error(`There is no group called '${unknown[0]}'. See ./dev help.`);

async function describeBrowser(site) {
  const page = await site.browser.newPage();
  await page.goto(`${site.url}icon.svg`);
  const adapter = await page.evaluate(() => navigator.gpu.requestAdapter().then(({ info }) => `${info.vendor} ${info.architecture}`));
  await page.close();
  return `; Chromium ${site.browser.version()}; WebGPU on ${adapter}`;
}

const site = asked.every(([group]) => ["diagnosis", "record"].includes(group)) ? null : await new Site().start({ webgpu: true });
try {
  console.log(`${cpus().length} cores of ${cpus()[0].model}${site ? await describeBrowser(site) : ""}\n`);
  console.log("A range in brackets holds the middle half of the ratios from turns taken side by side.\n");
  console.log("| what | memgrad | beside it | target | met |\n|---|---|---|---|---|");
  for (const [group, ...only] of asked) {
    for await (const { what, figure, beside, target, met } of GROUPS[group](site, only)) {
      console.log(`| ${what} | ${figure} | ${beside} | ${target} | ${met ? "yes" : "**no**"} |`);
      if (!met) process.exitCode = 1;
    }
  }
} finally {
  await site?.stop();
}
