// ipywidgets' own controls, with messages that go to the worker in place of a kernel.
import "@jupyter-widgets/controls/css/widgets.css";
import * as base from "@jupyter-widgets/base";
import { ManagerBase } from "@jupyter-widgets/base-manager";
import * as controls from "@jupyter-widgets/controls";
import { Widget } from "@lumino/widgets";
import { asset } from "./assets.js";

class Manager extends ManagerBase {
  constructor(worker, anywidget) {
    super();
    this.worker = worker;
    this.modules = { "@jupyter-widgets/base": base, "@jupyter-widgets/controls": controls, anywidget };
    this.comms = new Map();
    this.unanswered = new Map();
    this.sent = 0;
  }

  async loadClass(name, module) {
    return this.modules[module][name];
  }

  async display(id, host) {
    const view = await this.create_view(await this.get_model(id));
    Widget.attach(view.luminoWidget, host);
  }

  commFor(id) {
    const comm = {
      comm_id: id,
      on_msg: (handler) => (comm.hear = handler),
      on_close: (handler) => (comm.closed = handler),
      send: (data, callbacks, _, buffers) => this.send({ comm_id: id, data }, callbacks, buffers ?? []),
      close() {},
    };
    this.comms.set(id, comm);
    return comm;
  }

  send(content, callbacks, buffers) {
    const number = String(++this.sent);
    this.unanswered.set(number, callbacks);
    this.showWhetherBusy();
    this.worker.postMessage({ number, content, buffers });
    return number;
  }

  showWhetherBusy() {
    document.body.toggleAttribute("data-busy", this.unanswered.size > 0);
  }

  async hear({ kind, id, number, data, metadata, buffers }) {
    if (kind === "idle") {
      this.unanswered.get(number)?.iopub?.status?.({ content: { execution_state: "idle" } });
      this.unanswered.delete(number);
      this.showWhetherBusy();
      return;
    }
    const message = { content: { comm_id: id, data }, metadata, buffers: buffers.map((buffer) => new DataView(buffer)), parent_header: { msg_id: number } };
    if (kind === "comm_open") return this.handle_comm_open(this.commFor(id), message);
    await this.get_model(id);
    if (kind === "comm_msg") return this.comms.get(id).hear(message);
    this.comms.get(id).closed(message);
    this.comms.delete(id);
  }
}

/** anywidget comes as an AMD module, which needs only the base. */
async function loadAnywidget() {
  let anywidget;
  globalThis.define = (_, factory) => (anywidget = factory(base));
  await import(asset("anywidget.js"));
  delete globalThis.define;
  return anywidget;
}

function loadStyles() {
  const link = Object.assign(document.createElement("link"), { rel: "stylesheet", href: asset("widgets.css") });
  document.head.prepend(link);
  return new Promise((resolve) => (link.onload = link.onerror = resolve));
}

export async function createManager(worker) {
  const [anywidget] = await Promise.all([loadAnywidget(), loadStyles()]);
  return new Manager(worker, anywidget);
}
