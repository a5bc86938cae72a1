// The editor of a script and its files.

import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { pythonLanguage } from "@codemirror/lang-python";
import { bracketMatching, indentOnInput, indentUnit } from "@codemirror/language";
import { search, searchKeymap } from "@codemirror/search";
import { EditorState, type Extension, type StateEffect, type Transaction } from "@codemirror/state";
import {
  drawSelection,
  EditorView,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from "@codemirror/view";

import { byPage, followInOthers, jointHistory, type Rewrite, rewriting } from "./edits.ts";
import { errorMark, setError } from "./error.ts";
import { lineMarks, type Marks, setMarks } from "./marks.ts";
import { Sheets, type Texts } from "./sheets.ts";
import { theme } from "./theme.ts";
import { toggleControls } from "./toggle-controls.ts";
import { type Found, foundToggles, TOGGLE_EVENT, toggles } from "./toggles.ts";
import { wrapping } from "./wrapping.ts";

/** An `EditKind` of `src/web/model/texts.rs`. */
type EditKind = "typing" | "whole" | "undo" | "replacement";

/** Whether an edit takes away all of a file, or most of it in a block, or pastes into an empty one. */
function isReplacement(transaction: Transaction): boolean {
  const { doc } = transaction.startState;
  let removed = "";
  transaction.changes.iterChangedRanges((from, to) => (removed += doc.sliceString(from, to)));
  const [lost, all] = [removed.trim(), doc.toString().trim()];
  if (lost === all) return all.length > 1 || transaction.isUserEvent("input.paste");
  return lost.includes("\n") && 2 * lost.length > all.length;
}

function kindOf(transaction: Transaction): EditKind {
  const is = (...events: string[]): boolean => events.some((event) => transaction.isUserEvent(event));
  if (is("undo", "redo")) return "undo";
  if (isReplacement(transaction)) return "replacement";
  return is(TOGGLE_EVENT, "input.paste") ? "whole" : "typing";
}

type PasteFilter = (text: string, whole: boolean) => string | undefined;

export class Editor {
  readonly #view: EditorView;
  readonly #sheets: Sheets;
  readonly #extensions: Extension;
  #filterPaste: PasteFilter = (text) => text;
  #revealedAt = 0;

  constructor(host: Element, onEdit: (json: string) => void, onRun: () => void, onOpen: (path: string) => void) {
    const run = (): boolean => {
      onRun();
      return true;
    };
    // In a document CodeMirror adds a <style> element, which the Content-Security-Policy blocks.
    // In a shadow root it adopts a style sheet instead.
    const root = host.attachShadow({ mode: "open" });
    this.#view = new EditorView({ parent: root, root });
    this.#sheets = new Sheets(this.#view, (path) => {
      this.#revealedAt = 0;
      onOpen(path);
    });
    this.#extensions = [
      keymap.of([{ key: "Mod-Enter", run }, ...searchKeymap, ...defaultKeymap, ...historyKeymap, indentWithTab]),
      history(),
      jointHistory,
      search({ top: true }),
      lineNumbers(),
      highlightActiveLineGutter(),
      highlightSpecialChars(),
      drawSelection(),
      bracketMatching(),
      indentOnInput(),
      indentUnit.of("    "),
      pythonLanguage,
      theme,
      toggleControls,
      errorMark,
      lineMarks,
      wrapping,
      EditorView.clipboardInputFilter.of((text, state) => {
        const { from, to } = state.selection.main;
        const whole = (state.sliceDoc(0, from) + state.sliceDoc(to)).trim() === "" && state.doc.lineAt(from).from === from;
        return this.#filterPaste(text, whole) ?? state.sliceDoc(from, to);
      }),
      EditorView.contentAttributes.of(() => ({
        "aria-label": this.#sheets.open || "Python script",
        "aria-description": "Press Escape and then Tab to leave the editor.",
      })),
      EditorView.updateListener.of(({ transactions, state, startState }) => {
        const edit = transactions.find((transaction) => transaction.docChanged);
        // A paste that the filter turned down replaces the selection with itself.
        if (!edit || edit.annotation(byPage) || state.doc.eq(startState.doc)) return;
        const texts = { ...followInOthers(this.#sheets, edit), [this.#sheets.open]: state.doc.toString() };
        onEdit(JSON.stringify({ texts, kind: kindOf(edit) }));
      }),
    ];
  }

  load(json: string, readOnly: boolean): void {
    this.#sheets.load(JSON.parse(json), [this.#extensions, EditorState.readOnly.of(readOnly)]);
  }

  replace(json: string): void {
    const [sheets, texts]: [Sheets, Texts] = [this.#sheets, JSON.parse(json)];
    const rewrites: Rewrite[] = [];
    for (const path of sheets.paths) if (!(path in texts)) sheets.remove(path);
    for (const [path, to] of Object.entries(texts)) {
      const from = sheets.state(path)?.doc.toString();
      if (from === undefined) sheets.add(path, to);
      else if (from !== to) rewrites.push({ path, from, to });
    }
    const shown = rewrites.find(({ path }) => path === sheets.open) ?? rewrites[0];
    if (shown) sheets.show(shown.path);
    for (const rewrite of rewrites) sheets.dispatch(rewrite.path, rewriting(rewrite, rewrites));
  }

  rename(from: string, to: string): void {
    this.#sheets.rename(from, to);
  }

  show(path: string): void {
    this.#sheets.show(path);
    this.#revealToggle();
  }

  focus(): void {
    this.#view.focus();
  }

  filterPastes(filter: PasteFilter): void {
    this.#filterPaste = filter;
  }

  #inEachFile(effect: (path: string) => StateEffect<unknown>): void {
    for (const path of this.#sheets.paths) this.#sheets.dispatch(path, { effects: effect(path) });
  }

  showToggles(json: string, complete: boolean): void {
    const found: Record<string, Found[]> = JSON.parse(json);
    const hadNone = this.#view.state.field(toggles).length === 0;
    this.#inEachFile((path) => foundToggles.of({ toggles: found[path] ?? [], complete }));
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

  showError(file: string, line: number | undefined, message: string): void {
    // Each batch of events says that there is none, and each change of the editor has it measure itself.
    if (line === undefined && this.#sheets.paths.every((path) => this.#sheets.state(path)?.field(errorMark).size === 0)) return;
    this.#inEachFile((path) => setError.of(line === undefined || path !== file ? null : { line, message }));
  }

  showMarks(json: string, follow: boolean): void {
    const view = this.#view;
    const { files, aim }: { files: Record<string, Marks>; aim: [string, number] | null } = JSON.parse(json);
    this.#inEachFile((path) => setMarks.of(files[path] ?? { costs: [], chosen: [] }));
    // On a narrow screen the marks wrap, and push the lines below them down.
    if (!follow || !aim) return this.#revealToggle();
    const [path, line] = aim;
    this.#sheets.show(path);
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

  goToLine(path: string, line: number): void {
    this.#sheets.show(path);
    const { doc } = this.#view.state;
    const anchor = doc.line(Math.max(1, Math.min(line, doc.lines))).to;
    this.#view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "center" }) });
    this.#view.focus();
  }
}
