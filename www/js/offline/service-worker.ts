// Serves one whole version of the site from a cache. A newer one is stored beside it, and waits to be asked for.

import { unpack } from "../engine/unpack.ts";

/** scripts/offline.js puts this before the bundle. `files` has each file's integrity hash. */
declare const RELEASE: { version: string; files: Record<string, string> };

// TypeScript can't have the types of a service worker and of the page in one project.
interface Lasting extends Event {
  waitUntil(work: Promise<unknown>): void;
}
interface Fetching extends Event {
  request: Request;
  respondWith(response: Promise<Response>): void;
}
declare const self: {
  registration: ServiceWorkerRegistration;
  clients: { claim(): Promise<void> };
  skipWaiting(): Promise<void>;
  addEventListener(type: "install" | "activate" | "message", listener: (event: Lasting) => void): void;
  addEventListener(type: "fetch", listener: (event: Fetching) => void): void;
};

const { scope } = self.registration;
/** Copies of the site in other folders of this origin have caches of their own. */
const PREFIX = `memgrad ${scope} `;
const CACHE = PREFIX + RELEASE.version;
const FILES = Object.keys(RELEASE.files);

/** The hashes make this fail on a site that is half uploaded, and the old version then stays. */
async function store(): Promise<void> {
  const requests = FILES.map((file) => new Request(file, { cache: "no-cache", integrity: RELEASE.files[file] }));
  const cache = await caches.open(CACHE);
  await cache.addAll(requests);
  const keepUnpacked = async (file: string): Promise<void> => cache.put(file, unpack((await cache.match(file, { ignoreVary: true }))!));
  await Promise.all(FILES.filter((file) => file.endsWith(".xz")).map(keepUnpacked));
}

async function takeOver(): Promise<void> {
  const older = (await caches.keys()).filter((name) => name.startsWith(PREFIX) && name !== CACHE);
  await Promise.all(older.map((name) => caches.delete(name)));
  await self.clients.claim();
}

async function serve(file: string, request: Request): Promise<Response> {
  const stored = await caches.match(scope + file, { cacheName: CACHE, ignoreVary: true });
  // Some hosts redirect index.html to its folder, and a navigation refuses a response that remembers that.
  return stored?.redirected ? new Response(stored.body, stored) : (stored ?? fetch(request));
}

self.addEventListener("install", (event) => event.waitUntil(store()));
self.addEventListener("activate", (event) => event.waitUntil(takeOver()));
self.addEventListener("message", (event) => event.waitUntil(self.skipWaiting()));
self.addEventListener("fetch", (event) => {
  const { origin, pathname } = new URL(event.request.url);
  const address = origin + pathname;
  const file = address.slice(scope.length) || "index.html";
  if (address.startsWith(scope) && FILES.includes(file)) event.respondWith(serve(file, event.request));
});
