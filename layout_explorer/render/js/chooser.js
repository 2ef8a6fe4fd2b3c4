// A table beside a listing whose lines are marked. Clicking a row or a marked line chooses it.
import { button, element } from "./dom.js";

/** Scroll the box alone, since scrollIntoView would move the notebook too. */
function revealIn(box, item) {
  const top = item.getBoundingClientRect().top - box.getBoundingClientRect().top;
  const isHidden = top < item.offsetHeight || top + item.offsetHeight > box.clientHeight;
  if (isHidden) box.scrollTop += top - box.clientHeight / 2;
}

export class ChooserView {
  constructor(onChoose) {
    this.onChoose = onChoose;
    this.root = element("div", "lx-chooser");
  }

  /** It is built again only if more than the choice has changed, so that it keeps its place. */
  show(chooser) {
    const content = chooser && JSON.stringify({ ...chooser, chosen: 0, heading: "" });
    if (content !== this.content) this.root.replaceChildren(...(chooser ? this.build(chooser) : []));
    this.content = content;
    this.chooser = chooser;
    if (!chooser) return;
    this.heading.textContent = chooser.heading;
    const lines = new Set(chooser.choices[chooser.chosen]?.lines);
    this.rows.forEach((row, number) => row.classList.toggle("lx-chosen", number === chooser.chosen));
    this.lines.forEach((line, key) => line.classList.toggle("lx-chosen", lines.has(key)));
    this.reveal();
  }

  reveal() {
    for (const box of this.root.querySelectorAll(".lx-scroll")) {
      const item = box.querySelector(".lx-chosen");
      if (item) revealIn(box, item);
    }
  }

  build(chooser) {
    this.heading = element("div", "lx-chosen-heading");
    const part = (className, title, content) =>
      element("div", className, element("div", "lx-title", title), element("div", "lx-scroll", content));
    return [part("lx-table", chooser.title, this.table(chooser)), part("lx-listing", chooser.listing_title, this.listing(chooser)), this.heading];
  }

  table({ header, choices }) {
    this.rows = choices.map(({ cells, severity }, number) => {
      const [first, ...others] = cells;
      // The button is for the keyboard. Its click reaches the row.
      const place = element("td", "", button("lx-place", first, "Show its picture", () => {}));
      const row = element("tr", `lx-${severity}-choice`, place, ...others.map((text) => element("td", "", text)));
      row.addEventListener("click", () => this.onChoose(number));
      return row;
    });
    const head = element("tr", "", ...header.map((text) => element("th", "", text)));
    return element("table", "", element("thead", "", head), element("tbody", "", ...this.rows));
  }

  listing({ choices, lines }) {
    const byLine = new Map(lines.map(([key]) => [key, []]));
    choices.forEach((choice, number) => choice.lines.forEach((line) => byLine.get(line)?.push(number)));
    const mark = (number) => {
      const { mark: text, severity, cells } = choices[number];
      return button(`lx-mark lx-${severity}-choice`, text, cells.filter(Boolean).join(" · "), (event) => {
        event.stopPropagation();
        this.onChoose(number);
      });
    };
    this.lines = new Map();
    for (const [key, number, text] of lines) {
      const own = byLine.get(key);
      const parts = [element("td", "lx-marks", ...own.slice(0, 4).map(mark)), element("td", "lx-number", number), element("td", number ? "" : "lx-title", text)];
      const line = element("tr", own.length ? `lx-marked lx-${choices[own[0]].severity}-line` : "", ...parts);
      if (own.length) line.addEventListener("click", () => this.onChoose(own[0]));
      this.lines.set(key, line);
    }
    return element("table", "", element("tbody", "", ...this.lines.values()));
  }
}
