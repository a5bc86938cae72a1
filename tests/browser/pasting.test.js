// Scripts as people have them: wrapped in a post, long, in pieces, in files, or only an error message.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { link, path, site } from "./harness.js";

const browser = site();
const sample = (name) => readFileSync(path(`tests/scripts/pasted/${name}`), "utf8");
const blank = (t) => browser.open(t, link("", { compute: "shapes" }));
const region = (playground, name) => playground.page.getByRole("region", { name, exact: true });

async function drop(playground, files) {
  const dataTransfer = await playground.page.evaluateHandle((entries) => {
    const transfer = new DataTransfer();
    for (const [name, text] of entries) transfer.items.add(new File([text], name));
    return transfer;
  }, Object.entries(files));
  await playground.editor.dispatchEvent("drop", { dataTransfer });
}

test("a forum post is tidied, its gaps are listed, and the preamble leads to the leak", async (t) => {
  const playground = await blank(t);
  await playground.paste(sample("forum_validation.md"));
  const fragment = region(playground, "Fragment");
  assert.match(await fragment.textContent(), /device line 8.*F line 9.*torch line 10.*Never called: validate line 4/s);
  assert.match(await region(playground, "How it runs").textContent(), /code fences/);
  await playground.click("Add the preamble");
  await playground.page.getByText(/keeps every step's graph/).first().waitFor();
  assert.match(await region(playground, "How it runs").textContent(), /Stand-ins: the missing code/);
  assert.match(await playground.source(), /class StandInModel/);
  await playground.editor.press("ControlOrMeta+z");
  await fragment.waitFor();
});

test("a long run is shortened, says so, and can be run in full", async (t) => {
  const playground = await blank(t);
  await playground.paste(sample("forum_console.txt"));
  await playground.button("Run in full").waitFor();
  await playground.settled();
  assert.match(await region(playground, "How it runs").textContent(), /line 3 ran 250 of its 50000 iterations/);
  await playground.page.getByText(/not reproduced/).first().waitFor();
  await playground.button("Run in full").click();
  await playground.page.waitForFunction(() => Number(document.querySelector("[role=slider][aria-label=Step]")?.ariaValueMax) > 600);
  await playground.click("Shorten long runs");
});

test("a dropped notebook opens, and a dropped module is added and travels in the link", async (t) => {
  const playground = await blank(t);
  const cells = [{ cell_type: "code", source: ["%matplotlib inline\n", "from nets.sizes import HIDDEN\n", "print(HIDDEN * 2)"] }];
  await drop(playground, { "mine.ipynb": JSON.stringify({ nbformat: 4, cells }) });
  assert.match(await region(playground, "Fragment").textContent(), /Missing modules: nets.sizes line 3/);
  await drop(playground, { "sizes.py": sample("nets/sizes.py") });
  await playground.console.getByText("128").waitFor();

  await playground.button("Files (1)").click();
  await playground.page.getByRole("textbox", { name: "nets/sizes.py" }).fill("HIDDEN = 21");
  await playground.click("Close");
  await playground.button("Share").click();
  const url = await playground.page.getByRole("textbox", { name: "Link to this script" }).inputValue();
  assert.equal(await (await browser.open(t, new URL(url).hash)).output(), "42\n");
});

test("an error message is read, opens its example, and never replaces a script", async (t) => {
  const message =
    "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has a total capacity of 16.00 GiB of " +
    "which 512.00 MiB is free. Including non-PyTorch memory, this process has 15.50 GiB memory in use. Of the allocated " +
    "memory 9.00 GiB is allocated by PyTorch, and 6.00 GiB is reserved by PyTorch but unallocated.";
  const playground = await browser.open(t, link("print(1)\n"));
  await playground.paste(message);
  const card = region(playground, "Your error message");
  assert.match(await card.textContent(), /fragmentation.*Allocated to tensors9.00 GiB.*Cached by PyTorch6.00 GiB.*Free512.00 MiB/s);
  assert.equal(await playground.source(), "print(1)\n");
  await playground.click("Open the example");
  assert.match(playground.page.url(), /#example\/fragmentation$/);
  await playground.paste(message.replace("15.50", "9.50").replace("and 6.00", "and 0.10"));
  await playground.page.waitForURL(/#example\/another_process$/);
  assert.match(await card.textContent(), /another process/);
});

test("the arguments field reaches argparse, and curly quotes are named", async (t) => {
  const playground = await blank(t);
  await playground.paste('import argparse\np = argparse.ArgumentParser()\np.add_argument("--name")\nprint(p.parse_args().name)\n');
  const field = playground.page.getByRole("textbox", { name: "Arguments" });
  await field.fill('--name "two words"');
  await field.press("Enter");
  await playground.console.getByText("two words").waitFor();
  await playground.paste("print(“a”)\n");
  await playground.console.getByText(/Line 1 has a curly quote/).waitFor();
});
