// All of a student's notebooks, as one zip file and back.
import { strFromU8, strToU8, unzipSync, zipSync } from "fflate";
import { asFile, published, upgraded } from "./editions.js";
import { mergeInto, sourceOf } from "./merge.js";
import { tell } from "./notices.js";
import { inTurn } from "./turns.js";

const MOST_BYTES = 200_000_000; // once unpacked
const typedIn = (notebook) => JSON.stringify(notebook.cells.map(sourceOf));

async function* notebooksIn(contents, folder) {
  for (const { type, path } of (await contents.get(folder, { content: true })).content) {
    if (type === "directory") yield* notebooksIn(contents, path);
    else if (path.endsWith(".ipynb"))
      yield [path, (await contents.get(path, { content: true })).content];
  }
}

async function download(app, course) {
  const files = {};
  for await (const [path, notebook] of notebooksIn(app.serviceManager.contents, "")) {
    const lesson = await published(course, path);
    if (!lesson || typedIn(lesson) !== typedIn(notebook))
      files[path] = strToU8(JSON.stringify(notebook, null, 1));
  }
  if (!Object.keys(files).length)
    return tell(
      app,
      "info",
      "You have not changed any lesson yet, so there is nothing to download.",
    );
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([zipSync(files)]));
  link.download = "layout-explorer-answers.zip";
  link.click();
}

/** All are read before any is stored. */
async function notebooksOf(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  let total = 0;
  const isWanted = ({ name, originalSize }) => {
    if ((total += originalSize) > MOST_BYTES) throw new Error("It is too large.");
    return name.endsWith(".ipynb") && !/(^|\/)(\.|__MACOSX)/.test(name);
  };
  const files = file.name.endsWith(".ipynb")
    ? { [file.name]: bytes }
    : unzipSync(bytes, { filter: isWanted });
  // Unpacking and packing it again may have put them in a folder.
  const notebooks = Object.entries(files).map(([path, text]) => [
    path.split("/").at(-1),
    JSON.parse(strFromU8(text)),
  ]);
  if (
    !notebooks.length ||
    !notebooks.every(([, { cells, metadata }]) => Array.isArray(cells) && metadata)
  )
    throw new Error("It has no notebooks.");
  return notebooks;
}

/** Where the file and this browser have different answers, both are kept. */
async function restoreOne(contents, course, path, saved) {
  const lesson = await published(course, path);
  const stored = await contents.get(path, { content: true }).then(
    (file) => file.content,
    () => null,
  );
  if (!stored || (lesson && typedIn(stored) === typedIn(lesson)))
    return contents.save(path, asFile(saved));
  (lesson ? upgraded(saved, lesson) : saved).cells.forEach((cell, index) => {
    const original = lesson?.cells.find((other) => other.id === cell.id);
    const isThere = stored.cells.some((other) => sourceOf(other).endsWith(sourceOf(cell)));
    if (!isThere) mergeInto(stored.cells, { cell, index, base: original && sourceOf(original) });
  });
  return contents.save(path, asFile(stored));
}

async function restore(app, course, file) {
  let notebooks;
  try {
    notebooks = await notebooksOf(file);
  } catch (error) {
    return tell(
      app,
      "error",
      `Nothing has changed, since that is not a file of answers. ${error.message}`,
    );
  }
  for (const [path, saved] of notebooks)
    await inTurn(path, () => restoreOne(app.serviceManager.contents, course, path, saved));
  tell(app, "success", `Your answers are restored. Notebooks in that file: ${notebooks.length}.`);
}

/** `saveAll` stores the open lessons, and `onRestored` brings them up to date. */
export function addBackupCommands(app, course, saveAll, onRestored) {
  app.commands.addCommand("course:download", {
    label: "Download All My Answers",
    execute: () => saveAll().then(() => download(app, course)),
  });
  app.commands.addCommand("course:restore", {
    label: "Restore My Answers…",
    execute() {
      const chooser = Object.assign(document.createElement("input"), {
        type: "file",
        accept: ".zip,.ipynb",
      });
      chooser.addEventListener("change", () =>
        saveAll()
          .then(() => restore(app, course, chooser.files[0]))
          .then(onRestored),
      );
      chooser.click();
    },
  });
}
