// Where values are computed, in a browser that has a WebGPU adapter.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { link, path, PRODUCTS_AGREE, productsLink, site } from "./harness.js";

const browser = site({ webgpu: true });

const printedLoss = async (playground) => Number(/validation loss: (\d+\.\d+)/.exec(await playground.output())[1]);

test("the opening example runs on WebGPU shaders, and its loss agrees with the CPU's", async (t) => {
  const playground = await browser.open(t);
  await playground.choose("Compute", "CPU");
  assert.match(await playground.status.textContent(), /Finished.*on the CPU/);
  const cpu = { loss: await printedLoss(playground), memory: await playground.series() };

  await playground.choose("Compute", "WebGPU");
  assert.match(await playground.status.textContent(), /Finished.*on WebGPU.*, [1-9][\d,]+ shader runs/);
  assert.ok(Math.abs((await printedLoss(playground)) - cpu.loss) < 2e-4);
  assert.deepEqual(await playground.series(), cpu.memory);

  // Now each step reads back from the GPU.
  await playground.click(".item()");
  assert.match(await playground.status.textContent(), /Finished.*on WebGPU/);
  assert.ok(Math.abs((await printedLoss(playground)) - cpu.loss) < 2e-4);
});

test("runs that suspend leave the engine as they found it", async (t) => {
  const playground = await browser.open(t, link('import torch\nprint(f"{torch.ones(5).cuda().mean():.3f}")', { compute: "gpu" }));
  for (let run = 0; run < 12; run++) {
    await playground.click("Run");
    assert.equal(await playground.output(), "1.000\n");
  }
});

test("without JSPI, the engine computes on the CPU and the page says so", async (t) => {
  const profile = await browser.profile(t);
  // The engine's workers are out of an init script's reach.
  const bindings = `delete WebAssembly.Suspending; delete WebAssembly.promising; ${readFileSync(path("dist/engine.js"), "utf8")}`;
  await profile.route("**/engine.js", (route) => route.fulfill({ body: bindings, contentType: "text/javascript" }));
  const playground = await (await browser.tab(profile)).settled();
  assert.ok((await printedLoss(playground)) > 2);

  await playground.choose("Compute", "WebGPU");
  assert.match(await playground.status.textContent(), /WebGPU is not available here.*on the CPU/);
});

test("a run that is waiting for the GPU can be stopped, and the next one uses the GPU again", async (t) => {
  const playground = await browser.open(t);
  await playground.choose("Compute", "WebGPU");
  const setup = 'import torch\nx = torch.ones(64, 64, device="cuda")\n';
  await playground.paste(`${setup}while (x @ x).sum().item() > 0:\n    print("waiting")\n`);
  await playground.status.getByText("on WebGPU").waitFor();
  await playground.console.locator(".stdout", { hasText: "waiting" }).waitFor();
  await playground.click("Stop");

  await playground.paste(`${setup}print((x @ x).sum().item())\n`);
  await playground.settled();
  assert.equal(await playground.output(), "262144.0\n");
  assert.match(await playground.status.textContent(), /Finished.*on WebGPU/);
});

test("when the GPU device is lost, the CPU finishes the run, and the next gets a new device", async (t) => {
  const playground = await browser.open(t, link('import torch\nprint((torch.ones(64, device="cuda") * 3).sum().item())', { compute: "gpu" }));
  const loseOnce = () => {
    const original = GPUDevice.prototype.createCommandEncoder;
    GPUDevice.prototype.createCommandEncoder = function (options) {
      GPUDevice.prototype.createCommandEncoder = original;
      this.destroy();
      return original.call(this, options);
    };
  };
  await Promise.all((await playground.engines()).map((worker) => worker.evaluate(loseOnce)));
  for (const place of [/Finished.*on the CPU/, /Finished.*on WebGPU/]) {
    await playground.click("Run");
    assert.equal(await playground.output(), "192.0\n");
    assert.match(await playground.status.textContent(), place);
  }
});

test("products and convolutions are exact in WebAssembly, and in the tiled shaders that hardware gets", async (t) => {
  const passForHardware = () => {
    const answers = { isFallbackAdapter: false, vendor: "some", architecture: "hardware", description: "" };
    for (const [name, value] of Object.entries(answers)) Object.defineProperty(GPUAdapterInfo.prototype, name, { value });
    const compile = GPUDevice.prototype.createShaderModule;
    GPUDevice.prototype.createShaderModule = function (shader) {
      if (shader.code.includes("a_slice")) console.log(`tiled: ${shader.code.match(/(WIDE|NESTED) = \w+/g).join(", ")}`);
      return compile.call(this, shader);
    };
  };
  const profile = await browser.profile(t);
  const bindings = `(${passForHardware})(); ${readFileSync(path("dist/engine.js"), "utf8")}`;
  await profile.route("**/engine.js", (route) => route.fulfill({ body: bindings, contentType: "text/javascript" }));
  const compiled = new Set();
  profile.on("console", (message) => message.text().startsWith("tiled") && compiled.add(message.text()));

  const playground = await (await browser.tab(profile, productsLink("cpu"))).settled();
  assert.match(await playground.output(), PRODUCTS_AGREE);
  await playground.choose("Compute", "WebGPU");
  assert.match(await playground.output(), PRODUCTS_AGREE);
  assert.match(await playground.status.textContent(), /Finished.*on WebGPU \(some hardware\)/);
  const kinds = ["WIDE = false, NESTED = false", "WIDE = false, NESTED = true", "WIDE = true, NESTED = false"];
  assert.deepEqual([...compiled].toSorted(), kinds.map((kind) => `tiled: ${kind}`));

  // Auto times a trial. Whatever that finds, a script that reads nothing back stays on hardware.
  await playground.write('import torch\nx = torch.ones(64, device="cuda") * 2\n');
  await playground.choose("Compute", "Auto");
  assert.match(await playground.status.textContent(), /Finished.*on WebGPU \(some hardware\)/);
});
