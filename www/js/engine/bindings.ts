// The engine's functions. This and wasm-bindgen's JavaScript are bundled as engine.js.

import instantiate, { addDownload as add, type Exports, prepare } from "generated";

import { TABLES } from "./protocol.ts";
import { enter } from "./waiting.ts";

export { askRun, mount, openRun, warmUp } from "generated";

let exports: Exports;

/** Calling it again gives the same instance. */
export default async function start(options: { module_or_path: WebAssembly.Module }): Promise<Exports> {
  return (exports = await instantiate(options));
}

export function addDownload(name: string, bytes: Uint8Array<ArrayBuffer>): void {
  // The tables are a module that only fills in the engine's memory: see scripts/tables.py.
  if (name === TABLES) void new WebAssembly.Instance(new WebAssembly.Module(bytes), { engine: { memory: exports.memory } });
  add(name, name === TABLES ? new Uint8Array() : bytes);
}

/** Calls `emit` with each event as JSON or, given a query, with its answer. Throws the name of a download that it lacks. */
export async function run(source: string, settings: string, emit: (event: string) => void, query?: string): Promise<void> {
  prepare(source, settings, emit, query);
  await enter(exports.perform);
}
