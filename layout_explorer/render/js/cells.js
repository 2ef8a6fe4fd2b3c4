// Look up a scene by cell, as `scene/cells.py` does in Python. No layout arithmetic lives here.

const TOOLTIP_LINES = 6;

function derive(value, terms) {
  let total = 0;
  for (const [divisor, modulus, scale] of terms) {
    const quotient = Math.floor(value / divisor);
    total += (modulus ? ((quotient % modulus) + modulus) % modulus : quotient) * scale;
  }
  return total;
}

const isPowerOfTwo = (number) => (number & (number - 1)) === 0;

/** Add one term of `source` to `values`. Most are bit fields, which need no division. */
function addTerm(values, source, [divisor, modulus, scale]) {
  if (isPowerOfTwo(divisor) && isPowerOfTwo(modulus)) {
    const shift = 31 - Math.clz32(divisor);
    const mask = modulus - 1;
    for (let n = 0; n < values.length; n++)
      values[n] += Math.imul((source[n] >> shift) & mask, scale);
    return;
  }
  for (let n = 0; n < values.length; n++) {
    const quotient = Math.floor(source[n] / divisor);
    values[n] += (modulus ? quotient - Math.floor(quotient / modulus) * modulus : quotient) * scale;
  }
}

/** For each entry, its cell; or -1 if that is outside the grid. */
function cellNumbers(rows, columns, top, left, height, width, arena) {
  const cells = arena.take(rows.length);
  for (let entry = 0; entry < cells.length; entry++) {
    const row = rows[entry] - top;
    const column = columns[entry] - left;
    cells[entry] =
      row < 0 || row >= height || column < 0 || column >= width ? -1 : row * width + column;
  }
  return cells;
}

/** Each cell's first entry, and each entry's next in its cell; `next` is null if none has one. */
function chains(cellOf, cells, arena) {
  const first = arena.take(cells).fill(-1);
  let next = null;
  for (let entry = cellOf.length - 1; entry >= 0; entry--) {
    const cell = cellOf[entry];
    if (cell < 0) continue;
    if (first[cell] >= 0) (next ??= arena.take(cellOf.length).fill(-1))[entry] = first[cell];
    first[cell] = entry;
  }
  return { first, next };
}

function crowds(cellOf, cells) {
  const counts = new Int32Array(cells);
  let most = 1;
  for (let entry = 0; entry < cellOf.length; entry++) {
    if (cellOf[entry] >= 0) most = Math.max(most, ++counts[cellOf[entry]]);
  }
  return { counts, most };
}

class Table {
  constructor(description, read, arena) {
    Object.assign(this, description, { read, arena, whole: new Map() });
  }

  value(name, entry) {
    const column = this.columns[name];
    return column.terms
      ? derive(this.value(column.source, entry), column.terms)
      : this.read(column)[entry];
  }

  column(name) {
    const column = this.columns[name];
    if (!column.terms) return this.read(column);
    if (!this.whole.has(name)) {
      const source = this.column(column.source);
      const values = this.arena.take(source.length).fill(0);
      for (const term of column.terms) addTerm(values, source, term);
      this.whole.set(name, values);
    }
    return this.whole.get(name);
  }

  format(parts, entry) {
    const spell = (name) => this.words[name]?.[this.value(name, entry)] ?? this.value(name, entry);
    return parts.map(([text, name]) => text + (name ? spell(name) : "")).join("");
  }
}

export function tickText(axis, position) {
  if (axis.names.length) return axis.names[position];
  if (axis.rulers.length) return String(position % axis.rulers[0]);
  if (!axis.radices.length) return `${axis.prefix}${(axis.start + position) * axis.step}`;
  const digits = [];
  for (const radix of [...axis.radices].reverse()) {
    digits.unshift(position % radix);
    position = Math.floor(position / radix);
  }
  return digits.join(",");
}

/** A grid's entries, chained by cell. Cells are numbered row-major. */
export class Cells {
  constructor(grid, read, bits, arena) {
    Object.assign(this, grid, { bits, arena, height: grid.rows.size, width: grid.columns.size });
    this.table = new Table(grid.table, read, arena);
    this.marks = grid.marks && read(grid.marks);
    const { height, width, table } = this;
    const rows = table.column(grid.rows.key);
    const columns = table.column(grid.columns.key);
    this.cellOf = cellNumbers(
      rows,
      columns,
      grid.rows.start,
      grid.columns.start,
      height,
      width,
      arena,
    );
    this.cornered = Boolean(this.marks?.some((given) => given & bits.fault));
  }

