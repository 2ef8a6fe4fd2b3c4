// Cells that have changed and are not yet saved. A save takes a moment, and a page may be closed in
// that moment, but localStorage is written at once. The next visit finishes the save.
import { inTurn } from "./turns.js";

export class Journal {
  constructor(course) {
    this.prefix = `layout-explorer:unsaved:${course}:`;
  }

  keyOf(path, id) {
    return this.prefix + JSON.stringify([path, id]);
  }

  /** Each with the text that is stored, by which `strike` can tell whether it has changed again. */
  entries() {
    return Object.entries(localStorage)
      .filter(([key]) => key.startsWith(this.prefix))
      .map(([key, text]) => ({ key, text, ...JSON.parse(text) }));
  }

  /** Gives the entry. */
  note(path, cell, index) {
    const entry = { key: this.keyOf(path, cell.id), text: JSON.stringify({ path, index, cell }) };
    try {
      localStorage.setItem(entry.key, entry.text);
    } catch {
      localStorage.removeItem(entry.key); // it is too large, and an older note of it would be wrong
    }
    return entry;
  }

  drop(path, id) {
    localStorage.removeItem(this.keyOf(path, id));
  }

  strike(entries) {
    for (const { key, text } of entries) {
      if (localStorage.getItem(key) === text) localStorage.removeItem(key);
    }
  }

  async replay(contents) {
    for (const path of new Set(this.entries().map((entry) => entry.path))) {
      await inTurn(path, async () => {
        const entries = this.entries().filter((entry) => entry.path === path);
        const file = await contents.get(path, { content: true }).catch(() => null); // it may be deleted
        if (file && entries.length) {
          for (const entry of entries.sort((a, b) => a.index - b.index)) putInto(file.content.cells, entry);
          await contents.save(path, file);
        }
        this.strike(entries);
      });
    }
  }
}

function putInto(cells, { cell, index }) {
  const place = cells.findIndex((other) => other.id === cell.id);
  if (place < 0) cells.splice(index, 0, cell);
  else cells[place] = cell;
}
