// The service worker.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { link, path, site } from "./harness.js";

const browser = site({ packed: true });

test("after one visit the site works offline, and a new version replaces it whole", async (t) => {
  const profile = await browser.profile(t, { serviceWorkers: "allow" });
  const playground = await (await browser.tab(profile, link("print(6 * 7)"))).settled();
  const { page } = playground;
  await page.evaluate(() => navigator.serviceWorker.ready.then(() => {}));

  browser.unreachable = true;
  await page.reload();
  assert.equal(await (await playground.settled()).output(), "42\n");
  await playground.click("Lessons");
  await playground.click("4,096 B");
  assert.match(await playground.output(), /allocated: 4096/);

  browser.folder = mkdtempSync(join(tmpdir(), "memgrad-"));
  t.after(() => rmSync(browser.folder, { recursive: true }));
  cpSync(path("dist"), browser.folder, { recursive: true });
  const index = join(browser.folder, "index.html");
  writeFileSync(index, readFileSync(index, "utf8").replace("<title>", "<title>newer "));
  execFileSync(process.execPath, [path("scripts/offline.js"), browser.folder]);
  browser.unreachable = false;
  await page.reload();
  await playground.button("Update and reload").waitFor();
  assert.doesNotMatch(await page.title(), /newer/);
  await Promise.all([page.waitForEvent("load"), playground.button("Update and reload").click()]);
  assert.match(await page.title(), /newer/);
  assert.match(await (await playground.settled()).output(), /allocated: 4096/);
  assert.equal((await page.evaluate(() => caches.keys())).length, 1);
});
