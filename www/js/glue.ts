// What the page's Rust imports; src/web/glue.rs declares it.

export { Editor } from "./editor/editor.ts";
export { Engine } from "./engine/engine.ts";

export async function copyText(text: string): Promise<boolean> {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    return false;
  }
}
