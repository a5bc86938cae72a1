// The worker that downloads the engine, and unpacks and compiles it as it arrives.

import type { Loading } from "./protocol.ts";
import { unpack } from "./unpack.ts";

const say = (message: Loading): void => postMessage(message);

async function download(address: string): Promise<WebAssembly.Module> {
  return WebAssembly.compileStreaming(unpack(await fetch(address), say));
}

addEventListener("message", ({ data }: MessageEvent<string>) => void download(data).then(say, (error) => say(error.message)));
