// The examples and the lessons, with their settings as the page writes them. One that is read wrongly here only
// goes without its recording, and tests/browser/prerecorded.test.js finds that.

import { readdirSync, readFileSync } from "node:fs";

const at = (path) => new URL(`../../${path}`, import.meta.url);
const read = (path) => readFileSync(at(path), "utf8");
const settings = (gpu = "t4", compute = "auto", busy = "") =>
  JSON.stringify({ args: [], busy_mib: JSON.parse(`[${busy.replaceAll("_", "")}]`), compute: compute.toLowerCase(), gpu: gpu.toLowerCase() });

export function examples() {
  const rows = read("src/lesson/examples.rs").matchAll(/example!\("(\w+)", ".*"(?:, GpuModel::(\w+), Compute::(\w+)(?:, \[(.*)\])?)?\)/g);
  return [...rows].map(([, name, ...options]) => ({ name, source: read(`www/examples/${name}.py`), settings: settings(...options) }));
}

function patch(source, hunk) {
  const without = (sign) => hunk.split(/(?<=\n)/).filter((line) => line[0] !== sign).map((line) => line.replace(/^./, "")).join("");
  return `\n${source}`.replace(`\n${without("+")}`, () => `\n${without("-")}`).slice(1);
}

/** `switched` is the script with the lesson's toggle on. */
export function lessons() {
  return readdirSync(at("www/lessons")).map((file) => {
    const text = read(`www/lessons/${file}`);
    const [, options, source] = /^```python(.*)\n([^]*?)^```/m.exec(text);
    const { gpu, compute, busy } = Object.fromEntries(options.split(" ").map((option) => option.split("=")));
    const hunks = /^```diff.*\n([^]*?)^```/m.exec(text)?.[1].split(/^@.*\n/m);
    return { name: file.replace(/\.md$/, ""), source, settings: settings(gpu, compute, busy), switched: hunks?.reduce(patch, source) };
  });
}
