// What the views say of lines: what each allocates and keeps, the one that is running, and those that made a selection.

import { type Range, StateEffect, StateField, type Text } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, WidgetType } from "@codemirror/view";

interface Cost {
  line: number;
  allocated: string | null;
  kept: string | null;
  /** Most of what it keeps is from earlier steps. */
  piles: boolean;
  title: string;
}

export interface Marks {
  costs: Cost[];
  current?: number | null;
  chosen: number[];
}

export const setMarks = StateEffect.define<Marks>();

/** Floats at the line's right edge. A column of its own would narrow every line for the sake of a few. */
class Figures extends WidgetType {
  readonly cost: Cost;

  constructor(cost: Cost) {
    super();
    this.cost = cost;
  }

  override eq({ cost }: Figures): boolean {
    return JSON.stringify(cost) === JSON.stringify(this.cost);
  }

  toDOM(): HTMLElement {
    const { allocated, kept, piles, title } = this.cost;
    const element = Object.assign(document.createElement("span"), { className: piles ? "cost piles" : "cost", title });
    if (allocated) element.dataset["allocated"] = `+${allocated}`;
    if (kept) element.dataset["kept"] = `keeps ${kept}`;
    return element;
  }
}

function decorate({ costs, current, chosen }: Marks, doc: Text): DecorationSet {
  const exists = (line: number): boolean => line >= 1 && line <= doc.lines;
  const tint = (lines: number[], name: string): Range<Decoration>[] =>
    lines.filter(exists).map((line) => Decoration.line({ class: name }).range(doc.line(line).from));
  const figures = costs
    .filter(({ line }) => exists(line))
    .map((cost) => Decoration.widget({ widget: new Figures(cost), side: 100 }).range(doc.line(cost.line).to));
  return Decoration.set([...tint(chosen, "chosen-line"), ...tint([current ?? 0], "current-line"), ...figures], true);
}

export const lineMarks = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(marks, transaction) {
    const effect = transaction.effects.findLast((candidate) => candidate.is(setMarks));
    if (effect) return decorate(effect.value, transaction.state.doc);
    // An edited line loses its marks, and the others keep theirs until the next run.
    let kept = marks;
    transaction.changes.iterChangedRanges((from, to) => {
      const { doc } = transaction.startState;
      kept = kept.update({ filter: () => false, filterFrom: doc.lineAt(from).from, filterTo: doc.lineAt(to).to });
    });
    return kept.map(transaction.changes);
  },
  provide: (field) => EditorView.decorations.from(field),
});
