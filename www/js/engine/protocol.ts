// The messages between the page, the engine's worker and the relay.
//
//   page --Boot, a port, Request--> worker --each event--> relay --Batch--> page

import type { Dropped } from "../dropped/tree.ts";

/** The download that scripts/tables.py takes out of the engine. */
export const TABLES = "tables.bin";

/** From the loader: how much has arrived, and then the engine, or why there is none. */
export type Loading = number | WebAssembly.Module | string;

/** The first message to the engine's worker. The second is its port to the relay. */
export interface Boot {
  module: WebAssembly.Module;
  /** The address of engine.js. */
  bindings: string;
  /** What scripts have needed so far, by file name. */
  downloads: Map<string, Uint8Array<ArrayBuffer>>;
}

export interface Request {
  run: number;
  source: string;
  /** A `trace::Settings`, as JSON. */
  settings: string;
  /** A `trace::Query`, as JSON. The run's one event is then a `trace::Answer`. */
  query?: string | undefined;
  /** What scripts may read from now on, if that has changed for this worker. */
  dropped?: Dropped | undefined;
}

/** From the worker to the relay: a run's number to open it, then each `trace::Event` as JSON, then its `End`. */
export type Report = number | string | Whereabouts | End;

/** Sent now and then during a long run. */
export interface Whereabouts {
  /** A `trace::Site`, as JSON. */
  site: string;
}

export interface End {
  /** Why the engine trapped, if it did. It can't be used again. */
  crash?: string;
  /** The download that has a module which the script imported. The worker can't be used again either. */
  needs?: string;
}

export interface Batch {
  run: number;
  /** Each `trace::Event` as JSON. */
  events: string[];
  site?: string;
  end?: End;
}
