// The strip above the controls: tabs, undo and redo, the Send and Export menus, and full screen.
import { button, element, icon } from "./dom.js";
import { Dropdown } from "./menu.js";

const ICONS = {
  undo: "M6 3 2.5 6.5 6 10M3 6.5h6.5a3.5 3.5 0 0 1 0 7H7",
  redo: "m10 3 3.5 3.5L10 10m3-3.5H6.5a3.5 3.5 0 0 0 0 7H9",
  full: "M2.5 6V2.5H6m4 0h3.5V6m0 4v3.5H10m-4 0H2.5V10",
};
const FILES = {
  png: "a picture",
  svg: "for slides",
  pdf: "for papers",
  html: "a live page",
  txt: "plain text",
  csv: "a table",
};
const TAB_STEPS = { ArrowRight: 1, ArrowLeft: -1 };

const titleOf = (name) => (name === "tma" ? "TMA" : name[0].toUpperCase() + name.slice(1));

function iconButton(name, label, onClick) {
  return Object.assign(button("lx-button lx-icon", icon(ICONS[name]), label, onClick), {
    ariaLabel: label,
  });
}

/** `more` are further items, each a label and its action. */
export function exportMenu(formats, download, more = []) {
  const menu = new Dropdown("Export");
  const file = (format) =>
    button("lx-button", [format.toUpperCase(), element("span", "lx-hint", FILES[format])], "", () =>
      download(format),
    );
  menu.list.append(
    ...more.map(([label, action]) => button("lx-button", label, "", action)),
    ...(more.length ? [element("hr")] : []),
    ...formats.map(file),
  );
  return menu;
}

export class Bar {
  constructor(groups, ask, exporting, toggleFullScreen) {
    this.tabs = new Map();
    this.undo = iconButton("undo", "Undo", () => ask("undo"));
    this.redo = iconButton("redo", "Redo", () => ask("redo"));
    this.send = new Dropdown("Send");
    const list = element(
      "div",
      "lx-tabs",
      ...groups.flatMap(([question, names]) => this.group(question, names, ask)),
    );
    if (groups.length) list.setAttribute("role", "tablist");
    list.addEventListener("keydown", (event) => this.press(event));
    const full = document.fullscreenEnabled
      ? [iconButton("full", "Full screen", toggleFullScreen)]
      : [];
    this.root = element(
      "div",
      "lx-bar",
      list,
      element(
        "div",
        "lx-bar-actions",
        this.undo,
        this.redo,
        this.send.root,
        exporting.root,
        ...full,
      ),
    );
  }

  group(question, names, ask) {
    return names.map((name, place) => {
      const tab = button(place ? "lx-tab" : "lx-tab lx-first", titleOf(name), question, () =>
        ask("tab", name),
      );
      tab.setAttribute("role", "tab");
      this.tabs.set(name, tab);
      return tab;
    });
  }

  press(event) {
    if (!(event.key in TAB_STEPS)) return;
    const tabs = [...this.tabs.values()];
    const next = tabs.at((tabs.indexOf(event.target) + TAB_STEPS[event.key]) % tabs.length);
    next.focus();
    next.click();
  }

  show({ panel, canUndo, canRedo }) {
    for (const [name, tab] of this.tabs)
      Object.assign(tab, { ariaSelected: name === panel, tabIndex: name === panel ? 0 : -1 });
    this.undo.disabled = !canUndo;
    this.redo.disabled = !canRedo;
    this.send.root.hidden = !this.tabs.size;
    this.send.opener.disabled = !this.send.list.querySelector("button");
    const open = this.tabs.get(panel);
    if (open && panel !== this.panel)
      open.parentElement.scrollLeft = open.offsetLeft - open.parentElement.clientWidth / 2;
    this.panel = panel;
  }
}
