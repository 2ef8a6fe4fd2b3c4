// The anywidget entry point: binds a SceneView to `widgets/picture.py`.
import { button, element } from "./dom.js";
import { loadBokeh } from "./unpack.js";
import { SceneView } from "./view.js";

function saveFile(name, bytes) {
  const link = element("a");
  link.href = URL.createObjectURL(new Blob([bytes]));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

async function render({ model, el }) {
  const Bokeh = await loadBokeh(model.get("bokeh"));
  const view = new SceneView(el, Bokeh, (selection, revision) => model.send({ selection, revision }));
  // A model may have several views, and only the one that asked should save the file.
  const asker = Math.random();
  const download = (format) => button("lx-tool", format.toUpperCase(), `Download as ${format}`, () => model.send({ format, asker }));
  const formats = model.get("formats");
  if (formats.length) view.parts.actions.append("Download", ...formats.map(download));
  const handlers = {
    "change:packed": () => {
      view.selection = model.get("selection"); // drops a click that the kernel has not accepted
      if (model.get("packed").arrays) view.show(model.get("packed"));
    },
    "change:selection": () => view.select(model.get("selection")),
    "change:detail": () => (view.parts.detail.textContent = model.get("detail")),
    "change:stale": () => view.root.classList.toggle("lx-stale", model.get("stale")),
    "msg:custom": (message, buffers) => message?.asker === asker && saveFile(message.name, buffers[0]),
  };
  for (const [event, handler] of Object.entries(handlers)) {
    model.on(event, handler);
    handler();
  }
  return () => {
    for (const [event, handler] of Object.entries(handlers)) model.off(event, handler);
    view.dispose();
  };
}

export default { render };
