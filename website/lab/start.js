// What the course adds to JupyterLite. Its page runs this before it starts that.
import { addBackupCommands } from "./backup.js";
import { offerNewest } from "./editions.js";
import { Journal } from "./journal.js";
import { Lesson } from "./lesson.js";
import { chooseLesson, followLesson } from "./place.js";
import { boundMemory, makeStopWork, tellOfFailedDownloads } from "./pythons.js";
import { adoptSharedStorage } from "./storage.js";

const COURSE = new URL(".", import.meta.url).pathname;
// Feedback is plain text, which JupyterLab would break in the middle of a word.
const WHOLE_WORDS =
  "body .jp-OutputArea .jp-RenderedText pre { word-break: normal; overflow-wrap: anywhere; }";

async function watchOver(app) {
  const { contents } = app.serviceManager;
  const journal = new Journal(COURSE);
  const lessons = new Map();
  const otherTabs = new BroadcastChannel(`layout-explorer:saved:${COURSE}`);
  const catchUp = () => lessons.forEach((lesson) => lesson.catchUp());
  let persisting = null;
  const announce = () => {
    otherTabs.postMessage("saved");
    persisting ??= navigator.storage?.persist?.(); // Firefox asks the student, so not before there is something to keep
  };
  const spread = () => {
    catchUp();
    announce();
  };
  const saveAll = () =>
    Promise.all(
      [...lessons.keys()].filter((context) => context.model.dirty).map((context) => context.save()),
    );
  addBackupCommands(app, COURSE, saveAll, spread);
  otherTabs.addEventListener("message", catchUp);
  app.docRegistry.addWidgetExtension("Notebook", {
    createNew(panel, context) {
      if (lessons.has(context)) return; // a second view of one notebook
      lessons.set(context, new Lesson(context, contents, journal, announce));
      context.disposed.connect(() => lessons.delete(context));
      offerNewest(app, COURSE, lessons.get(context));
    },
  });
  await app.serviceManager.ready;
  const finishForOthers = () => journal.finishForOthers(contents, spread);
  finishForOthers();
  if (navigator.locks) window.addEventListener("storage", finishForOthers);
}

await adoptSharedStorage(COURSE);
chooseLesson(COURSE);
document.head.append(Object.assign(document.createElement("style"), { textContent: WHOLE_WORDS }));

// JupyterLite assigns this once its application exists, and before that opens any notebook.
Object.defineProperty(window, "jupyterapp", {
  configurable: true,
  set(app) {
    Object.defineProperty(window, "jupyterapp", { value: app });
    watchOver(app);
    followLesson(app, COURSE);
    boundMemory(app);
    makeStopWork(app);
    tellOfFailedDownloads(app, COURSE);
  },
});
