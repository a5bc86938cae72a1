// Gathers the engine's events into a few messages a second, so that a flood of them can't stall the page.
//
// It is a worker of its own because only an idle thread can keep a timer: batched inside the engine, the last line
// printed before `while True: pass` would never arrive.

import type { Batch, End, Report } from "./protocol.ts";

/** A run's first batches come sooner, since a short one is then over. */
const BATCH_MS = [20, 10, 10, 20];
const LATER_BATCH_MS = 40;

let source: MessagePort | undefined;
let run = 0;
let batches = 0;
let events: string[] = [];
let timer: number | undefined;

function flush(end?: End): void {
  clearTimeout(timer);
  timer = undefined;
  const batch: Batch = { run, events: `[${events.join(",")}]`, end };
  events = [];
  postMessage(batch);
}

function receive({ data }: MessageEvent<Report>): void {
  if (typeof data === "number") {
    run = data;
    events = [];
    batches = 0;
  } else if (typeof data === "string") {
    events.push(data);
    timer ??= setTimeout(() => flush(), BATCH_MS[batches++] ?? LATER_BATCH_MS);
  } else {
    flush(data);
  }
}

// Each new engine worker brings a port, and whatever the last one still had queued is dropped.
addEventListener("message", ({ data: port }: MessageEvent<MessagePort>) => {
  source?.removeEventListener("message", receive);
  source?.close();
  source = port;
  port.addEventListener("message", receive);
  port.start();
});
