// A scene as a PNG, copied from the page, for where Python has no matplotlib to draw one.
import { canvasOf } from "./bokeh.js";
import { element } from "./dom.js";

const MARGIN = 12;
const SHOWN = ".lx-head, .lx-beside, .lx-faults, .lx-grids, .lx-detail, .lx-legend";
const FILLED = "span.lx-swatch, .lx-share, .lx-error-line, .lx-note";
const LEFT_OUT = ".lx-button, .lx-field";

function isInView(node, part, x, y) {
  const frame = (node.closest(".lx-scroll, .cm-scroller") ?? part).getBoundingClientRect();
  return x >= frame.left && x <= frame.right && y >= frame.top && y <= frame.bottom;
}

function copyBackgrounds(context, part) {
  for (const node of part.querySelectorAll(FILLED)) {
    const { left, top, width, height } = node.getBoundingClientRect();
    context.fillStyle = getComputedStyle(node).backgroundColor;
    if (isInView(node, part, left, top + height / 2)) context.fillRect(left, top, width, height);
  }
}

function copyWords(context, part) {
  const walker = document.createTreeWalker(part, NodeFilter.SHOW_TEXT);
  const range = document.createRange();
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (node.parentElement.closest(LEFT_OUT)) continue;
    const { fontWeight, fontSize, fontFamily, color } = getComputedStyle(node.parentElement);
    Object.assign(context, { font: `${fontWeight} ${fontSize} ${fontFamily}`, fillStyle: color });
    for (const letter of node.data.matchAll(/\S/gu)) {
      range.setStart(node, letter.index);
      range.setEnd(node, letter.index + letter[0].length);
      const { left, top, width, height } = range.getBoundingClientRect();
      const middle = top + height / 2;
      if (width && isInView(node.parentElement, part, left, middle))
        context.fillText(letter[0], left, middle);
    }
  }
}

/** The swatch's place is read before the wait, during which the page may scroll. */
async function copySwatch(context, swatch) {
  const { left, top, width, height } = swatch.getBoundingClientRect();
  const image = new Image(width, height);
  image.src = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(swatch))}`;
  await image.decode();
  context.drawImage(image, left, top, width, height);
}

function copyPane(context, pane) {
  const copy = (source, place) => {
    const { left, top, width, height } = place.getBoundingClientRect();
    if (source.width && source.height) context.drawImage(source, left, top, width, height);
  };
  copy(canvasOf(pane.view), pane.view.el);
  for (const { canvas } of [pane.ink, pane.margins]) copy(canvas, canvas);
}

export async function snapshot(view) {
  const parts = [...view.root.querySelectorAll(SHOWN)];
  const boxes = parts.map((part) => part.getBoundingClientRect());
  const { left, top, width } = view.root.getBoundingClientRect();
  const height = Math.max(...boxes.map((box) => box.bottom)) - top;
  const ratio = window.devicePixelRatio;
  const canvas = element("canvas");
  canvas.width = (width + 2 * MARGIN) * ratio;
  canvas.height = (height + 2 * MARGIN) * ratio;
  const context = canvas.getContext("2d");
  context.fillStyle = view.theme.page;
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.scale(ratio, ratio);
  context.translate(MARGIN - left, MARGIN - top);
  context.textBaseline = "middle";
  parts.forEach((part) => copyBackgrounds(context, part));
  parts.forEach((part) => copyWords(context, part));
  view.panes.forEach((pane) => copyPane(context, pane));
  await Promise.all(
    [...view.root.querySelectorAll("svg.lx-swatch")].map((swatch) => copySwatch(context, swatch)),
  );
  return new Promise((resolve) => canvas.toBlob(resolve));
}
