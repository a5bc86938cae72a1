// The worker that runs scripts. A run blocks it, so it can't keep a timer: it hands each event to the relay at once.

import { load } from "./load.ts";
import type { Boot, End, Report, Request } from "./protocol.ts";
import { volumes } from "./volumes.ts";

function endOf(error: unknown): End {
  if (typeof error === "string" && error.endsWith(".bin")) return { needs: error };
  const trapped = error instanceof WebAssembly.RuntimeError || error instanceof RangeError;
  const cause = "This happens when a script takes more than 2 GiB of real memory, or nests objects very deeply.";
  return { crash: trapped ? `${cause} Edit the script or press Run. (${error})` : String(error) };
}

function serve(boot: Boot): void {
  const loading = load(boot).then((engine) => (engine.warmUp(), engine));
  let relay: MessagePort;
  const report = (message: Report): void => relay.postMessage(message);
  Object.assign(globalThis, { reportSite: (site: string): void => report({ site }) });
  addEventListener("message", async ({ data }: MessageEvent<MessagePort | Request>) => {
    if (data instanceof MessagePort) {
      relay = data;
      return;
    }
    report(data.run);
    try {
      const engine = await loading;
      if (data.dropped) engine.mount(...volumes(data.dropped));
      await engine.run(data.source, data.settings, report, data.query);
      report({});
      engine.warmUp();
    } catch (error) {
      report(endOf(error));
    }
  });
}

addEventListener("message", ({ data }: MessageEvent<Boot>) => serve(data), { once: true });
