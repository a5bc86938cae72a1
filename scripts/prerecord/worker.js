// Runs one script in the site's engine, as a browser with no adapter would, and reports its opening.

import { parentPort, workerData } from "node:worker_threads";

const { module, bindings, downloads, shared, source, settings, withVerdict } = workerData;
const { endsOpening, endsPass } = await import(shared);

globalThis.reportSite = () => {};

const engine = await import(bindings);
await engine.default({ module_or_path: module });
for (const [name, bytes] of downloads) engine.addDownload(name, bytes);

const events = [];
function hear(event) {
  if (!endsOpening(event)) events.push(event);
  if (endsOpening(event) || (endsPass(event) && !withVerdict)) {
    // oxlint-disable-next-line unicorn/require-post-message-target-origin
    parentPort.postMessage(events);
    // It ends only this thread.
    process.exit();
  }
}
await engine.run(source, settings, hear);
