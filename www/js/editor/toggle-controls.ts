// Draws each toggle as three buttons at the end of its line.

import type { Extension } from "@codemirror/state";
import { Decoration, EditorView, keymap, runScopeHandlers, WidgetType } from "@codemirror/view";

import { choose, KEEPS, type Keep, type Toggle, toggles } from "./toggles.ts";

const NAMES: Record<Keep, string> = { tensor: "tensor", detach: ".detach()", item: ".item()" };
const MEANINGS: Record<Keep, string> = {
  tensor: "Keep the tensor, and with it the graph behind it",
  detach: "Keep the tensor's storage, without its graph",
  item: "Keep only a Python number",
};

class Control extends WidgetType {
  readonly toggle: Toggle;
  /** Its place in the `toggles` field, where a click finds the range as it is by then. */
  readonly index: number;
  /** Its line has other controls, so it says which expression it is for. */
  readonly labelled: boolean;

  constructor(toggle: Toggle, index: number, labelled: boolean) {
    super();
    this.toggle = toggle;
    this.index = index;
    this.labelled = labelled;
  }

  toDOM(view: EditorView): HTMLElement {
    const group = Object.assign(document.createElement("span"), { className: "toggle", role: "group" });
    group.append(document.createElement("span"));
    for (const keep of KEEPS) {
      const button = Object.assign(document.createElement("button"), { className: keep, textContent: NAMES[keep] });
      button.addEventListener("click", () => {
        const index = Number(group.dataset.index);
        const toggle = view.state.field(toggles)[index];
        if (toggle) choose(view, toggle, keep);
        // The edit may have redrawn the line, and focus must not be lost with it.
        view.contentDOM.querySelector<HTMLElement>(`.toggle[data-index="${index}"] .${keep}`)?.focus();
      });
      group.append(button);
    }
    // The editor ignores keys in a widget, but undo should work straight after a click.
    group.addEventListener("keydown", (event) => {
      if ((event.ctrlKey || event.metaKey) && runScopeHandlers(view, event, "editor")) event.preventDefault();
    });
    this.updateDOM(group);
    return group;
  }

  override updateDOM(group: HTMLElement): boolean {
    const { toggle } = this;
    group.dataset.index = String(this.index);
    group.ariaLabel = `What ${toggle.target} keeps of ${toggle.value}`;
    group.firstElementChild?.replaceChildren(this.labelled ? toggle.value : "");
    group.querySelectorAll("button").forEach((button, position) => {
      const keep = KEEPS[position] ?? "tensor";
      button.ariaPressed = String(keep === toggle.current);
      button.disabled = toggle.stale || toggle[keep] === null;
      button.title = toggle[keep] === null ? `.item() needs one element, and ${toggle.value} has more` : MEANINGS[keep];
    });
    return true;
  }
}

const controls = EditorView.decorations.compute([toggles], (state) => {
  const all = state.field(toggles);
  const ends = all.map((toggle) => state.doc.lineAt(toggle.to).to);
  const widgets = all.map((toggle, index) => {
    const end = ends[index] ?? toggle.to;
    const labelled = ends[index - 1] === end || ends[index + 1] === end;
    return Decoration.widget({ widget: new Control(toggle, index, labelled), side: 1 }).range(end);
  });
  return Decoration.set(widgets, true);
});

/** Moves the first toggle at or after the cursor's line to its next choice. */
function cycle(view: EditorView): boolean {
  const all = view.state.field(toggles);
  const line = view.state.doc.lineAt(view.state.selection.main.head);
  const toggle = all.find(({ to }) => to >= line.from) ?? all.at(-1);
  if (!toggle) return false;
  const offered = KEEPS.filter((keep) => toggle[keep] !== null);
  choose(view, toggle, offered[offered.indexOf(toggle.current) + 1] ?? "tensor");
  return true;
}

export const toggleControls: Extension = [toggles, controls, keymap.of([{ key: "Mod-.", run: cycle }])];
