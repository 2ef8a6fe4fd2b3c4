// Cells that have changed and are not yet saved. A save takes a moment, and a page may be closed in
// that moment, but localStorage is written at once. Another tab, or the next visit, finishes the save.
import { mergeInto } from "./merge.js";
import { holdWhileOpen, inTurn } from "./turns.js";

export class Journal {
  constructor(course) {
    this.prefix = `layout-explorer:unsaved:${course}:`;
    this.tab = String(Math.random());
    this.awaited = new Set([this.tab]);
    holdWhileOpen(this.tab);
  }

  keyOf(path, id) {
    return this.prefix + JSON.stringify([this.tab, path, id]);
  }

  /** Each with the text that is stored, by which `strike` can tell whether it has changed again. */
  entries() {
    return Object.entries(localStorage)
      .filter(([key]) => key.startsWith(this.prefix))
      .map(([key, text]) => ({ key, text, ...JSON.parse(text) }));
  }

  /** `base` is the cell's source as this tab last saw it stored. Gives the entry. */
  note(path, cell, index, base) {
    const text = JSON.stringify({ tab: this.tab, path, index, base, cell });
    const entry = { key: this.keyOf(path, cell.id), text };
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

  /** Save what each other tab has left, as soon as it is closed. */
  finishForOthers(contents, onSaved) {
    for (const { tab } of this.entries()) {
      if (this.awaited.has(tab)) continue;
      this.awaited.add(tab);
      inTurn(tab, () => this.replay(tab, contents)).then(onSaved);
    }
  }

  async replay(tab, contents) {
    const left = this.entries()
      .filter((entry) => entry.tab === tab)
      .sort((a, b) => a.index - b.index);
    for (const path of new Set(left.map((entry) => entry.path))) {
      await inTurn(path, async () => {
        const entries = left.filter((entry) => entry.path === path);
        const file = await contents.get(path, { content: true }).catch(() => null); // it may be deleted
        if (file) {
          for (const entry of entries) mergeInto(file.content.cells, entry);
          await contents.save(path, file);
        }
        this.strike(entries);
      });
    }
  }
}
