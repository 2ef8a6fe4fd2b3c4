// A student's copy of a lesson hides the published one, which may since have been improved.
import { sourceOf } from "./merge.js";
import { tell } from "./notices.js";

const editionOf = (notebook) => notebook.metadata.layout_explorer_edition;
const exerciseOf = (cell) =>
  cell.cell_type === "code" && sourceOf(cell).match(/check_answer\(\s*["'](.*?)["']/)?.[1];

/** Null for a notebook of the student's own, and when there is no connection. */
export async function published(course, path) {
  const lessons = await fetch(`${course}api/contents/all.json`, { cache: "no-cache" }).then(
    (x) => x.json(),
    () => null,
  );
  if (!lessons?.content.some((file) => file.path === path)) return null;
  return fetch(`${course}files/${path}`, { cache: "no-cache" }).then(
    (x) => x.json(),
    () => null,
  );
}

/** The newest edition, with the answers of `own`, and the cells that the student has added to it. */
export function upgraded(own, newest) {
  if (editionOf(own) === editionOf(newest)) return own;
  const cells = [...newest.cells];
  const answered = new Set();
  let next = 0;
  for (const cell of own.cells) {
    const exercise = exerciseOf(cell);
    const asked =
      exercise && !answered.has(exercise)
        ? cells.findIndex((other) => exerciseOf(other) === exercise)
        : -1;
    const place = asked >= 0 ? asked : cells.findIndex((other) => other.id === cell.id);
    if (asked >= 0) cells[place] = { ...cell, id: cells[place].id };
    if (place < 0) cells.splice(next, 0, cell);
    next = (place < 0 ? next : place) + 1;
    answered.add(exercise);
  }
  return { ...newest, cells };
}

export const asFile = (content) => ({ type: "notebook", format: "json", content });

async function freeName(contents, path) {
  const taken = new Set(
    (await contents.get("", { content: true })).content.map((file) => file.path),
  );
  for (let number = 1; ; number++) {
    const name = path.replace(/\.ipynb$/, ` (earlier ${number}).ipynb`);
    if (!taken.has(name)) return name;
  }
}

export async function offerNewest(app, course, lesson) {
  const { context, contents } = lesson;
  const newest = await published(course, context.path);
  await context.ready;
  if (!newest || context.isDisposed || editionOf(context.model.toJSON()) === editionOf(newest))
    return;
  const take = async () => {
    const copy = await freeName(contents, context.path);
    await lesson.replace(async (own) => {
      await contents.save(copy, asFile(own));
      return upgraded(own, newest);
    });
    tell(app, "success", `Your answers are in the new edition. Your whole old copy is ${copy}.`);
  };
  tell(app, "info", `There is a newer edition of ${context.path}. Your answers go with it.`, {
    "Take it": take,
  });
}
