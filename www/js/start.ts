// Starts the page's WebAssembly. The Content-Security-Policy allows no inline script to do it.

import { unpack } from "./engine/unpack.ts";

try {
  const page: { default(options: { module_or_path: Response }): Promise<unknown> } = await import(new URL("page.js", import.meta.url).href);
  await page.default({ module_or_path: unpack(await fetch(new URL("page.xz", import.meta.url))) });
} catch (error) {
  document.getElementById("loading")?.replaceChildren(`memgrad could not start in this browser: ${error}`);
}
