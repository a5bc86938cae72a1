// Full-size models, which stay on shapes. GPT-2's modelled memory passes what a 32-bit `usize` can count.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { command, link, path, site } from "./harness.js";

const browser = site();

/** The engines' WebAssembly memories, which never shrink, and so give their peaks. */
async function realBytes(page) {
  // Starting an engine again gives its instance. A relay has none, and fails on the empty module.
  const size = async (address) =>
    (await import(address)).default({ module_or_path: new Uint8Array() }).then(({ memory }) => memory.buffer.byteLength, () => 0);
  const sizes = await Promise.all(page.workers().map((worker) => worker.evaluate(size, `${browser.url}worker_gpu.js`)));
  return sizes.filter((bytes) => bytes > 0);
}

for (const name of ["big_gpt2", "big_resnet50"]) {
  test(`${name} gives the command's figures, in under 500 MB`, async (t) => {
    const script = path(`tests/oracle/cases/models/${name}.py`);
    const playground = await (await browser.open(t, link(readFileSync(script, "utf8"), { gpu: "h100" }))).inspected();
    const printed = await playground.output();
    assert.equal(printed, command("--gpu", "h100", "--compute", "shapes", script));
    if (name === "big_gpt2") assert.ok(Math.max(...printed.match(/(?<=peak=)\d+/g)) > 2 ** 32);

    const chart = await playground.page.getByRole("region", { name: "GPU memory" }).textContent();
    assert.match(chart, /Values were not computed/);
    assert.match(chart, /The peak is an estimate/);

    const sizes = await realBytes(playground.page);
    t.diagnostic(`real memory: ${sizes.map((bytes) => Math.round(bytes / 1e6)).join(" MB and ")} MB`);
    assert.equal(sizes.length, 2);
    assert.ok(sizes[0] + sizes[1] < 500e6);
  });
}
