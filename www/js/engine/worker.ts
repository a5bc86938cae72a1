// The worker that runs scripts. A run blocks it, so it can't keep a timer: it hands each event to the relay at once.

import type { Boot, Report, Request } from "./protocol.ts";

interface Bindings {
  default(options: { module_or_path: WebAssembly.Module }): Promise<unknown>;
  run(source: string, settings: string, emit: (event: string) => void, query?: string): Promise<void> | void;
}

async function load({ module, bindings }: Boot): Promise<Bindings> {
  const engine: Bindings = await import(bindings);
  await engine.default({ module_or_path: module });
  return engine;
}

function serve(boot: Boot): void {
  const loading = load(boot);
  const report = (message: Report): void => boot.relay.postMessage(message);
  addEventListener("message", async ({ data }: MessageEvent<Request>) => {
    report(data.run);
    try {
      await (await loading).run(data.source, data.settings, report, data.query);
      report({});
    } catch (error) {
      const trapped = error instanceof WebAssembly.RuntimeError || error instanceof RangeError;
      const cause = "This happens when a script takes more than 2 GiB of real memory, or nests objects very deeply.";
      report({ crash: trapped ? `${cause} Edit the script or press Run. (${error})` : String(error) });
    }
  });
}

addEventListener("message", ({ data }: MessageEvent<Boot>) => serve(data), { once: true });
