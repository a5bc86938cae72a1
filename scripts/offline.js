// Writes the service worker into a built site, with the hash of every file that it keeps.
// usage: node scripts/offline.js FOLDER

import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { buildSync } from "esbuild";

const NAME = "service-worker.js";
const site = process.argv[2];
const hash = (contents) => createHash("sha256").update(contents).digest("base64");

const entries = readdirSync(site, { withFileTypes: true }).filter((entry) => entry.isFile() && entry.name !== NAME);
const prerecorded = existsSync(join(site, "prerecorded")) ? readdirSync(join(site, "prerecorded")) : [];
const names = [...entries.map((entry) => entry.name), ...prerecorded.map((name) => `prerecorded/${name}`)].toSorted();
const files = Object.fromEntries(names.map((name) => [name, `sha256-${hash(readFileSync(join(site, name)))}`]));
buildSync({
  entryPoints: [fileURLToPath(new URL("../www/js/offline/service-worker.ts", import.meta.url))],
  outfile: join(site, NAME),
  banner: { js: `const RELEASE = ${JSON.stringify({ version: hash(JSON.stringify(files)), files })};` },
  bundle: true,
  target: "es2023",
});
