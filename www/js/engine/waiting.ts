// What the engine imports to wait for the browser. `src/worker/waiting.rs` is the other side.

const { Suspending, promising } = WebAssembly as {
  Suspending?: new (wait: () => Promise<unknown>) => () => void;
  promising?: (call: () => void) => () => Promise<void>;
};

const suspending = (wait: () => Promise<unknown>): (() => void) => (Suspending ? new Suspending(wait) : () => {});

let wake: (value?: unknown) => void;

export const canSuspend = (): boolean => Suspending !== undefined;
export const suspend = suspending(() => new Promise((resolve) => (wake = resolve)));
export const resume = (): void => wake();

export const pause = suspending(() => {
  const { port1, port2 } = new MessageChannel();
  port1.start();
  port2.postMessage(undefined);
  return new Promise((resolve) => port1.addEventListener("message", resolve)).finally(() => port1.close());
});

/** Calls an export of the engine's, which may wait. */
export async function enter(call: () => void): Promise<void> {
  return (promising?.(call) ?? call)();
}
