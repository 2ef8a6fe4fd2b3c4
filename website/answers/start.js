// Keeps a student's answers safe. The course's page runs this before it starts JupyterLite.
import { Journal } from "./journal.js";
import { Lesson } from "./lesson.js";
import { adoptSharedStorage } from "./storage.js";

const COURSE = new URL("..", import.meta.url).pathname;

async function watchOver(app) {
  const { contents } = app.serviceManager;
  const journal = new Journal(COURSE);
  const lessons = new Map();
  const otherTabs = new BroadcastChannel(`layout-explorer:saved:${COURSE}`);
  const catchUp = () => lessons.forEach((lesson) => lesson.catchUp());
  const announce = () => otherTabs.postMessage("saved");
  otherTabs.addEventListener("message", catchUp);
  app.docRegistry.addWidgetExtension("Notebook", {
    createNew(panel, context) {
      if (lessons.has(context)) return; // a second view of one notebook
      lessons.set(context, new Lesson(context, contents, journal, announce));
      context.disposed.connect(() => lessons.delete(context));
    },
  });
  await app.serviceManager.ready;
  const finishForOthers = () => journal.finishForOthers(contents, () => {
    catchUp();
    announce();
  });
  finishForOthers();
  if (navigator.locks) window.addEventListener("storage", finishForOthers);
}

await adoptSharedStorage(COURSE);

// JupyterLite assigns this once its application exists, and before that opens any notebook.
Object.defineProperty(window, "jupyterapp", {
  configurable: true,
  set(app) {
    Object.defineProperty(window, "jupyterapp", { value: app });
    watchOver(app);
  },
});
