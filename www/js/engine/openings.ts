// How runs begin, so that a chart need not wait for the engine. The build has recorded the examples and the lessons
// (scripts/prerecord/), and this tab remembers what it has run.

import { dropped } from "../dropped/tree.ts";
import { FOLDER, hashOf, type Index, keyOf, type Take, toggled } from "./prerecorded.ts";
import type { Request } from "./protocol.ts";

/** The characters of all that is remembered of live runs, and of one. A longer one would take long to draw at once. */
const MOST_REMEMBERED = 8 << 20;
export const LONGEST = 256 << 10;
const MOST_GUESSES = 6;
const PATIENCE_MS = 10_000;

/** Without a recording the script runs live, so a file that can't be had is as good as an empty one. */
function read<T>(file: string, empty: T): Promise<T> {
  const asking = fetch(new URL(`${FOLDER}/${file}`, import.meta.url), { signal: AbortSignal.timeout(PATIENCE_MS) });
  return asking.then((response) => response.json()).catch(() => empty);
}

let index: Index | undefined;
/** It comes while the page's own module does. With it, nothing is asked of the server about any other script. */
const indexing = read<Index>("index.json", {}).then((found) => (index = found));
const fetching = new Map<string, Promise<unknown>>();
const files = new Map<string, Take[]>();
/** The latest is last. */
const remembered = new Map<string, string[]>();

/** A run that may read what was dropped has no key, since its text and its settings do not settle its course. */
function keyFor({ source, settings }: Request): string | undefined {
  const isSelfContained = !dropped().project && dropped().packages.size === 0;
  return isSelfContained && source.length + settings.length <= LONGEST ? keyOf(source, settings) : undefined;
}

export const lengthOf = (texts: string[]): number => texts.reduce((sum, text) => sum + text.length, 0);

/** The first events of a run, as far as they are known. It is `undefined` until `fetchOpening` has been awaited. */
export function openingOf(request: Request): string[] | undefined {
  const key = keyFor(request);
  if (!key) return [];
  const file = index?.[hashOf(key)];
  if (!index || (file && !files.has(file))) return undefined;
  return remembered.get(key) ?? files.get(file ?? "")?.find((take) => take.key === key)?.events ?? [];
}

export async function fetchOpening({ source, settings }: Request): Promise<void> {
  await fetchFile((await indexing)[hashOf(keyOf(source, settings))]);
}

function fetchFile(file: string | undefined): Promise<unknown> | undefined {
  if (file && !fetching.has(file)) fetching.set(file, read<Take[]>(file, []).then((takes) => files.set(file, takes)));
  return fetching.get(file ?? "");
}

// The address tells what the page is likely to open, so its first frame can have the chart.
void indexing.then((found) => {
  const [, name] = /^#(?:example|lesson)\/(.*)/.exec(location.hash) ?? [];
  return fetchFile(Object.values(found).find((file) => !location.hash || file.replace(/^\d+-/, "").startsWith(`${name}.`)));
});

export function remember(request: Request, events: string[]): void {
  const key = keyFor(request);
  if (!key || lengthOf(events) > LONGEST) return;
  remembered.delete(key);
  remembered.set(key, events);
  let length = 0;
  for (const [older, texts] of [...remembered].toReversed()) {
    length += older.length + lengthOf(texts);
    if (length > MOST_REMEMBERED) remembered.delete(older);
  }
}

/** The texts that one click on a toggle would make of a script that has run, and that have no chart yet. */
export function unseenToggles(request: Request): string[] {
  const isUnseen = (source: string): boolean => openingOf({ ...request, source })?.length === 0;
  return toggled(request.source, openingOf(request) ?? []).filter(isUnseen).slice(0, MOST_GUESSES);
}
