// The page's handle on the engine: it downloads the module once, and starts, stops and restarts its worker.

import type { Batch, Boot, Request } from "./protocol.ts";

/** Reading a result back from WebGPU needs JSPI, and a module that uses JSPI does not load without it. */
export const BUILD = "Suspending" in WebAssembly && "gpu" in navigator ? "worker_gpu" : "worker_cpu";

function address(file: string): string {
  return new URL(file, import.meta.url).href;
}

/** A worker takes on the page's Content-Security-Policy only if it starts from a blob. */
function blobOf(file: string): string {
  return URL.createObjectURL(new Blob([`import ${JSON.stringify(address(file))};`], { type: "text/javascript" }));
}

async function download(onProgress: (fraction: number) => void): Promise<WebAssembly.Module> {
  const response = await fetch(address(`${BUILD}_bg.wasm`));
  if (!response.ok || !response.body) throw new Error(`the server answered ${response.status}`);
  // The header counts compressed bytes, and we see them expanded: by about three, for this module.
  const expected = Number(response.headers.get("Content-Length")) * (response.headers.has("Content-Encoding") ? 3 : 1);
  let received = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, output) {
      received += chunk.length;
      if (expected) onProgress(Math.min(received / expected, 0.99));
      output.enqueue(chunk);
    },
  });
  const headers = { "Content-Type": "application/wasm" };
  const module = await WebAssembly.compileStreaming(new Response(response.body.pipeThrough(counter), { headers }));
  onProgress(1);
  return module;
}

/** Every engine of the page shares it. */
let downloaded: Promise<WebAssembly.Module> | undefined;

export class Engine {
  readonly #onDownload: (fraction: number) => void;
  readonly #onCrash: (reason: string) => void;
  readonly #script = blobOf("worker.js");
  readonly #relay = new Worker(blobOf("relay.js"), { type: "module" });
  #module?: WebAssembly.Module;
  #downloading = false;
  #worker?: Worker;
  #runs = 0;
  /** The run whose events are wanted. The worker has it, or will once the module arrives. */
  #request?: Request;

  constructor(
    onEvents: (json: string) => void,
    onDownload: (fraction: number) => void,
    onCrash: (reason: string) => void,
  ) {
    this.#onDownload = onDownload;
    this.#onCrash = onCrash;
    this.#relay.addEventListener("error", () => onCrash("The engine could not be loaded. Reload the page."));
    this.#relay.addEventListener("message", ({ data }: MessageEvent<Batch>) => {
      if (data.run !== this.#request?.run) return;
      if (data.end) this.#request = undefined;
      onEvents(data.events);
      if (data.end?.crash) this.#fail(data.end.crash);
    });
  }

  run(source: string, settings: string, query?: string): void {
    this.stop();
    this.#request = { run: ++this.#runs, source, settings, query };
    if (this.#module) (this.#worker ?? this.#spawn(this.#module)).postMessage(this.#request);
    else void this.#load();
  }

  /** A running script hears no message, so its worker is replaced. The new one warms up for the next run. */
  stop(): void {
    if (this.#request && this.#module) this.#spawn(this.#module);
    this.#request = undefined;
  }

  close(): void {
    this.#request = undefined;
    this.#worker?.terminate();
    this.#relay.terminate();
  }

  async #load(): Promise<void> {
    if (this.#downloading) return;
    this.#downloading = true;
    try {
      this.#module = await (downloaded ??= download(this.#onDownload));
      const worker = this.#spawn(this.#module);
      if (this.#request) worker.postMessage(this.#request);
    } catch (error) {
      downloaded = undefined;
      this.#fail(`The engine could not be loaded. Press Run to try again. (${error})`);
    } finally {
      this.#downloading = false;
    }
  }

  #spawn(module: WebAssembly.Module): Worker {
    this.#worker?.terminate();
    const worker = new Worker(this.#script, { type: "module" });
    worker.addEventListener("error", (event) => {
      if (worker === this.#worker) this.#fail(`Press Run to try again. (${event.message ?? "it did not load"})`);
    });
    const { port1, port2 } = new MessageChannel();
    const boot: Boot = { module, bindings: address(`${BUILD}.js`), relay: port1 };
    worker.postMessage(boot, [port1]);
    this.#relay.postMessage(port2, [port2]);
    this.#worker = worker;
    return worker;
  }

  #fail(reason: string): void {
    this.#worker?.terminate();
    this.#worker = undefined;
    this.#request = undefined;
    this.#onCrash(reason);
  }
}
