// Joins a live run to the opening that the page has been given already, so that the page sees each event once.

import { lengthOf, LONGEST } from "./openings.ts";
import { endsOpening, endsPass } from "./prerecorded.ts";

export class Splice {
  #given: string[];
  /** The live run's opening so far. */
  #heard: string[] = [];
  #isOpen = true;

  constructor(given: string[]) {
    this.#given = given;
  }

  /** The run starts again from its beginning, in another worker. */
  restart(): void {
    [this.#heard, this.#isOpen] = [[], true];
  }

  /** Those of the live run's next events that are news to the page. */
  pass(events: string[]): string[] {
    const before = this.#heard;
    const owed = this.#given.slice(before.length);
    if (this.#isOpen) {
      const end = events.findIndex(endsOpening);
      const heard = before.concat(end < 0 ? events : events.slice(0, end));
      const fits = lengthOf(heard) <= LONGEST || owed.length > 0;
      [this.#heard, this.#isOpen] = [fits ? heard : before, fits && end < 0];
    }
    if (owed.every((event, at) => at >= events.length || event === events[at])) return events.slice(owed.length);
    // The site has files of two versions. The live run starts with `Started`, and so replaces what was shown.
    console.error("A replayed run differs from the live one.");
    this.#given = [];
    return before.concat(events);
  }

  /** What is worth replaying the next time: nothing until there is a whole chart. */
  get opening(): string[] | undefined {
    return this.#heard.length > this.#given.length && this.#heard.some(endsPass) ? this.#heard : undefined;
  }
}
