// Starts the site's engine under Node, where it is as in a browser with no WebGPU.

export async function load({ module, bindings, downloads }) {
  globalThis.reportSite = () => {};
  const engine = await import(bindings);
  await engine.default({ module_or_path: module });
  for (const [name, bytes] of downloads) engine.addDownload(name, bytes);
  return engine;
}
