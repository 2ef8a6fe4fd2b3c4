// The explorer's frame, with the worker in place of a kernel and of a widget.
import frameStyles from "../../layout_explorer/render/js/frame.css" with { type: "text" };
import controlStyles from "../../layout_explorer/render/js/controls.css" with { type: "text" };
import workbenchStyles from "../../layout_explorer/render/js/workbench.css" with { type: "text" };
import { renderFrame } from "../../layout_explorer/render/js/frame.js";

/** As much of a widget's model as the frame uses. */
export class Host {
  constructor(worker) {
    Object.assign(this, { worker, parts: {}, handlers: new Map() });
  }

  get(name) {
    return this.parts[name];
  }

  on(event, handler) {
    this.handlers.set(event, handler);
  }

  send(message, _, buffers = []) {
    this.worker.postMessage({ message, buffers });
  }

  hear({ kind, content, buffers }) {
    if (kind === "reply") return this.handlers.get("msg:custom")(content, buffers);
    if (content.packed && buffers.length) content.packed.arrays = new DataView(buffers[0]);
    Object.assign(this.parts, content);
    for (const name in content) this.handlers.get(`change:${name}`)?.();
  }

  display(el, Bokeh) {
    renderFrame({ model: this, el }, Bokeh, frameStyles + controlStyles + workbenchStyles);
  }
}
