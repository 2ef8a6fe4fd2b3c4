// Undo what `render/browser.py` packs.

export async function inflate(bytes) {
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).arrayBuffer();
}

/** A copy, since a message's bytes need not be aligned for wider integers. */
export const ownBuffer = ({ buffer, byteOffset, byteLength }) => buffer.slice(byteOffset, byteOffset + byteLength);

/** One scene's arrays, taken from the last scene's where they fit: fresh megabytes are slow to get. */
export class Arena {
  constructor(previous) {
    this.spare = previous?.taken ?? [];
    this.taken = [];
  }

  /** Its values are whatever the last scene left. */
  take(length) {
    const place = this.spare.findIndex((array) => array.length === length);
    const array = place < 0 ? new Int32Array(length) : this.spare.splice(place, 1)[0];
    this.taken.push(array);
    return array;
  }
}

function runningSums(steps, values) {
  values.set(steps);
  for (let n = 1; n < values.length; n++) values[n] += values[n - 1];
  return values;
}

/** A function from an array's description to the array, which it decodes once. */
export function arrayReader(buffer, arena) {
  const decoded = new Map();
  return ({ offset, length, width }) => {
    if (!decoded.has(offset)) {
      const steps = new { 1: Int8Array, 2: Int16Array, 4: Int32Array }[width](buffer, offset, length);
      decoded.set(offset, runningSums(steps, arena.take(length)));
    }
    return decoded.get(offset);
  };
}
