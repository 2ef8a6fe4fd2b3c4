// Pyodide, from the same files for the front page and for the course, so that a browser gets them once.
import { asset, downloaded } from "./assets.js";

export const PYODIDE_FILES = ["runtime", "wasm", "library"];

const addressOf = (blob, type) => URL.createObjectURL(new Blob([blob], { type }));

/** The files, inflated, by name. `onProgress` hears how many bytes of them have come. */
export async function inflated(names, onProgress = () => {}) {
  const come = {};
  const counting = (name) =>
    new TransformStream({
      start: () => void (come[name] = 0),
      transform(chunk, stream) {
        come[name] += chunk.length;
        onProgress(Object.values(come).reduce((sum, bytes) => sum + bytes));
        stream.enqueue(chunk);
      },
    });
  const read =
    (name) =>
    ({ body }) =>
      new Response(
        body.pipeThrough(counting(name)).pipeThrough(new DecompressionStream("gzip")),
      ).blob();
  const entries = names.map(async (name) => [
    name,
    await downloaded(asset(`${name}.bin`), read(name)),
  ]);
  return Object.fromEntries(await Promise.all(entries));
}

export async function loadPython(files, options) {
  const loader = await downloaded(asset("pyodide.js"), (response) => response.blob());
  const { loadPyodide } = await import(addressOf(loader, "text/javascript"));
  const runtime = await import(addressOf(files.runtime, "text/javascript"));
  return loadPyodide({
    ...options,
    // Pyodide adds the file's name to this, and a fragment is no part of a request.
    indexURL: `${addressOf(files.wasm, "application/wasm")}#`,
    createPyodideModule: runtime.default,
    stdLibURL: addressOf(files.library, "application/zip"),
  });
}
