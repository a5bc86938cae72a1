// Starts the page's WebAssembly. The Content-Security-Policy allows no inline script to do it.

try {
  const page: { default(): Promise<unknown> } = await import(new URL("page.js", import.meta.url).href);
  await page.default();
} catch (error) {
  document.getElementById("loading")?.replaceChildren(`memgrad could not start in this browser: ${error}`);
}
