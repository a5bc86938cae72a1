// Files that are dropped on the page or chosen in it.

/** Reads files into a JSON array. One larger than `limit` is left unread, for the page to refuse by its size. */
export async function readFiles(files: FileList, limit: number): Promise<string> {
  const read = async (file: File): Promise<object> => ({
    name: file.name,
    size: file.size,
    text: file.size > limit ? null : await file.text().catch(() => null),
  });
  return JSON.stringify(await Promise.all([...files].map(read)));
}

/** Takes every drop of files before the editor or the browser can. */
export function watchDrops(onFiles: (files: FileList) => void): void {
  for (const type of ["dragover", "drop"] as const) {
    const take = (event: DragEvent): void => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      event.stopPropagation();
      if (type === "drop") onFiles(event.dataTransfer.files);
    };
    document.addEventListener(type, take, { capture: true });
  }
}
