// The legend, notes and tables around the grids.
import { button, element, svgElement } from "./dom.js";

function markSwatch(style) {
  const side = 18;
  const parts = [svgElement("rect", { width: side, height: side, fill: "#e3e6ea" })];
  if (style.outline) {
    parts.push(svgElement("rect", { x: 1, y: 1, width: side - 2, height: side - 2, fill: "none", stroke: style.colour, "stroke-width": 2 }));
  }
  const scale = style.anchor[1] ? side : side * 1.6;
  const points = style.shape.map(([x, y]) => `${style.anchor[0] * side + x * scale},${style.anchor[1] * side + y * scale}`);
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
  return message.split(/\n((?: {2}.*\n?)+)/).map((part, n) => (n % 2 ? element("code", "lx-quote", part.trimEnd()) : part));
}

export function noteItems(scene, onChoose) {
  return scene.notes.map(({ severity, message, hint, cells }, number) => {
    const content = [element("b", "lx-severity", severity), element("span", "", ...quoted(message), " ", element("span", "lx-hint", hint))];
    const className = `lx-note lx-${severity}-note`;
    if (!cells.length) return element("div", className, ...content);
    return button(className, [...content, element("span", "lx-show", "show")], "Show its cells", () => onChoose(number));
  });
}

export function tableItems(scene) {
  const row = (tag, texts, className) => element("tr", className, ...texts.map((text) => element(tag, "", text)));
  return scene.tables.map(({ title, header, rows, faulty }) => {
    const marked = new Set(faulty);
    const body = element("tbody", "", ...rows.map((texts, n) => row("td", texts, marked.has(n) ? "lx-faulty" : "")));
    const table = element("table", "", element("thead", "", row("th", header)), body);
    return element("div", "lx-table", element("div", "lx-title", title), element("div", "lx-scroll", table));
  });
}
