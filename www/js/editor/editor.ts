// The script's editor.

import { defaultKeymap, history, historyKeymap, indentWithTab, isolateHistory } from "@codemirror/commands";
import { python } from "@codemirror/lang-python";
import { bracketMatching, indentOnInput, indentUnit } from "@codemirror/language";
import { EditorState, type Extension, type Transaction } from "@codemirror/state";
import {
  drawSelection,
  EditorView,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from "@codemirror/view";

import { errorMark, setError } from "./error.ts";
import { lineMarks, type Marks, setMarks } from "./marks.ts";
import { theme } from "./theme.ts";
import { toggleControls } from "./toggle-controls.ts";
import { foundToggles, TOGGLE_EVENT, toggles } from "./toggles.ts";

/** Whether no more keys are expected to follow, so that the script can rerun at once. */
function isWhole(transaction: Transaction): boolean {
  return [TOGGLE_EVENT, "undo", "redo", "input.paste"].some((event) => transaction.isUserEvent(event));
}

type PasteFilter = (text: string, whole: boolean) => string | undefined;

export class Editor {
  readonly #view: EditorView;
  readonly #extensions: Extension;
  #filterPaste: PasteFilter = (text) => text;
  #revealedAt = 0;

  constructor(host: Element, onEdit: (source: string, whole: boolean) => void, onRun: () => void) {
    const run = (): boolean => {
      onRun();
      return true;
    };
    this.#extensions = [
      keymap.of([{ key: "Mod-Enter", run }, ...defaultKeymap, ...historyKeymap, indentWithTab]),
      history(),
      lineNumbers(),
      highlightActiveLineGutter(),
      highlightSpecialChars(),
      drawSelection(),
      bracketMatching(),
      indentOnInput(),
      indentUnit.of("    "),
      python(),
      theme,
      toggleControls,
      errorMark,
      lineMarks,
      EditorView.clipboardInputFilter.of((text, state) => {
        const { from, to } = state.selection.main;
        const whole = (state.sliceDoc(0, from) + state.sliceDoc(to)).trim() === "" && state.doc.lineAt(from).from === from;
        return this.#filterPaste(text, whole) ?? state.sliceDoc(from, to);
      }),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({
        "aria-label": "Python script",
        "aria-description": "Press Escape and then Tab to leave the editor.",
      }),
      EditorView.updateListener.of((update) => {
        // A paste that the filter turned down replaces the selection with itself.
        if (!update.docChanged || update.state.doc.eq(update.startState.doc)) return;
        onEdit(update.state.doc.toString(), update.transactions.some(isWhole));
      }),
    ];
    // In a document CodeMirror adds a <style> element, which the Content-Security-Policy blocks.
    // In a shadow root it adopts a style sheet instead.
    const root = host.attachShadow({ mode: "open" });
    this.#view = new EditorView({ parent: root, root });
  }

  load(source: string): void {
    this.#view.setState(EditorState.create({ doc: source, extensions: this.#extensions }));
    this.#view.scrollDOM.scrollTo(0, 0);
    this.#revealedAt = 0;
  }

  filterPastes(filter: PasteFilter): void {
    this.#filterPaste = filter;
  }

  showToggles(json: string, complete: boolean): void {
    const view = this.#view;
    const hadNone = view.state.field(toggles).length === 0;
    view.dispatch({ effects: foundToggles.of({ toggles: JSON.parse(json), complete }) });
    if (hadNone) this.#revealToggle();
  }

  /** Until the user scrolls, keeps the first control in view. Only the editor scrolls, not the page. */
  #revealToggle(): void {
    const view = this.#view;
    const [first] = view.state.field(toggles);
    if (!first || view.hasFocus || view.scrollDOM.scrollTop !== this.#revealedAt) return;
    view.requestMeasure({
      read: () => view.lineBlockAt(first.to).bottom + view.defaultLineHeight - view.scrollDOM.clientHeight,
      write: (top) => {
        view.scrollDOM.scrollTo({ top: Math.max(top, this.#revealedAt) });
        this.#revealedAt = view.scrollDOM.scrollTop;
      },
    });
  }

  showError(line: number | undefined, message: string): void {
    this.#view.dispatch({ effects: setError.of(line === undefined ? null : { line, message }) });
  }

  showMarks(json: string, follow: boolean): void {
    const view = this.#view;
    const marks: Marks = JSON.parse(json);
    view.dispatch({ effects: setMarks.of(marks) });
    const line = (marks.chosen.length === 1 ? marks.chosen[0] : marks.current) || marks.chosen.at(-1);
    // On a narrow screen the marks wrap, and push the lines below them down.
    if (!follow || !line || line > view.state.doc.lines) return this.#revealToggle();
    // Only the editor scrolls, not the page, and only if the line is out of view.
    const { scrollDOM } = view;
    view.requestMeasure({
      read: () => view.lineBlockAt(view.state.doc.line(Math.min(line, view.state.doc.lines)).from),
      write: ({ top, bottom }) => {
        const { scrollTop, clientHeight } = scrollDOM;
        const isHidden = top < scrollTop || bottom + view.defaultLineHeight > scrollTop + clientHeight;
        if (isHidden) scrollDOM.scrollTo({ top: top - clientHeight / 2 });
      },
    });
  }

  replace(source: string, takeFocus: boolean): void {
    const view = this.#view;
    const old = view.state.doc.toString();
    const shorter = Math.min(old.length, source.length);
    let from = 0;
    while (from < shorter && old[from] === source[from]) from++;
    let tail = 0;
    while (from + tail < shorter && old.at(-1 - tail) === source.at(-1 - tail)) tail++;
    view.dispatch({
      changes: { from, to: old.length - tail, insert: source.slice(from, source.length - tail) },
      selection: { anchor: from, head: source.length - tail },
      scrollIntoView: true,
      userEvent: TOGGLE_EVENT,
      annotations: isolateHistory.of("full"),
    });
    if (takeFocus) view.focus();
  }

  goToLine(line: number): void {
    const { doc } = this.#view.state;
    const anchor = doc.line(Math.max(1, Math.min(line, doc.lines))).to;
    this.#view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "center" }) });
    this.#view.focus();
  }
}
