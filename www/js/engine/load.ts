// Starts the engine inside a worker.

import type { Boot } from "./protocol.ts";

export type Bindings = typeof import("./bindings.ts");

export async function load({ module, bindings, downloads }: Boot): Promise<Bindings> {
  const engine: Bindings = await import(bindings);
  await engine.default({ module_or_path: module });
  for (const [name, bytes] of downloads) engine.addDownload(name, bytes);
  return engine;
}
