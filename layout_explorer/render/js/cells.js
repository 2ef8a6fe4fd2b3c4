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

class Table {
  constructor(description, read) {
    Object.assign(this, description, { read, whole: new Map() });
  }

  value(name, entry) {
    const column = this.columns[name];
    return column.terms ? derive(this.value(column.source, entry), column.terms) : this.read(column)[entry];
  }

  column(name) {
    const column = this.columns[name];
    if (!column.terms) return this.read(column);
    if (!this.whole.has(name)) {
      const source = this.column(column.source);
      const values = new Int32Array(source.length);
      for (const [divisor, modulus, scale] of column.terms) {
        for (let n = 0; n < values.length; n++) {
          const quotient = Math.floor(source[n] / divisor);
          values[n] += (modulus ? quotient - Math.floor(quotient / modulus) * modulus : quotient) * scale;
        }
      }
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
  constructor(grid, read, bits) {
    Object.assign(this, grid, { bits, height: grid.rows.size, width: grid.columns.size });
    this.table = new Table(grid.table, read);
    this.marks = grid.marks && read(grid.marks);
    const { height, width, table } = this;
    const [rows, columns] = [table.column(grid.rows.key), table.column(grid.columns.key)];
    const [top, left] = [grid.rows.start, grid.columns.start];
    const first = (this.first = new Int32Array(height * width).fill(-1));
    const count = (this.count = new Int32Array(height * width));
    const next = (this.next = new Int32Array(table.length));
    const cellOf = (this.cellOf = new Int32Array(table.length).fill(-1));
    let most = 0;
    for (let entry = table.length - 1; entry >= 0; entry--) {
      const row = rows[entry] - top;
      const column = columns[entry] - left;
      if (row < 0 || row >= height || column < 0 || column >= width) continue;
      const cell = (cellOf[entry] = row * width + column);
      next[entry] = first[cell];
      first[cell] = entry;
      if (++count[cell] > most) most = count[cell];
    }
    const label = grid.label;
    this.cornered = Boolean(this.marks?.some((given) => given & bits.fault));
    if (!label?.crowds) most = 1;
    this.widestLabel = label && this.crowdLines(Array(most > 1 ? 2 : 1).fill(label.widestHead), label.widestTail, most);
  }

  entries(cell, limit = Infinity) {
    const found = [];
    for (let entry = this.first[cell]; entry >= 0 && found.length < limit; entry = this.next[entry]) found.push(entry);
    return found;
  }

  marksAt(cell) {
    const given = this.marks ? this.marks[cell] : 0;
    return this.count[cell] || given & this.bits.void ? given : given | this.bits.empty;
  }

  crowdLines(heads, tail, entries) {
    const joined = heads.join(", ");
    if (entries > 2) return [joined, `… ×${entries}`];
    return this.label.tail.length ? [joined, tail] : heads;
  }

  labelLines(cell) {
    const count = this.label.crowds ? this.count[cell] : 1;
    const entries = this.entries(cell, Math.min(count, 2));
    const heads = entries.map((entry) => this.table.format(this.label.head, entry));
    return this.crowdLines(heads, this.table.format(this.label.tail, entries[0]), count);
  }

  ink(cell) {
    const size = this.inks.length;
    return this.inks[((this.table.value(this.fillKey, this.first[cell]) % size) + size) % size];
  }

  tooltipLines(cell) {
    const entries = this.entries(cell, TOOLTIP_LINES);
    const text = (parts, entry = entries[0]) => this.table.format(parts, entry);
    if (!entries.length) {
      const place = [[this.rows, Math.floor(cell / this.width)], [this.columns, cell % this.width]];
      const named = place.filter(([axis]) => axis.title).map(([axis, at]) => `${axis.title} ${tickText(axis, at)}`);
      return [named.join(", "), text(this.tooltip.empty)];
    }
    const hidden = this.count[cell] - entries.length;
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
    let [low, high] = [Infinity, -Infinity];
    for (const value of values) [low, high] = [Math.min(low, value), Math.max(high, value)];
    grids.forEach((grid, number) => {
      if (!(link.target in grid.table.columns)) return;
      const column = grid.table.column(link.target);
      const cells = lit[number][link.faint ? "faint" : "strong"];
      for (let entry = 0; entry < column.length; entry++) {
        const value = column[entry];
        if (value >= low && value <= high && values.has(value) && grid.cellOf[entry] >= 0) cells.add(grid.cellOf[entry]);
      }
    });
  }
  return lit;
}
