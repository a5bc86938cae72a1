// The page and the engine are served packed with xz, which no host does by itself, and no browser unpacks.

import { XzReadableStream } from "xz-decompress";

const WASM = "application/wasm";

/** The service worker keeps them unpacked, and says so by its type. */
export function unpack(response: Response, onProgress?: (fraction: number) => void): Response {
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  if (response.headers.get("Content-Type") === WASM) return response;
  const expected = Number(response.headers.get("Content-Length"));
  let [received, shown] = [0, 0];
  const transform = (chunk: Uint8Array, next: TransformStreamDefaultController<Uint8Array>): void => {
    received += chunk.length;
    const fraction = Math.min(received / expected, 0.99);
    if (expected && fraction > shown + 0.05) onProgress?.((shown = fraction));
    next.enqueue(chunk);
  };
  const packed = response.body!.pipeThrough(new TransformStream({ transform }));
  return new Response(new XzReadableStream(packed), { headers: { "Content-Type": WASM } });
}
