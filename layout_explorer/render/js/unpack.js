// Undo what `render/browser.py` packs.

export async function inflate(bytes) {
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).arrayBuffer();
}

/** A copy, since a message's bytes need not be aligned for wider integers. */
export const ownBuffer = ({ buffer, byteOffset, byteLength }) =>
  buffer.slice(byteOffset, byteOffset + byteLength);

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

const STEP_TYPES = { 1: Int8Array, 2: Int16Array, 4: Int32Array };

function runningSums(values, first, steps, start) {
  let value = start;
  for (let n = 0; n < steps.length; n++) {
    value = (value + steps[n]) | 0;
    values[first + n] = value;
  }
}

function decode(buffer, { offset, length, width, pitch, blocks, starts }, values) {
  blocks.forEach((block, n) => {
    const first = n * pitch;
    const count = Math.min(pitch, length - first);
    const steps = new STEP_TYPES[width](buffer, offset + block * pitch * width, count);
    runningSums(values, first, steps, starts[n]);
  });
  return values;
}

/** A function from an array's description to the array, which it decodes once. */
export function arrayReader(buffer, arena) {
  const decoded = new Map();
  return (description) => {
    const key = `${description.offset}+${description.length}`;
    if (!decoded.has(key))
      decoded.set(key, decode(buffer, description, arena.take(description.length)));
    return decoded.get(key);
  };
}
