// How runs begin, so that a chart need not wait for the engine. The build has recorded the examples and the lessons
// (scripts/prerecord/), and this tab remembers what it has run.

import { dropped } from "../dropped/tree.ts";
import { FOLDER, hashOf, type Index, keyOf, type Take } from "./prerecorded.ts";

/** The characters of all that is remembered of live runs, and of one. A longer one would take long to draw at once. */
const MOST_REMEMBERED = 8 << 20;
export const LONGEST = 256 << 10;
const PATIENCE_MS = 10_000;

/** Without a recording the script runs live, so a file that can't be had is as good as an empty one. */
function read<T>(file: string, empty: T): Promise<T> {
  const fetching = fetch(new URL(`${FOLDER}/${file}`, import.meta.url), { signal: AbortSignal.timeout(PATIENCE_MS) });
  return fetching.then((response) => response.json()).catch(() => empty);
}

/** It comes while the page's own module does. With it, nothing is asked of the server about any other script. */
const index = read<Index>("index.json", {});
const files = new Map<string, Promise<Take[]>>();
/** The latest is last. */
const remembered = new Map<string, string[]>();

/** A run may read what was dropped, so the text and the settings no longer settle its course. */
const isSelfContained = (): boolean => !dropped().project && dropped().packages.size === 0;

export const lengthOf = (texts: string[]): number => texts.reduce((sum, text) => sum + text.length, 0);

/** The first events of this run, as far as they are known. */
export async function openingOf(source: string, settings: string): Promise<string[]> {
  if (!isSelfContained() || source.length + settings.length > LONGEST) return [];
  const key = keyOf(source, settings);
  const [known, file] = [remembered.get(key) ?? [], (await index)[hashOf(key)]];
  if (file && !files.has(file)) files.set(file, read<Take[]>(file, []));
  const recorded = (await files.get(file ?? ""))?.find((take) => take.key === key)?.events ?? [];
  return known.length > 0 && (known.length >= recorded.length || known.some((it, at) => it !== recorded[at])) ? known : recorded;
}

export function remember(source: string, settings: string, events: string[]): void {
  if (!isSelfContained() || source.length + settings.length > LONGEST) return;
  const key = keyOf(source, settings);
  remembered.delete(key);
  remembered.set(key, events);
  let length = 0;
  for (const [older, texts] of [...remembered].toReversed()) {
    length += older.length + lengthOf(texts);
    if (length > MOST_REMEMBERED) remembered.delete(older);
  }
}
