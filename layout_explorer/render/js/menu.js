// A button that opens a list of further controls.
import { button, element } from "./dom.js";

const STEPS = { ArrowDown: 1, ArrowUp: -1 };

export class Dropdown {
  constructor(label) {
    this.opener = button("lx-button lx-opens", label, "", () => this.open(this.list.hidden));
    this.list = element("div", "lx-menu-list");
    this.list.setAttribute("role", "group");
    this.list.setAttribute("aria-label", label);
    this.root = element("div", "lx-menu", this.opener, this.list);
    this.root.addEventListener("keydown", (event) => this.press(event));
    this.root.addEventListener(
      "focusout",
      (event) => this.root.contains(event.relatedTarget) || this.open(false),
    );
    // Safari gives a button no focus, so the list would close before its click.
    this.list.addEventListener(
      "mousedown",
      (event) => event.target.closest("button") && event.preventDefault(),
    );
    this.list.addEventListener("click", (event) => event.target.closest("button") && this.close());
    this.open(false);
  }

  open(isOpen) {
    this.list.hidden = !isOpen;
    this.opener.setAttribute("aria-expanded", isOpen);
    if (isOpen) this.opener.focus({ preventScroll: true });
  }

  close() {
    this.opener.focus({ preventScroll: true });
    this.open(false);
  }

  press(event) {
    if (event.key === "Escape") return this.close();
    if (!(event.key in STEPS) || event.target.matches("select")) return;
    event.preventDefault();
    if (this.list.hidden) this.open(true);
    const items = [...this.list.querySelectorAll("button:enabled, select")];
    const here = items.indexOf(event.target);
    items
      .at((Math.max(here, Math.min(-STEPS[event.key], 0)) + STEPS[event.key]) % items.length)
      ?.focus();
  }
}
