// The page's side of working offline. service-worker.ts is the other.

let registration: ServiceWorkerRegistration | undefined;

/** Calls `onUpdate` when a newer version has been stored whole, and waits to take over. */
export async function keepOffline(onUpdate: () => void): Promise<void> {
  try {
    const workers = navigator.serviceWorker;
    // A page must not fetch the files of another version than its own, so every open tab follows an update.
    let controlled = workers.controller !== null;
    workers.addEventListener("controllerchange", () => {
      if (controlled) location.reload();
      controlled = true;
    });
    const found = await workers.register("service-worker.js");
    const check = (): void => {
      if (found.waiting && found.active) onUpdate();
      found.installing?.addEventListener("statechange", check, { once: true });
    };
    found.addEventListener("updatefound", check);
    registration = found;
    check();
    await found.update();
  } catch {
    // There is no network, or this browser or address allows no service worker. The page works all the same.
  }
}

export function takeUpdate(): void {
  // oxlint-disable-next-line unicorn/require-post-message-target-origin
  registration?.waiting?.postMessage("take over");
}
