// The legend, notes and tables around the grids.
import { button, copyText, element, scroller, svgElement } from "./dom.js";

function markSwatch(style) {
  const side = 18;
  const parts = [svgElement("rect", { width: side, height: side, fill: "#e3e6ea" })];
  if (style.outline) {
    parts.push(
      svgElement("rect", {
        x: 3,
        y: 3,
        width: side - 6,
        height: side - 6,
        fill: "none",
        stroke: style.colour,
        "stroke-width": 2,
      }),
    );
  }
  const scale = style.anchor[1] ? side : side * 1.6;
  const points = style.shape.map(
    ([x, y]) => `${style.anchor[0] * side + x * scale},${style.anchor[1] * side + y * scale}`,
  );
  parts.push(svgElement("polygon", { points: points.join(" "), fill: style.colour }));
  return svgElement("svg", { viewBox: `0 0 ${side} ${side}`, class: "lx-swatch" }, ...parts);
}

export function legendItems(scene) {
  return scene.legend.map(({ text, colours, mark }) => {
    const swatches = colours.map((colour) => {
      const swatch = element("span", colours.length > 2 ? "lx-swatch lx-narrow" : "lx-swatch");
      swatch.style.background = colour;
      return swatch;
    });
    const marks = scene.styles.filter((style) => style.bit === mark).map(markSwatch);
    return element("span", "lx-key", ...swatches, ...marks, element("span", "", text));
  });
}

/** A message's indented lines quote code, with carets under it, so they need a fixed-width font. */
function quoted(message) {
  return message
    .split(/\n((?: {2}.*\n?)+)/)
    .map((part, n) => (n % 2 ? element("code", "lx-quote", part.trimEnd()) : part));
}

export function copyButton(text) {
  const node = button("lx-button lx-tool", "Copy", "", async (event) => {
    event.stopPropagation();
    if (await copyText(text)) node.textContent = "Copied";
    else getSelection().selectAllChildren(node.previousElementSibling);
    setTimeout(() => (node.textContent = "Copy"), 1500);
  });
  return node;
}

function codeLine(label, text) {
  return element(
    "div",
    "lx-code",
    ...(label ? [element("span", "", label)] : []),
    element("code", "", text),
    copyButton(text),
  );
}

export function codeLines(heading, lines) {
  return lines.length
    ? [element("div", "lx-title", heading), ...lines.map((line) => codeLine(...line))]
    : [];
}

/** What is wrong, why, and the fix as code stand apart. */
export function noteItems(scene, onChoose) {
  return scene.notes.map(({ severity, message, hint, cells, lead, snippet }, number) => {
    const advice = snippet ? hint.replace(snippet, "").trimEnd() : hint;
    const words = element(
      "div",
      "lx-note-words",
      element("span", "lx-lead", lead),
      ...quoted(message.slice(lead.length)),
      " ",
      element("span", "lx-hint", advice),
    );
    if (snippet) words.append(codeLine("", snippet));
    const item = element(
      "div",
      `lx-note lx-${severity}-note`,
      element("b", "lx-severity", severity),
      words,
    );
    if (!cells.length) return item;
    // The button is for the keyboard. Its click reaches the item.
    item.append(button("lx-button lx-tool", "Show", "Show its cells", () => {}));
    item.classList.add("lx-locates");
    item.addEventListener("click", () => onChoose(number));
    return item;
  });
}

export function tableItems(scene) {
  const row = (tag, texts, className) =>
    element("tr", className, ...texts.map((text) => element(tag, "", text)));
  return scene.tables.map(({ title, header, rows, faulty }) => {
    if (String(header) === "in,text") return element("div", "lx-table", ...codeLines(title, rows));
    const marked = new Set(faulty);
    const body = element(
      "tbody",
      "",
      ...rows.map((texts, n) => row("td", texts, marked.has(n) ? "lx-faulty" : "")),
    );
    const table = element("table", "", element("thead", "", row("th", header)), body);
    return element(
      "div",
      "lx-table",
      element("div", "lx-title", title),
      scroller("lx-scroll", title, table),
    );
  });
}
