// Binds a SceneView to `widgets/picture.py`.
import { button, element, follow } from "./dom.js";
import { snapshot } from "./snapshot.js";
import { SceneView } from "./view.js";

function saveFile(name, bytes) {
  const link = element("a");
  link.href = URL.createObjectURL(new Blob([bytes]));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

function labelledLines(heading, lines) {
  const line = ([label, text]) => element("div", "lx-code", element("span", "", label), element("code", "", text));
  return lines.length ? [element("div", "lx-title", heading), ...lines.map(line)] : [];
}

function alertItem(text, className) {
  const item = element("div", `lx-message ${className}`, text);
  item.setAttribute("role", "alert");
  return item;
}

export function renderPicture({ model, el }, Bokeh) {
  const messages = element("div", "lx-messages");
  const lines = element("div", "lx-lines");
  el.append(messages);
  const view = new SceneView(el, Bokeh, (selection, revision) => model.send({ selection, revision }));
  el.append(lines);
  // A model may have several views, and only the one that asked should save the file.
  const asker = Math.random();
  const download = (format) => button("lx-tool", format.toUpperCase(), `Download as ${format}`, () => model.send({ format, asker }));
  view.parts.actions.append("Download", ...model.get("formats").map(download));

  const hearReply = async (reply, buffers) => {
    if (reply?.asker !== asker) return;
    lines.querySelector(".lx-message")?.remove();
    if (reply.refusal) lines.prepend(alertItem(reply.refusal, "lx-question"));
    else saveFile(reply.name, reply.copyTheScreen ? await snapshot(view) : buffers[0]);
  };
  const showWords = () => {
    const { problem, isQuestion, blank, notice, detail, code, unread } = model.get("words");
    messages.replaceChildren();
    if (notice) messages.append(alertItem(notice, "lx-refusal"));
    if (problem) messages.append(alertItem(problem, isQuestion ? "lx-question" : "lx-refusal"));
    view.root.classList.toggle("lx-stale", Boolean(problem));
    view.root.classList.toggle("lx-blank", Boolean(blank));
    view.parts.detail.textContent = detail;
    lines.replaceChildren(...labelledLines("Also in the text", unread ?? []), ...labelledLines("This layout, to copy", code ?? []));
  };
  const select = () => {
    const selection = model.get("selection");
    const wasGoneTo = view.scene && selection.cell && String(selection.cell) !== String(view.selection.cell);
    view.select(selection);
    if (wasGoneTo) view.scrollToGrids();
  };
  const unfollow = follow(model, {
    "change:packed": () => {
      select(); // drops a click that the kernel has not accepted
      if (model.get("packed").arrays) view.show(model.get("packed"));
    },
    "change:selection": select,
    "change:words": showWords,
    "msg:custom": hearReply,
  });
  return () => {
    unfollow();
    view.dispose();
    el.replaceChildren();
  };
}
