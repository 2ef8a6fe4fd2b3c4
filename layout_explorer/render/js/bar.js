// Draws `widgets/bar.py`: the tabs, undo and redo, and the ways to keep or share a view.
import { button, claimPlainKeys, element, follow } from "./dom.js";
import { passOnSaving, watchKernel, watchTyping } from "./health.js";
import { Keeper } from "./keeping.js";
import { watchReadouts } from "./readouts.js";
import { watchUploads } from "./uploads.js";

const OPENING_STATE = '{"version": 1}';
const HOLDS_STATE = /state[=%]/; // mail and chat programs turn its `=` into %3D
const OLDER = ["The ones before", "The ones before those"];
const NO_LINK = "This view is too large to be kept in a link, or after a restart. Use Copy as code.";

const titleOf = (name) => (name === "tma" ? "TMA" : name[0].toUpperCase() + name.slice(1));

class Bar {
  constructor(model, host, signal) {
    Object.assign(this, { model, host, signal, asker: Math.random(), isApp: model.get("is_app") });
    this.tabs = new Map();
    this.undo = button("lx-tool", "Undo", "Undo the last change, in any panel", () => this.ask("undo"));
    this.redo = button("lx-tool", "Redo", "Redo", () => this.ask("redo"));
    const actions = element("div", "lx-bar-actions", this.undo, this.redo,
      button("lx-tool", "Copy as code", "A cell that reopens this view", () => this.ask("code", this.asker)));
    if (this.isApp) actions.append(button("lx-tool", "Copy link", "An address that reopens this view", () => this.ask("link", this.asker)));
    const tabs = element("div", "lx-tabs", ...model.get("groups").map((group) => this.group(...group)));
    tabs.setAttribute("role", "tablist");
    claimPlainKeys(tabs);
    const silence = element("div", "lx-banner lx-silence", this.isApp
      ? "Python is not answering, so these controls do nothing: wait for it, or reload the page."
      : "The kernel is not answering, so these controls do nothing: run the cell again, or reload.");
    this.offer = element("div", "lx-banner");
    this.keeper = model.get("place") ? new Keeper(model.get("place"), model.get("now").link) : null;
    this.said = element("div", "lx-banner");
    host.append(element("div", "lx-bar", tabs, actions), silence, this.offer, this.said);
  }

  group(question, names) {
    for (const name of names) {
      const tab = button("lx-tab", titleOf(name), "", () => this.ask("tab", name));
      tab.setAttribute("role", "tab");
      this.tabs.set(name, tab);
    }
    return element("div", "lx-group", element("span", "lx-group-name", question), ...names.map((name) => this.tabs.get(name)));
  }

  ask(request, value, buffers) {
    try {
      this.model.send({ request, value }, undefined, buffers);
    } catch {
      this.root?.toggleAttribute("data-silent", true); // its channel has been closed
    }
  }

  /** The controls are other widgets' views, so their events are heard where they meet ours. */
  attach(root) {
    const { signal } = this;
    this.root = root;
    watchTyping(root, signal);
    passOnSaving(root, signal);
    this.kernel = watchKernel(root, () => this.ask("ping"), signal);
    watchUploads(root, (key, bytes) => this.ask("upload", key, [bytes]), () => this.sayTooLarge(), signal);
    watchReadouts(root, (key, typed) => this.ask("number", [key, typed]), signal);
    if (!this.isApp) return this.offerKept();
    // Not `location`, which a late reply may have written over since the change.
    window.addEventListener("hashchange", ({ newURL }) => this.openAddress(new URL(newURL).hash), { signal });
    if (HOLDS_STATE.test(location.hash)) this.openAddress(location.hash);
  }

  /** An address with no state, as after Back, is the opening view. */
  openAddress(hash) {
    this.ask("restore", HOLDS_STATE.test(hash) ? hash : OPENING_STATE);
    this.kernel.awaited();
  }

  sayTooLarge() {
    this.say(`The file is over 10 MB, so nothing has changed. ${this.isApp ? "Paste its text instead." : "Pass its text to lx.explore."}`);
  }

  update() {
    const now = this.model.get("now");
    const before = this.now;
    this.now = now;
    for (const [name, tab] of this.tabs) tab.setAttribute("aria-selected", name === now.panel);
    this.undo.disabled = !now.canUndo;
    this.redo.disabled = !now.canRedo;
    if (!before?.panel) return;
    this.kernel?.answered();
    if (now.link !== this.copiedAt) this.said.replaceChildren(); // its news may come after the copy
    if (this.isApp) history.replaceState(null, "", `#${now.link}`);
    else if (now.canUndo || now.canRedo) this.keeper?.keep(now.link);
    if (!now.link) this.say(NO_LINK);
    if (before.panel !== now.panel) this.arriveAt(now.panel);
  }

  /** The control that led here is gone, and would take the keyboard's focus with it. */
  arriveAt(panel) {
    const hadFocus = document.activeElement === document.body || this.root?.matches(":focus-within");
    if (!hadFocus) return;
    this.tabs.get(panel)?.focus({ preventScroll: true });
    if (this.host.getBoundingClientRect().top < this.topOfView()) this.host.scrollIntoView();
  }

  /** JupyterLab's toolbars cover the top of the window. */
  topOfView() {
    return this.host.closest(".jp-WindowedPanel-outer")?.getBoundingClientRect().top ?? 0;
  }

  offerKept() {
    const links = this.keeper?.earlier(this.now.link) ?? [];
    if (!links.length) return;
    const choice = (text, action) => button("lx-tool", text, "", () => {
      this.offer.replaceChildren();
      action();
    });
    const bringBack = (link) => () => {
      this.keeper.keep(link);
      this.keeper.forget([link]);
      this.ask("restore", link);
    };
    const older = links.slice(1, 1 + OLDER.length).map((link, n) => choice(OLDER[n], bringBack(link)));
    this.offer.append("This cell held other settings before it was run again.",
      choice("Bring them back", bringBack(links[0])), ...older, choice("Forget them", () => this.keeper.forget(links)));
  }

  say(...content) {
    this.said.replaceChildren(...content, button("lx-tool", "Close", "", () => this.said.replaceChildren()));
  }

  /** The link comes from Python, since the last edit may still be on its way there. */
  copyLink(link) {
    if (link) this.copy(`${location.href.split("#")[0]}#${link}`);
    else this.say(NO_LINK);
  }

  /** The text is shown too, since a browser may keep its clipboard closed. */
  async copy(text) {
    const copied = await navigator.clipboard?.writeText(text).then(() => true, () => false);
    this.say(copied ? "Copied." : "Select this, and copy it.", element("code", "lx-copied", text));
  }

  hear(message) {
    if (message?.answer === "ping") this.kernel?.answered();
    if (message?.asker !== this.asker) return;
    this.copiedAt = message.link;
    if (message.answer === "code") this.copy(message.text);
    else this.copyLink(message.link);
  }
}

export function renderBar({ model, el }) {
  const stopping = new AbortController();
  const bar = new Bar(model, el, stopping.signal);
  // A view is drawn before it is put into its box, and first has a size once it is on the page.
  const arriving = new ResizeObserver(() => {
    const root = el.closest(".lx-explorer");
    if (!root) return;
    arriving.disconnect();
    bar.attach(root);
  });
  arriving.observe(el);
  const unfollow = follow(model, { "change:now": () => bar.update(), "msg:custom": (message) => bar.hear(message) });
  return () => {
    unfollow();
    arriving.disconnect();
    stopping.abort();
    el.replaceChildren();
  };
}
