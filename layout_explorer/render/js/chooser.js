// A table beside a listing whose lines are marked. Clicking a row or a marked line chooses it.
import { button, element, scroller } from "./dom.js";

/** Scroll the box alone, since scrollIntoView would move the notebook too. */
function revealIn(box, item) {
  const top = item.getBoundingClientRect().top - box.getBoundingClientRect().top;
  const isHidden = top < item.offsetHeight || top + item.offsetHeight > box.clientHeight;
  if (isHidden) box.scrollTop += top - box.clientHeight / 2;
}

const LONGEST_BAR = 30; // pixels

/** A bar for its share of the cost, and its verdict. */
export function markOf({ mark, severity, cells, share }, onChoose) {
  const bar = element("span", "lx-share");
  bar.style.width = `${Math.max(2, share * LONGEST_BAR)}px`;
  const title = cells.filter(Boolean).join(" · ");
  const node = button(
    `lx-mark lx-${severity}-choice`,
    [...(share ? [bar] : []), mark],
    title,
    (event) => {
      event.stopPropagation();
      onChoose();
    },
  );
  return Object.assign(node, { ariaLabel: title });
}

export class ChooserView {
  constructor(onChoose) {
    this.onChoose = onChoose;
    this.root = element("div", "lx-chooser");
    this.heading = element("div", "lx-chosen-heading");
    this.operations = element("div", "lx-table lx-operations");
  }

  /** It is built again only if more than the choice has changed, so that it keeps its place. */
  show(chooser) {
    const content = chooser && JSON.stringify({ ...chooser, chosen: 0, heading: "" });
    if (content !== this.content) this.build(chooser);
    this.content = content;
    this.heading.textContent = chooser?.heading ?? "";
    if (!chooser) return;
    const lines = new Set(chooser.choices[chooser.chosen]?.lines);
    this.rows.forEach((row, number) =>
      row.classList.toggle("lx-chosen", number === chooser.chosen),
    );
    this.lines.forEach((line, key) => line.classList.toggle("lx-chosen", lines.has(key)));
    this.reveal();
  }

  reveal() {
    for (const box of [this.root, this.operations].map((part) =>
      part.querySelector(".lx-scroll"),
    )) {
      const item = box?.querySelector(".lx-chosen");
      if (item) revealIn(box, item);
    }
  }

  build(chooser) {
    const titled = (title, content) => [
      element("div", "lx-title", title),
      scroller("lx-scroll", title, content),
    ];
    this.root.replaceChildren(
      ...(chooser
        ? [element("div", "lx-listing", ...titled(chooser.listing_title, this.listing(chooser)))]
        : []),
    );
    this.operations.replaceChildren(...(chooser ? titled(chooser.title, this.table(chooser)) : []));
  }

  table({ header, choices }) {
    this.rows = choices.map(({ cells, severity }, number) => {
      const [first, ...others] = cells;
      // The button is for the keyboard. Its click reaches the row.
      const place = element(
        "td",
        "",
        button("lx-place", first, "Show its picture", () => {}),
      );
      const row = element(
        "tr",
        `lx-${severity}-choice`,
        place,
        ...others.map((text) => element("td", "", text)),
      );
      row.addEventListener("click", () => this.onChoose(number));
      return row;
    });
    const head = element("tr", "", ...header.map((text) => element("th", "", text)));
    return element("table", "", element("thead", "", head), element("tbody", "", ...this.rows));
  }

  listing({ choices, lines, gap }) {
    const byLine = new Map(lines.map(([key]) => [key, []]));
    choices.forEach((choice, number) =>
      choice.lines.forEach((line) => byLine.get(line)?.push(number)),
    );
    const mark = (number) => markOf(choices[number], () => this.onChoose(number));
    this.lines = new Map();
    for (const [key, number, text] of lines) {
      const own = byLine.get(key);
      const parts = [
        element("td", "lx-marks", ...own.slice(0, 4).map(mark)),
        element("td", "lx-number", number),
        element("td", number ? "lx-text" : "lx-title", text),
      ];
      const line = element(
        "tr",
        own.length ? `lx-marked lx-${choices[own[0]].severity}-line` : "",
        ...parts,
      );
      if (own.length) line.addEventListener("click", () => this.onChoose(own[0]));
      line.classList.toggle("lx-gap", key === gap);
      this.lines.set(key, line);
    }
    return element("table", "", element("tbody", "", ...this.lines.values()));
  }
}
