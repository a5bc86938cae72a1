// Saves files on the user's computer.

/** A picture has this many pixels to each of the drawing's, so that it stays sharp on a slide. */
const PNG_SCALE = 2;

function save(name: string, contents: Blob): void {
  const link = Object.assign(document.createElement("a"), { download: name, href: URL.createObjectURL(contents) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export function saveFile(name: string, contents: Uint8Array<ArrayBuffer>): void {
  save(name, new Blob([contents], { type: "application/octet-stream" }));
}

export async function saveAsPng(name: string, svg: string): Promise<void> {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(svg)}`;
  await image.decode();
  const canvas = new OffscreenCanvas(image.width * PNG_SCALE, image.height * PNG_SCALE);
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  save(name, await canvas.convertToBlob());
}
