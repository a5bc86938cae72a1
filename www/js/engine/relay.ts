// Gathers the engine's events into a few messages a second, so that a flood of them can't stall the page.
//
// It is a worker of its own because only an idle thread can keep a timer: batched inside the engine, the last line
// printed before `while True: pass` would never arrive.

import { endsOpening, endsPass } from "./prerecorded.ts";
import type { Batch, End, Report } from "./protocol.ts";

/** Long enough for a short script to end, since drawing half of its chart would only slow it. */
const BATCH_MS = 50;
/** Values only fill in a chart that is there, and each drawing of them keeps a click waiting. */
const VALUES_BATCH_MS = 150;

let source: MessagePort | undefined;
let run = 0;
let events: string[] = [];
let site: string | undefined;
let batchMs = BATCH_MS;
let timer: number | undefined;

function flush(end?: End): void {
  clearTimeout(timer);
  timer = undefined;
  const batch: Batch = { run, events, site, end };
  [events, site] = [[], undefined];
  postMessage(batch);
}

function receive({ data }: MessageEvent<Report>): void {
  if (typeof data === "number") {
    [run, events, site, batchMs] = [data, [], undefined, BATCH_MS];
  } else if (typeof data === "string") {
    events.push(data);
    if (endsPass(data)) flush();
    else timer ??= setTimeout(() => flush(), batchMs);
    if (endsOpening(data)) batchMs = VALUES_BATCH_MS;
  } else if ("site" in data) {
    site = data.site;
    timer ??= setTimeout(() => flush(), BATCH_MS);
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
