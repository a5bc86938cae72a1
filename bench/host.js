// Serves dist/ as a static host with gzip does, over a link of a given speed that all requests share.

import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join, relative } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";

import { path, TYPES } from "../tests/browser/harness.js";

const PACKET_BYTES = 8192;

/** Each file at the smaller of its size and its gzip's. */
function files() {
  const entries = readdirSync(path("dist"), { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const pack = (file) => {
    const plain = readFileSync(file);
    const zipped = gzipSync(plain);
    const headers = { "Content-Type": TYPES[extname(file)] ?? "application/octet-stream", "Cache-Control": "max-age=600" };
    return zipped.length < plain.length ? { body: zipped, headers: { ...headers, "Content-Encoding": "gzip" } } : { body: plain, headers };
  };
  return new Map(entries.map((entry) => join(entry.parentPath, entry.name)).map((file) => [relative(path("dist"), file), pack(file)]));
}

/** `sent` has the bytes of each file that was asked for. */
export async function host({ bitsPerSecond, roundTripMs }) {
  const [known, sent] = [files(), new Map()];
  let freeAt = 0;
  const server = createServer(async (request, response) => {
    const name = new URL(request.url, "http://127.0.0.1").pathname.slice(1) || "index.html";
    const file = known.get(name);
    await sleep(roundTripMs);
    if (!file) return response.writeHead(404).end();
    sent.set(name, file.body.length);
    response.writeHead(200, { ...file.headers, "Content-Length": file.body.length });
    for (let at = 0; at < file.body.length && !response.destroyed; at += PACKET_BYTES) {
      const packet = file.body.subarray(at, at + PACKET_BYTES);
      // A timer fires a little late, and a real link would not have stood idle meanwhile.
      freeAt = Math.max(freeAt, performance.now() - (at > 0 ? 10 : 0)) + (8000 * packet.length) / bitsPerSecond;
      await sleep(Math.max(0, freeAt - performance.now()));
      response.write(packet);
    }
    response.end();
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  return { url: `http://127.0.0.1:${server.address().port}/`, sent, close: () => server.close() };
}
