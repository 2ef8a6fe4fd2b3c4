// Bring another tab's changes into this tab's notebook, cell by cell. Nothing that was typed is lost.

const WIDGET = "application/vnd.jupyter.widget-view+json";
const RIVAL = "# Another copy of this lesson had this in the cell above:\n";

export const sourceOf = (cell) => [cell.source].flat().join("");
const outputsOf = (cell) => JSON.stringify(cell.outputs ?? []);
const isLive = (cell) => cell.outputs?.some((output) => output.data?.[WIDGET]);

/** `base` are the cells that `notebook` last loaded or saved, and `theirs` those that are stored now. */
export function merge(notebook, base, theirs) {
  const before = new Map(base.map((cell) => [cell.id, cell]));
  const placeOf = (id) => notebook.cells.findIndex((cell) => cell.id === id);
  let next = 0; // where a cell that this tab lacks belongs
  for (const cell of theirs) {
    const old = before.get(cell.id);
    before.delete(cell.id);
    const place = placeOf(cell.id);
    if (place >= 0) {
      next = place + 1;
      if (!mergeCell(notebook.cells[place], old, cell)) notebook.insertCell(next++, rivalOf(cell));
    } else if (!old || sourceOf(old) !== sourceOf(cell)) {
      notebook.insertCell(next++, cell);
    }
  }
  for (const deleted of before.values()) {
    const place = placeOf(deleted.id);
    if (place >= 0 && notebook.cells[place].getSource() === sourceOf(deleted))
      notebook.deleteCell(place);
  }
}

/** Put a closed tab's unsaved cell among the stored `cells`. It was made from the source `base`. */
export function mergeInto(cells, { cell, index, base }) {
  const place = cells.findIndex((other) => other.id === cell.id);
  const wasTypedIn = sourceOf(cell) !== base;
  if (place < 0) {
    if (wasTypedIn) cells.splice(index, 0, cell);
  } else if ([base, sourceOf(cell)].includes(sourceOf(cells[place]))) {
    cells[place] = cell;
  } else if (wasTypedIn) {
    cells.splice(place + 1, 0, rivalOf(cell));
  }
}

/** False if the two tabs have typed different things into it. */
function mergeCell(mine, old, theirs) {
  const own = mine.toJSON();
  if (sourceOf(own) === sourceOf(theirs)) {
    const onlyTheyRanIt =
      old && outputsOf(own) === outputsOf(old) && outputsOf(theirs) !== outputsOf(old);
    if (onlyTheyRanIt && !isLive(own) && !isLive(theirs)) takeOutputs(mine, theirs);
    return true;
  }
  if (old && sourceOf(old) === sourceOf(theirs)) return true;
  if (!old || sourceOf(old) !== sourceOf(own)) return false;
  mine.setSource(sourceOf(theirs));
  takeOutputs(mine, theirs);
  return true;
}

function takeOutputs(mine, theirs) {
  if (mine.cell_type !== "code" || theirs.cell_type !== "code") return;
  mine.setOutputs(theirs.outputs);
  mine.execution_count = theirs.execution_count;
}

function rivalOf(cell) {
  const heading = cell.cell_type === "code" ? RIVAL : "";
  return {
    ...cell,
    id: `other-${Math.random().toString(36).slice(2)}`,
    source: heading + sourceOf(cell),
  };
}
