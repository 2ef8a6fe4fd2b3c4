// Each lesson has a Python of its own, which takes a quarter of a gigabyte and cannot be interrupted.
import { tell } from "./notices.js";

const MOST_AWAKE = 2;
const GRACE_MS = 1000;

/** Only the lessons that were looked at last keep theirs. Every cell runs on its own, so no answer needs more. */
export function boundMemory(app) {
  const asleep = new WeakSet();
  let recent = [];
  let settled = Promise.resolve();
  async function settle() {
    for (const [place, session] of recent.entries()) {
      const maySleep = place >= MOST_AWAKE;
      if (session.isDisposed || maySleep === asleep.has(session)) continue;
      await session.ready;
      // The widgets' manager fails if a session that has only just begun is gone when it looks.
      if (maySleep) await new Promise((resolve) => setTimeout(resolve, GRACE_MS));
      if (maySleep) asleep.add(session);
      else asleep.delete(session);
      await (maySleep ? session.shutdown() : session.changeKernel({ name: "python" }));
    }
  }
  app.shell.currentChanged.connect((_, { newValue }) => {
    const session = newValue?.context?.path.endsWith(".ipynb") && newValue.sessionContext;
    if (!session) return;
    recent = [session, ...recent.filter((other) => other !== session && !other.isDisposed)];
    settled = settled.then(settle).catch(console.error);
  });
}

export function makeStopWork(app) {
  app.commands.commandExecuted.connect(async (_, { id }) => {
    const session = app.shell.currentWidget?.sessionContext;
    if (id !== "notebook:interrupt-kernel" || session?.session?.kernel?.status !== "busy") return;
    tell(
      app,
      "info",
      "Stopped. In a browser that takes a fresh Python, which is starting now. Your answers are kept.",
    );
    await session.restartKernel();
  });
}

/** See `page/kernel.js`. */
export function tellOfFailedDownloads(app, course) {
  new BroadcastChannel("layout-explorer:no-python").addEventListener("message", ({ data }) => {
    if (!new URL(data).pathname.startsWith(course) || document.hidden) return;
    tell(
      app,
      "error",
      "Python could not be downloaded. Check your connection, and reload. Your answers are kept.",
      { Reload: () => location.reload() },
    );
  });
}
