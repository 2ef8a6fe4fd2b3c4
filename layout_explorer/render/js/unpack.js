// Undo what `render/browser.py` packs.

export async function inflate(bytes) {
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).arrayBuffer();
}

/** One BokehJS for the page, kept off `window.Bokeh` so that a user's own plots are untouched. */
export function loadBokeh(packed) {
  const loaded = (globalThis.layoutExplorerBokeh ??= new Map());
  if (!loaded.has(packed.byteLength)) {
    const run = (buffer) => {
      const holder = {};
      new Function(new TextDecoder().decode(buffer)).call(holder);
      return holder.Bokeh;
    };
    loaded.set(packed.byteLength, inflate(packed).then(run));
  }
  return loaded.get(packed.byteLength);
}

/** A function from an array's description to the array, which it decodes once. */
export function arrayReader(buffer) {
  const decoded = new Map();
  return ({ offset, length, width }) => {
    if (!decoded.has(offset)) {
      const steps = new { 1: Int8Array, 2: Int16Array, 4: Int32Array }[width](buffer, offset, length);
      const values = new Int32Array(length);
      for (let n = 0, sum = 0; n < length; n++) values[n] = sum = (sum + steps[n]) | 0;
      decoded.set(offset, values);
    }
    return decoded.get(offset);
  };
}
