// Marks the line on which the script failed, with the message under it.

import { StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, WidgetType } from "@codemirror/view";

/** The console has the whole message. */
const MAX_LENGTH = 160;

export const setError = StateEffect.define<{ line: number; message: string } | null>();

class Message extends WidgetType {
  readonly text: string;

  constructor(text: string) {
    super();
    this.text = text.length > MAX_LENGTH ? `${text.slice(0, MAX_LENGTH)}…` : text;
  }

  override eq(other: Message): boolean {
    return other.text === this.text;
  }

  toDOM(): HTMLElement {
    return Object.assign(document.createElement("div"), { className: "error-message", textContent: this.text });
  }
}

export const errorMark = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(marks, transaction) {
    const effect = transaction.effects.findLast((candidate) => candidate.is(setError));
    if (!effect) return transaction.docChanged ? Decoration.none : marks;
    if (!effect.value) return Decoration.none;
    // A syntax error at the end of the file may name the line after the last.
    const { doc } = transaction.state;
    const line = doc.line(Math.max(1, Math.min(effect.value.line, doc.lines)));
    return Decoration.set([
      Decoration.line({ class: "error-line" }).range(line.from),
      Decoration.widget({ widget: new Message(effect.value.message), block: true, side: 2 }).range(line.to),
    ]);
  },
  provide: (field) => EditorView.decorations.from(field),
});
