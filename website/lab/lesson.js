// One open notebook. Its saves take in what other tabs have saved, where JupyterLab would ask
// whether to overwrite that.
import { merge, sourceOf } from "./merge.js";
import { inTurn } from "./turns.js";

const ANSWER_PARTS = ["source", "outputs"];

export class Lesson {
  constructor(context, contents, journal, announce) {
    Object.assign(this, {
      context,
      contents,
      journal,
      announce,
      unsaved: new Map(),
      watched: new WeakSet(),
    });
    this.loaded = context.ready.then(() => this.startWatching());
    const save = context.save.bind(context);
    const revert = context.revert.bind(context);
    context.save = () => this.whenFree(() => this.saveWith(save));
    context.revert = () => this.whenFree(() => this.revertWith(revert));
    context.disposed.connect(() => journal.strike(this.unsaved.values())); // closed without saving
  }

  get notebook() {
    return this.context.model.sharedModel;
  }

  async whenFree(task) {
    await this.loaded;
    return inTurn(this.context.path, task);
  }

  catchUp() {
    return this.whenFree(() => this.mergeStored());
  }

  /** Store what `change` makes of the notebook as it stands, and show that. */
  async replace(change) {
    await this.context.save();
    await this.whenFree(async () => {
      const content = await change(this.context.model.toJSON());
      await this.contents.save(this.context.path, { type: "notebook", format: "json", content });
    });
    await this.context.revert();
    this.announce();
  }

  startWatching() {
    this.base = this.notebook.toJSON().cells;
    for (const cell of this.notebook.cells) this.watch(cell);
    this.notebook.changed.connect((_, change) => {
      if (change.cellsChange) this.followCells();
    });
  }

  /** Gives whether it is new. */
  watch(cell) {
    if (this.watched.has(cell)) return false;
    this.watched.add(cell);
    // The cell's own signal is silent about the outputs that a kernel sends.
    cell.ymodel.observeDeep((events) => {
      if (events.some((event) => ANSWER_PARTS.includes(event.path[0]))) this.note(cell);
    });
    return true;
  }

  followCells() {
    const { cells } = this.notebook;
    for (const id of this.unsaved.keys()) {
      if (!cells.some((cell) => cell.id === id)) this.journal.drop(this.context.path, id);
    }
    for (const cell of cells) {
      if (this.watch(cell)) this.note(cell);
    }
  }

  note(cell) {
    const index = this.notebook.cells.indexOf(cell);
    if (index < 0) return;
    const stored = this.base.find((each) => each.id === cell.id);
    this.unsaved.set(
      cell.id,
      this.journal.note(this.context.path, cell.toJSON(), index, stored && sourceOf(stored)),
    );
  }

  async mergeStored() {
    const file = await this.contents.get(this.context.path, { content: true }).catch(() => null);
    if (!file || this.context.isDisposed) return;
    merge(this.notebook, this.base, file.content.cells);
    this.base = file.content.cells;
  }

  async saveWith(save) {
    await this.mergeStored();
    const entries = [...this.unsaved.values()];
    this.context.lastModifiedCheckMargin = Infinity;
    await save();
    // What was typed during the save is not in the file, so the model cannot stand for it.
    this.base = (await this.contents.get(this.context.path, { content: true })).content.cells;
    this.journal.strike(entries);
    for (const [id, entry] of this.unsaved) {
      if (entries.includes(entry)) this.unsaved.delete(id);
    }
    for (const cell of this.notebook.cells) {
      if (this.unsaved.has(cell.id)) this.note(cell); // against its new base
    }
    if (this.unsaved.size) this.context.model.dirty = true;
    this.announce();
  }

  async revertWith(revert) {
    await revert();
    this.base = this.notebook.toJSON().cells;
    this.journal.strike(this.unsaved.values());
    this.unsaved.clear();
  }
}
