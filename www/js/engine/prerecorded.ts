// What scripts/prerecord/ and the page agree on.

import type { Found } from "../editor/toggles.ts";

export const FOLDER = "prerecorded";

/** The file that has each take, by the hash of its key. A file holds one script and its toggles. */
export type Index = Record<string, string>;

export interface Take {
  key: string;
  /** Each `trace::Event` as JSON. */
  events: string[];
}

/** All that a run's opening depends on. `settings` is a `trace::Settings` as JSON. */
export const keyOf = (source: string, settings: string): string => `${settings}\n${source}`;

/** FNV-1a. It only finds the file, in which keys are compared whole. */
export function hashOf(key: string): string {
  let hash = 0x811c9dc5;
  for (let at = 0; at < key.length; at++) hash = Math.imul(hash ^ key.charCodeAt(at), 0x01000193);
  return (hash >>> 0).toString(36);
}

export const endsPass = (event: string): boolean => event.startsWith('{"Finished"');

/** An opening stops short of the values, which depend on this computer, and of the end, which a live run must reach. */
export const endsOpening = (event: string): boolean =>
  event === '"Done"' || (event.startsWith('{"Started"') && event !== '{"Started":"Shapes"}');

/** The `trace::Query` for the events of a run's first pass. */
export const CHART = '"Chart"';

/** The script after each single click on one of the toggles that its `events` tell of. */
export function toggled(source: string, events: string[]): string[] {
  const toggles: (Found & { site: { file: string } })[] = JSON.parse(events.findLast((event) => event.startsWith('{"Toggles"')) ?? "{}").Toggles ?? [];
  const choices = ({ from, to, tensor, detach, item }: Found): string[] =>
    [item, tensor, detach].filter((text) => text !== null).map((text) => source.slice(0, from) + text + source.slice(to));
  return toggles.filter(({ site }) => site.file === "").flatMap(choices).filter((text) => text !== source);
}
