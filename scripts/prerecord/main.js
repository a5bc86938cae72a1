// Records how the examples, the lessons and their toggles begin, so that the page can chart them without the engine.
// usage: node scripts/prerecord/main.js FOLDER MODULE, where FOLDER has the engine's files and MODULE is its WebAssembly

import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Worker } from "node:worker_threads";

import { transformSync } from "esbuild";

import { examples, lessons } from "./scripts.js";

const [site, modulePath] = process.argv.slice(2);
const here = (file) => new URL(file, import.meta.url);
const { code } = transformSync(readFileSync(here("../../www/js/engine/prerecorded.ts")), { loader: "ts" });
const shared = `data:text/javascript,${encodeURIComponent(code)}`;
const { FOLDER, hashOf, keyOf } = await import(shared);

const wasm = readFileSync(modulePath);
const bundles = readdirSync(join(site, "bundles")).map((name) => [name, readFileSync(join(site, "bundles", name))]);
const downloads = new Map([...["library.bin", "tables.bin"].map((name) => [name, readFileSync(join(site, name))]), ...bundles]);
// A verdict takes twice as long again as a chart. A lesson shows none, and only the example that the page opens with is
// likely to be toggled before the engine has come.
const scripts = [...examples().map((example, at) => ({ ...example, verdicts: at === 0 ? Infinity : 1 })), ...lessons()];

const recorder = readdirSync(here(".")).map((file) => readFileSync(here(file)));
const inputs = [wasm, ...downloads.values(), ...recorder, code, JSON.stringify(scripts)];
const version = inputs.reduce((hash, input) => hash.update(input), createHash("sha256")).digest("hex").slice(0, 8);
const folder = join(site, FOLDER);
const fileOf = ({ name }) => `${name}.${version}.json`;
if (existsSync(join(folder, fileOf(scripts[0])))) process.exit();

const engine = { module: await WebAssembly.compile(wasm), bindings: pathToFileURL(join(site, "engine.js")).href, downloads, shared };

/** A run can't be stopped short but by ending its thread, so each has its own. */
function take(source, settings, withVerdict) {
  const worker = new Worker(here("worker.js"), { workerData: { ...engine, source, settings, withVerdict } });
  return new Promise((resolve, reject) => {
    worker.on("message", (events) => resolve({ key: keyOf(source, settings), events })).on("error", reject);
  });
}

/** The script after each single click on a toggle. */
function toggled(source, events) {
  const toggles = events.map((event) => JSON.parse(event).Toggles).findLast(Boolean) ?? [];
  const choices = ({ from, to, tensor, detach, item }) =>
    [tensor, detach, item].filter((text) => text !== null).map((text) => source.slice(0, from) + text + source.slice(to));
  return toggles.flatMap(choices);
}

async function record({ source, settings, switched, verdicts = 0 }) {
  const takes = [await take(source, settings, verdicts > 0)];
  const others = new Set([switched ?? source, ...toggled(source, takes[0].events)]);
  others.delete(source);
  for (const other of others) takes.push(await take(other, settings, verdicts > 1));
  return takes;
}

const [waiting, files] = [scripts.values(), new Map()];
async function work() {
  for (const script of waiting) files.set(script, await record(script));
}
await Promise.all(Array.from({ length: Math.min(availableParallelism(), 4) }, work));

rmSync(folder, { recursive: true, force: true });
mkdirSync(folder);
const index = scripts.flatMap((script) => files.get(script).map(({ key }) => [hashOf(key), fileOf(script)]));
writeFileSync(join(folder, "index.json"), JSON.stringify(Object.fromEntries(index)));
for (const [script, takes] of files) writeFileSync(join(folder, fileOf(script)), JSON.stringify(takes));