  /** Only labels, edges and the pointer need it, so a large picture is painted without it. */
  get chained() {
    if (!this.chains) {
      const cells = this.height * this.width;
      const { first, next } = chains(this.cellOf, cells, this.arena);
      this.chains = {
        first,
        next,
        ...(next ? crowds(this.cellOf, cells) : { counts: null, most: 1 }),
      };
    }
    return this.chains;
  }

  get first() {
    return this.chained.first;
  }

  get widestLabel() {
    const { label } = this;
    if (!label) return null;
    const crowd = label.crowds ? this.chained.most : 1;
    return this.crowdLines(
      Array(Math.min(crowd, 2)).fill(label.widestHead),
      label.widestTail,
      crowd,
    );
  }

  count(cell) {
    const { counts, first } = this.chained;
    return counts ? counts[cell] : Number(first[cell] >= 0);
  }

  entries(cell, limit = Infinity) {
    const found = [];
    for (
      let entry = this.first[cell];
      entry >= 0 && found.length < limit;
      entry = this.chained.next?.[entry] ?? -1
    )
      found.push(entry);
    return found;
  }

  marksAt(cell) {
    const given = this.marks ? this.marks[cell] : 0;
    return this.count(cell) || !this.marksEmpty || given & this.bits.void
      ? given
      : given | this.bits.empty;
  }

  crowdLines(heads, tail, entries) {
    const joined = heads.join(", ");
    if (entries > 2) return [joined, `… ×${entries} ${tail}`.trimEnd()];
    return this.label.tail.length ? [joined, tail] : heads;
  }

  labelLines(cell) {
    const count = this.label.crowds ? this.count(cell) : 1;
    const entries = this.entries(cell, Math.min(count, 2));
    const heads = entries.map((entry) => this.table.format(this.label.head, entry));
    const witnesses = count > 2 ? [...entries, this.entries(cell).at(-1)] : entries;
    const tails = new Set(witnesses.map((entry) => this.table.format(this.label.tail, entry)));
    return this.crowdLines(heads, tails.size === 1 ? [...tails][0] : "", count);
  }

  ink(cell) {
    const size = this.inks.length;
    return this.inks[((this.table.value(this.fillKey, this.first[cell]) % size) + size) % size];
  }

  tooltipLines(cell) {
    const entries = this.entries(cell, TOOLTIP_LINES);
    const text = (parts, entry = entries[0]) => this.table.format(parts, entry);
    if (!entries.length) {
      const place = [
        [this.rows, Math.floor(cell / this.width)],
        [this.columns, cell % this.width],
      ];
      const named = place
        .filter(([axis]) => axis.title)
        .map(([axis, at]) => `${axis.title} ${tickText(axis, at)}`);
      return [named.join(", "), text(this.tooltip.empty)];
    }
    const hidden = this.count(cell) - entries.length;
    return [
      text(this.tooltip.heading),
      ...entries.map((entry) => text(this.tooltip.line, entry)),
      hidden && this.tooltip.line.length ? `… and ${hidden} more` : "",
      text(this.tooltip.footer),
    ].filter(Boolean);
  }
}

/** For each grid, the cells that pointing at `cell` of grid `origin` lights. */
export function linkedCells(grids, origin, cell) {
  const lit = grids.map(() => ({ strong: new Set(), faint: new Set() }));
  const source = grids[origin];
  const entries = source.entries(cell);
  lit[origin].strong.add(cell);
  for (const link of source.links) {
    const values = new Set(entries.map((entry) => source.table.value(link.source, entry)));
    let low = Infinity;
    let high = -Infinity;
    for (const value of values) [low, high] = [Math.min(low, value), Math.max(high, value)];
    grids.forEach((grid, number) => {
      if (!(link.target in grid.table.columns)) return;
      const column = grid.table.column(link.target);
      const cells = lit[number][link.faint ? "faint" : "strong"];
      for (let entry = 0; entry < column.length; entry++) {
        const value = column[entry];
        if (value >= low && value <= high && values.has(value) && grid.cellOf[entry] >= 0)
          cells.add(grid.cellOf[entry]);
      }
    });
  }
  return lit;
}
