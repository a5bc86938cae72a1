// Takes the README's picture from the built site: `./dev screenshot`.

import { path, Site } from "../tests/browser/harness.js";

const site = await new Site().start({ webgpu: true });
try {
  const context = await site.browser.newContext({ viewport: { width: 1440, height: 860 }, deviceScaleFactor: 1.5 });
  context.setDefaultTimeout(240_000);
  const playground = await (await site.tab(context)).settled();
  await playground.click("Run");
  await playground.page.mouse.move(0, 0);
  await playground.page.screenshot({ path: path("docs/screenshot.png") });
} finally {
  await site.stop();
}
