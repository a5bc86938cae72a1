// Runs a script in the site's own engine, as the page's worker does.

/** Each event with its time, and the size that the engine's memory reached. */
export async function play({ site, source, settings }) {
  globalThis.breath = () => undefined;
  const engine = await import(`${site}worker_gpu.js`);
  const { memory } = await engine.default();
  engine.addLibrary(new Uint8Array(await (await fetch(`${site}library.bin`)).arrayBuffer()));
  const [texts, started] = [[], performance.now()];
  await engine.run(source, JSON.stringify(settings), (text) => texts.push([text, performance.now() - started]));
  return { events: texts.map(([text, time]) => ({ event: JSON.parse(text), time })), bytes: memory.buffer.byteLength };
}
